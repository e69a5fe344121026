package expiry

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/metadata/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/utils/clock"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/validity"
)

// promised is how soon after its end a grant must be gone.
const promised = 2 * time.Second

var bindings = rbacv1.SchemeGroupVersion.WithResource("rolebindings")

// cluster has one binding, which ends in an hour by synctest's clock.
type cluster struct {
	*WithT
	*fake.FakeMetadataClient
	binding *metav1.PartialObjectMetadata
	leads   atomic.Bool
}

// withStandby lets prepare change the cluster, starts a standby, and runs the test.
func withStandby(t *testing.T, prepare, test func(*cluster)) {
	synctest.Test(t, func(t *testing.T) {
		c := &cluster{WithT: NewWithT(t), FakeMetadataClient: fake.NewSimpleMetadataClient(fake.NewTestScheme())}
		c.binding = &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "team", UID: "a", ResourceVersion: "7"}}
		protocol.Mark(c.binding, keyOf(protocol.KindRoleBinding, c.binding), "ClusterPermission/team")
		validity.Period{ExpiresAt: time.Now().Add(time.Hour)}.Annotate(c.binding)
		prepare(c)
		c.create()
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go Run(ctx, Options{Cluster: c, Enforces: c.leads.Load, Clock: clock.RealClock{}})
		test(c)
	})
}

func (c *cluster) create() {
	c.Expect(c.Tracker().Create(bindings, c.binding.DeepCopy(), c.binding.Namespace)).To(Succeed())
}

// writesAfter lets time pass, and returns all writes so far.
func (c *cluster) writesAfter(delay time.Duration) (writes []clienttesting.Action) {
	time.Sleep(delay)
	synctest.Wait()
	for _, action := range c.Actions() {
		if action.GetVerb() != "list" && action.GetVerb() != "watch" {
			writes = append(writes, action)
		}
	}
	return writes
}

func asItIs(*cluster) {}

func TestAStandbyDeletesTheVersionThatHasEndedOnce(t *testing.T) {
	withStandby(t, asItIs, func(c *cluster) {
		c.Expect(c.writesAfter(time.Hour)).To(BeEmpty())
		version := &metav1.Preconditions{UID: &c.binding.UID, ResourceVersion: &c.binding.ResourceVersion}
		c.Expect(c.writesAfter(promised)).To(ConsistOf(HaveField("DeleteOptions.Preconditions", version)))
		c.create()
		c.Expect(c.writesAfter(time.Minute)).To(HaveLen(1), "a leader with a slower clock has put it back")
	})
}

func TestAStandbyFollowsAnExtensionThatComesAtTheEnd(t *testing.T) {
	withStandby(t, asItIs, func(c *cluster) {
		c.Expect(c.writesAfter(time.Hour + leaderHeadStart/2)).To(BeEmpty())
		validity.Period{ExpiresAt: time.Now().Add(time.Minute)}.Annotate(c.binding)
		c.Expect(c.Tracker().Update(bindings, c.binding.DeepCopy(), c.binding.Namespace)).To(Succeed())
		c.Expect(c.writesAfter(time.Minute - time.Second)).To(BeEmpty())
		c.Expect(c.writesAfter(time.Second + promised)).To(HaveLen(1))
	})
}

func TestALeaderLeavesAnEndToItsApplierWhileItLeads(t *testing.T) {
	withStandby(t, func(c *cluster) { c.leads.Store(true) }, func(c *cluster) {
		c.Expect(c.writesAfter(time.Hour + time.Minute)).To(BeEmpty())
		c.leads.Store(false)
		c.Expect(c.writesAfter(promised)).To(HaveLen(1))
	})
}

func TestAStandbyLeavesAloneWhatIsNotTheAgentsToEnd(t *testing.T) {
	for name, prepare := range map[string]func(*cluster){
		"no end":       func(c *cluster) { validity.Period{}.Annotate(c.binding) },
		"copied marks": func(c *cluster) { c.binding.Name = "copy" },
		"handed over": func(c *cluster) {
			c.binding.OwnerReferences = []metav1.OwnerReference{{APIVersion: workv1.GroupVersion.String(), Kind: "AppliedManifestWork"}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			withStandby(t, prepare, func(c *cluster) { c.Expect(c.writesAfter(time.Hour + time.Minute)).To(BeEmpty()) })
		})
	}
}

func TestAStandbyEmptiesWhatItCannotDelete(t *testing.T) {
	refuse := func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, nil, apierrors.NewForbidden(bindings.GroupResource(), "team", errors.New("by a webhook"))
	}
	for name, prepare := range map[string]func(*cluster){
		"finalizer": func(c *cluster) { c.binding.Finalizers = []string{"example.com/keep"} },
		"refusal":   func(c *cluster) { c.PrependReactor("delete", "*", refuse) },
	} {
		t.Run(name, func(t *testing.T) {
			withStandby(t, prepare, func(c *cluster) {
				writes := c.writesAfter(time.Hour + promised)
				c.Expect(writes).NotTo(BeEmpty())
				c.Expect(writes[len(writes)-1]).To(HaveField("Patch",
					MatchJSON(`{"metadata": {"uid": "a", "resourceVersion": "7"}, "subjects": null, "aggregationRule": null}`)))
			})
		})
	}
}
