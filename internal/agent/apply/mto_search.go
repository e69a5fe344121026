package apply

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/watchcache"
)

// This file finds what MTO has left of a tenant. It reads watches, which run only on a cluster that shows signs of MTO.

var (
	openShiftUsers       = schema.GroupVersion{Group: "user.openshift.io", Version: "v1"}
	openShiftQuotas      = schema.GroupVersion{Group: "quota.openshift.io", Version: "v1"}
	groupResource        = resource{openShiftUsers.WithResource("groups"), "Group", false}
	clusterQuotaResource = resource{openShiftQuotas.WithResource("clusterresourcequotas"), "ClusterResourceQuota", false}

	networkPolicyResource = resource{networkingv1.SchemeGroupVersion.WithResource("networkpolicies"), "NetworkPolicy", true}

	// protectionResources are the kinds, beside bindings, of which MTO puts objects into each of a tenant's namespaces.
	protectionResources = []resource{
		{corev1.SchemeGroupVersion.WithResource("resourcequotas"), quotaKind.Kind, true},
		{corev1.SchemeGroupVersion.WithResource("limitranges"), limitRangeKind.Kind, true},
		networkPolicyResource,
	}
	// mtoOnlyCRDs show that MTO is or was installed. The CRD of Tenants does not, since a hub has that too.
	mtoOnlyCRDs = []string{
		"extensions.tenantoperator.stakater.com", "templategroupinstances.tenantoperator.stakater.com",
		"templateinstances.tenantoperator.stakater.com", "templateinstances.templates.stakater.com",
	}
)

const (
	tenantsCRD = "tenants.tenantoperator.stakater.com"
	// hubOnlyCRD shows that the cluster is a hub.
	hubOnlyCRD = "tenantreports.fleetward.io"
)

type (
	// foreignCache has the objects of one kind that are not ours, and that matter. They are grouped by namespace.
	foreignCache = watchcache.Cache[*foreignObject]
	// foreignTopic is the foreignCache of a kind, in one namespace or in all.
	foreignTopic struct {
		resource  resource
		namespace string
	}
	// foreignChangeTopic fires when such an object changes in a namespace, or in none.
	foreignChangeTopic struct{ namespace string }
)

// mtoObject is an object that is, or may be, MTO's.
type mtoObject struct {
	*foreignObject
	resource resource
	cache    *foreignCache
	maker    maker
}

func (w *watches) newForeignCache(topic foreignTopic) *foreignCache {
	r := topic.resource
	read := func(live metav1.Object) evidence {
		return evidenceOf(r.keyOf(live), live.(*unstructured.Unstructured)) // a dynamic client lists nothing else
	}
	client := w.dynamic.Resource(r.GroupVersionResource).Namespace(topic.namespace)
	return watchcache.New(client, w.foreignConfig(r, topic, read, evidence.matters))
}

// foreignConfig returns the configuration of a foreignCache, which keeps the objects whose evidence matters.
func (w *watches) foreignConfig(
	r resource, topic any, read func(metav1.Object) evidence, matters func(evidence) bool,
) watchcache.Config[*foreignObject] {
	return watchcache.Config[*foreignObject]{
		Name:          r.GroupResource().String() + " of others",
		Optional:      true,
		LabelSelector: "!" + protocol.ManagedLabel,
		PageSize:      copyablePageSize,
		Convert: func(item runtime.Object) (*foreignObject, error) {
			identity, err := watchcache.Identity(item)
			if err != nil {
				return nil, err
			}
			live := item.(metav1.Object) // it has an identity
			object := &foreignObject{*identity, read(live)}
			// What a tenant of ours has left behind is not MTO's.
			if protocol.IsKept(live, object.key) {
				object.tenant = protocol.NotMTOs
			}
			return object, nil
		},
		Keep:    func(object *foreignObject) bool { return matters(object.evidence) },
		GroupBy: (*foreignObject).GetNamespace,
		Ignore:  func(before, after *foreignObject) bool { return before.evidence == after.evidence },
		OnState: w.stateChanged(topic),
		OnChange: func(object *foreignObject) {
			// An object that has stopped mattering is passed here once more, in its earlier state.
			if matters(object.evidence) {
				w.publish(foreignChangeTopic{object.Namespace})
			}
		},
	}
}

// searchCache returns a watch in which to look for MTO's objects, and notes if that has nothing to show yet. A
// revocation waits for the watch to start only if it may have to take access away from what that shows.
func searchCache[T metav1.Object](
	s *sourceSync, r resource, topic any, mayRevoke bool, create func() *watchcache.Cache[T],
) *watchcache.Cache[T] {
	if s.level == priority.Revocation && !mayRevoke {
		s.subscription.follow(topic)
	}
	cache := followCache(s.subscription, topic, create)
	s.noteSearched(r, cache.Listed(s.subscription.ctx, 0))
	return cache
}

func (s *sourceSync) noteSearched(r resource, err error) {
	if err != nil && s.mto.unsearched == nil {
		s.mto.unsearched = fmt.Errorf("listing %s: %w", r.GroupResource(), err)
	}
}

// hasAPI reports whether the cluster was last seen to have a CRD or APIService, and has the source synced again when
// that changes.
func (s *sourceSync) hasAPI(r resource, name string) bool {
	s.subscription.follow(r.keyOf(&metav1.ObjectMeta{Name: name}))
	_, found := s.subscription.presence(r).Get("", name)
	return found
}

func (s *sourceSync) hasCRD(name string) bool { return s.hasAPI(crdResource, name) }

func (s *sourceSync) isMTOInstalled() bool { return slices.ContainsFunc(mtoOnlyCRDs, s.hasCRD) }

func (s *sourceSync) isOnHub() bool { return s.hasCRD(hubOnlyCRD) }

