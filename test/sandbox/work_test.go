package sandbox_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func configMap(name, value string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name},
		Data:       map[string]string{"value": value},
	}
}

func roleBinding(name, role string) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{
		TypeMeta:   metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "RoleBinding"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
	}
}

func manifests(objects ...client.Object) (list []workv1.Manifest) {
	for _, object := range objects {
		list = append(list, workv1.Manifest{RawExtension: runtime.RawExtension{Object: object.DeepCopyObject()}})
	}
	return list
}

func newWork(name string, objects ...client.Object) *workv1.ManifestWork {
	work := &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{Namespace: clusterName, Name: name}}
	work.Spec.Workload.Manifests = manifests(objects...)
	return work
}

func withStrategy(work *workv1.ManifestWork, strategy workv1.UpdateStrategyType) *workv1.ManifestWork {
	work.Spec.ManifestConfigs = []workv1.ManifestConfigOption{{
		ResourceIdentifier: workv1.ResourceIdentifier{Resource: "configmaps", Namespace: "*", Name: "*"},
		UpdateStrategy:     &workv1.UpdateStrategy{Type: strategy},
	}}
	return work
}

func (f *fixture) awaitWork(work *workv1.ManifestWork, condition string, status metav1.ConditionStatus) {
	f.THelper()
	f.Eventually(func(g Gomega) {
		g.Expect(f.hub.Get(f.ctx, client.ObjectKeyFromObject(work), work)).To(Succeed())
		g.Expect(meta.FindStatusCondition(work.Status.Conditions, condition)).
			To(And(Not(BeNil()), HaveField("Status", status), HaveField("ObservedGeneration", work.Generation)))
	}).Should(Succeed())
}

func (f *fixture) deliver(work *workv1.ManifestWork) {
	f.THelper()
	f.Expect(f.hub.Create(f.ctx, work)).To(Succeed())
	f.awaitWork(work, workv1.WorkApplied, metav1.ConditionTrue)
}

func (f *fixture) withdraw(work *workv1.ManifestWork) {
	f.THelper()
	f.Expect(f.hub.Delete(f.ctx, work)).To(Succeed())
	f.awaitGone(f.hub, work)
}

func TestWorkOverwritesPrunesAndDeletes(t *testing.T) {
	f := setUp(t)
	foreign, dropped := configMap("foreign", "theirs"), configMap("dropped", "ours")
	foreign.Labels = map[string]string{"local": "kept"}
	f.Expect(f.managed.Create(f.ctx, foreign)).To(Succeed())

	work := newWork("overwrite", configMap("foreign", "ours"), dropped)
	f.deliver(work)
	f.awaitWork(work, workv1.WorkAvailable, metav1.ConditionTrue)
	f.Expect(fetch(f, f.managed, foreign)()).To(And(
		HaveField("Data", HaveKeyWithValue("value", "ours")),
		HaveField("Labels", HaveKey("local")),
		HaveField("OwnerReferences", ConsistOf(HaveField("Name", MatchRegexp(`^[0-9a-f]{64}-overwrite$`)))),
	))

	f.edit(f.hub, work, func() { work.Spec.Workload.Manifests = work.Spec.Workload.Manifests[:1] })
	f.awaitGone(f.managed, dropped)
	f.withdraw(work)
	f.awaitGone(f.managed, foreign)
}

func TestWorkReportsDriftAndLeavesIt(t *testing.T) {
	f := setUp(t)
	object := configMap("drift", "ours")
	work := newWork("drift", object)
	f.deliver(work)
	f.awaitWork(work, workv1.WorkAvailable, metav1.ConditionTrue)

	f.Expect(f.managed.Delete(f.ctx, object)).To(Succeed())
	f.awaitWork(work, workv1.WorkAvailable, metav1.ConditionFalse)
	f.awaitWork(work, workv1.WorkApplied, metav1.ConditionTrue)
}

