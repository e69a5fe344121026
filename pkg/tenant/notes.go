package tenant

import (
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/text"
)

// Reasons of a Tenant's Ready condition and invalid entries, beside those of package work.
const (
	ReasonApplied             = "Applied"
	ReasonConfigNotFound      = "ConfigNotFound"
	ReasonDeleting            = "Deleting"
	ReasonGroupsUnreadable    = "GroupsUnreadable"
	ReasonHubError            = "HubError"
	ReasonInvalidConfig       = "InvalidConfig"
	ReasonInvalidMetadata     = "InvalidMetadata"
	ReasonInvalidName         = "InvalidName"
	ReasonInvalidQuota        = "InvalidQuota"
	ReasonInvalidTemplate     = "InvalidTemplate"
	ReasonNoClusters          = "NoClusters"
	ReasonPlacementBroken     = "PlacementBroken"
	ReasonPlacementNotFound   = "PlacementNotFound"
	ReasonPrivilegedNamespace = "PrivilegedNamespace"
	ReasonQuotaNotFound       = "QuotaNotFound"
	ReasonSandboxUnclaimed    = "SandboxUnclaimed"
	ReasonTemplateNotFound    = "TemplateNotFound"
	ReasonTooLarge            = "TooLarge"
	ReasonWebhookUnreachable  = "WebhookUnreachable"
	ReasonUnreadable          = "Unreadable"
)

const maxMessageBytes = 500

// notes is what there is to say about a spec.
type notes struct {
	faults                []v1beta2.InvalidEntry
	warnings, unsupported []string
}

func (n *notes) fault(field, reason, format string, args ...any) {
	n.faults = append(n.faults, v1beta2.InvalidEntry{
		Field: text.Shorten(field, maxMessageBytes), Reason: reason, Message: text.Shorten(fmt.Sprintf(format, args...), maxMessageBytes),
	})
}

func (n *notes) warn(format string, args ...any) {
	if warning := text.Shorten(fmt.Sprintf(format, args...), maxMessageBytes); !slices.Contains(n.warnings, warning) {
		n.warnings = append(n.warnings, warning)
	}
}

// ignore names a field that is accepted and not acted on, if it is set.
func (n *notes) ignore(field string, isSet bool) {
	if isSet && !slices.Contains(n.unsupported, field) {
		n.unsupported = append(n.unsupported, field)
	}
}

// include adds the notes on another object, saying which.
func (n *notes) include(object string, other notes) {
	for _, fault := range other.faults {
		n.fault(object+" "+fault.Field, fault.Reason, "%s", fault.Message)
	}
	for _, warning := range other.warnings {
		n.warn("%s %s", object, warning)
	}
	for _, field := range other.unsupported {
		n.ignore(object+" "+field, true)
	}
}

func sortedKeys[K ~string, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }

// selectorOf reports the same fault every time, so that a status does not change by itself.
func selectorOf(spec v1beta1.LabelSelector) (labels.Selector, error) {
	var selector metav1.LabelSelector
	for _, key := range sortedKeys(spec.MatchLabels) {
		selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{
			Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{string(spec.MatchLabels[key])},
		})
	}
	for _, expression := range spec.MatchExpressions {
		requirement := metav1.LabelSelectorRequirement{Key: expression.Key, Operator: expression.Operator}
		for _, value := range expression.Values {
			requirement.Values = append(requirement.Values, string(value))
		}
		selector.MatchExpressions = append(selector.MatchExpressions, requirement)
	}
	return metav1.LabelSelectorAsSelector(&selector)
}

// manifestOf turns a pointer to a typed object into a manifest, without the fields that it leaves empty.
func manifestOf(kind schema.GroupVersionKind, object any) *unstructured.Unstructured {
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(object) // API types always convert
	delete(fields, "status")
	manifest := &unstructured.Unstructured{Object: fields}
	manifest.SetGroupVersionKind(kind)
	return manifest
}
