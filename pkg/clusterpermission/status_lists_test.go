package clusterpermission

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/utils/ptr"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// Existing clients read this JSON, whose key is "condition" in the singular.
func TestResourceStatusKeepsItsShape(t *testing.T) {
	f := appliedInput(parseInput(t, `validate: true, clusterRole: {rules: [$pods]}, clusterRoleBinding: {$view, $ann},
		roles: [{namespace: shop, rules: [$pods]}], roleBindings: [{namespace: shop, roleRef: {kind: Role}, $ann}]`))
	objectFails(len(f.result.Objects)-1, protocol.ReasonForbidden, "denied")(f)
	const (
		stamp   = `"observedGeneration":7,"lastTransitionTime":"2030-01-02T03:04:05Z"`
		applied = `"condition":[{"type":"Applied","status":"True",` + stamp + `,"reason":"AppliedManifestComplete","message":"Apply manifest complete"}]`
		failed  = `"condition":[{"type":"Applied","status":"False",` + stamp + `,"reason":"FailedApplyManifest","message":"denied"}]`
		// ClusterRole view is only checked, and so neither listed nor counted.
		want = `{"clusterRoles":[{"name":"team",` + applied + `}],"clusterRoleBindings":[{"name":"team",` + applied + `}],` +
			`"roles":[{"name":"team","namespace":"shop",` + applied + `}],"roleBindings":[{"name":"team","namespace":"shop",` + failed + `}]}`
	)
	status := f.status()
	if diff := cmp.Diff(want, text.JSON(status.ResourceStatus)); diff != "" {
		t.Errorf("resourceStatus (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(&rbacv1alpha1.Summary{Total: 4, Applied: 3, Failed: 1, Progress: "3/4"}, status.Summary); diff != "" {
		t.Errorf("summary (-want +got):\n%s", diff)
	}
}

func TestASilentClustersObjectsAreUnknown(t *testing.T) {
	f := appliedInput(parseInput(t, twoBindings))
	fallsSilent(f)
	if got := f.status().ResourceStatus.RoleBindings[0].Conditions[0].Status; got != metav1.ConditionUnknown {
		t.Errorf("Applied is %s", got)
	}
}

// ACM's role assignments show an object whose Applied is False as an error.
func TestAnObjectOnItsWayIsUnknown(t *testing.T) {
	f := appliedInput(parseInput(t, twoBindings))
	firstPends(f)
	got := f.status().ResourceStatus.RoleBindings[0].Conditions[0]
	if got.Status != metav1.ConditionUnknown || got.Reason != "Progressing" {
		t.Errorf("Applied is %s, with the reason %s", got.Status, got.Reason)
	}
}

func TestTheStatusOfThousandsOfBindingsFitsBesideTheSpec(t *testing.T) {
	const bindings, etcdLimit = 5000, 1536 << 10
	large := appliedInput(crowd(bindings))
	if len(large.rendered.Objects) != bindings || len(large.rendered.Faults) > 0 {
		t.Fatalf("rendered %d objects, with faults %v", len(large.rendered.Objects), faultsIn(large.rendered))
	}
	// JSON spends six bytes on each "<".
	cause := "first words " + strings.Repeat("<é>", 2000) + " last words"
	for _, c := range []struct{ failing, invalid, specBytes int }{
		{}, {failing: 3}, {failing: bindings}, {failing: bindings, invalid: bindings}, {failing: bindings, specBytes: 1450 << 10},
	} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			f, result := large, *large.result
			f.permission, f.result = large.permission.DeepCopy(), &result
			result.Objects = append(result.Objects[:0:0], result.Objects...)
			for i := range c.failing {
				objectFails(bindings-1-i, protocol.ReasonInvalid, cause)(f)
			}
			for i := range c.invalid {
				f.rendered.Faults = append(f.rendered.Faults, rbacv1alpha1.InvalidEntry{Field: fmt.Sprint("spec.", i), Reason: ReasonInvalidEntry, Message: strings.Repeat("x", 5000)})
			}
			if c.specBytes > 0 {
				f.permission.Spec.RoleBindings[0].Subjects[0].Name = strings.Repeat("u", c.specBytes-text.JSONSize(f.permission.Spec))
			}

			status := f.status()
			f.permission.Status = status
			if size := text.JSONSize(f.permission); size > etcdLimit {
				t.Errorf("the permission takes %d bytes, and etcd stores %d", size, etcdLimit)
			}
			if faults := metavalidation.ValidateConditions(status.Conditions, nil); len(faults) > 0 {
				t.Errorf("the API server would refuse the conditions: %v", faults)
			}
			// Failures are listed all or not at all, and so many do not fit.
			if isListed := status.ResourceStatus != nil; isListed != (c.failing < bindings) {
				t.Fatalf("with %d failures, resourceStatus is present: %t", c.failing, isListed)
			}
			listed := ptr.Deref(status.ResourceStatus, rbacv1alpha1.ResourceStatus{}).RoleBindings
			if s := status.Summary; s.Total != bindings || int(s.Failed) != c.failing || int(s.Applied) != bindings-c.failing ||
				!strings.Contains(s.Note, fmt.Sprintf("%d of %d", len(listed), bindings)) {
				t.Errorf("with %d objects listed, the summary is %+v", len(listed), s)
			}
			for i, entry := range listed {
				changedCondition := entry.Conditions[0].Message
				if failed := strings.HasPrefix(changedCondition, "first words") && strings.HasSuffix(changedCondition, "last words"); failed != (i < c.failing) {
					t.Fatalf("want failures first, with both ends of their message; entry %d says %q", i, changedCondition)
				}
			}
		})
	}
}
