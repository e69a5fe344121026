package apply

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/internal/shared/watchcache"
)

// What MTO's templates made, and no manifest adopts, is deleted together with MTO's instances. This file names it, and
// changes nothing. The agent may list only some kinds, and Secrets are not among them. So it also names each instance
// whose Template the tenant does not have.

var (
	// templateResources are the kinds, beside limits, that the agent may list and that Templates commonly contain.
	templateResources = []resource{
		{corev1.SchemeGroupVersion.WithResource("configmaps"), configMapKind.Kind, true},
		{corev1.SchemeGroupVersion.WithResource("persistentvolumeclaims"), claimKind.Kind, true},
		{corev1.SchemeGroupVersion.WithResource("serviceaccounts"), serviceAccountKind.Kind, true},
		{corev1.SchemeGroupVersion.WithResource("services"), serviceKind.Kind, true},
		{appsv1.SchemeGroupVersion.WithResource("deployments"), deploymentKind.Kind, true},
		{appsv1.SchemeGroupVersion.WithResource("statefulsets"), statefulSetKind.Kind, true},
		{batchv1.SchemeGroupVersion.WithResource("cronjobs"), "CronJob", true},
		{networkingv1.SchemeGroupVersion.WithResource("ingresses"), "Ingress", true},
		{rbacAPI.WithResource("roles"), protocol.KindRole, true},
		networkPolicyResource,
		roleBindingResource,
	}

	olderTemplates = schema.GroupVersion{Group: "tenantoperator.stakater.com", Version: "v1alpha1"}
	newerTemplates = schema.GroupVersion{Group: "templates.stakater.com", Version: "v1alpha1"}

	clusterInstanceResource = resource{newerTemplates.WithResource("clustertemplateinstances"), "ClusterTemplateInstance", false}
	mtoInstanceResources    = []resource{
		{olderTemplates.WithResource("templateinstances"), "TemplateInstance", true},
		{olderTemplates.WithResource("templategroupinstances"), "TemplateGroupInstance", false},
		{newerTemplates.WithResource("templateinstances"), "TemplateInstance", true},
		clusterInstanceResource,
	}
)

type (
	// tiedTopic is a foreignCache that has only the objects with an owner of MTO's, and reads only their metadata.
	tiedTopic resource
	// mtoInstanceTopic is the watch of one of mtoInstanceResources.
	mtoInstanceTopic resource
)

// mtoInstance is the little that is kept of one of MTO's instances of a Template.
type mtoInstance struct {
	metav1.ObjectMeta
	template string
	selector labels.Selector
}

func (w *watches) newTiedCache(r resource) *foreignCache {
	read := func(live metav1.Object) evidence {
		e := evidence{key: r.keyOf(live)}
		e.readMetadata(live)
		return e
	}
	isTied := func(e evidence) bool { return e.hasMTOsOwner && e.tenant != protocol.NotMTOs }
	return watchcache.New(w.metadata.Resource(r.GroupVersionResource), w.foreignConfig(r, tiedTopic(r), read, isTied))
}

func (w *watches) newMTOInstanceCache(r resource) *watchcache.Cache[*mtoInstance] {
	return watchcache.New(w.dynamic.Resource(r.GroupVersionResource), watchcache.Config[*mtoInstance]{
		Name:          r.GroupResource().String(),
		Optional:      true,
		LabelSelector: protocol.MTOTenantLabel + "!=" + protocol.NotMTOs,
		PageSize:      copyablePageSize,
		Convert:       summarizeMTOInstance,
		GroupBy:       (*mtoInstance).GetNamespace,
		Ignore: func(before, after *mtoInstance) bool {
			return before.template == after.template && before.selector.String() == after.selector.String()
		},
		OnState:  w.stateChanged(mtoInstanceTopic(r)),
		OnChange: func(instance *mtoInstance) { w.publish(foreignChangeTopic{instance.Namespace}) },
	})
}

func summarizeMTOInstance(item runtime.Object) (*mtoInstance, error) {
	identity, err := watchcache.Identity(item)
	if err != nil {
		return nil, err
	}
	fields := item.(*unstructured.Unstructured).Object // a dynamic client lists nothing else
	template, _, _ := unstructured.NestedString(fields, "spec", "template")
	// An instance whose selector is absent, or cannot be read, may have reached any namespace.
	instance := &mtoInstance{ObjectMeta: *identity, template: text.Shorten(template, maxMessageBytes), selector: labels.Everything()}
	written, _, _ := unstructured.NestedMap(fields, "spec", "selector")
	var selector metav1.LabelSelector
	if identity.Namespace == "" && runtime.DefaultUnstructuredConverter.FromUnstructured(written, &selector) == nil {
		if parsed, invalid := metav1.LabelSelectorAsSelector(&selector); invalid == nil {
			instance.selector = parsed
		}
	}
	return instance, nil
}

// noteUnadopted notes, for the status, what would go with MTO. It leaves out the objects that have been found already.
func (s *sourceSync) noteUnadopted(found []mtoObject) {
	if s.mto.isLeaving || !s.isMTOInstalled() || !s.complete() {
		return
	}
	var instances, objects []string
	for _, r := range mtoInstanceResources {
		isHubsOwn := r == clusterInstanceResource && s.isOnHub()
		if !isHubsOwn && s.hasCRD(r.GroupResource().String()) {
			instances = append(instances, s.unmatchedInstances(r)...)
		}
	}
	byKey := func(object mtoObject, key protocol.Key) int { return object.key.Compare(key) }
	for _, r := range templateResources {
		cache := searchCache(s, r, tiedTopic(r), false, func() *foreignCache { return s.watches.newTiedCache(r) })
		for _, object := range inLabelledNamespaces(s, cache) {
			_, isFound := slices.BinarySearchFunc(found, object.key, byKey)
			if !isFound && s.desired[object.key] == nil && s.weigh(object.evidence).hasMTOsOwner {
				objects = append(objects, object.key.String())
			}
		}
	}
	slices.Sort(instances)
	slices.Sort(objects)
	s.mto.unmatched, s.mto.unadopted = slices.Compact(instances), objects
}

// unmatchedInstances names the instances of one kind that reach a namespace in which the tenant lacks their Template.
func (s *sourceSync) unmatchedInstances(r resource) (names []string) {
	cache := searchCache(s, r, mtoInstanceTopic(r), false, func() *watchcache.Cache[*mtoInstance] { return s.watches.newMTOInstanceCache(r) })
	if r.namespaced {
		for _, instance := range inLabelledNamespaces(s, cache) {
			if !s.hasTemplateIn(instance.Namespace, instance.template) {
				names = append(names, r.keyOf(instance).String())
			}
		}
		return names
	}
	s.subscription.follow(foreignChangeTopic{})
	for _, instance := range cache.All() {
		lacksIt := func(m *manifest) bool {
			isSelected := m.key.IsNamespace() && m.live != nil && instance.selector.Matches(labels.Set(m.live.GetLabels()))
			return isSelected && !s.hasTemplateIn(m.key.Name, instance.template)
		}
		if slices.ContainsFunc(s.desiredIn(""), lacksIt) {
			names = append(names, r.keyOf(instance).String())
		}
	}
	return names
}

func (s *sourceSync) hasTemplateIn(namespace, template string) bool {
	prefix := protocol.MadeForTemplate + template + "/"
	return slices.ContainsFunc(s.desiredIn(namespace), func(m *manifest) bool { return strings.HasPrefix(m.component, prefix) })
}
