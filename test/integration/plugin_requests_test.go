package integration

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/fleet"
)

func TestTwoApproversAtOnceBothCountThroughThePlugin(t *testing.T) {
	e := startRequests(t)
	e.editPolicy(`"approvals": 2`)
	kim := e.hubAs("kim")
	await := func(request *fleet.Request, isDone func(*fleet.Request) bool) *fleet.Request {
		t.Helper()
		limited, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		request, err := kim.Await(limited, request, isDone)
		e.Expect(err).NotTo(HaveOccurred())
		return request
	}
	ask := fleet.Ask{Namespace: e.namespace, Policy: e.name, Duration: time.Hour, Reason: "INC-1234"}
	e.Expect(e.hubAs("lee").Ask(ctx, ask)).Error().To(MatchError(ContainSubstring("is not a requester")))
	request, err := kim.Ask(ctx, ask)
	e.Expect(err).NotTo(HaveOccurred())
	request = await(request, (*fleet.Request).IsAnswered)
	e.Expect(request.Grant).To(HaveField("Clusters", ConsistOf(clusterName)))

	var approvers errgroup.Group
	for _, name := range []string{"lee", "max"} {
		hub := e.hubAs(name)
		e.Expect(hub.Decider(ctx, request, fleetwardv1alpha1.ActionApprove)).To(Equal(name))
		approvers.Go(func() error {
			_, err := hub.Decide(ctx, request, fleetwardv1alpha1.Decision{User: name, Action: fleetwardv1alpha1.ActionApprove, Grant: request.Grant.ID}, false)
			return err
		})
	}
	e.Expect(approvers.Wait()).To(Succeed())
	request = await(request, func(current *fleet.Request) bool { return current.StartedAt != nil })
	e.Expect(request.ApprovedBy).To(ConsistOf("lee", "max"))

	permission := e.permissionOf(&fleetwardv1alpha1.AccessRequest{ObjectMeta: named(e.namespace, request.Name)})
	request, err = kim.Decide(ctx, request, fleetwardv1alpha1.Decision{User: "kim", Action: fleetwardv1alpha1.ActionRelease}, false)
	e.Expect(err).NotTo(HaveOccurred())
	e.Expect(await(request, (*fleet.Request).IsAnswered).Summary()).To(HavePrefix("the access is not confirmed gone"))
	e.expectEnded(permission, "released")
	e.Expect(await(request, (*fleet.Request).IsFinished).Summary()).To(HaveSuffix("every cluster has confirmed that the access is gone"))
}
