package e2e

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	workv1 "open-cluster-management.io/api/work/v1"
)

func manifestsOf(objects ...runtime.Object) []workv1.Manifest {
	var manifests []workv1.Manifest
	for _, object := range objects {
		manifests = append(manifests, workv1.Manifest{RawExtension: runtime.RawExtension{Object: object}})
	}
	return manifests
}

func newWork(namespace string, objects ...runtime.Object) *workv1.ManifestWork {
	work := &workv1.ManifestWork{ObjectMeta: named(namespace, unique("by-hand"))}
	work.Spec.Workload.Manifests = manifestsOf(objects...)
	return work
}

func configMap(namespace, name string, data map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: named(namespace, name), Data: data}
}

// definition returns a CRD for a cluster-scoped kind with no fields.
func definition(kind schema.GroupVersionKind, plural string) *apiextensionsv1.CustomResourceDefinition {
	return &apiextensionsv1.CustomResourceDefinition{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"},
		ObjectMeta: named("", plural+"."+kind.Group),
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: kind.Group, Scope: apiextensionsv1.ClusterScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind.Kind, Plural: plural},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: kind.Version, Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object"}},
			}},
		},
	}
}

func workSays(work *workv1.ManifestWork, conditionType string) func() string {
	return func() string {
		current := fetch(hub, work)
		return describe(current.Status.Conditions, conditionType, current.Generation)
	}
}

func manifestSays(work *workv1.ManifestWork, ordinal int, conditionType string) func() string {
	return func() string {
		current := fetch(hub, work)
		if len(current.Status.ResourceStatus.Manifests) <= ordinal {
			return ""
		}
		return describe(current.Status.ResourceStatus.Manifests[ordinal].Conditions, conditionType, current.Generation)
	}
}

