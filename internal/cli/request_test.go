package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/text"
)

type accessRequest = fleetwardv1alpha1.AccessRequest

// desk stands in for a hub with the policy oncall, at which kim asks and lee and max approve, and with one request.
// The integration tests run the same functions against the real admission policy.
type desk struct {
	caller  string
	request *accessRequest
	// steps are what the hub does to the request while it is watched.
	steps []func(*accessRequest)
	// rival, if it is set, writes just before the caller's first patch.
	rival func(*accessRequest)
	// typed is what the caller types. If it is empty, there is no terminal.
	typed  string
	writes int
}

type deskClient struct {
	dynamic.NamespaceableResourceInterface
	*desk
	resource schema.GroupResource
}

func (c deskClient) Resource(resource schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	c.resource = resource.GroupResource()
	return c
}

func (c deskClient) Namespace(string) dynamic.ResourceInterface { return c }

func untyped(value any) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	_ = json.Unmarshal([]byte(text.JSON(value)), &object.Object) // It has just been encoded.
	return object
}

func (c deskClient) Get(_ context.Context, name string, _ metav1.GetOptions, _ ...string) (*unstructured.Unstructured, error) {
	switch {
	case c.resource.Resource == "accessrequests":
		return untyped(c.request), nil
	case name != "oncall":
		return nil, apierrors.NewForbidden(c.resource, name, errors.New("no role"))
	}
	policy := &unstructured.Unstructured{}
	return policy, yaml.Unmarshal([]byte(oncall(usualPolicy)), policy)
}

func (c deskClient) List(context.Context, metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	list := &unstructured.UnstructuredList{Items: []unstructured.Unstructured{*untyped(c.request)}}
	list.SetResourceVersion("1")
	return list, nil
}

func (c deskClient) Watch(context.Context, metav1.ListOptions) (watch.Interface, error) {
	changes := watch.NewRaceFreeFake()
	for _, step := range c.steps {
		step(c.request)
		changes.Modify(untyped(c.request))
	}
	return changes, nil
}

func (c deskClient) Create(_ context.Context, object *unstructured.Unstructured, _ metav1.CreateOptions, _ ...string) (*unstructured.Unstructured, error) {
	switch object.GetKind() {
	case "SelfSubjectReview":
		object.Object["status"] = map[string]any{"userInfo": map[string]any{"username": c.caller}}
		return object, nil
	case "SelfSubjectAccessReview":
		asked, _, _ := unstructured.NestedStringMap(object.Object, "spec", "resourceAttributes")
		verbs := map[string]string{"kim": "request", "lee": "approve", "max": "approve"}
		object.Object["status"] = map[string]any{"allowed": asked["name"] == "oncall" && asked["verb"] == verbs[c.caller]}
		return object, nil
	}
	c.writes++
	c.request = &accessRequest{}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, c.request)
	c.request.Name, c.request.ResourceVersion = cmp.Or(c.request.Name, c.request.GenerateName+"abcde"), "1"
	return untyped(c.request), err
}

func (c deskClient) Patch(_ context.Context, name string, _ types.PatchType, patch []byte, options metav1.PatchOptions, _ ...string) (*unstructured.Unstructured, error) {
	if c.rival != nil {
		c.rival(c.request)
		c.request.ResourceVersion, c.rival = "2", nil
	}
	patched := c.request.DeepCopy()
	err := json.Unmarshal(patch, patched)
	if patched.ResourceVersion != c.request.ResourceVersion {
		return nil, apierrors.NewConflict(c.resource, name, errors.New("it has changed"))
	}
	patched.Generation++
	if len(options.DryRun) == 0 {
		c.request = patched
		c.writes++
	}
	return untyped(patched), err
}

