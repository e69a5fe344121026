package fleet

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/clusterpermission"
	"github.com/fleetward/fleetward/pkg/tenant/render"
)

// Some of the effort is a product of two parts of the input: each namespace meets each Template, and each selector
// meets each Namespace. This file works those products out before anything is rendered, so that too much is refused
// at once.

// effort is an amount of rendering. A step is one field or list item, for one namespace.
type effort struct {
	objects, steps int
	// templateBytes is the memory that the objects of Templates take. It has no limit of its own, and counts towards the budget.
	templateBytes int
}

var (
	// maxEffortToCheck is for a command that drops each source's objects once it has checked them.
	maxEffortToCheck = effort{objects: 1_000_000, steps: 50_000_000}
	// maxEffortToKeep is for a command that keeps all the objects of a cluster in memory at once.
	maxEffortToKeep = effort{objects: 300_000, steps: 20_000_000}
)

const (
	// namespaceObjects stands for a namespace, its limits, and the bindings of the default roles.
	namespaceObjects = 7
	// bytesPerStep makes a long string count for more than a short one.
	bytesPerStep = 256
	// instanceSteps is what using a Template costs, however small it is.
	instanceSteps = 30
	// memberSteps is for the fields of one subject in a binding.
	memberSteps = 4
	// keySteps is what checking the key of a label or annotation costs.
	keySteps = 5
	// matchesPerStep says how much cheaper it is to match a selector's field than to render one.
	matchesPerStep = 20
	// setupNamespaces is the cost of getting one tenant ready for rendering, as a number of namespaces.
	setupNamespaces = 5
)

// effortBeyond returns how much more effort the snapshot takes than an earlier one, or an error if that is too much.
// What is already on the hub does not count, since no choice of files could reduce it.
func (s *Snapshot) effortBeyond(before *Snapshot, limit effort) (effort, error) {
	existing, err := before.estimateEffort(effort{}, effort{objects: math.MaxInt, steps: math.MaxInt})
	if err != nil {
		return effort{}, err
	}
	return s.estimateEffort(effort{objects: -existing.objects, steps: -existing.steps, templateBytes: -existing.templateBytes}, limit)
}

// checkRoomToKeep returns an error if the objects that the files' Templates make would not fit in memory the given
// number of times. The budget would find the same, but only after rendering them.
func (s *Snapshot) checkRoomToKeep(copies int) error {
	foreseen := s.spentOnFiles
	foreseen.spend(copies * s.addedByFiles.templateBytes)
	return foreseen.check(giveFewerFiles)
}

// estimateEffort adds the effort of all sources to start. Its error names the source at which a limit is passed.
func (s *Snapshot) estimateEffort(start, limit effort) (effort, error) {
	e := &estimator{
		effort: start, limit: limit, snapshot: s,
		sizes: map[Ref]int{}, footprints: map[Ref]int{}, selected: map[string]int{},
	}
	for _, ref := range s.refs(KindInstance) {
		name, _, _ := unstructured.NestedString(s.objects[ref].Object, "spec", "template") // A wrong type is reported elsewhere.
		e.instanceTemplates = append(e.instanceTemplates, name)
	}
	for _, ref := range slices.Concat(s.refs(KindTenant), s.refs(KindPermission), s.refs(KindFleetPermission)) {
		if ref.Kind == KindTenant {
			e.addTenant(s.objects[ref])
		} else {
			e.addPermission(s.objects[ref])
		}
		switch {
		case e.objects > limit.objects:
			return effort{}, fmt.Errorf("with %s the files ask for more than the limit of %d objects on clusters: %s",
				ref, limit.objects, giveFewerFiles)
		case e.steps > limit.steps:
			return effort{}, fmt.Errorf("with %s the files pass the limit of %d steps, "+
				"which are namespaces times the size of their Templates, members, metadata and selectors: %s",
				ref, limit.steps, giveFewerFiles)
		}
	}
	return e.effort, nil
}

// estimator adds up the effort that a snapshot's sources would take.
type estimator struct {
	effort
	limit    effort
	snapshot *Snapshot
	// instanceTemplates names the Template of each ClusterTemplateInstance.
	instanceTemplates []string
	// sizes caches the steps for one use of each Quota, Template and IntegrationConfig.
	sizes map[Ref]int
	// footprints caches the memory for one use of each Template.
	footprints map[Ref]int
	// selected caches how many namespaces each selector picks, since a render evaluates equal selectors only once.
	selected map[string]int
}

