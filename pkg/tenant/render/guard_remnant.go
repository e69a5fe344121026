package render

import (
	"slices"
	"strings"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

// The remnant is what stays of the guard on a cluster that has no tenant, and still has namespaces that tenants left
// behind. It consists of the policies on objects, with those of the restrictions that these namespaces have.

// GuardRemnant returns the objects of a cluster's remnant, given those that its works have now. The config is nil if
// there is no IntegrationConfig. It returns nil if the cluster should keep what it has.
func GuardRemnant(in GuardInput, config *Config, configNamespace string, delivered []work.Delivered) []work.Object {
	effective := remnantSettings(config, savedSettingsIn(delivered))
	if effective == nil {
		return nil
	}
	g := &guard{GuardInput: in, config: compileConfig(effective, configNamespace)}
	objects := append(g.objectPolicies(), g.restrictionObjects()...)
	// There is no Tenant to save the settings on, for when the IntegrationConfig is missing or invalid.
	protocol.SetAnnotation(objects[0].Manifest, SavedConfigAnnotation, effective.annotation())
	if slices.ContainsFunc(objects, isTooLarge) {
		return nil
	}
	return objects
}

// IsWholeGuard reports whether a guard's works have more than the remnant.
func IsWholeGuard(delivered []work.Delivered) bool {
	return slices.ContainsFunc(delivered, func(object work.Delivered) bool {
		return !strings.HasPrefix(object.Key().Name, protocol.ObjectPolicyPrefix)
	})
}

// remnantSettings returns only the settings that the policies on objects show anyway, or nil if they cannot be known.
// A mistake in any other part of the IntegrationConfig does not keep a caller privileged.
func remnantSettings(config *Config, savedJSON string) *settings {
	effective := config.effectiveSettings(savedJSON, &Diagnostics{})
	if config != nil && !config.unreadable && !config.badPatterns && !config.badArgoCD {
		effective = &config.settings
	}
	if effective == nil {
		return nil
	}
	return &settings{Privileged: effective.Privileged, ArgoCD: v1beta1.ArgoCD{Namespace: effective.ArgoCD.Namespace}}
}

func savedSettingsIn(delivered []work.Delivered) string {
	for _, object := range delivered {
		if object.Key().Kind == policyKind && object.Key().Name == objectsPolicy {
			return object.Manifest.GetAnnotations()[SavedConfigAnnotation]
		}
	}
	return ""
}