// run runs a command in a bubble, whose clock starts in 2000 and lets every timeout pass at once.
func (d *desk) run(t *testing.T, command string) (ran result) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		streams, in, out, errOut := genericiooptions.NewTestIOStreams()
		in.WriteString(d.typed)
		a := newApp(streams)
		a.isInteractive = d.typed != ""
		a.connect = func() (dynamic.Interface, error) { return deskClient{desk: d}, nil }
		code := a.run(t.Context(), strings.Fields(command+" -n access"))
		ran = result{code, unpadded(out.String()), errOut.String(), out.String()}
	})
	return ran
}

func reaches(phase fleetwardv1alpha1.RequestPhase, ready metav1.ConditionStatus, reason, message string) func(*accessRequest) {
	return func(r *accessRequest) {
		r.Status.Phase = phase
		r.Status.Conditions = []metav1.Condition{{Type: "Ready", Status: ready, Reason: reason, Message: message, ObservedGeneration: r.Generation}}
	}
}

func offered(r *accessRequest) {
	r.Status.Grant = &fleetwardv1alpha1.RequestedGrant{ID: "g1", ClusterRole: "admin", Namespaces: []string{"shop"}, Clusters: []string{"east", "west"}, Approvals: 1}
	reaches("Pending", "False", "AwaitingApproval", "it has 0 of 1 approval")(r)
}

func started(r *accessRequest) {
	start := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	r.Status.ApprovedBy, r.Status.StartedAt, r.Status.ExpiresAt = []string{"lee"}, &metav1.Time{Time: start}, &metav1.Time{Time: start.Add(2 * time.Hour)}
	reaches("Active", "False", "Progressing", "west has yet to confirm")(r)
}

func ending(r *accessRequest) {
	r.Status.Outcome = &fleetwardv1alpha1.RequestOutcome{Message: "it was ended"}
	reaches("Ending", "Unknown", "ClusterUnreachable", "west is silent")(r)
}

func finished(phase fleetwardv1alpha1.RequestPhase, why string) func(*accessRequest) {
	return func(r *accessRequest) {
		r.Status.Outcome, r.Status.FinishedAt = &fleetwardv1alpha1.RequestOutcome{Message: why}, new(metav1.Now())
		reaches(phase, "False", string(phase), why)(r)
	}
}

var inForce = reaches("Active", "True", "Applied", "in force on 2 clusters")

// deskOf has a request of kim's that has taken some steps.
func deskOf(caller string, taken ...func(*accessRequest)) *desk {
	request := &accessRequest{ObjectMeta: metav1.ObjectMeta{Namespace: "access", Name: "inc", ResourceVersion: "1"}}
	request.Spec = fleetwardv1alpha1.AccessRequestSpec{Policy: "oncall", User: "kim", Duration: metav1.Duration{Duration: 2 * time.Hour}, Reason: "INC-1"}
	for _, step := range taken {
		step(request)
	}
	return &desk{caller: caller, request: request}
}

func (d *desk) then(steps ...func(*accessRequest)) *desk {
	d.steps = steps
	return d
}

func says(code int, out string) OmegaMatcher {
	return And(HaveField("Code", code), HaveField("Out", ContainSubstring(out)))
}

const (
	asks       = "request oncall --for 2h --reason INC-1"
	shownGrant = "User: kim\nRole: ClusterRole/admin\nNamespaces: shop\nClusters: east, west\n"
)

