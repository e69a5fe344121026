package integration

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/pkg/accessrequest"
)

const (
	approve = fleetwardv1alpha1.ActionApprove
	deny    = fleetwardv1alpha1.ActionDeny
	release = fleetwardv1alpha1.ActionRelease
)

func TestNobodyWritesARequestInAnothersName(t *testing.T) {
	type accessRequest = fleetwardv1alpha1.AccessRequest
	e := startRequests(t)
	e.editPolicy(`"approvals": 2`)
	// RBAC lets the group writers do anything to a request, so only the admission policy can refuse them.
	e.apply(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: $name-writer}
rules: [{apiGroups: [fleetward.io], resources: [accessrequests, accessrequests/status], verbs: [get, create, update, patch, delete]}]
`)
	e.bindAcrossCluster(e.name+"-writer", rbacv1.GroupKind, "writers")
	kim, lee, eve := e.caller("kim", "writers"), e.caller("lee", "writers"), e.caller("eve", "writers")
	root := e.caller("root", "system:masters")
	request := e.ask(e.kim, awaitingApproval)
	e.Eventually(eve.Get).WithArguments(ctx, client.ObjectKeyFromObject(request), &accessRequest{}).Should(Succeed())

	e.step("kubectl can create and apply the plain sample, and apply a release", func() {
		sample := func(name, more string) string {
			return fmt.Sprintf(`{"apiVersion": "fleetward.io/v1alpha1", "kind": "AccessRequest", "metadata": {"namespace": %q, "name": %q},
				"spec": {"policy": %q, "user": "ola", "duration": "2h", "reason": "INC-1234", "clusters": [%q]%s}}`,
				e.namespace, name, e.name, clusterName, more)
		}
		kubectl := func(verb, document string) {
			output, err := tryTool("kubectl", document, "--as", "ola", "--as-group", "oncall", verb, "-f", "-")
			e.Expect(err).NotTo(HaveOccurred(), output)
		}
		created, applied := &accessRequest{ObjectMeta: named(e.namespace, "created")}, &accessRequest{ObjectMeta: named(e.namespace, "applied")}
		kubectl("create", sample("created", ""))
		kubectl("apply", sample("applied", ""))
		e.expectRequest(created, awaitingApproval)
		e.expectRequest(applied, awaitingApproval)
		// A Go client writes the duration back in another spelling.
		e.lee.decides(created, approve)
		kubectl("apply", sample("applied", ""))
		kubectl("apply", sample("applied", `, "decisions": [{"user": "ola", "action": "Release"}]`))
		e.expectRequest(applied, "Released False Released")
	})

	e.step("only a requester asks, in their own name", func() {
		e.Expect(kim.triesCreating(e.requestOf("lee"))).To(beRefusedByGuard("your own name, which is kim"))
		e.Expect(root.triesCreating(e.requestOf("kim"))).To(beRefusedByGuard("your own name, which is root"))
		e.Expect(eve.triesCreating(e.requestOf("eve"))).To(beRefusedByGuard("not a requester"))
		for _, change := range []func(*accessRequest){
			deciding("lee", approve),
			func(r *accessRequest) { r.Finalizers = []string{"example.com/keep"} },
			func(r *accessRequest) {
				r.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "gone", UID: "gone"}}
			},
		} {
			prepared := e.requestOf("root")
			change(prepared)
			e.Expect(root.triesCreating(prepared)).To(beRefusedByGuard("a new request can have no"))
		}
		other := e.requestOf("kim")
		other.Spec.Policy = "another"
		e.Expect(kim.triesCreating(other)).To(beRefusedByGuard("not a requester"))
	})

	e.step("only an approver decides, in their own name, and not for themselves", func() {
		tries := func(c caller, change func(*accessRequest)) error { return c.updates(request, change, client.DryRunAll) }
		e.Expect(tries(kim, deciding("lee", approve))).To(beRefusedByGuard("your own name, which is kim"))
		e.Expect(tries(root, deciding("lee", approve))).To(beRefusedByGuard("your own name, which is root"))
		for _, action := range []fleetwardv1alpha1.Action{approve, deny, release} {
			e.Expect(tries(eve, deciding("eve", action))).To(beRefusedByGuard("not an approver"))
			e.Expect(tries(lee, deciding("lee", action))).To(Succeed())
		}
		kimAsAdmin := e.caller("kim", "system:masters")
		e.Expect(tries(kimAsAdmin, deciding("kim", approve))).To(beRefusedByGuard("your own request"))
		e.Expect(tries(lee, func(r *accessRequest) {
			deciding("max", approve)(r)
			deciding("lee", approve)(r)
		})).To(beRefusedByGuard("one at a time"))
		e.Expect(tries(lee, func(r *accessRequest) {
			r.Spec.Decisions = []fleetwardv1alpha1.Decision{{User: "lee", Action: approve, Grant: "another"}}
		})).To(beRefusedByGuard("must repeat status.grant.id"))
		lee.decides(request, approve)
		e.Expect(tries(lee, deciding("lee", approve))).To(beRefusedByGuard("already approved"))
	})

	e.step("nobody changes the rest", func() {
		for _, c := range []caller{kim, lee, root} {
			for patch, refusal := range map[string]string{
				`{"spec": {"user": "eve"}}`:                                       "cannot be changed; release it",
				`{"spec": {"policy": "another"}}`:                                 "cannot be changed; release it",
				`{"spec": {"duration": "3h"}}`:                                    "cannot be changed; release it",
				`{"spec": {"reason": "none"}}`:                                    "cannot be changed; release it",
				`{"spec": {"clusters": ["other"]}}`:                               "cannot be changed; release it",
				`{"spec": {"decisions": null}}`:                                   "cannot be changed or removed",
				`{"spec": {"decisions": [{"user": "lee", "action": "Release"}]}}`: "cannot be changed or removed",
				`{"metadata": {"labels": null}}`:                                  "the metadata",
				`{"metadata": {"annotations": {"a": "b"}}}`:                       "the metadata",
				`{"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "a", "uid": "a"}]}}`: "the metadata",
			} {
				e.Expect(c.triesMerging(request, patch)).To(beRefusedByGuard(refusal), "%s by %s", patch, c.name)
			}
			activate := mergePatch(`{"status": {"phase": "Active"}}`)
			e.Expect(c.Status().Patch(ctx, request.DeepCopy(), activate, client.DryRunAll)).To(beRefusedByGuard("only the hub"))
			if c.name != root.name {
				e.Expect(c.Status().Patch(ctx, request.DeepCopy(), activate, client.DryRunAll, client.FieldOwner("fleetward"))).
					To(beRefusedByGuard("only the hub"))
				e.Expect(c.triesMerging(request, `{"metadata": {"finalizers": null}}`)).To(beRefusedByGuard("the finalizers"))
				e.Expect(c.triesDeleting(request)).To(beRefusedByGuard("stays as a record"))
			}
		}
	})

	e.step("somebody else's request cannot be written at all, and one's own cannot be grown until no denial fits", func() {
		respelled := func(more int) string {
			return fmt.Sprintf(`{"spec": {"duration": "%s%s"}}`, request.Spec.Duration.Duration, strings.Repeat("0s", more))
		}
		e.Expect(kim.triesMerging(request, respelled(1))).To(Succeed())
		e.Expect(e.caller("pat", "oncall").triesMerging(request, respelled(1))).To(beRefusedByGuard("only its user and its approvers"))
		e.Expect(kim.triesMerging(request, respelled(100))).To(MatchError(ContainSubstring("spec.duration: Too long")))
	})

	e.step("approvals cannot use up the room for a release", func() {
		crowded := e.ask(e.kim, awaitingApproval)
		// With the hub away, the request stays Pending.
		e.hub.stop()
		defer e.hub.start()
		for i := range 49 {
			e.caller(fmt.Sprint("admin", i), "system:masters").decides(crowded, approve)
		}
		e.Expect(lee.updates(crowded, deciding("lee", approve))).To(beRefusedByGuard("no room"))
		e.kim.decides(crowded, release)
	})

	e.step("a requester who has left the policy's group can still see and release a request", func() {
		open := e.ask(e.caller("pat", "oncall"), awaitingApproval)
		pat := e.caller("pat")
		e.Eventually(pat.List).WithArguments(ctx, &fleetwardv1alpha1.AccessRequestList{}, client.InNamespace(e.namespace)).Should(Succeed())
		e.Expect(pat.triesCreating(e.requestOf("pat"))).To(beRefusedByRBAC())
		pat.decides(open, release)
		e.expectRequest(open, "Released")
		e.Expect(lee.updates(open, deciding("lee", deny))).To(beRefusedByGuard("already ended"))
		e.Eventually(e.can("pat", "list", "accessrequests.fleetward.io", e.namespace)).Should(BeFalse())
	})

	// The sandbox's controller manager is a cluster-admin, so the test makes its requests under their real names.
	e.step("the garbage collector and a namespace's deletion still work", func() {
		collector := e.caller(accountUser("kube-system", "generic-garbage-collector"))
		e.Expect(admin.Delete(ctx, request, client.PropagationPolicy(metav1.DeletePropagationForeground))).To(Succeed())
		deleted := e.ask(e.kim, awaitingApproval)
		e.hub.stop()
		e.patch(deleted, `{"metadata": {"finalizers": ["fleetward.io/cleanup", "orphan"]}}`)
		e.delete(deleted)
		e.Expect(collector.triesMerging(deleted, `{"metadata": {"finalizers": ["fleetward.io/cleanup"]}}`)).To(Succeed())
		e.Expect(collector.triesMerging(deleted, `{"metadata": {"finalizers": null}}`)).To(beRefusedByGuard("the finalizers"))

		last := e.requestOf("kim")
		e.Expect(e.kim.Create(ctx, last)).To(Succeed())
		namespaces := e.caller(accountUser("kube-system", "namespace-controller"))
		deleteAll := func() error { return namespaces.DeleteAllOf(ctx, &accessRequest{}, client.InNamespace(e.namespace)) }
		e.Expect(namespaces.triesDeleting(last)).To(beRefusedByGuard("stays as a record"))
		e.delete(namespaceNamed(e.namespace))
		e.Eventually(deleteAll).Should(Succeed())
		e.Expect(exists(last)()).To(BeFalse())
	})
}

