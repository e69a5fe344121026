package fleet

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/pkg/tenant"
)

// Some work is a product of two parts of the input: each namespace meets each Template, and each selector
// meets each Namespace. This file works those products out before anything is rendered, so that too much is refused at once.

const (
	// maxNamespaces is for all tenants together.
	maxNamespaces = 100_000
	// maxSteps is for all sources together. A step is one field or list item, held against one namespace.
	maxSteps = 50_000_000

	// bytesPerStep makes a long string count for more than a short one.
	bytesPerStep = 256
	// instanceSteps is what using a Template costs, however small it is.
	instanceSteps = 30
	// keySteps is what checking the key of a label or annotation costs.
	keySteps = 5
	// setupNamespaces is how many namespaces it is worth to get one tenant ready for rendering.
	setupNamespaces = 5
)

// effort adds up the work that a fleet's sources would take.
type effort struct {
	fleet             *Fleet
	namespaces, steps int
	// sizes holds the steps for one use of each Quota, Template and IntegrationConfig that was asked about.
	sizes map[Ref]int
	// selectors holds those that were counted, since equal ones are evaluated once.
	selectors sets.Set[string]
}

// checkEffort returns an error that names the limit, and the source with which it is passed.
func (f *Fleet) checkEffort() error {
	e := &effort{fleet: f, sizes: map[Ref]int{}, selectors: sets.New[string]()}
	for _, ref := range append(f.refs(KindTenant), f.refs(KindPermission)...) {
		if ref.Kind == KindTenant {
			e.addTenant(f.objects[ref])
		} else {
			e.addPermission(f.objects[ref])
		}
		switch {
		case e.namespaces > maxNamespaces:
			return fmt.Errorf("with %s the tenants together pass the limit of %d namespaces: give fewer Tenants", ref, maxNamespaces)
		case e.steps > maxSteps:
			return fmt.Errorf("with %s the input passes the limit of %d steps, which are namespaces times the size of their Templates, metadata and selectors: %s",
				ref, maxSteps, giveFewerFiles)
		}
	}
	return nil
}

func (e *effort) addTenant(object *unstructured.Unstructured) {
	spec := tenantSpecOf(object)
	wanted := len(spec.Namespaces.WithTenantPrefix) + len(spec.Namespaces.WithoutTenantPrefix)
	if spec.Sandbox || spec.SandboxConfig != nil && spec.SandboxConfig.Enabled {
		wanted += len(spec.Owners.Users) + len(spec.Editors.Users)
	}
	// The others are refused, with a fault of the tenant's own.
	rendered := min(wanted, tenant.MaxNamespaces)
	e.namespaces += rendered

	shared := e.sizeOf(Ref{Kind: KindQuota, Name: spec.Quota})
	for _, instance := range spec.TemplateInstances {
		shared += instanceSteps + e.sizeOf(Ref{Kind: KindTemplate, Name: instance.Spec.Template})
	}
	e.steps += (setupNamespaces + rendered) * shared
	// Even a namespace that is refused is first held against the privileged patterns.
	e.steps += (setupNamespaces + wanted) * e.sizeOf(Ref{KindConfig, e.fleet.options.ConfigNamespace, v1beta1.IntegrationConfigName})

	fields, _ := object.Object["spec"].(map[string]any)
	for _, name := range []string{"commonMetadata", "sandboxMetadata", "specificMetadata", "templateInstances"} {
		e.steps += rendered * stepsIn(fields[name])
	}
	for _, specific := range spec.SpecificMetadata {
		e.steps += keySteps * len(specific.Namespaces) * (len(specific.Labels) + len(specific.Annotations))
	}
}

func (e *effort) addPermission(object *unstructured.Unstructured) {
	spec, _ := object.Object["spec"].(map[string]any)
	for _, name := range []string{"roles", "roleBindings"} {
		entries, _ := spec[name].([]any)
		for _, entry := range entries {
			fields, _ := entry.(map[string]any)
			if selector := fields["namespaceSelector"]; selector != nil {
				e.addSelector(selector)
			}
		}
	}
}

func (e *effort) addSelector(selector any) {
	encoded, _ := json.Marshal(selector) // it was decoded from JSON
	if e.selectors.Has(string(encoded)) {
		return
	}
	e.selectors.Insert(string(encoded))
	// Matching is far cheaper than rendering, so a selector of ordinary size is one step.
	e.steps += len(e.fleet.namespaces) * (1 + stepsIn(selector)/10)
}

func (e *effort) sizeOf(ref Ref) int {
	object := e.fleet.objects[ref]
	if object == nil {
		return 0
	}
	if _, known := e.sizes[ref]; !known {
		for _, name := range []string{"spec", "parameters", "resources"} {
			e.sizes[ref] += stepsIn(object.Object[name])
		}
	}
	return e.sizes[ref]
}

// stepsIn counts the values in a decoded JSON value.
func stepsIn(value any) int {
	steps := 1
	switch value := value.(type) {
	case nil:
		return 0
	case map[string]any:
		for _, inner := range value {
			steps += max(stepsIn(inner), 1)
		}
	case []any:
		for _, item := range value {
			steps += max(stepsIn(item), 1)
		}
	case string:
		steps += len(value) / bytesPerStep
	}
	return steps
}

// tenantSpecOf returns as much of a Tenant's spec as fits its type.
func tenantSpecOf(object *unstructured.Unstructured) v1beta2.TenantSpec {
	var spec v1beta2.TenantSpec
	encoded, _ := json.Marshal(object.Object["spec"]) // it was decoded from JSON
	_ = json.Unmarshal(encoded, &spec)                // what does not fit has its finding
	return spec
}
