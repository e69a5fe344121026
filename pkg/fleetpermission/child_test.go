package fleetpermission

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

func TestEachParentHasAChildNameOfItsOwn(t *testing.T) {
	g, long := NewWithT(t), strings.Repeat("a", 252)
	g.Expect(ChildName(types.NamespacedName{Namespace: "access", Name: "sre"})).To(Equal("fleet.access.sre"))
	parents := []types.NamespacedName{
		{Namespace: "a-b", Name: "c"}, {Namespace: "a", Name: "b-c"}, {Namespace: "a", Name: "b.c"},
		{Namespace: "a", Name: long + "x"}, {Namespace: "a", Name: long + "y"}, {Namespace: "a", Name: long[:245]}, {Namespace: "a", Name: long[:246]},
	}
	names := sets.New[string]()
	for _, parent := range parents {
		names.Insert(ChildName(parent))
		g.Expect(validation.IsDNS1123Subdomain(ChildName(parent))).To(BeEmpty())
		found, _ := ParentOf(emptyChild(parent, "east"))
		g.Expect(found).To(Equal(parent))
	}
	g.Expect(names).To(HaveLen(len(parents)))
}

func TestACopyOfAChildIsNobodys(t *testing.T) {
	for name, change := range map[string]func(metav1.Object){
		"another name":    func(copied metav1.Object) { copied.SetName("mine") },
		"another cluster": func(copied metav1.Object) { copied.SetNamespace("west") },
		"no marks":        func(copied metav1.Object) { copied.SetAnnotations(nil) },
		"another parent": func(copied metav1.Object) {
			copied.GetAnnotations()[protocol.FleetPermissionAnnotation] = "access/other"
		},
	} {
		child := parentWith(t, onProd+viewers).Child("east")
		change(child)
		_, isChild := ParentOf(child)
		NewWithT(t).Expect(isChild).To(BeFalse(), name)
	}
}

func TestAChildHasTheTimesAndNothingByWhichArgoCDTracksItsParent(t *testing.T) {
	g := NewWithT(t)
	parent := parentWith(t, onProd+"notBefore: '2027-01-05T13:00:00.5+01:00', expiresAt: '2027-01-05t18:00:00.9z', "+viewers,
		"labels: {app.kubernetes.io/instance: app}", "annotations: {argocd.argoproj.io/tracking-id: app}")
	child := parent.Child("east")
	g.Expect(parent.Faults).To(BeEmpty())
	g.Expect(child.Annotations).To(HaveKeyWithValue(protocol.NotBeforeAnnotation, "2027-01-05T12:00:01Z"))
	g.Expect(child.Annotations).To(HaveKeyWithValue(protocol.ExpiresAtAnnotation, "2027-01-05T18:00:00Z"))
	g.Expect(child.Spec.ClusterRoleBindings).To(HaveLen(1))
	g.Expect(text.JSON(child.ObjectMeta)).NotTo(Or(ContainSubstring(`"app"`), ContainSubstring("ownerReferences")))
	g.Expect(parentWith(t, onProd+viewers).repaired(child).Annotations).NotTo(HaveKey(protocol.ExpiresAtAnnotation))
}

func TestABindingThatHasLostItsLastSubjectKeepsTheList(t *testing.T) {
	const empty = "{roleRef: {kind: ClusterRole, name: view}, subjects: []}"
	parent := parentWith(t, fmt.Sprintf("clusterRoleBinding: %[1]s, clusterRoleBindings: [%[1]s], roleBindings: [%[1]s]", empty))
	manifest, err := manifestOf(parent.Child("east"))
	NewWithT(t).Expect(strings.Count(text.JSON(manifest.Object), `"subjects":[]`), err).To(Equal(3))
}

func TestAnEditThatRevokesGoesFirst(t *testing.T) {
	before := &intent{parent: parentWith(t, onProd+viewers)}
	for spec, want := range map[string]int{
		onProd + "clusterRoleBindings: []":                     priority.Revocation,
		onProd + endsAtOne + viewers:                           priority.Revocation,
		onProd + startsAtOne + viewers:                         priority.Revocation,
		onProd + "clusters: [east], " + viewers:                priority.Revocation,
		"placementRefs: [], " + viewers:                        priority.Revocation,
		"placementRefs: [{name: prod}, {name: b}], " + viewers: priority.Change,
	} {
		after := &intent{parent: parentWith(t, spec)}
		after.parent.Generation++
		NewWithT(t).Expect(priorityOfIntent(before, after)).To(Equal(want), spec)
	}
}

func TestTheRecordIsBounded(t *testing.T) {
	g, children := NewWithT(t), childRecord{}
	for i := range 3000 {
		children[fmt.Sprintf("%063d", i)] = originOf([]string{"prod", "eu", "prod"})
	}
	annotation := children.annotation()
	recorded := recordOf(&metav1.ObjectMeta{Annotations: map[string]string{recordAnnotation: annotation}})
	g.Expect(len(annotation)).To(BeNumerically("<=", maxRecordBytes))
	g.Expect(len(recorded)).To(BeNumerically(">", 1900))
	g.Expect(recorded).To(HaveEach(origin("eu,prod")))
}
