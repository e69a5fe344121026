package soak

import (
	"context"
	"slices"

	"github.com/fleetward/fleetward/test/sandbox"
)

// faults are dealt faultsPerRound at a time, and include the edits that are too drastic to make often.
// Tampering and members' edits go on throughout.
var faults = []func(*planner){
	(*planner).killHub,
	(*planner).failOver,
	(*planner).killAgent,
	(*planner).cutLink,
	func(p *planner) { p.restartAPIServer(sandbox.HubName) },
	func(p *planner) { p.restartAPIServer(pick(p, clusters...)) },
	(*planner).restoreFreshBackup,
	(*planner).restoreOldBackup,
	func(p *planner) { p.killAgent(); p.cutLink() },
	(*planner).killKlusterlet,
	(*planner).switchAddon,
	(*planner).switchAddon,
	(*planner).breakPlacement,
	(*planner).purge,
}

const hubLane = "hub"

// outage begins a fault that lasts until it is lifted. One that already holds the lane is lifted first.
func (p *planner) outage(begin, end step) {
	if at := slices.IndexFunc(p.outages, func(s step) bool { return s.lane == begin.lane }); at >= 0 {
		p.lift(at)
	}
	p.add(begin)
	end.lane = begin.lane
	p.outages = append(p.outages, end)
}

func (p *planner) lift(at int) {
	p.add(p.outages[at])
	p.outages = slices.Delete(p.outages, at, at+1)
}

// liftAll also waits for every step, since some edits cannot end before then.
func (p *planner) liftAll() {
	for len(p.outages) > 0 {
		p.lift(p.IntN(len(p.outages)))
	}
	p.awaitSteps()
}

func (p *planner) awaitSteps() {
	p.add(step{what: "wait for all steps", do: func(ctx context.Context, r *runner) error { return r.drain(ctx) }})
}

func (p *planner) killHub() {
	p.outage(
		step{what: "kill the hub", lane: hubLane, do: func(ctx context.Context, r *runner) error { return r.fleet.HubWorkload().Kill(ctx) }},
		step{what: "start the hub", do: startHub})
}

func (p *planner) failOver() {
	p.outage(
		step{what: "kill the hub's leader", lane: hubLane, do: func(ctx context.Context, r *runner) error { return r.fleet.KillHubLeader(ctx) }},
		step{what: "start that replica, once the standby leads", do: func(ctx context.Context, r *runner) error {
			if err := r.fleet.AwaitHubLeader(ctx); err != nil {
				return err
			}
			return startHub(ctx, r)
		}})
}

// A program that starts while its API server restarts may crash more often than Start puts up with.
func startHub(ctx context.Context, r *runner) error {
	return persist(ctx, func() error { return r.fleet.HubWorkload().Start(ctx) })
}

func (p *planner) killAgent() { p.killAgentOn(pick(p, clusters...)) }

func (p *planner) killAgentOn(cluster string) {
	p.outage(
		step{what: "kill the agent on " + cluster, lane: "agent of " + cluster, do: func(ctx context.Context, r *runner) error {
			return r.fleet.Cluster(cluster).Agent().Kill(ctx)
		}},
		step{what: "start the agent on " + cluster, do: func(_ context.Context, r *runner) error {
			r.fleet.Cluster(cluster).ResumeAgent()
			return nil
		}})
}

func (p *planner) killKlusterlet() {
	klusterlet := func(r *runner) sandbox.Workload { return r.fleet.Cluster(switchingCluster).Klusterlet() }
	p.outage(
		step{what: "kill the klusterlet on " + switchingCluster, lane: "klusterlet", do: func(ctx context.Context, r *runner) error {
			return klusterlet(r).Kill(ctx)
		}},
		step{what: "start the klusterlet on " + switchingCluster, do: func(ctx context.Context, r *runner) error {
			return persist(ctx, func() error { return klusterlet(r).Start(ctx) })
		}})
}

func (p *planner) cutLink() { p.cutLinkOf(pick(p, clusters...)) }

func (p *planner) cutLinkOf(cluster string) {
	p.outage(
		step{what: "cut the link of " + cluster, lane: "link of " + cluster, do: func(_ context.Context, r *runner) error {
			r.fleet.Cluster(cluster).CutAgentLink()
			return nil
		}},
		step{what: "restore the link of " + cluster, do: func(_ context.Context, r *runner) error {
			r.fleet.Cluster(cluster).RestoreAgentLink()
			return nil
		}})
}

func (p *planner) restartAPIServer(cluster string) {
	p.add(step{what: "restart the API server of " + cluster, lane: "API server of " + cluster, do: func(ctx context.Context, r *runner) error {
		return r.cluster(cluster).RestartAPIServer(ctx)
	}})
}
