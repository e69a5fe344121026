package clusterpermission

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/tools/record"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/metrics"
)

// legacyServer stands in for an API server with the legacy controller's CRD, which drops the other fields of a status.
type legacyServer struct {
	client.SubResourceWriter
	stored rbacv1alpha1.ClusterPermissionStatus
	writes int
}

func (s *legacyServer) Update(_ context.Context, object client.Object, _ ...client.SubResourceUpdateOption) error {
	s.stored = object.(*rbacv1alpha1.ClusterPermission).Status
	s.stored.ObservedGeneration, s.stored.Applier, s.stored.Summary, s.stored.InvalidEntries = 0, "", nil, nil
	s.writes++
	return nil
}

type legacyClient struct {
	client.Client
	server *legacyServer
}

func (c legacyClient) Status() client.SubResourceWriter { return c.server }

func TestUnderAReplacedCRDAStatusAndItsEventsAreWrittenOnce(t *testing.T) {
	g := NewWithT(t)
	f := appliedInput(parseInput(t, badEntry+twoBindings))
	server, events := &legacyServer{}, record.NewFakeRecorder(100)
	r := &reconciler{
		client: legacyClient{server: server}, events: events,
		metrics: metrics.NewSources(t.Name()), clock: clocktesting.NewFakePassiveClock(f.now.Time),
	}
	r.crd.isReplaced.Store(true)
	r.metrics.Seen(client.ObjectKeyFromObject(f.permission), f.permission.Generation, 0)

	for range 3 {
		f.permission.Status = server.stored
		g.Expect(r.report(t.Context(), f.permission, timing{}, f.rendered, f.result)).Error().NotTo(HaveOccurred())
	}
	g.Expect(server.writes).To(Equal(1))
	g.Expect(events.Events).To(Receive(ContainSubstring("InvalidEntry")))
	g.Expect(events.Events).To(Receive(ContainSubstring("is not Fleetward's")))
	g.Expect(events.Events).NotTo(Receive())
}
