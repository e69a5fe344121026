package fleet

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetward/fleetward/internal/shared/grants"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

func placeOf(document *Document) string {
	return fmt.Sprintf("%s:%d", document.File, document.Line)
}

// reportRepeat reports a second document for the same object.
func (r *Review) reportRepeat(first, second *Document) {
	if reflect.DeepEqual(first.Object.Object, second.Object.Object) {
		r.Findings = append(r.Findings, second.Finding(Warning, "metadata.name", "it repeats "+placeOf(first)))
		return
	}
	r.Findings = append(r.Findings, second.Finding(Fault, "metadata.name",
		"it is also at "+placeOf(first)+" with other content, and whichever is applied last wins; rename or remove one"))
}

// hubCluster is the name under which a hub manages itself.
const hubCluster = "local-cluster"

// Offline, a source's place is a cluster's name, a Placement's name, or one of these: the clusters of a tenant that
// has no Placements, or those of any Placement.
const (
	onDefaultClusters = "*"
	onSomePlacement   = "?"
)

// reach lists the places that a source is at. A source at one of the places in surely is certain to share a cluster
// with it, and one at a place in perhaps may do so.
type reach struct{ at, surely, perhaps []string }

func (r *Review) reachOf(ref Ref) reach {
	if ref.Kind == KindFleetPermission {
		return r.plan.parents[ref].reach()
	}
	if ref.Kind == KindPermission {
		where := reach{at: []string{ref.Namespace}, surely: []string{ref.Namespace}, perhaps: []string{onSomePlacement}}
		if ref.Namespace != hubCluster {
			where.surely = append(where.surely, onDefaultClusters)
		}
		return where
	}
	placements := r.plan.tenants.Placements(ref.Name)
	if placements == nil {
		return reach{at: []string{onDefaultClusters}, surely: []string{onDefaultClusters, onSomePlacement}}
	}
	return reachOfPlacements(placements)
}

func reachOfPlacements(placements []types.NamespacedName) reach {
	if len(placements) == 0 {
		return reach{}
	}
	var names []string
	for _, name := range placements {
		names = append(names, name.String())
	}
	return reach{
		at:      slices.Concat(names, []string{onSomePlacement}),
		surely:  slices.Concat(names, []string{onDefaultClusters}),
		perhaps: []string{onSomePlacement},
	}
}

// madeKey is one source's object.
type madeKey struct {
	source Ref
	key    work.Key
}

// noteShareable remembers what a permission's binding gives, in less memory than the binding takes.
func (r *Review) noteShareable(ref Ref, object work.Object) {
	if ref.Kind == KindTenant {
		return
	}
	if digest, canBeShared := grants.DigestOf(object.Key(), object.Manifest); canBeShared {
		r.shareable[madeKey{ref, object.Key()}] = digest
	}
}

// share reports whether two permissions ask for the identical binding.
func (r *Review) share(first, second Ref, key work.Key) bool {
	digest, canBeShared := r.shareable[madeKey{first, key}]
	return canBeShared && digest == r.shareable[madeKey{second, key}]
}

// findConflicts names the objects that two sources want on one cluster.
func (r *Review) findConflicts() {
	type placedKey struct {
		place string
		key   work.Key
	}
	first := map[placedKey]Ref{}
	rivalAt := func(places []string, ref Ref, key work.Key) (Ref, bool) {
		for _, place := range places {
			other, found := first[placedKey{place, key}]
			if found && !r.share(other, ref, key) {
				return other, true
			}
		}
		return Ref{}, false
	}
	// Tenants go first, since only permissions look for the other kind.
	for _, ref := range slices.Concat(r.plan.refs(KindTenant), r.plan.refs(KindFleetPermission), r.plan.refs(KindPermission)) {
		where, lost := r.reachOf(ref), map[work.Key]bool{}
		for _, key := range r.made[ref] {
			if lost[protocol.NamespaceKey(key.Namespace)] {
				continue
			}
			severity, condition := Fault, ""
			other, found := rivalAt(where.surely, ref, key)
			if !found {
				severity, condition = Warning, "on a cluster that has both, "
				other, found = rivalAt(where.perhaps, ref, key)
			}
			lost[key] = found
			if found {
				r.add(ref, severity, r.fieldOf(ref, key), "%s is also made by %s (%s), and %sonly the first to be applied gets it",
					key, other, placeOf(r.documents[other]), condition)
			}
			for _, place := range where.at {
				first[placedKey{place, key}] = cmp.Or(first[placedKey{place, key}], ref)
			}
		}
	}
}