// awaitAdmission waits until the API server does, or does not, refuse a request in another's name.
func (e requestEnv) awaitAdmission(answer OmegaMatcher) {
	e.t.Helper()
	e.Eventually(e.kim.triesCreating).WithArguments(e.requestOf("eve")).Should(answer)
}

func TestWhatWasWrittenWithoutTheAdmissionPolicyNeverCounts(t *testing.T) {
	e := startRequests(t)
	binding := &registrationv1.ValidatingAdmissionPolicyBinding{ObjectMeta: named("", accessrequest.AdmissionPolicyName)}
	intact := get(e.env, requestAdmissionPolicy()).Spec
	restore := func() {
		policy := get(e.env, requestAdmissionPolicy())
		policy.Spec = intact
		e.Expect(admin.Update(ctx, policy)).To(Succeed())
		e.Expect(install()).To(Succeed())
	}
	t.Cleanup(restore)

	e.step("while the hub was away too", func() {
		approved, altered := e.ask(e.kim, awaitingApproval), e.ask(e.kim, awaitingApproval)
		e.hub.stop()
		e.delete(binding)
		e.awaitAdmission(Succeed())
		forged := e.requestOf("eve")
		e.Expect(e.kim.Create(ctx, forged)).To(Succeed())
		e.Expect(e.kim.updates(approved, deciding("lee", approve))).To(Succeed())
		e.Expect(e.kim.updates(altered, func(r *fleetwardv1alpha1.AccessRequest) { r.Spec.Duration.Duration = 4 * time.Hour })).To(Succeed())
		restore()
		e.awaitAdmission(beRefusedByGuard())
		e.hub.start()

		e.expectRequest(forged, "Refused False Unverified")
		e.expectRequest(altered, "Refused False Unverified")
		e.Eventually(fetch(approved)).Should(HaveField("Status.Grant", And(Not(BeNil()), HaveField("ID", Not(Equal(approved.Status.Grant.ID))))))
		e.expectRequest(approved, awaitingApproval+": it has 0 of 1")
		e.Expect(e.permissions()).To(BeEmpty())
		e.lee.decides(approved, approve)
		e.permissionOf(approved)
	})

	e.step("a request made under the intact policy counts, though the hub was away", func() {
		e.hub.stop()
		request := e.requestOf("kim")
		e.Expect(e.kim.Create(ctx, request)).To(Succeed())
		e.hub.start()
		e.expectRequest(request, awaitingApproval)
	})

	e.step("a weakened policy stops grants, and no revocation", func() {
		active, permission := e.granted()
		pending := e.ask(e.kim, awaitingApproval)
		weakened := get(e.env, requestAdmissionPolicy())
		weakened.Spec.Validations = weakened.Spec.Validations[:1]
		e.Expect(admin.Update(ctx, weakened)).To(Succeed())
		e.expectPolicy("False AdmissionUnproven")
		e.expectRequest(pending, "Pending False AdmissionUnproven")
		e.ask(e.kim, "Refused False Unverified")
		e.kim.decides(active, release)
		e.expectEnded(permission, "released by")
		restore()
		e.expectRequest(pending, awaitingApproval)
	})

	e.step("so does a policy that is stored and not enforced", func() {
		e.expectPolicy("True")
		// This stands in for an API server without the admission plugin, by answering the hub's dry run with a stored request.
		stored := e.ask(e.kim, awaitingApproval)
		e.hub.intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			if request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/accessrequests") {
				request = request.Clone(request.Context())
				request.Method, request.Body, request.ContentLength, request.URL.RawQuery = http.MethodGet, nil, 0, ""
				request.URL.Path = "/apis/fleetward.io/v1alpha1/namespaces/" + e.namespace + "/accessrequests/" + stored.Name
			}
			return next.RoundTrip(request)
		})
		e.lee.decides(stored, approve)
		e.expectPolicy("False AdmissionUnproven")
		e.hub.intercept(nil)
		e.expectPolicy("True")
		e.expectRequest(stored, awaitingApproval+": it has 0 of 1")
	})
}
