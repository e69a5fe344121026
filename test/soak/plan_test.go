package soak

import (
	"context"
	"math/rand/v2"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	tenantv1beta2 "github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
)

const (
	faultsPerRound = 2
	// shortRun is the number of rounds that deal each fault once.
	shortRun = 7
)

// step is one action of a round. All its choices are made before the round begins, so that they depend on the seed alone.
type step struct {
	what string
	do   func(context.Context, *runner) error
	// lane orders the steps that act on one thing. Lanes overlap; a step with none holds up the round until it ends.
	lane string
	// writes is how far the fleet may get before the next step.
	writes int
}

// planner makes up rounds, and keeps the model as it will be after them.
type planner struct {
	*rand.Rand
	model model
	steps []step
	// deck is dealt without replacement, so that a short run has every kind of fault.
	deck []func(*planner)
	// outages are those that have begun and not been lifted.
	outages []step
	// backedUp is the model at the last backup.
	backedUp  model
	restoring bool
	// addonOff is about switchingCluster. addonSwitched is set if that has changed since the last backup.
	addonOff, addonSwitched bool
	// moving is what movingPlacement selects.
	moving selection
	// rounds counts those planned so far.
	rounds int
	// ofInstance makes the choices about the ClusterTemplateInstance.
	ofInstance *rand.Rand
	// restored is set from a restore until the fleet next settles.
	restored bool
}

func newPlanner(seed uint64) *planner {
	return &planner{Rand: rand.New(rand.NewPCG(seed, 0)), ofInstance: rand.New(rand.NewPCG(seed, 1)), model: model{
		permissions:      map[client.ObjectKey]*rbacv1alpha1.ClusterPermission{},
		tenants:          map[string]*tenantv1beta2.Tenant{},
		fleetPermissions: map[client.ObjectKey]*fleetPermission{},
		mistyped:         map[string]bool{},
	}}
}

func (p *planner) round() []step {
	p.steps = nil
	p.rounds++
	if p.rounds == 1 {
		p.populate()
	}
	p.administer()
	p.backUp()
	p.correctTypos()
	for range faultsPerRound {
		p.disturb(p.IntN(4))
		if len(p.deck) == 0 {
			p.deck = slices.Clone(faults)
			p.Shuffle(len(p.deck), func(i, j int) { p.deck[i], p.deck[j] = p.deck[j], p.deck[i] })
		}
		fault := p.deck[0]
		p.deck = p.deck[1:]
		fault(p)
		p.disturb(2 + p.IntN(6))
		if len(p.outages) > 0 && p.oneIn(2) {
			p.lift(p.IntN(len(p.outages)))
		}
	}
	if p.rounds%roundsPerExpiry == 1 {
		p.expireGrant()
	}
	if p.rounds%shortRun == 2 {
		p.moveFleetPermission()
	}
	p.settle()
	return p.steps
}

// settle lifts all faults, and waits until the fleet matches the model.
func (p *planner) settle() {
	p.liftAll()
	p.endLostInstance()
	want, sample := p.model.clone(), p.Uint64()
	p.add(step{what: "settle", do: func(ctx context.Context, r *runner) error { return r.settle(ctx, want, sample) }})
}

// disturb makes so many edits, with some tampering and members' edits among them.
func (p *planner) disturb(edits int) {
	for range edits {
		p.edit()
		p.editInstance()
		if p.oneIn(3) {
			p.tamper()
		}
		if p.oneIn(2) {
			p.actAsMember()
		}
	}
}

func (p *planner) add(s step) {
	s.writes = pick(p, 0, 0, 2, 5, 10, 40)
	p.steps = append(p.steps, s)
}

func (p *planner) oneIn(n int) bool { return p.IntN(n) == 0 }

func pick[T any](p *planner, choices ...T) T { return choices[p.IntN(len(choices))] }

// toggle returns a copy of a list, with an item added or removed.
func toggle(list []string, item string) []string {
	list = slices.Clone(list)
	if at := slices.Index(list, item); at >= 0 {
		return slices.Delete(list, at, at+1)
	}
	return append(list, item)
}