// weigh returns evidence as it counts on this cluster.
func (s *sourceSync) weigh(e evidence) evidence {
	if e.hasMTOsOwner && s.isOnHub() {
		return e.onHub(s.mto.search.Until)
	}
	return e
}

func (s *sourceSync) makerOf(e evidence) maker { return s.weigh(e).makerOf(s.tenant, s.isGenerated) }

// isGenerated reports whether MTO has made a Group for the tenant. A name with no hash could be anybody's, so it counts
// only where MTO is installed, and never if the Tenant lists it as a member.
func (s *sourceSync) isGenerated(group mtoGroup) bool {
	if group.tenant != s.tenant {
		return false
	}
	return group.hasHash || s.isMTOInstalled() && !s.bindsGroup(group.name)
}

func (s *sourceSync) bindsGroup(name string) bool {
	isGroup := func(subject map[string]any) bool {
		return subject["kind"] == rbacv1.GroupKind && subject["name"] == name
	}
	bindsIt := func(m *manifest) bool {
		return m.component == "" && slices.ContainsFunc(mapsIn(m.object.Object["subjects"]), isGroup)
	}
	return s.mto.classOf(rbacv1.GroupKind, name) != "" || slices.ContainsFunc(s.ordered, bindsIt)
}

// labelledNamespaces returns all namespaces with the tenant's label, also those that it does not have.
func (s *sourceSync) labelledNamespaces() []*metav1.ObjectMeta {
	return s.subscription.presence(namespaceResource).Group(s.tenant)
}

// findMTOAccess begins a search. It returns the tenant's Groups, bindings and AppProject that are or may be MTO's.
func (s *sourceSync) findMTOAccess() []mtoObject {
	s.mto.unsearched = nil
	for _, r := range alwaysPresent {
		s.noteSearched(r, s.subscription.presence(r).Listed(s.subscription.ctx, 0))
	}
	signsErr, mayRevoke := s.mto.unsearched, s.mto.isOn()
	var found []mtoObject
	if s.hasAPI(apiServiceResource, openShiftUsers.Version+"."+openShiftUsers.Group) {
		found = s.findForeign(foreignTopic{resource: groupResource}, mayRevoke)
	}
	// Without MTO's CRDs, Kubernetes has collected whatever had an owner of MTO's.
	s.mto.isSuspected = len(found) > 0 || s.hasCRD(tenantsCRD) || s.isMTOInstalled() || s.mto.isOn()
	if !s.mto.isSuspected {
		// A cluster whose Groups cannot be read is not for that reason one that has had MTO.
		if !errors.Is(s.mto.unsearched, watchcache.ErrStarting) {
			s.mto.unsearched = signsErr
		}
		return nil
	}

	for _, r := range []resource{clusterRoleBindingResource, roleBindingResource} {
		found = append(found, s.findForeign(foreignTopic{resource: r}, mayRevoke)...)
	}
	// In any other namespace, somebody who is no admin could make an AppProject with all the marks of MTO.
	if argoCD := s.mto.search.ProjectNamespace; argoCD != "" && s.hasArgoCD() {
		found = append(found, s.findForeign(foreignTopic{projectResource, argoCD}, mayRevoke)...)
	}
	return found
}

func (s *sourceSync) hasArgoCD() bool { return s.hasCRD(projectResource.GroupResource().String()) }

// findMTOObjects returns, in the order of their keys, the tenant's objects that are or may be MTO's. It leaves out those
// that have the name of a manifest, which are adopted or reported as that is written.
func (s *sourceSync) findMTOObjects() []mtoObject {
	found := s.findMTOAccess()
	// A tenant that leaves replaces no protection.
	if s.mto.isSuspected && !s.mto.isLeaving {
		for _, r := range protectionResources {
			found = append(found, s.findForeign(foreignTopic{resource: r}, false)...)
		}
		if s.hasCRD(clusterQuotaResource.GroupResource().String()) {
			found = append(found, s.findForeign(foreignTopic{resource: clusterQuotaResource}, false)...)
		}
	}
	found = slices.DeleteFunc(found, func(object mtoObject) bool { return s.desired[object.key] != nil })
	slices.SortFunc(found, func(a, b mtoObject) int { return a.key.Compare(b.key) })
	return found
}

// findForeign returns the objects of one watch that are or may be MTO's, for this tenant.
func (s *sourceSync) findForeign(topic foreignTopic, mayRevoke bool) (found []mtoObject) {
	cache := searchCache(s, topic.resource, topic, mayRevoke, func() *foreignCache { return s.watches.newForeignCache(topic) })
	var objects []*foreignObject
	switch {
	case topic.namespace != "":
		s.subscription.follow(foreignChangeTopic{topic.namespace})
		if object, exists := cache.Get(topic.namespace, s.tenant); exists {
			objects = append(objects, object)
		}
	case topic.resource.namespaced:
		objects = inLabelledNamespaces(s, cache)
	default:
		s.subscription.follow(foreignChangeTopic{})
		objects = cache.All()
	}
	for _, object := range objects {
		if maker := s.makerOf(object.evidence); maker != somebodyElse {
			found = append(found, mtoObject{object, topic.resource, cache, maker})
		}
	}
	return found
}

// inLabelledNamespaces returns what a cache, which is grouped by namespace, has in those with the tenant's label.
func inLabelledNamespaces[T metav1.Object](s *sourceSync, cache *watchcache.Cache[T]) (objects []T) {
	for _, namespace := range s.labelledNamespaces() {
		s.subscription.follow(protocol.NamespaceKey(namespace.Name))
		s.subscription.follow(foreignChangeTopic{namespace.Name})
		objects = append(objects, cache.Group(namespace.Name)...)
	}
	return objects
}
