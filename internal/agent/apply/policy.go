package apply

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// This file decides, once for each object, how a sync treats it. The files that write and prune go by the
// answer, and do not ask what kind of source they serve.

// policy says how a manifest is written, and what it needs. It is set when the manifest is parsed.
type policy struct {
	write  writeMethod
	narrow narrowMethod

	// needsOwnNamespace is set if the object may be written only into a namespace that its source has.
	needsOwnNamespace bool
	// unsafeWithoutNeeds is set if an RBAC object must be removed while something that it needs has failed.
	unsafeWithoutNeeds bool
	// checksDestinations is set if the manifest names namespaces, which are dropped unless they are fit for use.
	checksDestinations bool

	// removesAdditions is set if a field that the manifest lacks counts as drift.
	removesAdditions bool
	// matchesNewObject is set if an edit must leave the object as a new one would be. Its defaults are then
	// renewed, and it is replaced if an immutable field has changed.
	matchesNewObject bool
	// runsOnce is set if the object is meant to finish, and is not made again after that.
	runsOnce bool
	// verifiesEnforcement is set if the object counts as applied only once the API server is seen to enforce it.
	verifiesEnforcement bool
}

// writeMethod picks the function that writes an object: see writeByPolicy.
type writeMethod int

const (
	asPlainObject writeMethod = iota
	asTenantRBAC
	asTenantNamespace
	asTenantObject
	// asCopy is written by reconcileCopy, which has a watch of its own.
	asCopy
)

// narrowMethod says where an object lists the access that it gives.
type narrowMethod int

const (
	givesNoAccess narrowMethod = iota
	bySubjects
	byRules
	byProjectRoles
)

// plainPolicy is that of a ClusterPermission's manifests, and of a hand-written work's.
func plainPolicy(key protocol.Key) policy {
	switch {
	case key.IsBinding():
		return policy{narrow: bySubjects}
	case key.IsRole():
		return policy{narrow: byRules}
	}
	return policy{}
}

// prepare completes a parsed manifest as its kind of source requires, and decides its policy.
func (s *sourceSync) prepare(m *manifest) {
	switch {
	case s.tenant != "":
		m.completeForTenant(s.tenant)
		m.mark(s.source)
		m.policy = tenantPolicy(m)
	case s.source == guardSource:
		m.mark(s.source)
		s.completeGuard(m)
		m.policy = guardPolicy(m)
	default:
		m.mark(s.source)
		m.policy = plainPolicy(m.key)
	}
}

// ignoresNeedlessNamespace reports whether a cluster-scoped object may state a namespace, as it may for kubectl.
// A tenant's may not: its namespace shows that it came from a Template, which must not reach beyond namespaces.
func (s *sourceSync) ignoresNeedlessNamespace() bool { return s.tenant == "" }

// writeByPolicy writes a manifest over one view of its object. A nil object means that there is none.
func (s *sourceSync) writeByPolicy(ctx context.Context, h handle, m *manifest, live *unstructured.Unstructured) (*fault, error) {
	m.live = nil
	switch m.policy.write {
	case asTenantRBAC:
		return s.writeTenantRBAC(ctx, h, m, live)
	case asTenantNamespace:
		return s.writeNamespace(ctx, h, m, live)
	case asTenantObject:
		return s.writeTenantObject(ctx, h, m, live)
	default:
		return s.writeObject(ctx, h, m, live)
	}
}

// removal says what happens to an object that no manifest asks for. It is set when the object enters the inventory.
type removal struct {
	phase prunePhase
	// skipped is set if the object stays in the inventory and on the cluster, although it has no manifest.
	skipped bool
	// awaitsReplacement is set if the object stays until whatever may replace it is in force.
	awaitsReplacement bool
	// replacedByAnyKind is set if any manifest but a role or binding may be that replacement.
	replacedByAnyKind bool
	// outlastsRoles is set if the object stays for as long as any withdrawn role of its source does.
	outlastsRoles bool
	// byPrunePolicy is set if the work's prune policy, and not its deleteOption, says whether the object is deleted.
	byPrunePolicy bool
}

// prunePhase is the point in a sync at which a withdrawn object is pruned. The values are in that order.
type prunePhase int

const (
	// atOnce is for an object that gives access, and is no role or binding.
	atOnce prunePhase = iota + 1
	withBindings
	withRoles
	// afterRoles is for an object that loses its access at once, but is slow to prune.
	afterRoles
	beforeCreations
	afterCreations
)

// removalOf decides how an object is pruned. The manifests must have been loaded.
func (s *sourceSync) removalOf(key protocol.Key, entry *inventoryEntry) removal {
	var r removal
	switch {
	case s.tenant != "":
		r = s.tenantRemoval(key, entry)
	case s.source == guardSource:
		r = guardRemoval(key)
	}
	r.skipped = s.isStillWanted(key, entry)

	switch {
	case key.IsBinding():
		r.phase = withBindings
	case key.IsRole():
		r.phase = withRoles
	case key.IsProject() && entry.component == protocol.MadeForProject:
		r.phase = afterRoles
	case key.IsProject():
		r.phase = atOnce
	case r.awaitsReplacement:
		r.phase = afterCreations
	default:
		r.phase = beforeCreations
	}
	return r
}

// markedResources returns the kinds in which the source's objects are looked for.
func (s *sourceSync) markedResources() []resource {
	switch {
	case s.source == guardSource:
		return slices.Concat(rbacResources, admissionResources)
	case s.tenant != "":
		return slices.Concat(rbacResources, s.subscription.tenantResources())
	}
	return rbacResources
}

// isStray reports whether an object that no record lists gives access which no missing work can account for. It came
// from a backup, or outlived an agent that was removed, so it need not wait for the grace period.
func (s *sourceSync) isStray(key protocol.Key, live *unstructured.Unstructured) bool {
	switch {
	case !key.GivesAccess(), s.offline, s.records.Err() != nil:
		return false
	case s.restored[key] != "":
		return true
	case s.cache.delivered:
		return false
	case s.tenant != "":
		return true
	}
	// An older object of a permission may be the klusterlet's, on its way to us.
	return live.GetCreationTimestamp().After(s.started) && !slices.ContainsFunc(live.GetOwnerReferences(), protocol.IsKlusterlet)
}
