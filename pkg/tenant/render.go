package tenant

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/grants"
	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

// site is what is known of one cluster.
type site struct {
	report fleetwardv1alpha1.TenantReportStatus
	// current is set when the report answers the latest question.
	current   bool
	openShift bool
	// reserves picks the namespaces that are privileged on this cluster alone. It may be nil.
	reserves func(namespace string) bool
	// delivered returns what the cluster's works hold, by namespace. It is costly, and may be nil.
	delivered func() map[string][]work.Delivered
}

func (s *site) deliveredIn(namespace string) []work.Delivered {
	if s.delivered == nil {
		return nil
	}
	return s.delivered()[namespace]
}

func byNamespace(delivered []work.Delivered) map[string][]work.Delivered {
	grouped := map[string][]work.Delivered{}
	for _, object := range delivered {
		grouped[object.Key().Namespace] = append(grouped[object.Key().Namespace], object)
	}
	return grouped
}

// reservesOn returns site.reserves for a cluster, which may be nil.
func (o *Options) reservesOn(cluster *clusterv1.ManagedCluster, agentNamespace string, isCluster func(name string) bool) func(string) bool {
	return func(namespace string) bool {
		return namespace == agentNamespace || isHub(cluster) && (namespace == o.HubNamespace || namespace == acmNamespace || isCluster(namespace))
	}
}

// rendered is what one cluster should hold.
type rendered struct {
	objects    []work.Object
	terms      work.Terms
	namespaces []*namespace
	// refused are the objects that the cluster cannot be asked for.
	refused []work.ObjectStatus
	notes
}

type renderer struct {
	*blueprint
	site    site
	objects map[work.Key]work.Object
	out     rendered
}

// render needs no client and no clock. The blueprint must be renderable.
func (b *blueprint) render(at site) rendered {
	r := &renderer{blueprint: b, site: at, objects: map[work.Key]work.Object{}, out: rendered{terms: b.partingTerms()}}
	r.out.namespaces = r.namespaces()
	for _, ns := range r.out.namespaces {
		r.out.terms.Namespaces = append(r.out.terms.Namespaces, ns.name)
		r.add(b.describe(ns))
		if ns.reported.TooManyLabels {
			r.refuse(protocol.NamespaceKey(ns.name), ReasonTooLarge, "it has too many labels to report, so no selector is applied to it")
		}
		r.limit(ns)
		r.bind(ns)
	}
	r.add(b.ownership()...)
	if b.project != nil {
		r.add(r.projectFor(r.out.namespaces))
	}
	for _, ns := range r.out.namespaces {
		var kept []string
		for _, in := range b.instances {
			if r.useInstance(in, ns) {
				kept = append(kept, in.madeFor)
			}
		}
		for _, part := range kept {
			r.carryOver(ns, part)
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(r.objects), work.Key.Compare) {
		r.out.objects = append(r.out.objects, r.objects[key])
	}
	slices.Sort(r.out.terms.Namespaces)
	r.out.terms.Keep = sets.List(sets.New(r.out.terms.Keep...))
	return r.out
}

func (r *renderer) add(objects ...work.Object) {
	for _, object := range objects {
		r.objects[object.Key()] = object
	}
}

// carryOver goes on delivering a namespace's objects of a part that cannot be rendered.
func (r *renderer) carryOver(ns *namespace, part string) {
	r.out.terms.Keep = append(r.out.terms.Keep, part)
	for _, object := range r.site.deliveredIn(ns.name) {
		key := object.Key()
		if _, rendered := r.objects[key]; !rendered && protocol.StaysFor(part, key, madeForOf(object.Manifest)) {
			r.add(object.Object)
		}
	}
}

// bind adds a namespace's bindings. While the labels that pick its roles are not known, it only loses members.
func (r *renderer) bind(ns *namespace) {
	if len(r.policy.Roles.Custom) == 0 || ns.labelsKnown() {
		r.add(r.bindings(ns, ns.limits)...)
		return
	}
	for _, object := range r.site.deliveredIn(ns.name) {
		if object.Key().IsBinding() && madeForOf(object.Manifest) == "" {
			r.add(work.Object{Manifest: cmp.Or(r.narrow(object.Manifest, &r.site.report), object.Manifest), Needs: ns.limits})
		}
	}
}

func (r *renderer) refuse(key work.Key, reason, format string, args ...any) {
	r.out.refused = append(r.out.refused, work.ObjectStatus{
		Key: key, State: work.Failed, Problem: work.Problem{Reason: reason, Message: fmt.Sprintf(format, args...)},
	})
}

// withoutAccess returns a manifest that grants nothing, or nil if it is such already.
func withoutAccess(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	key := protocol.KeyOf(manifest)
	if key.IsProject() && madeForOf(manifest) != protocol.MadeForProject {
		return nil
	}
	return grants.Within(key, &unstructured.Unstructured{}, manifest)
}

// narrow takes those who are no longer members out of a manifest that a cluster already has. It
// returns nil if there are none. It is for when nothing can be rendered, and never adds anyone.
// The report is nil while the cluster has not answered.
func (b *blueprint) narrow(manifest *unstructured.Unstructured, report *fleetwardv1alpha1.TenantReportStatus) *unstructured.Unstructured {
	key := protocol.KeyOf(manifest)
	switch madeFor := madeForOf(manifest); {
	case madeFor == protocol.MadeForProject:
		allowed := &appProject{Spec: projectSpec{Roles: projectRoles(b.tenant.Name, b.members, &notes{})}}
		return grants.Within(key, manifestOf(projectKind, allowed), manifest)
	case madeFor != "" || !key.IsBinding():
		return nil
	}
	role := protocol.BoundRole(manifest)
	allowed := &rbacv1.RoleBinding{RoleRef: rbacv1.RoleRef{Kind: role.Kind, Name: role.Name}}
	// A private sandbox's user may be a member by way of a group, which only the cluster can tell.
	maybeByGroup := b.sandbox.Private && len(b.sandboxGroups()) > 0 && strings.HasSuffix(key.Namespace, sandboxSuffix) && len(grants.Of(key, manifest)) == 1
	if maybeByGroup && report == nil {
		return nil
	}
	known := b.policy
	if known == nil && b.tenant.Annotations[savedConfigAnnotation] == "" {
		known = &policy{settings: &settings{}} // what the cluster has was rendered with the defaults
	}
	for _, c := range classes {
		if known != nil && !known.mayHave(c, role.Name) {
			continue
		}
		allowed.Subjects = append(allowed.Subjects, b.members[c]...)
		for i := 0; maybeByGroup && c.hasSandbox && i < len(report.Groups); i++ {
			if slices.Contains(b.members[c], subject(rbacv1.GroupKind, report.Groups[i].Name)) {
				for _, user := range report.Groups[i].Users {
					allowed.Subjects = append(allowed.Subjects, subject(rbacv1.UserKind, user))
				}
			}
		}
	}
	return grants.Within(key, manifestOf(manifest.GroupVersionKind(), allowed), manifest)
}
