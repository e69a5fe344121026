package clusterpermission

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// These tests stand in for the controller of ACM's role assignments, by reading a status as its source does.

// bindingsSeenByACM returns the Applied condition of each RoleBinding, by the field names in ACM's copy of the CRD.
func bindingsSeenByACM(g Gomega, status rbacv1alpha1.ClusterPermissionStatus) map[string]metav1.ConditionStatus {
	var read struct {
		ResourceStatus struct {
			RoleBindings []struct {
				Name      string             `json:"name"`
				Namespace string             `json:"namespace"`
				Condition []metav1.Condition `json:"condition"`
			} `json:"roleBindings"`
		} `json:"resourceStatus"`
	}
	g.Expect(json.Unmarshal([]byte(text.JSON(status)), &read)).To(Succeed())
	seen := map[string]metav1.ConditionStatus{}
	for _, entry := range read.ResourceStatus.RoleBindings {
		seen[entry.Namespace+"/"+entry.Name] = meta.FindStatusCondition(entry.Condition, "Applied").Status
	}
	return seen
}

func clusterRolesCondition(f statusInput) *metav1.Condition {
	return meta.FindStatusCondition(f.status().Conditions, "ValidateClusterRolesExist")
}

// ACM's shared permission has an annotation for each binding, of which about 2,000 fit.
func TestEveryBindingOfACMsSharedPermissionIsListed(t *testing.T) {
	const bindings = 2000
	input := crowd(bindings)
	input.Permission.Annotations = map[string]string{}
	for i := range bindings {
		name := fmt.Sprintf("%s-%016x", strings.Repeat("r", 46), i)
		input.Permission.Spec.RoleBindings[i].Name = name
		input.Permission.Annotations["owner/"+name] = "open-cluster-management-global-set/role-assignment-1"
	}
	for want, change := range map[metav1.ConditionStatus]inputChange{
		metav1.ConditionTrue:    func(statusInput) {},
		metav1.ConditionUnknown: fallsSilent,
		metav1.ConditionFalse: func(f statusInput) {
			for i := range f.result.Objects {
				objectFails(i, protocol.ReasonForbidden, strings.Repeat("denied ", 200))(f)
			}
		},
	} {
		g, f := NewWithT(t), appliedInput(input)
		change(f)
		status := f.status()
		g.Expect(bindingsSeenByACM(g, status)).To(And(HaveLen(bindings), HaveEach(want)))
		g.Expect(text.JSONSize(status) + text.JSONSize(f.permission)).To(BeNumerically("<", 1536<<10))
	}
}

func TestABindingWhoseEntryIsInvalidIsListedAsFailed(t *testing.T) {
	g, input := NewWithT(t), crowd(2)
	input.Permission.Spec.RoleBindings[1].Subjects[0].Kind = "Robot"
	g.Expect(bindingsSeenByACM(g, appliedInput(input).status())).To(Equal(map[string]metav1.ConditionStatus{
		"customer-00000/support-rota-00000": metav1.ConditionTrue,
		"customer-00001/support-rota-00001": metav1.ConditionFalse,
	}))
}

func TestAStatusWithNoRoomForPendingBindingsIsPendingToACM(t *testing.T) {
	g, input := NewWithT(t), crowd(5000)
	input.Permission.Spec.Validate = new(true)
	f := appliedInput(input)
	for i, object := range f.result.Objects {
		if !object.ReadOnly {
			objectFails(i, protocol.ReasonForbidden, "denied")(f)
		}
	}
	g.Expect(bindingsSeenByACM(g, f.status())).To(BeEmpty())
	g.Expect(clusterRolesCondition(f).Status).To(Equal(metav1.ConditionUnknown))
}

func TestEveryMissingRoleIsNamedAsACMReadsIt(t *testing.T) {
	lacking := func(count int) (f statusInput, roles []string) {
		input := crowd(count)
		input.Permission.Spec.Validate = new(true)
		for i := range count {
			roles = append(roles, fmt.Sprintf("kubevirt.io:role-%04d", i))
			input.Permission.Spec.RoleBindings[i].RoleRef.Name = roles[i]
		}
		f = appliedInput(input)
		for i, object := range f.result.Objects {
			if object.ReadOnly {
				objectFails(i, protocol.ReasonNotFound, "it does not exist")(f)
			}
		}
		return f, roles
	}
	g := NewWithT(t)
	f, roles := lacking(30)
	condition := clusterRolesCondition(f)
	_, named, _ := strings.Cut(condition.Message, "not found: ")
	g.Expect(condition.Status).To(Equal(metav1.ConditionFalse))
	g.Expect(strings.Split(named, ", ")).To(ConsistOf(roles))

	f, _ = lacking(1000)
	g.Expect(clusterRolesCondition(f).Status).To(Equal(metav1.ConditionUnknown), "a role that is not named would count as found")
}