func TestWorkRetriesAFailureWithoutHoldingUpTheRest(t *testing.T) {
	f := setUp(t)
	waiting, neighbour := configMap("waiting", "ours"), configMap("neighbour", "ours")
	waiting.Namespace = "late"
	work := newWork("retry", waiting, neighbour)
	f.Expect(f.hub.Create(f.ctx, work)).To(Succeed())
	f.awaitWork(work, workv1.WorkApplied, metav1.ConditionFalse)
	f.Expect(fetch(f, f.managed, neighbour)()).NotTo(BeNil())

	f.Expect(f.managed.Create(f.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "late"}})).To(Succeed())
	f.awaitWork(work, workv1.WorkApplied, metav1.ConditionTrue)
}

func TestWorkOrphansOnlyWhatItCanApply(t *testing.T) {
	f := setUp(t)
	released, stuck := roleBinding("released", "view"), roleBinding("stuck", "view")
	work := newWork("orphan", released, stuck)
	f.deliver(work)

	f.edit(f.hub, work, func() {
		work.Spec.DeleteOption = &workv1.DeleteOption{PropagationPolicy: workv1.DeletePropagationPolicyTypeOrphan}
		work.Spec.Workload.Manifests = manifests(released, roleBinding("stuck", "edit"))
	})
	f.awaitWork(work, workv1.WorkApplied, metav1.ConditionFalse)
	f.Expect(meta.FindStatusCondition(work.Status.ResourceStatus.Manifests[1].Conditions, workv1.ManifestApplied)).
		To(And(HaveField("Message", ContainSubstring("cannot change roleRef")), HaveField("ObservedGeneration", work.Generation)))

	f.withdraw(work)
	f.awaitGone(f.managed, stuck)
	f.Expect(fetch(f, f.managed, released)()).To(HaveField("OwnerReferences", BeEmpty()))
}

func TestWorkOrphansSelectively(t *testing.T) {
	f := setUp(t)
	kept, deleted := configMap("selected", "ours"), configMap("unselected", "ours")
	work := newWork("selective", kept, deleted)
	work.Spec.DeleteOption = &workv1.DeleteOption{
		PropagationPolicy: workv1.DeletePropagationPolicyTypeSelectivelyOrphan,
		SelectivelyOrphan: &workv1.SelectivelyOrphan{OrphaningRules: []workv1.OrphaningRule{{Resource: "configmaps", Namespace: "default", Name: kept.Name}}},
	}
	f.deliver(work)
	f.withdraw(work)
	f.awaitGone(f.managed, deleted)
	f.Expect(fetch(f, f.managed, kept)()).To(HaveField("OwnerReferences", BeEmpty()))
}

func TestWorksShareAnObject(t *testing.T) {
	f := setUp(t)
	object := configMap("shared", "first")
	first, second := newWork("first", object), withStrategy(newWork("second", configMap("shared", "second")), workv1.UpdateStrategyTypeCreateOnly)
	f.deliver(first)
	f.deliver(second)
	f.Expect(fetch(f, f.managed, object)()).To(And(HaveField("Data", object.Data), HaveField("OwnerReferences", HaveLen(2))))

	f.withdraw(first)
	f.Expect(fetch(f, f.managed, object)()).To(HaveField("OwnerReferences", HaveLen(1)))
	f.withdraw(second)
	f.awaitGone(f.managed, object)
}

func TestReadOnlyWorkIsAppliedWithoutWriting(t *testing.T) {
	f := setUp(t)
	work := withStrategy(newWork("read-only", configMap("absent", "ours")), workv1.UpdateStrategyTypeReadOnly)
	f.deliver(work)
	f.awaitWork(work, workv1.WorkAvailable, metav1.ConditionFalse)
}

func TestHubRefusesBadWorks(t *testing.T) {
	f := setUp(t)
	for _, work := range []*workv1.ManifestWork{
		newWork("empty"),
		newWork("duplicate", configMap("twice", "a"), configMap("twice", "b")),
		newWork("large", configMap("large", strings.Repeat("x", 512_000))),
	} {
		f.Expect(f.hub.Create(f.ctx, work)).To(MatchError(ContainSubstring("denied the request")), work.Name)
	}
}
