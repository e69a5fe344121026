package integration

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	controllerconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub"
	"github.com/fleetward/fleetward/internal/shared/events"
	"github.com/fleetward/fleetward/pkg/accessrequest"
	"github.com/fleetward/fleetward/pkg/placement"
)

var requestTimes = accessrequest.Times{PendingTimeout: 24 * time.Hour, Retention: 720 * time.Hour}

// requestEnv is a hub with one AccessPolicy, which has the test's name. Kim asks by name, the group oncall asks too,
// and lee and max approve.
type requestEnv struct {
	*env
	// namespace has the policy, its Placement and the requests.
	namespace     string
	kim, lee, max caller
}

// startRequests runs only the controllers of policies and requests. The test stands in for the controller of
// FleetPermissions, so that it decides what the clusters confirm, and when.
func startRequests(t *testing.T) requestEnv {
	e := prepare(t)
	e.hub.run = e.runRequestControllers
	e.hub.start()
	return e.withPolicy()
}

func (e *env) runRequestControllers(ctx context.Context, config *rest.Config) error {
	mgr, err := hub.NewManager(config, manager.Options{
		Logger:     logr.FromContextOrDiscard(ctx),
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: controllerconfig.Controller{SkipNameValidation: new(true)},
	})
	if err != nil {
		return err
	}
	recorder, err := events.NewRecorder(ctx, config, mgr.GetScheme(), "fleetward-hub")
	if err != nil {
		return err
	}
	placements, err := placement.NewWatch(mgr)
	if err != nil {
		return err
	}
	options := accessrequest.Options{Times: requestTimes, Namespace: hubNamespace, Events: recorder, Clock: e.clock}
	if err := accessrequest.AddControllers(mgr, placements, options); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// withPolicy makes the policy, in a namespace of its own, and waits until it is in force.
func (e *env) withPolicy() requestEnv {
	r := requestEnv{env: e, namespace: e.name + "-access", kim: e.caller("kim"), lee: e.caller("lee"), max: e.caller("max")}
	e.moveClusterToSet("a")
	e.apply(`
{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}
---
{apiVersion: cluster.open-cluster-management.io/v1beta2, kind: ManagedClusterSet, metadata: {name: $name-a}}
---
{apiVersion: cluster.open-cluster-management.io/v1beta2, kind: ManagedClusterSetBinding, metadata: {namespace: %[1]s, name: $name-a}, spec: {clusterSet: $name-a}}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {namespace: %[1]s, name: prod, annotations: {cluster.open-cluster-management.io/experimental-scheduling-disable: "true"}}
spec: {}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: PlacementDecision
metadata: {namespace: %[1]s, name: prod, labels: {cluster.open-cluster-management.io/placement: prod}}
---
apiVersion: fleetward.io/v1alpha1
kind: AccessPolicy
metadata: {namespace: %[1]s, name: $name}
spec:
  placementRefs: [{name: prod}]
  clusterRole: admin
  namespaces: [$name-billing, $name-payments]
  requesters: {users: [kim], groups: [oncall]}
  approvers: {users: [lee, max]}
  maxDuration: 4h
`, r.namespace)
	decision := e.decision()
	decision.ObjectMeta = named(r.namespace, "prod")
	decided := fmt.Sprintf(`{"status": {"decisions": [{"clusterName": %q, "reason": ""}]}}`, clusterName)
	e.Expect(admin.Status().Patch(ctx, decision, mergePatch(decided))).To(Succeed())
	r.expectPolicy("True Valid")
	for _, user := range []caller{r.kim, r.lee} {
		e.Eventually(user.Get).WithArguments(ctx, client.ObjectKeyFromObject(r.policy()), r.policy()).Should(Succeed())
	}
	return r
}

func (e requestEnv) policy() *fleetwardv1alpha1.AccessPolicy {
	return &fleetwardv1alpha1.AccessPolicy{ObjectMeta: named(e.namespace, e.name)}
}

func describeReady(conditions []metav1.Condition, generation int64) string {
	ready := meta.FindStatusCondition(conditions, "Ready")
	if ready == nil || ready.ObservedGeneration != generation {
		return "stale"
	}
	return fmt.Sprintf("%s %s: %s", ready.Status, ready.Reason, ready.Message)
}

func (e requestEnv) expectPolicy(prefix string) {
	e.t.Helper()
	e.Eventually(func() (string, error) {
		policy, err := fetch(e.policy())()
		return describeReady(policy.Status.Conditions, policy.Generation), err
	}).Should(HavePrefix(prefix))
}

// editPolicy merges fields into the policy's spec, and waits until that is in force.
func (e requestEnv) editPolicy(fields string) {
	e.t.Helper()
	e.patch(e.policy(), `{"spec": {`+fields+`}}`)
	e.expectPolicy("True")
}

// requestOf returns a request for two hours that is yet to be made.
func (e requestEnv) requestOf(user string) *fleetwardv1alpha1.AccessRequest {
	return &fleetwardv1alpha1.AccessRequest{
		ObjectMeta: metav1.ObjectMeta{Namespace: e.namespace, GenerateName: e.name + "-"},
		Spec: fleetwardv1alpha1.AccessRequestSpec{
			Policy: e.name, User: user, Duration: metav1.Duration{Duration: 2 * time.Hour}, Reason: "INC-1234",
		},
	}
}

// ask makes a request, and waits for a state.
func (e requestEnv) ask(user caller, state string) *fleetwardv1alpha1.AccessRequest {
	e.t.Helper()
	request := e.requestOf(user.name)
	e.Expect(user.Create(ctx, request)).To(Succeed())
	return e.expectRequest(request, state)
}

// stateOf returns "<phase> <ready> <reason>: <message>".
func stateOf(request *fleetwardv1alpha1.AccessRequest) func() (string, error) {
	return func() (string, error) {
		fresh, err := fetch(request)()
		return string(fresh.Status.Phase) + " " + describeReady(fresh.Status.Conditions, fresh.Generation), err
	}
}

func (e requestEnv) expectRequest(request *fleetwardv1alpha1.AccessRequest, prefix string) *fleetwardv1alpha1.AccessRequest {
	e.t.Helper()
	e.Eventually(stateOf(request)).Should(HavePrefix(prefix))
	return get(e.env, request)
}

// updates changes a request as a Go client does, which writes the whole object back.
func (c caller) updates(
	request *fleetwardv1alpha1.AccessRequest, change func(*fleetwardv1alpha1.AccessRequest), options ...client.UpdateOption,
) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		fresh := get(c.env, request)
		change(fresh)
		return c.Update(ctx, fresh, options...)
	})
}

