package integration

import (
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	acmbackup "github.com/fleetward/fleetward/internal/shared/backup"
)

func TestARequestsLife(t *testing.T) {
	e := startRequests(t)
	unapproved := e.ask(e.kim, awaitingApproval)
	request := e.ask(e.kim, awaitingApproval)
	e.Expect(request.Labels).To(HaveKeyWithValue("velero.io/exclude-from-backup", "true"))
	e.Expect(get(e.env, e.policy()).Labels).To(HaveKey(acmbackup.Label))

	// The hub stores the start, fails to write the FleetPermission, and comes back an hour later.
	e.clock.Step(time.Hour)
	e.hub.intercept(refusing(writesTo("fleetpermissions")))
	e.lee.decides(request, approve)
	started := e.expectRequest(request, "Active False HubError").Status.StartedAt.Time
	e.Expect(started).To(BeTemporally(">", request.CreationTimestamp.Add(59*time.Minute)))
	e.Eventually(stepsOf(request)).Should(ContainElement("Granted"))
	e.hub.stop()
	e.hub.intercept(nil)
	e.clock.Step(time.Hour)
	e.hub.start()

	permission := e.permissionOf(request)
	e.Expect(permission.Spec.ExpiresAt.Time).To(BeTemporally("==", started.Add(2*time.Hour)))
	e.Expect(permission.Spec.Clusters).To(Equal([]string{clusterName}))
	e.Expect(permission.Spec.Reason).To(Equal("INC-1234"))
	e.Expect(permission.Spec.RoleBindings).To(And(HaveLen(2), HaveEach(HaveField("Subjects", ConsistOf(HaveField("Name", "kim"))))))
	e.Expect(permission.Annotations).To(And(
		HaveKeyWithValue(fleetwardv1alpha1.RequestedByAnnotation, "kim"), HaveKeyWithValue(fleetwardv1alpha1.ApprovedByAnnotation, `["lee"]`)))
	e.report(permission, metav1.ConditionTrue, "Applied")
	e.expectRequest(request, "Active True Applied")

	var writes atomic.Int32
	e.hub.stop()
	e.hub.intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		if request.Method != http.MethodGet {
			writes.Add(1)
		}
		return next.RoundTrip(request)
	})
	e.hub.start()
	e.Consistently(writes.Load, aWhile).Should(BeZero(), "a hub that restarts at rest writes nothing")

	stepUntil(e.env, 10*time.Minute, stateOf(request), HavePrefix("Ending"))
	e.report(permission, metav1.ConditionFalse, "Expired")
	e.expectRequest(request, "Expired False Expired")
	e.Eventually(stepsOf(request)).Should(ConsistOf("Requested", "Offered", "Approved", "Granted", "Expired", "Finished"))
	e.Expect(e.log.String()).To(MatchRegexp(`"Access request".*"step"="Granted"`))

	stepUntil(e.env, 2*time.Hour, stateOf(unapproved), HavePrefix("Expired False TimedOut"))
	e.Expect(exists(request)()).To(BeTrue())
	e.clock.Step(requestTimes.Retention)
	stepUntil(e.env, time.Hour, exists(request), BeFalse())
	stepUntil(e.env, time.Hour, exists(unapproved), BeFalse())
	stepUntil(e.env, time.Hour, exists(permission), BeFalse())
}

