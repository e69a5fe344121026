package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

// ClusterInput is what is known of a tenant on one cluster. The zero value is a cluster that has reported nothing.
type ClusterInput struct {
	Report fleetwardv1alpha1.TenantReportStatus
	// ReportIsCurrent is set when Report answers the current ReportSpec.
	ReportIsCurrent bool
	OpenShift       bool
	ProjectServer   ProjectServer
	// KubeVersion is as the ManagedCluster has it, or "".
	KubeVersion string
	// Reserves reports whether a namespace is privileged on this cluster alone. It may be nil.
	Reserves func(namespace string) bool
	// Delivered returns the objects in the cluster's works, grouped by ByNamespace. It is a function because reading
	// them is costly, and most renders do not need them. It may be nil.
	Delivered func() map[string][]work.Delivered
}

func (cluster *ClusterInput) deliveredIn(namespace string) []work.Delivered {
	if cluster.Delivered == nil {
		return nil
	}
	return cluster.Delivered()[namespace]
}

// ByNamespace groups delivered objects for ClusterInput.Delivered. Cluster-scoped objects are under "".
func ByNamespace(delivered []work.Delivered) map[string][]work.Delivered {
	grouped := map[string][]work.Delivered{}
	for _, object := range delivered {
		grouped[object.Key().Namespace] = append(grouped[object.Key().Namespace], object)
	}
	return grouped
}

// renderer is the state of one render.
type renderer struct {
	*Compiled
	cluster ClusterInput
	budget  budget
	steps   *stepBudget
	// deliveredManifests has the manifests of the delivered namespaces. It is nil
	// until the tenant is known to be over its budget.
	deliveredManifests map[string]work.Object
	// forProject are the namespaces that Argo CD may be let into.
	forProject []*namespace
	out        Rendered
}

// Render returns what a cluster should have for the tenant, which must be Renderable.
func (c *Compiled) Render(cluster ClusterInput) Rendered {
	r := &renderer{Compiled: c, cluster: cluster}
	if r.run() {
		return r.out
	}
	// The tenant is over its budget. Render again, this time letting each namespace keep the room that it already uses.
	r = &renderer{Compiled: c, cluster: cluster, deliveredManifests: map[string]work.Object{}}
	for _, object := range cluster.deliveredIn("") {
		if object.Key().IsNamespace() {
			r.deliveredManifests[object.Key().Name] = object.Object
		}
	}
	r.run()
	return r.out
}

// run renders the namespaces, and then what depends on all of them. If deliveredManifests is nil, it gives up and
// returns false at the first namespace that has no room.
func (r *renderer) run() bool {
	r.out.PrunePolicy = r.BasePrunePolicy()
	r.steps = newStepBudget(r.instances)
	namespaces := r.namespaces()
	r.reserveDelivered(namespaces)
	for _, ns := range namespaces {
		rendered := r.renderNamespace(ns)
		if r.addIfItFits(ns, rendered) {
			continue
		}
		if r.deliveredManifests == nil {
			return false
		}
		// The namespace has no room. A new one is left out, and an existing one keeps what it has.
		r.refuse(ns.name, ReasonTooLarge, "%v", errOverLimit)
		if delivered, exists := r.deliveredManifests[ns.name]; exists {
			frozen := r.newContents(ns, rendered)
			frozen.freeze(delivered)
			r.addContents(frozen)
		}
	}
	r.finish()
	return true
}

// addIfItFits renders what is in a namespace, and adds that to the render if the budget has room for it.
func (r *renderer) addIfItFits(ns *namespace, rendered renderedNamespace) bool {
	if r.budget.exhausted() {
		return false
	}
	contents := r.newContents(ns, rendered)
	contents.render()
	if !r.budget.admit(ns.name, contents.size) {
		return false
	}
	r.addContents(contents)
	return true
}

// finish adds what depends on all the namespaces, and puts the render in a fixed order.
func (r *renderer) finish() {
	r.out.Objects = append(r.out.Objects, r.ownerRoles()...)
	r.out.Objects = append(r.out.Objects, r.classesRole()...)
	if r.project != nil {
		r.out.Objects = append(r.out.Objects, r.projectFor(r.forProject))
	}
	r.finishRestrictions()
	r.out.Objects = sortedByKey(r.out.Objects)
	if order := r.out.PrunePolicy.MTO; order != nil {
		order.Rendered = true
	}
	slices.Sort(r.out.PrunePolicy.Namespaces)
	r.out.PrunePolicy.Released = r.releasedPolicy()
	r.out.PrunePolicy.Keep = sets.List(sets.New(r.out.PrunePolicy.Keep...))
	r.out.Warnings = append(r.out.Warnings, podSecurityWarnings(r.cluster.Report.PodSecurity)...)
}