func TestAMistakeFailsAtOnceAndWritesNothing(t *testing.T) {
	g := NewWithT(t)
	for _, c := range []struct {
		*desk
		command, cause string
	}{
		{deskOf("kim"), "request oncall --for 5h --reason x", "more than the policy's maxDuration of 4h"},
		{deskOf("kim"), "request other --for 2h --reason x", `there is no AccessPolicy "other" in the namespace access`},
		{deskOf("lee"), asks, `"lee" is not a requester`},
		{deskOf("kim"), "request oncall --reason x", "--for needs a time"},
		{deskOf("kim"), "request oncall --for 2h", "--reason must say why"},
		{deskOf("kim"), asks + " --cluster=", "--cluster needs a name"},
		{deskOf("kim"), asks + " --name=", "--name needs a name"},
		{deskOf("kim"), asks + " --timeout=-1s", "cannot be negative"},
		{deskOf("kim"), asks + " --hub-namespace x", "has no effect on request"},
		{deskOf("kim"), "requests -A", "neither a name nor -n"},
		{deskOf("kim", offered), "approve inc", "cannot approve your own request"},
		{deskOf("kim", offered), "deny inc", "cannot deny your own request"},
		{deskOf("sam", offered), "approve inc --dry-run", `"sam" is not an approver`},
		{deskOf("sam", offered), "release inc", `"sam" is not an approver`},
		{deskOf("lee", offered), "approve inc --grant g0", "the grant has changed"},
		{deskOf("lee", offered), "approve inc --grant=", "--grant needs an ID"},
		{deskOf("lee"), "approve inc", "cannot be approved yet: the hub has yet to look at it"},
		{deskOf("max", offered, started), "approve inc", "needs no more approvals"},
		{deskOf("lee", finished("Denied", "denied by max")), "approve inc", "has already ended: denied by max"},
		{deskOf("kim", offered, started, ending), "release inc", "has already ended: the access is not confirmed gone"},
	} {
		g.Expect(c.run(t, c.command)).To(fail(c.cause), c.command)
		g.Expect(c.writes).To(BeZero(), c.command)
	}
}

func TestARequestIsInTheCallersNameAndGetsTheHubsAnswer(t *testing.T) {
	g, d := NewWithT(t), deskOf("kim").then(offered)
	g.Expect(d.run(t, asks+" --cluster west,east --cluster east")).To(says(0, shownGrant))
	g.Expect(d.request).To(And(HaveField("Name", "oncall-abcde"), HaveField("Spec.User", "kim"), HaveField("Spec.Clusters", []string{"east", "west"})))
	g.Expect(deskOf("kim").then(offered).run(t, asks+" --name inc -o json")).To(says(0, `"name": "inc"`))
	g.Expect(deskOf("kim").then(finished("Refused", "north is outside")).run(t, asks+" --cluster north")).To(fail("north is outside"))
	g.Expect(deskOf("kim").run(t, asks).ErrOut).To(ContainSubstring("the hub has yet to check it"))
}

func TestWaitSucceedsOnlyOnceTheGrantIsInForce(t *testing.T) {
	g := NewWithT(t)
	g.Expect(deskOf("kim").then(offered, started, inForce).run(t, asks+" --wait")).
		To(And(says(0, "State: Active: in force"), HaveField("ErrOut", ContainSubstring("0 of 1 approval"))))
	g.Expect(deskOf("kim").then(offered, started).run(t, asks+" --wait --timeout 1m")).To(says(1, "not confirmed in force: west has yet to confirm"))
	g.Expect(deskOf("kim").then(offered, finished("Denied", "denied by lee")).run(t, asks+" --wait")).To(says(1, "denied by lee; nothing was granted"))
	g.Expect(deskOf("kim").then(finished("Refused", "too many")).run(t, asks+" --wait")).To(fail("too many"))
}