// deciding returns the change that adds a decision on the request's present grant.
func deciding(user string, action fleetwardv1alpha1.Action) func(*fleetwardv1alpha1.AccessRequest) {
	return func(request *fleetwardv1alpha1.AccessRequest) {
		decision := fleetwardv1alpha1.Decision{User: user, Action: action}
		if request.Status.Grant != nil {
			decision.Grant = request.Status.Grant.ID
		}
		request.Spec.Decisions = append(request.Spec.Decisions, decision)
	}
}

func (c caller) decides(request *fleetwardv1alpha1.AccessRequest, action fleetwardv1alpha1.Action) {
	c.env.t.Helper()
	c.env.Expect(c.updates(request, deciding(c.name, action))).To(Succeed())
}

const awaitingApproval = "Pending False AwaitingApproval"

// granted returns a request of kim's that lee has approved, with its FleetPermission.
func (e requestEnv) granted() (*fleetwardv1alpha1.AccessRequest, *fleetwardv1alpha1.FleetPermission) {
	e.t.Helper()
	request := e.ask(e.kim, awaitingApproval)
	e.lee.decides(request, fleetwardv1alpha1.ActionApprove)
	return request, e.permissionOf(request)
}

func (e requestEnv) permissionOf(request *fleetwardv1alpha1.AccessRequest) *fleetwardv1alpha1.FleetPermission {
	e.t.Helper()
	e.Eventually(fetch(request)).Should(HaveField("Status.FleetPermission", Not(BeEmpty())))
	return get(e.env, &fleetwardv1alpha1.FleetPermission{ObjectMeta: named(e.namespace, get(e.env, request).Status.FleetPermission)})
}

func (e requestEnv) permissions() ([]fleetwardv1alpha1.FleetPermission, error) {
	var list fleetwardv1alpha1.FleetPermissionList
	err := admin.List(ctx, &list, client.InNamespace(e.namespace))
	return list.Items, err
}

// report writes a FleetPermission's Ready condition, as its controller would.
func (e requestEnv) report(permission *fleetwardv1alpha1.FleetPermission, status metav1.ConditionStatus, reason string) {
	e.t.Helper()
	fresh := get(e.env, permission)
	meta.SetStatusCondition(&fresh.Status.Conditions, metav1.Condition{Type: "Ready", Status: status, Reason: reason, ObservedGeneration: fresh.Generation})
	e.Expect(admin.Status().Update(ctx, fresh)).To(Succeed())
}

// expectEnded waits until the hub has moved a FleetPermission's end into the past, and confirms that for the clusters.
func (e requestEnv) expectEnded(permission *fleetwardv1alpha1.FleetPermission, why string) {
	e.t.Helper()
	e.Eventually(fetch(permission)).Should(HaveField("Annotations", HaveKeyWithValue(fleetwardv1alpha1.EndedAnnotation, ContainSubstring(why))))
	e.Expect(get(e.env, permission).Spec.ExpiresAt.Time).To(BeTemporally("<=", e.clock.Now()))
	e.report(permission, metav1.ConditionFalse, "Expired")
}

// stepsOf returns the reasons of a request's Events.
func stepsOf(request client.Object) func() ([]string, error) {
	return func() ([]string, error) {
		found, err := eventsOf(request.GetName())()
		for i, event := range found {
			found[i], _, _ = strings.Cut(event, ":")
		}
		return found, err
	}
}

func requestAdmissionPolicy() *registrationv1.ValidatingAdmissionPolicy {
	return &registrationv1.ValidatingAdmissionPolicy{ObjectMeta: named("", accessrequest.AdmissionPolicyName)}
}

// guardPolicies returns the names of the admission policies, less the one that the API server has for being the hub's.
func guardPolicies() ([]string, error) {
	names, err := namesOfKind(admissionPolicyKind, "")()
	return slices.DeleteFunc(names, func(name string) bool { return name == accessrequest.AdmissionPolicyName }), err
}