// reserveDelivered charges the budget for what each namespace already has, before any of them may grow.
func (r *renderer) reserveDelivered(namespaces []*namespace) {
	for _, ns := range namespaces {
		manifest, exists := r.deliveredManifests[ns.name]
		if !exists {
			continue
		}
		r.budget.reserve(ns.name, manifest)
		for _, object := range r.cluster.deliveredIn(ns.name) {
			r.budget.reserve(ns.name, object.Object)
		}
	}
}

// addContents adds one namespace, and all that is in it, to the render.
func (r *renderer) addContents(c *namespaceContents) {
	ns, out := c.ns, &r.out
	out.namespaces = append(out.namespaces, ns)
	out.Objects = slices.AppendSeq(out.Objects, maps.Values(c.objects))
	out.PrunePolicy.Namespaces = append(out.PrunePolicy.Namespaces, ns.name)
	out.PrunePolicy.Keep = append(out.PrunePolicy.Keep, c.kept...)
	for _, warning := range c.warnings {
		r.out.Warnf("%s", warning)
	}
	for _, fault := range c.faults {
		r.refuse(ns.name, ReasonInvalidTemplate, "%s", fault)
	}
	r.addLackingCharts(c)
	r.addOutcomes(c)
	hiddenByLabels := c.undecided && ns.reported.TooManyLabels
	switch {
	case hiddenByLabels && c.labels.final:
		r.refuse(ns.name, ReasonTooLarge, "the report has no room for its labels, so it has no access that depends on them")
	case hiddenByLabels && r.cluster.ReportIsCurrent:
		r.refuse(ns.name, ReasonTooLarge, "it has too many labels, and the agent has not reported those that selectors read")
	case hiddenByLabels:
		out.UnknownLabels = append(out.UnknownLabels, ns.name)
	}
	if lacksLevel(ns, c.manifest) {
		out.lackingLevel = append(out.lackingLevel, ns.name)
	}
	// Argo CD runs whatever members tell it to, so it waits for the level as they do.
	if !slices.Contains(ns.bindingNeeds, levelKey(ns.name)) {
		r.forProject = append(r.forProject, ns)
	}
}

// sortedByKey sorts objects by their keys. It works out each key only once, since that is costly.
func sortedByKey(objects []work.Object) []work.Object {
	byKey := make(map[work.Key]work.Object, len(objects))
	for _, object := range objects {
		byKey[object.Key()] = object
	}
	var sorted []work.Object
	for _, key := range slices.SortedFunc(maps.Keys(byKey), work.Key.Compare) {
		sorted = append(sorted, byKey[key])
	}
	return sorted
}

// refuse records a failure on a namespace.
func (r *renderer) refuse(namespace, reason, format string, args ...any) {
	r.out.Refused = append(r.out.Refused, work.ObjectStatus{
		Key: protocol.NamespaceKey(namespace), State: work.Failed,
		Problem: work.Problem{Reason: reason, Message: fmt.Sprintf(format, args...)},
	})
}

// RenderOnceReported predicts what Render will return once the agent has applied and reported the namespaces.
func (c *Compiled) RenderOnceReported(cluster ClusterInput) Rendered {
	cluster.Report.Restrictions = predictIsolation(cluster.Report.Restrictions)
	out := c.Render(cluster)
	isUnreported := func(ns *namespace) bool { return !ns.isConfirmed() }
	if !slices.ContainsFunc(out.namespaces, isUnreported) {
		return out
	}
	cluster.Report.Namespaces = predictReport(cluster.Report.Namespaces, out.namespaces)
	return c.Render(cluster)
}

// predictReport returns what an agent will report after it has applied a render's namespaces.
func predictReport(before []fleetwardv1alpha1.ReportedNamespace, applied []*namespace) []fleetwardv1alpha1.ReportedNamespace {
	after := map[string]fleetwardv1alpha1.ReportedNamespace{}
	for _, ns := range before {
		after[ns.Name] = ns
	}
	for _, ns := range applied {
		reported := ns.reported
		reported.Name, reported.Origin, reported.User = ns.name, ns.origin, ns.user
		reported.UID = cmp.Or(reported.UID, "new")
		after[ns.name] = reported
	}
	return slices.SortedFunc(maps.Values(after), func(a, b fleetwardv1alpha1.ReportedNamespace) int {
		return cmp.Compare(a.Name, b.Name)
	})
}
