package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/placement"
	"github.com/fleetward/fleetward/pkg/tenant"
	"github.com/fleetward/fleetward/pkg/tenant/render"
	"github.com/fleetward/fleetward/pkg/work"
)

// fromOtherObject matches what a Tenant repeats of the objects that it uses, which have findings of their own.
var fromOtherObject = regexp.MustCompile(`^(` + KindQuota + `|` + KindTemplate + `|` + KindConfig + `) `)

func (r *Review) addNotes(ref Ref, notes tenant.Diagnostics) {
	for _, fault := range notes.Faults {
		reportedElsewhere := fromOtherObject.MatchString(fault.Field)
		alreadyRefused := fault.Reason == render.ReasonUnreadable && r.documents[ref].Refused
		// Only the hub has Placements.
		if reportedElsewhere || alreadyRefused || fault.Reason == placement.ReasonNotFound {
			continue
		}
		missing := fault.Reason == render.ReasonQuotaNotFound || fault.Reason == render.ReasonTemplateNotFound
		if missing && !r.assumed.Complete {
			r.add(ref, Note, fault.Field, "%s in the files; it may be on the hub, and its objects are left out", fault.Message)
		} else {
			r.add(ref, Fault, fault.Field, "%s", fault.Message)
		}
	}
	for _, warning := range notes.Warnings {
		if !fromOtherObject.MatchString(warning) {
			r.warn(ref, warning)
		}
	}
	for _, field := range notes.Unsupported {
		if !fromOtherObject.MatchString(field) {
			r.add(ref, Warning, field, "it is accepted, and not acted on")
		}
	}
}

// cluster returns the cluster that an offline render assumes.
func (a Assumptions) cluster() tenant.ClusterInfo {
	addon := &addonv1alpha1.ManagedClusterAddOn{Status: addonv1alpha1.ManagedClusterAddOnStatus{Namespace: a.AddonNamespace}}
	at := tenant.ClusterInfo{Addon: addon, Cluster: &clusterv1.ManagedCluster{}}
	at.Cluster.Status.Version.Kubernetes = a.KubeVersion
	if a.OpenShift {
		at.Cluster.Status.ClusterClaims = []clusterv1.ManagedClusterClaim{{Name: protocol.OpenShiftClaim}}
	}
	return at
}

func (r *Review) checkTenant(ref Ref) {
	if r.pastLimits() {
		return
	}
	rendered := r.plan.tenants.Render(ref.Name, r.assumed.cluster())
	r.keep(ref, rendered.Objects)
	for _, refused := range withoutRepeats(rendered.Refused) {
		if render.RepeatsInstanceFault(refused) {
			continue
		}
		field := cmp.Or(fieldInText.FindString(refused.Message), r.fieldOf(ref, refused.Key))
		// A field in the message is then one of that object or of its Template.
		if strings.HasPrefix(refused.Message, KindInstance+" ") {
			field = r.fieldOf(ref, refused.Key)
		}
		r.add(ref, Fault, field, "%s", refused.Described().Message)
	}
	r.reportUnknownCharts(ref, rendered.UnknownCharts)
	r.warnOfInstances(rendered.InstanceWarnings)
	r.checkNamespaceMetadata(ref, rendered.Objects)
	for _, warning := range rendered.Warnings {
		r.warn(ref, warning)
	}
	note := func(field, message string) { r.noteForRender(ref, field, message) }
	placements := r.plan.tenants.Placements(ref.Name)
	switch {
	case len(placements) > 0:
		note("spec.placementRefs", "only the hub knows which clusters these select; this is what each of them gets")
	case placements != nil:
		r.add(ref, Warning, "spec.placementRefs", "an empty list selects no cluster, so the tenant leaves all of them and is not ready")
	}
	if len(rendered.UnknownGroups) > 0 {
		spelling := tenantSpecOf(r.documents[ref].Object).Spelling
		note(spelling.PathOf(v1beta2.FieldSandboxConfig), "only a cluster knows the members of groups, so their sandboxes are left out")
	}
}

// warnOfInstances adds the warnings about ClusterTemplateInstances that no other tenant's render has given.
func (r *Review) warnOfInstances(warnings map[string][]string) {
	for _, name := range slices.Sorted(maps.Keys(warnings)) {
		r.usedInstances.Insert(name)
		for _, warning := range warnings[name] {
			if !r.instanceWarnings[name].Has(warning) {
				insertAt(r.instanceWarnings, name, warning)
				r.warn(Ref{Kind: KindInstance, Name: name}, warning)
			}
		}
	}
}

// checkNamespaceMetadata names the first namespace that clusters would refuse, although each layer of its
// metadata is valid. Several layers may be too large together, or one for sandboxes may reach another namespace.
func (r *Review) checkNamespaceMetadata(ref Ref, objects []work.Object) {
	isOfMetadata := func(fault v1beta2.InvalidEntry) bool { return fault.Reason == render.ReasonInvalidMetadata }
	if slices.ContainsFunc(r.plan.tenants.Check(KindTenant, "", ref.Name).Faults, isOfMetadata) {
		return
	}
	for _, object := range objects {
		if !object.Key().IsNamespace() {
			continue
		}
		refusal := object.Manifest.GetAnnotations()[protocol.RefusalAnnotation]
		if refusal != "" {
			r.add(ref, Fault, r.fieldOf(ref, object.Key()), "%s: %s", object.Key(), refusal)
			return
		}
	}
}

// withoutRepeats names only the first namespace that passes each limit, and counts the others.
func withoutRepeats(refused []work.ObjectStatus) []work.ObjectStatus {
	var kept []work.ObjectStatus
	counts := map[work.Problem]int{}
	for _, object := range refused {
		counts[object.Problem]++
		if object.Reason != render.ReasonTooLarge || counts[object.Problem] == 1 {
			kept = append(kept, object)
		}
	}
	for i, object := range kept {
		others := counts[object.Problem] - 1
		if object.Reason == render.ReasonTooLarge && others > 0 {
			kept[i].Message += fmt.Sprintf(" (the same goes for %s)", text.Count(others, "other namespace"))
		}
	}
	return kept
}