func TestWhatEndsAGrant(t *testing.T) {
	e := startRequests(t)

	e.step("an approver's denial", func() {
		request, permission := e.granted()
		e.max.decides(request, deny)
		e.expectRequest(request, "Ending")
		e.expectEnded(permission, `denied by "max"`)
		e.expectRequest(request, "Denied False Denied")
	})

	e.step("an admin's deletion of the request, which leaves the record", func() {
		request, permission := e.granted()
		e.delete(request)
		e.expectRequest(request, "Ending")
		e.expectEnded(permission, "the request was deleted")
		e.Eventually(exists(request)).Should(BeFalse())
		e.Expect(get(e.env, permission).Annotations).To(HaveKeyWithValue(fleetwardv1alpha1.RequestedByAnnotation, "kim"))
	})

	e.step("an admin's deletion of the FleetPermission, also while the hub is away", func() {
		request, permission := e.granted()
		e.hub.stop()
		e.delete(permission)
		e.hub.start()
		e.expectRequest(request, "Released False Revoked: its FleetPermission was deleted")
		e.Expect(exists(permission)()).To(BeFalse())
	})

	e.step("an edit of the FleetPermission", func() {
		request, permission := e.granted()
		e.patch(permission, `{"metadata": {"annotations": null}, "spec": {"expiresAt": "2999-01-01T00:00:00Z"}}`)
		e.expectEnded(permission, "somebody edited")
		e.expectRequest(request, "Released False Revoked")
	})

	e.step("a status that cannot be read, which holds up no other request", func() {
		request, permission := e.granted()
		// The CRD takes this time, and Go does not.
		unreadable := mergePatch(`{"status": {"expiresAt": "2999-01-01t00:00:00z"}}`)
		target := objectOfKind(fleetwardv1alpha1.GroupVersion.WithKind("AccessRequest"), e.namespace, request.Name)
		e.Expect(admin.Status().Patch(ctx, target, unreadable, client.FieldOwner("fleetward"))).To(Succeed())
		e.expectEnded(permission, "cannot be read")
		e.expectRequest(request, "Refused False Unreadable")
	})

	e.step("a narrower policy, but not a wider one", func() {
		request, permission := e.granted()
		e.editPolicy(`"namespaces": ["` + e.name + `-payments", "other"]`)
		e.Eventually(fetch(request)).Should(HaveField("Status.Grant.Namespaces", ConsistOf(e.name+"-payments")))
		e.Expect(get(e.env, permission).Spec.RoleBindings).To(ConsistOf(HaveField("Namespace", e.name+"-payments")))
		e.editPolicy(`"requesters": {"users": null}`)
		e.expectEnded(permission, "no longer names the requester")
		e.expectRequest(request, "Released False Revoked")
		e.editPolicy(`"requesters": {"users": ["kim"]}`)
		e.Eventually(e.kim.triesCreating).WithArguments(e.requestOf("kim")).Should(Succeed())
	})

	e.step("the policy's deletion, which waits for the clusters", func() {
		request, permission := e.granted()
		pending := e.ask(e.kim, awaitingApproval)
		e.delete(e.policy())
		e.expectRequest(pending, "Released False Revoked: the policy was deleted")
		e.expectRequest(request, "Ending")
		e.expectPolicy("False Deleting")
		e.expectEnded(permission, "the policy was deleted")
		e.Eventually(exists(e.policy())).Should(BeFalse())
		e.Expect(e.bindingsIn(e.namespace)).To(BeEmpty())
	})
}

func TestAGrantOutlivesARestore(t *testing.T) {
	e := startRequests(t)
	request, permission := e.granted()
	policy := get(e.env, e.policy())
	e.hub.stop()
	for _, kind := range kindsOf(fleetwardv1alpha1.GroupVersion, "AccessPolicy", "AccessRequest", "FleetPermission") {
		e.Expect(removeAll(kind)).To(Succeed())
	}
	restore := func(object client.Object) {
		e.Expect(object.GetLabels()).To(HaveKey(acmbackup.Label))
		object.SetResourceVersion("")
		object.SetUID("")
		e.Expect(admin.Create(ctx, object)).To(Succeed())
	}
	restore(permission)
	e.Expect(admin.Create(ctx, e.requestOf(request.Spec.User))).To(beRefusedByGuard("your own name"))
	e.hub.start()
	e.Eventually(e.bindingsIn).WithArguments(e.namespace).Should(BeEmpty(), "the hub has seen that the policy is missing")
	restore(policy)
	e.expectPolicy("True")
	e.Expect(e.permissions()).To(ConsistOf(HaveField("Spec", BeComparableTo(permission.Spec))))

	e.editPolicy(`"clusterRole": "view"`)
	e.expectEnded(permission, "no longer offers the role")
	stepUntil(e.env, requestTimes.Retention/4, e.permissions, BeEmpty())
}