var _ = Describe("A hand-written work", slow, func() {
	var namespace string
	BeforeEach(func() { namespace = cluster1.newNamespace() })

	build := func(objects ...runtime.Object) *workv1.ManifestWork {
		return newWork(cluster1.agentNamespace(), objects...)
	}
	deliver := func(work *workv1.ManifestWork) *workv1.ManifestWork {
		GinkgoHelper()
		Expect(hub.Create(ctx, work)).To(Succeed())
		DeferCleanup(hub.delete, work)
		return work
	}
	strategy := func(name string, kind workv1.UpdateStrategyType) workv1.ManifestConfigOption {
		return workv1.ManifestConfigOption{
			ResourceIdentifier: workv1.ResourceIdentifier{Resource: "configmaps", Namespace: namespace, Name: name},
			UpdateStrategy:     &workv1.UpdateStrategy{Type: kind},
		}
	}
	orphaning := func(name string) *workv1.DeleteOption {
		return &workv1.DeleteOption{PropagationPolicy: "SelectivelyOrphan", SelectivelyOrphan: &workv1.SelectivelyOrphan{
			OrphaningRules: []workv1.OrphaningRule{{Resource: "configmaps", Namespace: namespace, Name: name}},
		}}
	}
	dataOf := func(object *corev1.ConfigMap) func() map[string]string {
		return func() map[string]string { return fetch(cluster1, object).Data }
	}
	letAgentManage := func(kind schema.GroupVersionKind, plural string) {
		cluster1.create(&rbacv1.ClusterRole{
			ObjectMeta: metav1.ObjectMeta{Name: unique("agent"), Labels: map[string]string{"fleetward.io/aggregate-to-agent": "true"}},
			Rules: []rbacv1.PolicyRule{{
				APIGroups: []string{kind.Group}, Resources: []string{plural}, Verbs: []string{"get", "list", "watch", "create", "patch", "delete"},
			}},
		})
	}
	newWidget := func() (*unstructured.Unstructured, *apiextensionsv1.CustomResourceDefinition) {
		widget := &unstructured.Unstructured{}
		widget.SetGroupVersionKind(schema.GroupVersionKind{Group: unique("tools") + ".example.com", Version: "v1", Kind: "Widget"})
		widget.SetName("first")
		return widget, definition(widget.GroupVersionKind(), "widgets")
	}

	It("is applied in dependency order, each manifest on its own, and pruned", func() {
		own := &corev1.Namespace{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}, ObjectMeta: named("", unique("own"))}
		settings := configMap(own.Name, "settings", map[string]string{"a": "1", "b": "2"})
		work := deliver(build(settings, configMap(namespace, "broken", map[string]string{"not a key": ""}), own))
		Eventually(manifestSays(work, 1, "Applied")).Should(saying("False Invalid", "not a key"))
		Expect(manifestSays(work, 0, "Applied")()).To(HavePrefix("True"))
		Expect(workSays(work, "Applied")()).To(saying("False", "ConfigMap "+namespace+"/broken"))

		edit(cluster1, settings, func(c *corev1.ConfigMap) { c.Data["a"], c.Data["theirs"] = "tampered", "kept" })
		Eventually(dataOf(settings)).Should(Equal(map[string]string{"a": "1", "b": "2", "theirs": "kept"}))

		delete(settings.Data, "b")
		edit(hub, work, func(w *workv1.ManifestWork) { w.Spec.Workload.Manifests = manifestsOf(settings, own) })
		Eventually(workSays(work, "Available")).Should(HavePrefix("True"))
		Expect(dataOf(settings)()).To(Equal(map[string]string{"a": "1", "theirs": "kept"}))

		hub.delete(work)
		Expect(cluster1.has(own)()).To(BeFalse())
	})

	It("never recreates an object to get past an Invalid", func() {
		frozen := configMap(namespace, "frozen", map[string]string{"a": "1"})
		frozen.Immutable = new(true)
		work := deliver(build(frozen))
		Eventually(workSays(work, "Applied")).Should(HavePrefix("True"))
		before := fetch(cluster1, frozen)
		frozen.Data["a"] = "2"
		edit(hub, work, func(w *workv1.ManifestWork) { w.Spec.Workload.Manifests = manifestsOf(frozen) })
		Eventually(manifestSays(work, 0, "Applied")).Should(saying("False Invalid", "immutable"))
		Expect(fetch(cluster1, frozen)).To(Equal(before))
	})

	It("has ReadOnly, CreateOnly and orphaning honoured", func() {
		observed, once, kept, dropped := configMap(namespace, "observed", nil), configMap(namespace, "once", map[string]string{"a": "1"}),
			configMap(namespace, "kept", nil), configMap(namespace, "dropped", nil)
		work := build(observed, once, kept, dropped)
		work.Spec.ManifestConfigs = []workv1.ManifestConfigOption{strategy("obs*", "ReadOnly"), strategy("once", "CreateOnly")}
		work.Spec.DeleteOption = orphaning("kept")
		deliver(work)
		Eventually(manifestSays(work, 0, "Applied")).Should(HavePrefix("False NotFound"))
		cluster1.create(observed.DeepCopy())
		Eventually(workSays(work, "Available")).Should(HavePrefix("True"))

		edit(cluster1, once, func(c *corev1.ConfigMap) { c.Data["a"] = "theirs" })
		Consistently(dataOf(once)).Should(HaveKeyWithValue("a", "theirs"))

		hub.delete(work)
		Expect(cluster1.has(once)()).To(BeFalse())
		Expect(cluster1.has(dropped)()).To(BeFalse())
		for _, survivor := range []*corev1.ConfigMap{observed, kept} {
			Expect(fetch(cluster1, survivor)).To(And(HaveField("Labels", BeEmpty()), HaveField("Annotations", BeEmpty())))
		}
	})

	It("never takes back, or deletes, an object that was orphaned", func() {
		kept := configMap(namespace, "kept", map[string]string{"a": "1"})
		first := build(kept)
		first.Spec.DeleteOption = &workv1.DeleteOption{PropagationPolicy: "Orphan"}
		Eventually(workSays(deliver(first), "Applied")).Should(HavePrefix("True"))
		hub.delete(first)
		orphaned := fetch(cluster1, kept)

		second := deliver(build(configMap(namespace, "kept", map[string]string{"a": "2"})))
		Eventually(manifestSays(second, 0, "Applied")).Should(HavePrefix("False ConflictWithLocalObject"))
		hub.delete(second)
		Expect(fetch(cluster1, kept)).To(Equal(orphaned))
	})

	It("finishes deleting when the objects to keep and to delete are already gone", func() {
		needsSandbox()
		kept, dropped := configMap(namespace, "kept", nil), configMap(namespace, "dropped", nil)
		work := build(kept, dropped)
		work.Spec.DeleteOption = orphaning("kept")
		Eventually(workSays(deliver(work), "Applied")).Should(HavePrefix("True"))
		resume := stop(cluster1.sandbox.Agent())
		cluster1.delete(kept)
		cluster1.delete(dropped)
		Expect(hub.Delete(ctx, work)).To(Succeed())
		resume()
		hub.delete(work)
		Expect(cluster1.has(kept)()).To(BeFalse())
	})

	It("keeps an object whose manifest turns ReadOnly", func() {
		kept := configMap(namespace, "kept", nil)
		work := deliver(build(kept))
		Eventually(workSays(work, "Applied")).Should(HavePrefix("True"))
		edit(hub, work, func(w *workv1.ManifestWork) {
			w.Spec.ManifestConfigs = []workv1.ManifestConfigOption{strategy("kept", "ReadOnly")}
		})
		Eventually(manifestSays(work, 0, "Applied")).Should(HavePrefix("True ReadOnly"))
		hub.delete(work)
		Expect(fetch(cluster1, kept).Labels).To(BeEmpty())
	})

	It("is not done deleting while an object's kind is stored but not served", func() {
		widget, crd := newWidget()
		letAgentManage(widget.GroupVersionKind(), "widgets")
		cluster1.create(crd)
		work := deliver(build(widget))
		Eventually(workSays(work, "Applied")).Should(HavePrefix("True"))
		serve := func(served bool) {
			edit(cluster1, crd, func(c *apiextensionsv1.CustomResourceDefinition) { c.Spec.Versions[0].Served = served })
		}
		serve(false)
		Eventually(manifestSays(work, 0, "Applied")).Should(HavePrefix("False KindNotFound"))
		Expect(hub.Delete(ctx, work)).To(Succeed())
		Eventually(workSays(work, "Pruned")).Should(saying("False", "serves no version"))
		serve(true)
		hub.delete(work)
		Expect(cluster1.has(widget)()).To(BeFalse())
	})

	It("is refused, by condition, a feature that the agent lacks", func() {
		watched := configMap(namespace, "watched", nil)
		work := build(watched, configMap(namespace, "plain", nil))
		config := strategy("watched", "Update")
		config.FeedbackRules = []workv1.FeedbackRule{{Type: workv1.WellKnownStatusType}}
		work.Spec.ManifestConfigs = []workv1.ManifestConfigOption{config}
		deliver(work)
		Eventually(manifestSays(work, 0, "Applied")).Should(saying("False Unsupported", "feedbackRules"))
		Expect(manifestSays(work, 1, "Applied")()).To(HavePrefix("True"))
		Expect(cluster1.has(watched)()).To(BeFalse())
	})

	It("waits for a kind without a single request, and follows it as it comes and goes", func() {
		widget, crd := newWidget()
		letAgentManage(widget.GroupVersionKind(), "widgets")
		work := deliver(build(widget))
		Eventually(manifestSays(work, 0, "Applied")).Should(saying("False KindNotFound", "Widget"))
		if fleet != nil {
			expectAgentToRest(cluster1, 6*time.Second)
		}
		for range 2 {
			cluster1.create(crd.DeepCopy())
			Eventually(workSays(work, "Applied")).Should(HavePrefix("True"))
			Eventually(cluster1.has(widget)).Should(BeTrue())
			cluster1.delete(crd)
			Eventually(manifestSays(work, 0, "Applied")).Should(HavePrefix("False KindNotFound"))
		}
	})

	It("says what to grant when the agent lacks a right, and heals once it is granted", func() {
		widget, crd := newWidget()
		work := deliver(build(widget, crd))
		Eventually(manifestSays(work, 0, "Applied")).Should(saying("False Forbidden", crd.Name, "fleetward.io/aggregate-to-agent=true"))
		letAgentManage(widget.GroupVersionKind(), "widgets")
		Eventually(workSays(work, "Available")).Should(HavePrefix("True"))
		hub.delete(work)
		Expect(cluster1.has(crd)()).To(BeFalse())
	})

	Describe("that holds a CRD", func() {
		autoscaler := schema.GroupVersionKind{Group: "autoscaling.k8s.io", Version: "v1", Kind: "DiagonalPodAutoscaler"}

		It("fails without the approval that a protected group needs, and is Degraded when unapproved", func() {
			crd := definition(autoscaler, "diagonalpodautoscalers")
			work := deliver(build(crd))
			Eventually(manifestSays(work, 0, "Applied")).Should(saying("False Invalid", "api-approved.kubernetes.io"))

			crd.Annotations = map[string]string{"api-approved.kubernetes.io": "unapproved, on trial"}
			edit(hub, work, func(w *workv1.ManifestWork) { w.Spec.Workload.Manifests = manifestsOf(crd) })
			Eventually(manifestSays(work, 0, "Degraded")).Should(saying("True", "KubernetesAPIApprovalPolicyConformant=False", "on trial"))
			Expect(manifestSays(work, 0, "Applied")()).To(HavePrefix("True"))
			Expect(workSays(work, "Degraded")()).To(saying("True", crd.Name))
		})

		It("is Degraded while its names are refused", func() {
			widget, first := newWidget()
			cluster1.create(first)
			Eventually(func() string { return fetch(cluster1, first).Status.AcceptedNames.Kind }).Should(Equal("Widget"))
			work := deliver(build(definition(widget.GroupVersionKind(), "gadgets")))
			Eventually(manifestSays(work, 0, "Degraded")).Should(saying("True", "NamesAccepted=False", "is already in use"))
			cluster1.delete(first)
			Eventually(workSays(work, "Available")).Should(HavePrefix("True"))
			Expect(workSays(work, "Degraded")()).To(HavePrefix("False"))
		})
	})
})
