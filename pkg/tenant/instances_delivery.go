package tenant

import (
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/tenant/render"
	"github.com/fleetward/fleetward/pkg/work"
)

// instanceResult is how an instance stands in one tenant's namespaces on one cluster.
type instanceResult struct {
	ready   metav1.ConditionStatus
	problem work.Problem
	// namespaces counts those in which all of its objects are in force.
	namespaces int
	warnings   []string
}

// instanceObjects has a digest of the keys of each instance's objects, by the instance's name. It is nil if they are
// not known.
type instanceObjects map[string]string

// unconfirmedDigest stands for objects that have changed since the cluster last confirmed them.
const unconfirmedDigest = "unconfirmed"

func instanceObjectsIn(objects []work.Object) instanceObjects {
	keys := map[string][]string{}
	for _, object := range objects {
		if name := render.ClusterInstanceOf(object.Manifest); name != "" {
			keys[name] = append(keys[name], object.Key().String())
		}
	}
	digests := instanceObjects{}
	for name, own := range keys {
		slices.Sort(own)
		digests[name] = text.Hash(own...)
	}
	return digests
}

// instanceResults returns a result for each instance that has, had or may get objects in the tenant's namespaces on the
// cluster. It takes the tenant's own result.
func (d *delivery) instanceResults(ctx context.Context, ofTenant *clusterResult) map[string]instanceResult {
	if ofTenant.gone {
		d.confirmed = instanceObjects{}
		return nil
	}
	inWorks := d.instanceObjectsInWorks(ctx)
	d.noteConfirmed(inWorks)
	if len(d.instances.versions) == 0 {
		return nil
	}

	given := sets.New[string]()
	isLeaving := d.compiled.Deleting() || d.selection == deselected
	for _, checked := range d.instances.checked {
		if !isLeaving {
			given.Insert(checked.Entry().Name())
		}
	}
	states := map[work.Key]work.ObjectStatus{}
	if d.ofWorks != nil {
		for _, object := range d.ofWorks.Objects {
			states[object.Key] = object
		}
	}
	results := map[string]instanceResult{}
	for name := range d.instances.versions {
		mayHaveObjects := d.confirmed == nil || d.confirmed[name] != "" || inWorks[name] != ""
		wasRendered := d.rendered != nil && d.ofWorks != nil && !isLeaving
		switch {
		case !wasRendered && (mayHaveObjects || given.Has(name)):
			results[name] = heldUpBy(ofTenant)
		case wasRendered && (mayHaveObjects || d.mayGet(name, given)):
			results[name] = d.renderedResult(name, given.Has(name), inWorks, states)
		}
	}
	return results
}

// mayGet reports whether an instance selects one of the tenant's namespaces, or may do so once the agent has reported.
func (d *delivery) mayGet(name string, given sets.Set[string]) bool {
	isUncertain := !d.renderIsCurrent || d.ofWorks.Stale != nil
	return d.rendered.ClusterInstances[name] != nil || given.Has(name) && isUncertain
}

// instanceObjectsInWorks returns what the works have after the delivery, or nil if that is not known.
func (d *delivery) instanceObjectsInWorks(ctx context.Context) instanceObjects {
	switch {
	case len(d.instances.versions)+len(d.instances.record) == 0:
		return instanceObjects{}
	case d.rendered != nil:
		return instanceObjectsIn(d.rendered.Objects)
	}
	delivered, err := d.deliverer.Delivered(ctx, d.cluster, protocol.KindTenant, d.name)
	if err != nil {
		d.errs = append(d.errs, err)
		return nil
	}
	var objects []work.Object
	for _, object := range delivered {
		objects = append(objects, object.Object)
	}
	return instanceObjectsIn(objects)
}

