package render

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	psa "k8s.io/pod-security-admission/api"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/work"
)

// kindLabel is set to a listed namespace's entry as it is written in the Tenant, and to "sandbox" on a sandbox.
const kindLabel = "stakater.com/kind"

var userPlaceholder = regexp.MustCompile(`\{\{\s*TENANT\.USERNAME\s*\}\}`)

const ourPrefix = "fleetward.io/"

func isOurKey(key string) bool { return strings.HasPrefix(key, ourPrefix) }

func isReservedKey(key string) bool {
	return isOurKey(key) || key == protocol.TenantLabel || key == corev1.LabelMetadataName
}

// metadataProblems lists what the API server would refuse, in a fixed order.
func metadataProblems(labelSet, annotations map[string]string) []string {
	var problems []string
	note := func(what, key string, found []string) {
		if len(found) > 0 {
			problems = append(problems, fmt.Sprintf("%s %q: %s", what, key, found[0]))
		}
	}
	for _, key := range sortedKeys(labelSet) {
		note("label", key, validation.IsQualifiedName(key))
		note("the value of label", key, validation.IsValidLabelValue(labelSet[key]))
	}
	_, invalidLevels := psa.PolicyToEvaluate(labelSet, psa.Policy{})
	for _, invalid := range invalidLevels {
		problems = append(problems, invalid.Error())
	}
	for _, key := range sortedKeys(annotations) {
		note("annotation", key, validation.IsQualifiedName(strings.ToLower(key)))
	}
	if err := apivalidation.ValidateAnnotationsSize(annotations); err != nil {
		problems = append(problems, err.Error())
	}
	return problems
}

// overlay puts one layer of metadata over what is there. If a user is given, their name fills in userPlaceholder.
func overlay(meta *metav1.ObjectMeta, layer v1beta1.Metadata, user string) {
	put := func(into map[string]string, from map[string]v1beta1.Scalar, name string) {
		for key, value := range from {
			if isReservedKey(key) {
				continue
			}
			into[key] = string(value)
			if user != "" {
				into[key] = userPlaceholder.ReplaceAllLiteralString(string(value), name)
			}
		}
	}
	put(meta.Labels, layer.Labels, userLabel(user))
	put(meta.Annotations, layer.Annotations, user)
}

func emptyMeta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Labels: map[string]string{}, Annotations: map[string]string{}}
}

func (d *Diagnostics) checkMetadata(field string, layer v1beta1.Metadata, forSandboxes bool) {
	for _, key := range slices.Concat(sortedKeys(layer.Labels), sortedKeys(layer.Annotations)) {
		if isReservedKey(key) {
			d.noEffect("%s: %s is Fleetward's to set", field, key)
		}
	}
	meta, user := emptyMeta(), ""
	if forSandboxes {
		user = "user"
	}
	overlay(&meta, layer, user)
	for _, problem := range metadataProblems(meta.Labels, meta.Annotations) {
		d.Faultf(field, ReasonInvalidMetadata, "%s", problem)
	}
}

// declaredMetadata returns what the tenant sets on a namespace, under the given configuration.
func (c *Compiled) declaredMetadata(ns *namespace, configured *settings) metav1.ObjectMeta {
	spec, meta := &c.Tenant.Spec, emptyMeta()
	overlay(&meta, configured.Namespaces, "")
	if ns.user != "" {
		overlay(&meta, configured.Sandboxes, ns.user)
	}
	overlay(&meta, spec.CommonMetadata, "")
	if ns.user != "" {
		overlay(&meta, spec.SandboxMetadata, ns.user)
	}
	for _, specific := range spec.SpecificMetadata {
		if slices.Contains(specific.Namespaces, ns.name) {
			overlay(&meta, specific.Metadata, ns.user)
		}
	}
	if ns.kind != "" {
		meta.Labels[kindLabel] = ns.kind
	}
	return meta
}

// renderedNamespace is a namespace's manifest, and the labels that it will have on the cluster.
type renderedNamespace struct {
	object work.Object
	labels knownLabels
}

// renderNamespace builds the manifest of a Namespace. If its metadata is invalid, the manifest carries the reason
// instead, and the agent reports that as a failure. It still carries the restrictions, which wait for no mistake.
func (r *renderer) renderNamespace(ns *namespace) renderedNamespace {
	meta := r.declaredMetadata(ns, r.config.settings)
	known := r.labelsOf(ns, meta.Labels, r.cluster.Report.LabelKeys)
	floor := ""
	if r.cluster.getsDefaultLevel(meta.Labels) {
		floor = string(defaultLevel)
	}
	// The agent raises a lower level to the floor, so selectors must see the level that the namespace will have.
	level := psa.Level(known.values[protocol.PodSecurityLabel])
	if floor != "" && known.knows(protocol.PodSecurityLabel) && !meetsDefaultLevel(level) {
		known.values[protocol.PodSecurityLabel] = floor
	}
	r.recordCoverage(ns.name, known)

	// These count among the tenant's own annotations, so that an agent of any release removes those that are withdrawn.
	maps.Copy(meta.Annotations, r.restrictions.annotations)
	problems := metadataProblems(meta.Labels, meta.Annotations)
	ownLabels, ownAnnotations := strings.Join(sortedKeys(meta.Labels), ","), strings.Join(sortedKeys(meta.Annotations), ",")
	protocol.SetAnnotation(&meta, protocol.OwnLabelsAnnotation, ownLabels)
	protocol.SetAnnotation(&meta, protocol.OwnAnnotationsAnnotation, ownAnnotations)
	if len(problems) == 0 && text.JSONSize(meta) > maxObjectBytes {
		problems = append(problems, "its labels and annotations are too large")
	}
	if len(problems) > 0 {
		meta = emptyMeta()
		maps.Copy(meta.Annotations, r.restrictions.annotations)
		meta.Annotations[protocol.RefusalAnnotation] = text.Shorten(problems[0], MaxMessageBytes)
	}

	meta.Name = ns.name
	if r.config.Showback {
		protocol.SetAnnotation(&meta, protocol.MeteredAnnotation, r.Tenant.Name)
		protocol.SetAnnotation(&meta, protocol.PricedDevicesAnnotation, strings.Join(r.config.PricedDevices, ","))
	}
	protocol.SetAnnotation(&meta, protocol.PodSecurityFloorAnnotation, floor)
	protocol.SetAnnotation(&meta, protocol.OriginAnnotation, string(ns.origin))
	protocol.SetAnnotation(&meta, protocol.UserAnnotation, ns.user)
	protocol.SetAnnotation(&meta, sandboxGroupsAnnotation, r.sandboxGroupsRecord(ns.user))
	protocol.SetAnnotation(&meta, protocol.HibernationAnnotation, r.hibernation)
	if ns.origin == fleetwardv1alpha1.OriginJoined {
		meta.UID = ns.reported.UID
	} else {
		meta.Labels[protocol.TenantLabel] = r.Tenant.Name
	}
	manifest := work.ManifestOf(corev1.SchemeGroupVersion.WithKind("Namespace"), &corev1.Namespace{ObjectMeta: meta})
	delete(manifest.Object, "spec")
	return renderedNamespace{work.Object{Manifest: manifest}, known}
}