func (e *estimator) addTenant(object *unstructured.Unstructured) {
	spec := tenantSpecOf(object)
	listed := len(spec.Namespaces.WithTenantPrefix) + len(spec.Namespaces.WithoutTenantPrefix)
	wanted, withAllMembers := listed, listed
	enabledByConfig := spec.SandboxConfig != nil && spec.SandboxConfig.Enabled
	if spec.Sandbox || enabledByConfig {
		wanted += len(spec.Owners.Users) + len(spec.Editors.Users)
	}
	if spec.SandboxConfig != nil && !spec.SandboxConfig.Private {
		withAllMembers = wanted
	}
	// Namespaces beyond a tenant's own limit are not rendered. They get a fault.
	rendered := min(wanted, render.MaxNamespaces)

	// Every instance is taken to pick every namespace.
	each := effort{objects: namespaceObjects, steps: e.sizeOf(Ref{Kind: KindQuota, Name: spec.Quota})}
	templates := slices.Clone(e.instanceTemplates)
	for _, instance := range spec.TemplateInstances {
		templates = append(templates, instance.Spec.Template)
	}
	for _, name := range templates {
		template := Ref{Kind: KindNewerTemplate, Name: name}
		if e.snapshot.objects[template] == nil {
			template.Kind = KindTemplate
		}
		each.objects += len(e.manifestsIn(template))
		each.templateBytes += e.footprintOf(template)
		each.steps += instanceSteps + e.sizeOf(template)
	}
	e.objects += min(rendered*each.objects, render.MaxObjects)
	e.templateBytes += rendered * each.templateBytes
	e.steps += (setupNamespaces + rendered) * each.steps
	// Even a namespace that is refused is first matched against the privileged patterns.
	e.steps += (setupNamespaces + wanted) * e.sizeOf(Ref{KindConfig, e.snapshot.options.ConfigNamespace, v1beta1.IntegrationConfigName})

	for _, members := range []v1beta1.Members{spec.Owners, spec.Editors, spec.Viewers} {
		e.steps += min(withAllMembers, rendered) * memberSteps * (len(members.Users) + len(members.Groups))
	}
	fields, _ := object.Object["spec"].(map[string]any)
	for _, name := range []string{"commonMetadata", "sandboxMetadata", "specificMetadata", "templateInstances"} {
		e.steps += rendered * stepsIn(fields[name])
	}
	// The restrictions are annotations on each namespace.
	e.steps += rendered * (text.JSONSize(spec.Restrictions) / bytesPerStep)
	namespaces, _ := fields["namespaces"].(map[string]any)
	e.steps += rendered * stepsIn(namespaces["metadata"])
	for _, specific := range spec.SpecificMetadata {
		e.steps += keySteps * len(specific.Namespaces) * (len(specific.Labels) + len(specific.Annotations))
	}
}

func (e *estimator) addPermission(object *unstructured.Unstructured) {
	spec, _ := object.Object["spec"].(map[string]any)
	objects := 0
	for _, name := range []string{"roles", "roleBindings", "clusterRoleBindings"} {
		entries, _ := spec[name].([]any)
		for _, entry := range entries {
			places := e.placesOf(entry)
			// An entry that passes the permission's own limit is not rendered, and gets a fault.
			if objects+places <= clusterpermission.MaxEntries {
				objects += places
				e.steps += places * stepsIn(entry)
			}
		}
	}
	e.objects += objects
}

// placesOf returns the number of namespaces that a permission's entry goes to.
func (e *estimator) placesOf(entry any) int {
	fields, _ := entry.(map[string]any)
	selector := fields["namespaceSelector"]
	if selector == nil {
		return 1
	}
	encoded, _ := json.Marshal(selector) // It was decoded from JSON.
	count, known := e.selected[string(encoded)]
	if known {
		return count
	}
	e.steps += len(e.snapshot.namespaces) * stepsIn(selector) / matchesPerStep
	// Past the limit, the matching itself would take too long.
	if e.steps <= e.limit.steps {
		count = e.countSelected(encoded)
	}
	e.selected[string(encoded)] = count
	return count
}

// countSelected returns 0 for a selector that is not valid, which gets a fault later.
func (e *estimator) countSelected(encodedSelector []byte) int {
	var spec metav1.LabelSelector
	if json.Unmarshal(encodedSelector, &spec) != nil {
		return 0
	}
	selector, err := metav1.LabelSelectorAsSelector(&spec)
	if err != nil {
		return 0
	}
	count := 0
	for i := range e.snapshot.namespaces {
		if selector.Matches(labels.Set(e.snapshot.namespaces[i].Labels)) {
			count++
		}
	}
	return count
}

func (e *estimator) manifestsIn(template Ref) []any {
	object := e.snapshot.objects[template]
	if object == nil {
		return nil
	}
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, "resources", "manifests") // A wrong type is reported elsewhere.
	manifests, _ := value.([]any)
	return manifests
}

func (e *estimator) footprintOf(template Ref) int {
	if _, known := e.footprints[template]; !known {
		e.footprints[template] = footprint(e.manifestsIn(template))
	}
	return e.footprints[template]
}

func (e *estimator) sizeOf(ref Ref) int {
	object := e.snapshot.objects[ref]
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

// tenantSpecOf returns as much of a Tenant's spec as fits its type, normalized.
func tenantSpecOf(object *unstructured.Unstructured) v1beta2.TenantSpec {
	var spec v1beta2.TenantSpec
	encoded, _ := json.Marshal(object.Object["spec"]) // It was decoded from JSON.
	_ = json.Unmarshal(encoded, &spec)                // What does not fit is reported elsewhere.
	spec.Normalize()
	return spec
}