// noteConfirmed updates what the cluster is known to have at most. The agent confirms removals for a work as a whole,
// so it is remembered whose objects have changed since. Then no instance waits for the removal of another's objects.
func (d *delivery) noteConfirmed(inWorks instanceObjects) {
	// What is left of Multi Tenant Operator's objects says nothing of ours.
	isOfOurs := func(failure work.Problem) bool { return failure.Reason != protocol.ReasonMTOObjectsRemain }
	wasDelivered := d.rendered != nil && d.ofWorks != nil
	hasConfirmedAll := wasDelivered && len(d.ofWorks.Waits) == 0 && !slices.ContainsFunc(d.ofWorks.Failures, isOfOurs)
	neverHadTenant := d.ofWorks != nil && !d.presence.Works && !d.expected && d.report == nil && d.lastAnswer == nil
	// Where the addon is off, the tenant has left with the agent, and nobody is there to confirm anything more.
	hasNoAgent := d.ofWorks != nil && !d.presence.Works && d.ofWorks.Applier == work.Klusterlet
	switch {
	case inWorks == nil, hasConfirmedAll, neverHadTenant, hasNoAgent:
		d.confirmed = inWorks
	case d.confirmed != nil:
		// The state shares the map, so it is not changed in place.
		d.confirmed = maps.Clone(d.confirmed)
		for name, digest := range inWorks {
			if d.confirmed[name] != digest {
				d.confirmed[name] = unconfirmedDigest
			}
		}
	}
}

// heldUpBy returns the result of an instance that cannot act, because its tenant was not rendered.
func heldUpBy(ofTenant *clusterResult) instanceResult {
	status := ofTenant.status
	if status.Ready == metav1.ConditionTrue {
		return instanceResult{ready: metav1.ConditionFalse, problem: progressing("the tenant has yet to be rendered")}
	}
	return instanceResult{ready: status.Ready, problem: work.Problem{Reason: status.Reason, Message: status.Message}}
}

// renderedResult returns the result of an instance in a tenant that was rendered and delivered.
func (d *delivery) renderedResult(
	name string, isGiven bool, inWorks instanceObjects, states map[work.Key]work.ObjectStatus,
) instanceResult {
	outcome := d.rendered.ClusterInstances[name]
	if outcome == nil {
		outcome = &render.InstanceOutcome{}
	}
	own := work.Result{Failures: slices.Clone(outcome.Failures), Waits: slices.Clone(outcome.Waits), Stale: d.ofWorks.Stale}
	inForce, lacking := sets.New[string](), sets.New[string]()
	for _, key := range outcome.Keys {
		own.Objects = append(own.Objects, states[key])
		if states[key].State == work.Applied {
			inForce.Insert(key.Namespace)
		} else {
			lacking.Insert(key.Namespace)
		}
	}
	// What concerns the works as a whole concerns the instance only while something of it is unconfirmed.
	if d.confirmed == nil || d.confirmed[name] != inWorks[name] || lacking.Len() > 0 {
		own.Failures = append(own.Failures, d.ofWorks.Failures...)
		own.Waits = append(own.Waits, d.ofWorks.Waits...)
	}
	if outcome.CarriesOver && len(own.Failures)+len(outcome.Waits) == 0 {
		own.Waits = append(own.Waits, progressing("objects that it no longer makes stay while another of the tenant's instances "+
			"cannot be used, or while the tenant is over its limits; the Tenant's status says which"))
	}
	if isGiven && !d.renderIsCurrent {
		own.Waits = append(own.Waits, progressing("the agent has yet to report the tenant's namespaces"))
	}
	ready, problem := own.Readiness()
	return instanceResult{ready: ready, problem: problem, namespaces: inForce.Difference(lacking).Len(), warnings: outcome.Warnings}
}

// instanceResultsFor calls add with the result of one instance on each of the tenant's clusters that it concerns. It
// returns false if there is a cluster that has had no delivery yet.
func (s *tenantState) instanceResultsFor(name, version string, add func(cluster string, result instanceResult)) (known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for clusterName, cluster := range s.clusters {
		delivered := cluster.delivered.intent
		if delivered == nil {
			return false
		}
		result, isConcerned := cluster.result.instances[name]
		switch {
		case delivered.instances.versions[name] != version:
			add(clusterName, instanceResult{ready: metav1.ConditionFalse, problem: progressing("the hub has yet to deliver the latest change")})
		case isConcerned:
			add(clusterName, result)
		}
	}
	return true
}
