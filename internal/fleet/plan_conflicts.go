package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/grants"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

// resolveConflicts predicts which source gets an object that several want, and blocks it for the others. Whatever
// needs a blocked object is blocked too.
func (p *plan) resolveConflicts(cluster string, sources []*desired) {
	wantedBy := map[work.Key][]wish{}
	for _, d := range sources {
		for _, object := range d.objects {
			if !object.ReadOnly && d.undeliverable == "" {
				wantedBy[object.Key()] = append(wantedBy[object.Key()], wish{d, object.Manifest})
			}
		}
	}
	// Reading works is slow, so each source's are read once however many objects are contested.
	presences := map[*desired]presence{}
	for _, d := range sources {
		presences[d] = presenceOf(p.works[cluster][d.source])
	}
	owners := map[work.Key]wish{}
	for key, conflicting := range wantedBy {
		if len(conflicting) > 1 {
			owners[key] = slices.MinFunc(conflicting, func(a, b wish) int {
				first, second := presences[a.desired], presences[b.desired]
				return cmp.Or(first.rank(key, a.manifest)-second.rank(key, b.manifest), first.since.Compare(second.since))
			})
		}
	}
	for _, d := range sources {
		d.blocked = presences[d].foreign
		// Objects come in dependency order.
		for _, object := range d.objects {
			key := object.Key()
			owner := owners[key]
			isAnothers := owner.desired != nil && owner.desired != d && !object.ReadOnly
			if isAnothers && !owner.isSharedBy(key, wish{d, object.Manifest}) {
				d.blocked[key] = "the name is held by " + owner.source.source()
				d.faults = append(d.faults, fmt.Sprintf("on %s, %s: %s", cluster, key, d.blocked[key]))
				continue
			}
			for _, need := range append(slices.Clone(object.Needs), protocol.NamespaceKey(key.Namespace)) {
				if why := d.blocked[need]; why != "" {
					d.blocked[key] = fmt.Sprintf("it waits for %s: %s", need, why)
				}
			}
		}
	}
}

// wish is one source's manifest for an object.
type wish struct {
	*desired
	manifest *unstructured.Unstructured
}

// isSharedBy reports whether two permissions ask for the identical binding, and so both get it.
func (w wish) isSharedBy(key work.Key, other wish) bool {
	return w.source.Kind != KindTenant && other.source.Kind != KindTenant && grants.Identical(key, w.manifest, other.manifest)
}

// presence is what a source already has on a cluster.
type presence struct {
	hasWorks bool
	since    time.Time
	applied  map[work.Key]*unstructured.Unstructured
	// foreign has the objects that the cluster has refused because they are not Fleetward's, each with the cluster's
	// message.
	foreign map[work.Key]string
}

// presenceOf reads a source's works, which are nil if it has none.
func presenceOf(works *work.SourceWorks) presence {
	if works == nil {
		return presence{foreign: map[work.Key]string{}}
	}
	p := presence{hasWorks: true, since: works.Since(), foreign: map[work.Key]string{}}
	p.applied = map[work.Key]*unstructured.Unstructured{}
	for _, object := range works.Objects() {
		if object.State == work.Applied {
			p.applied[object.Key] = object.Manifest
		}
		if object.Reason == protocol.ReasonConflictWithLocalObject || object.Reason == protocol.ReasonNamespaceLeft {
			p.foreign[object.Key] = object.Message
		}
	}
	for key, problem := range works.Skipped() {
		if problem.Reason == protocol.ReasonConflictWithLocalObject {
			p.foreign[key] = problem.Message
		}
	}
	return p
}

// rank is lowest for a source that has applied a binding and wants it unchanged, and next for one that has applied the
// object at all. Among equals, the one with the oldest works wins. The hub's rule in package work cannot be used here:
// it ranks single works of the klusterlet, whereas a source here may use the agent, or have no works yet.
func (p presence) rank(key work.Key, wanted *unstructured.Unstructured) int {
	switch {
	case grants.Identical(key, p.applied[key], wanted):
		return 0
	case p.applied[key] != nil:
		return 1
	case p.hasWorks:
		return 2
	}
	return 3
}