func TestAPolicysRoles(t *testing.T) {
	e := startRequests(t)
	name := "fleetward:access:" + e.name + ":approvers"
	role, binding := &rbacv1.Role{ObjectMeta: named(e.namespace, name)}, &rbacv1.RoleBinding{ObjectMeta: named(e.namespace, name)}

	e.step("are repaired", func() {
		rules, subjects := get(e.env, role).Rules, get(e.env, binding).Subjects
		e.patch(role, `{"metadata": {"labels": null}, "rules": [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}]}`)
		e.patch(binding, `{"subjects": [{"kind": "User", "name": "eve"}]}`)
		e.Eventually(fetch(role)).Should(HaveField("Rules", rules))
		e.Eventually(fetch(binding)).Should(HaveField("Subjects", subjects))
		e.delete(binding)
		e.Eventually(exists(binding)).Should(BeTrue())
	})

	e.step("leave somebody else's alone, and bind nobody to it", func() {
		e.hub.stop()
		e.delete(role)
		foreign := &rbacv1.Role{ObjectMeta: named(e.namespace, name)}
		e.Expect(admin.Create(ctx, foreign)).To(Succeed())
		e.hub.start()
		e.expectPolicy("False ConflictWithLocalObject")
		e.Eventually(exists(binding)).Should(BeFalse())
		e.Expect(get(e.env, role).ResourceVersion).To(Equal(foreign.ResourceVersion))
		e.delete(foreign)
		e.expectPolicy("True")
	})

	e.step("an approver who is taken off no longer counts", func() {
		e.editPolicy(`"approvals": 2`)
		request := e.ask(e.kim, awaitingApproval)
		e.Eventually(e.lee.updates).WithArguments(request, deciding("lee", approve)).Should(Succeed())
		e.expectRequest(request, awaitingApproval+": it has 1 of 2")
		e.editPolicy(`"approvers": {"users": ["max", "ned"]}`)
		e.expectRequest(request, awaitingApproval+": it has 0 of 2")
		e.max.decides(request, approve)
		e.expectRequest(request, awaitingApproval+": it has 1 of 2")
		e.Expect(e.lee.updates(request, deciding("lee", approve))).To(beRefusedByRBAC())
	})

	e.step("a group that is taken off while the hub is away wins nothing by its old binding", func() {
		e.editPolicy(`"approvals": 0`)
		e.hub.stop()
		e.patch(e.policy(), `{"spec": {"requesters": {"groups": ["sre"]}}}`)
		late := e.requestOf("pat")
		e.Expect(e.caller("pat", "oncall").Create(ctx, late)).To(Succeed())
		e.hub.start()
		e.expectRequest(late, "Refused False NotAllowed: the policy lost requesters")
	})
}

func TestBreakGlassIsLoudAndRequestsAreLimited(t *testing.T) {
	e := startRequests(t)
	e.editPolicy(`"approvals": 0`)
	request := e.ask(e.kim, "Active")
	e.Eventually(stepsOf(request)).Should(ConsistOf("Requested", "BreakGlass"))
	e.Eventually(func() (map[string]float64, error) {
		families, err := runtimemetrics.Registry.Gather()
		times := map[string]float64{}
		for _, family := range families {
			for _, series := range family.Metric {
				if family.GetName() == "fleetward_break_glass_timestamp_seconds" {
					times[series.Label[0].GetValue()] = series.Gauge.GetValue()
				}
			}
		}
		return times, err
	}).Should(HaveKeyWithValue(e.namespace+"/"+e.name, float64(request.Status.StartedAt.Unix())))

	e.hub.stop()
	for range 35 {
		e.Expect(e.kim.Create(ctx, e.requestOf("kim"))).To(Succeed())
	}
	e.hub.start()
	phases := func() ([]string, error) {
		var list fleetwardv1alpha1.AccessRequestList
		err := admin.List(ctx, &list, client.InNamespace(e.namespace))
		var found []string
		for _, item := range list.Items {
			found = append(found, string(item.Status.Phase))
		}
		slices.Sort(found)
		return found, err
	}
	e.Eventually(phases).Should(Equal(slices.Concat(slices.Repeat([]string{"Active"}, 10), slices.Repeat([]string{"Refused"}, 20))))
	e.ask(e.caller("pat", "oncall"), "Active")
	e.kim.decides(request, release)
	e.expectRequest(request, "Ending")
	e.ask(e.kim, "Active")
}