func TestAnApproverSeesTheGrantAndApprovesOnlyThat(t *testing.T) {
	g := NewWithT(t)
	beforehand := says(0, shownGrant+"Time: 2h from the last approval, so until 2000-01-01T02:00:00Z if that is now\nApprovals: 0/1\nGrant: g1\n")
	d := deskOf("lee", offered).then(started)
	g.Expect(d.run(t, "requests inc")).To(beforehand)
	g.Expect(d.run(t, "approve inc --dry-run")).To(beforehand)
	d.typed = "\n"
	g.Expect(d.run(t, "approve inc")).To(And(fail("nothing was approved"), HaveField("ErrOut", ContainSubstring("east, west"))))
	g.Expect(d.writes).To(BeZero())
	d.typed = "y\n"
	g.Expect(d.run(t, "approve inc --reason fine")).To(says(0, shownGrant+"Time: from 2000-01-01T00:00:00Z until 2000-01-01T02:00:00Z"))
	g.Expect(d.request.Spec.Decisions).To(Equal([]fleetwardv1alpha1.Decision{{User: "lee", Action: "Approve", Grant: "g1", Reason: "fine"}}))

	t.Log("Another approver's write is kept, and a change of the grant is not approved.")
	d = deskOf("lee", offered).then(started)
	d.rival = func(r *accessRequest) {
		r.Spec.Decisions = []fleetwardv1alpha1.Decision{{User: "max", Action: "Approve", Grant: "g1"}}
	}
	g.Expect(d.run(t, "approve inc")).To(says(0, "Decision: Approve by max\nDecision: Approve by lee\n"))
	d = deskOf("lee", offered)
	d.rival = func(r *accessRequest) { r.Status.Grant.ID = "g2" }
	g.Expect(d.run(t, "approve inc")).To(fail("the grant has changed"))
	g.Expect(deskOf("lee", offered).then(offered).run(t, "approve inc")).
		To(And(HaveField("Code", 1), HaveField("ErrOut", ContainSubstring("your approval does not count"))))
}

func TestAnEndIsCalledConfirmedOnlyOnceItIs(t *testing.T) {
	g := NewWithT(t)
	for command, caller := range map[string]string{"release inc": "kim", "deny inc": "lee"} {
		active := func() *desk { return deskOf(caller, offered, started, inForce) }
		g.Expect(active().then(ending, finished("Released", "ended")).run(t, command)).To(says(0, "every cluster has confirmed that the access is gone"))
		g.Expect(active().then(ending).run(t, command)).To(says(1, "the access is not confirmed gone: west is silent"))
		g.Expect(active().run(t, command)).To(says(1, "not confirmed gone: the hub has yet to act on its last decision"))
	}
}

func TestAReasonStaysText(t *testing.T) {
	g, d := NewWithT(t), deskOf("lee", offered)
	d.request.Spec.Reason = "ok\x1b[2J\u202e\nRole:       view" + strings.Repeat(" ", 200) + "Role:       view"
	for _, command := range []string{"requests", "requests inc", "approve inc --dry-run", "requests -o json", "requests inc -o yaml"} {
		ran := d.run(t, command)
		g.Expect(ran).To(says(0, "view"), command)
		g.Expect(ran.raw).NotTo(Or(ContainSubstring("\x1b"), ContainSubstring("\u202e"), MatchRegexp(`(?m)^Role: +view`)), command)
	}
	g.Expect(d.run(t, "requests inc").raw).To(ContainSubstring(`Reason:     "ok\x1b[2J\u202e\nRole: view Role: view"` + "\n"))
}

func TestNoKindOfBlankPadsAReason(t *testing.T) {
	g, d := NewWithT(t), deskOf("lee", offered)
	for _, blank := range []string{"\u2800", "\u3164", " \u2800", " \ufe0f"} {
		d.request.Spec.Reason = "ok" + strings.Repeat(blank, 80) + "Role: view"
		g.Expect(d.run(t, "requests inc").raw).To(ContainSubstring(`"ok Role: view"`), "%+q", blank)
	}
}

func TestAUserCannotPassForAnother(t *testing.T) {
	g, d := NewWithT(t), deskOf("lee", offered)
	for user, shown := range map[string]string{
		"kim park": " kim park", "kim  park": `"kim\x20\x20park"`, "kim ": `"kim\x20"`, "k\u0456m": `"k\u0456m"`,
	} {
		d.request.Spec.User = user
		g.Expect(d.run(t, "requests")).To(says(0, shown))
		g.Expect(d.run(t, "approve inc --dry-run")).To(says(0, shown))
	}
}
