package soak

import (
	"context"
	"fmt"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/test/replay"
)

const (
	roundsPerExpiry = 3
	expiringName    = "expiring"
	// grantLength only shapes how the end and the faults overlap: no check relies on it.
	grantLength = 10 * time.Second
)

// expireGrant makes a grant that ends while the hub cannot reach its cluster, and other faults go on. It is a
// FleetPermission and a ClusterPermission by turns.
func (p *planner) expireGrant() {
	p.liftAll()
	cluster := pick(p, clusters...)
	permission := &rbacv1alpha1.ClusterPermission{ObjectMeta: named(cluster, expiringName)}
	permission.Spec.ClusterRole = &rbacv1alpha1.ClusterRole{Rules: p.rules()}
	for _, namespace := range sharedNamespaces {
		permission.Spec.RoleBindings = append(permission.Spec.RoleBindings, rbacv1alpha1.RoleBinding{
			Namespace: namespace, RoleRef: rbacv1alpha1.RoleRef{Kind: "ClusterRole", Name: pick(p, "", "edit")}, Subjects: p.subjects(expiringName),
		})
	}
	var grant client.Object = permission
	if p.rounds/roundsPerExpiry%2 == 0 {
		parent := &fleetPermission{ObjectMeta: named(fixedPlacement.Namespace, expiringName)}
		parent.Spec.PlacementRefs = []fleetwardv1alpha1.LocalPlacementRef{{Name: fixedPlacement.Name}}
		parent.Spec.ClusterPermissionSpec = permission.Spec
		grant, cluster = parent, steadyCluster
	}
	var end time.Time
	p.add(step{what: fmt.Sprintf("grant for a time on %s, by %s", cluster, replay.KeyOf(grant)), do: func(ctx context.Context, r *runner) error {
		end = time.Now().Add(grantLength).Truncate(time.Second)
		return r.grantUntil(ctx, grant, end)
	}})

	if p.oneIn(3) {
		p.switchAddon()
	}
	pick(p, p.killHub, func() { p.cutLinkOf(cluster) })()
	p.disturb(p.IntN(4))
	if p.oneIn(3) {
		p.restartAPIServer(cluster)
	}
	restartsAgent := p.oneIn(2)
	if restartsAgent {
		p.killAgentOn(cluster)
	}
	p.add(step{what: "wait for the grant's end", do: func(ctx context.Context, _ *runner) error {
		return persist(ctx, func() error { return errorUnless(time.Now().After(end), "it is yet to come") })
	}})
	if restartsAgent {
		p.lift(len(p.outages) - 1)
	}
	p.add(step{what: "see the grant go without the hub", do: func(ctx context.Context, r *runner) error { return r.awaitExpiry(ctx, cluster) }})
	p.liftAll()
	p.add(step{what: "see the grant reported as expired, and delete it", do: func(ctx context.Context, r *runner) error {
		return r.deleteExpired(ctx, grant)
	}})
}

func errorUnless(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// grantUntil returns once the hub has a verdict on the permission, or the end has passed.
func (r *runner) grantUntil(ctx context.Context, permission client.Object, end time.Time) error {
	r.watcher.expired.Store(false)
	stored := permission.DeepCopyObject().(client.Object)
	if parent, isParent := stored.(*fleetPermission); isParent {
		parent.Spec.ExpiresAt = &metav1.Time{Time: end}
	} else {
		protocol.SetAnnotation(stored, protocol.ExpiresAtAnnotation, end.Format(time.RFC3339))
	}
	if err := r.put(ctx, stored); err != nil {
		return err
	}
	return persist(ctx, func() error {
		ready := r.readyOf(permission)
		return errorUnless(ready != nil && ready.Reason != "Progressing" || time.Now().After(end), "it is on its way")
	})
}

func (r *runner) readyOf(source client.Object) *metav1.Condition {
	r.watcher.Lock()
	defer r.watcher.Unlock()
	return replay.ReadyOf(r.watcher.hub()[replay.KeyOf(source)])
}

func (r *runner) awaitExpiry(ctx context.Context, cluster string) error {
	if err := r.catchUp(ctx); err != nil {
		return err
	}
	return persist(ctx, func() error {
		r.watcher.Lock()
		defer r.watcher.Unlock()
		left := r.watcher.States[cluster].Access(func(user string) bool { return isUserOf(expiringName, user) })
		r.watcher.expired.Store(left.Len() == 0)
		return errorUnless(left.Len() == 0, "%s still has %v", cluster, replay.Sorted(left))
	})
}

func (r *runner) deleteExpired(ctx context.Context, permission client.Object) error {
	err := persist(ctx, func() error {
		ready := r.readyOf(permission)
		return errorUnless(ready != nil && ready.Reason == "Expired", "its status is %v", ready)
	})
	if err != nil {
		return err
	}
	return r.remove(ctx, permission)
}

// untilEndOf demands no access once a permission's end has passed. The agent acts then, whatever the hub last reported.
func (e *expectation) untilEndOf(permission client.Object) *expectation {
	end, err := time.Parse(time.RFC3339, permission.GetAnnotations()[protocol.ExpiresAtAnnotation])
	if parent, isParent := permission.(*fleetPermission); isParent && parent.Spec.ExpiresAt != nil {
		end, err = parent.Spec.ExpiresAt.Time, nil
	}
	if err == nil && !time.Now().Before(end) {
		e.least.Clear()
	}
	return e
}

// checkExpiringBinding checks that the klusterlet never gives the expiring grant, and that nobody brings it back.
func (w *watcher) checkExpiringBinding(write *replay.Write) error {
	_, subjects, _ := replay.RBACOf(write.After)
	if !slices.ContainsFunc(subjects, func(subject rbacv1.Subject) bool { return isUserOf(expiringName, subject.Name) }) {
		return nil
	}
	if write.Before == nil {
		w.tally["bindings made with an end"]++
	}
	isKlusterlet := func(owner metav1.OwnerReference) bool { return owner.Kind == "AppliedManifestWork" }
	if slices.ContainsFunc(write.After.GetOwnerReferences(), isKlusterlet) {
		return fmt.Errorf("%s on %s has an end, and the klusterlet applies it", write.Key, write.Cluster)
	}
	return errorUnless(!w.expired.Load(), "%s on %s is back after its end", write.Key, write.Cluster)
}

// checkExpiredReport checks a report of Expired at the moment that it is stored.
func (w *watcher) checkExpiredReport(write *replay.Write) error {
	ready := replay.ReadyOf(write.After)
	if ready == nil || ready.Reason != "Expired" {
		return nil
	}
	w.tally["writes of a "+write.Key.Kind+" that has expired"]++
	// There is one expiring grant at a time, and a FleetPermission's child has its parent's users.
	for _, cluster := range clusters {
		if err := w.checkAccess(expiringName, cluster, newExpectation()); err != nil {
			return fmt.Errorf("%s was reported Expired: %w", write.Key, err)
		}
	}
	return nil
}
