package fleet

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

// Objects returns what a cluster would get from its permissions and from the tenants, in the order in
// which it is applied, and notes on what only that cluster or its hub can tell. Of two sources that
// want one object, the first has it. The review's purpose must be ToRender.
func (r *Review) Objects(cluster string, withGuard bool) ([]*unstructured.Unstructured, []Finding) {
	var sources []*desired
	notes, tenants := slices.Clone(r.notes), r.plan.refs(KindTenant)
	for _, ref := range tenants {
		placements := r.plan.tenants.Placements(ref.Name)
		switch {
		case placements == nil && cluster == hubCluster:
			notes = append(notes, r.documents[ref].Finding(Note, "spec",
				"it is left out, since only placementRefs put a tenant on the hub"))
		case placements == nil || len(placements) > 0:
			sources = append(sources, &desired{source: ref, objects: r.rendered[ref]})
		}
	}
	var permissions []rbacv1alpha1.ClusterPermission
	for _, ref := range r.plan.refs(KindFleetPermission) {
		if parent := r.plan.parents[ref]; parent.mayBeOn(cluster) {
			permissions = append(permissions, *parent.Child(cluster))
			sources = append(sources, &desired{source: ref, objects: r.rendered[ref]})
		}
	}
	for _, permission := range r.plan.permissions[cluster] {
		permissions = append(permissions, *permission)
		ref := Ref{KindPermission, cluster, permission.Name}
		sources = append(sources, &desired{source: ref, objects: r.rendered[ref]})
	}
	r.plan.resolveConflicts(cluster, sources)
	var objects []work.Object
	// A binding that permissions share is one object.
	written := sets.New[work.Key]()
	for _, d := range sources {
		for _, object := range d.objects {
			if d.blocked[object.Key()] == "" && !object.ReadOnly && !written.Has(object.Key()) {
				written.Insert(object.Key())
				objects = append(objects, object)
			}
		}
	}
	if len(tenants) > 0 {
		notes = append(notes, r.tenancyNotes(withGuard)...)
	} else if withGuard {
		notes = append(notes, Finding{Severity: Note, Message: "--guard adds nothing, since the files have no Tenant"})
	}
	if withGuard {
		objects = append(objects, slices.DeleteFunc(r.plan.tenants.Guard(r.assumed.cluster(), permissions), func(object work.Object) bool {
			return strings.HasSuffix(object.Key().Kind, "WebhookConfiguration")
		})...)
	}
	return manifestsOf(objects), notes
}

func (r *Review) tenancyNotes(withGuard bool) (notes []Finding) {
	note := func(message string) { notes = append(notes, Finding{Severity: Note, Message: message}) }
	note("only a cluster knows which namespaces have joined a tenant by their label, " +
		"and which labels others have set, so both are left out")
	if r.documents[Ref{KindConfig, r.assumed.ConfigNamespace, v1beta1.IntegrationConfigName}] == nil && !r.assumed.Complete {
		note("the files have no IntegrationConfig, so tenants get the default roles and metadata")
	}
	if withGuard {
		note("the guard's webhook configurations are left out, since the agent fills in their address and certificate")
	} else {
		note("the guard, which all tenants of a cluster share, is left out; if the files hold all of them, add it with --guard")
	}
	return notes
}

// manifestsOf returns the manifests that the agent would write, in order. It edits them in place, since copies would
// double the memory.
func manifestsOf(objects []work.Object) []*unstructured.Unstructured {
	// Working out a key costs more than comparing two, so each is worked out once.
	type keyed struct {
		work.Object
		key work.Key
	}
	sorted := make([]keyed, len(objects))
	for i, object := range objects {
		sorted[i] = keyed{object, object.Key()}
	}
	slices.SortFunc(sorted, func(a, b keyed) int { return a.key.Compare(b.key) })
	manifests := []*unstructured.Unstructured{}
	for _, object := range sorted {
		if !object.ReadOnly && protocol.Refusal(object.Manifest.GetAnnotations()) == "" {
			manifest := object.Manifest
			protocol.SetAnnotation(manifest, protocol.RefusalAnnotation, "")
			protocol.SetAnnotation(manifest, protocol.MadeForAnnotation, "")
			protocol.SetAnnotation(manifest, protocol.ChartAnnotation, "")
			// The agent gives a new namespace the lowest pod security level that is allowed.
			if floor := manifest.GetAnnotations()[protocol.PodSecurityFloorAnnotation]; floor != "" {
				manifest.SetLabels(labels.Merge(manifest.GetLabels(), labels.Set{protocol.PodSecurityLabel: floor}))
			}
			manifests = append(manifests, manifest)
		}
	}
	return manifests
}
