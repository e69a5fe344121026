package fleetpermission

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/background"
	"github.com/fleetward/fleetward/internal/hub/retry"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/placement"
	"github.com/fleetward/fleetward/pkg/work"
)

// recheckDelay is how soon the hub looks again at a cluster that has works and no child, of which no watch tells it.
const recheckDelay = 2 * time.Second

// childMemory is what one reconcile of a child leaves for the next.
type childMemory struct {
	// isOurs means that the hub has put a child there, and has not seen the cluster confirm its removal. The parent
	// records this.
	isOurs bool
	// uid is that of the child as last seen. It is empty if this process has seen none.
	uid types.UID
	// hadChild means that this process has seen the child on the cluster, and has not been told to remove it since.
	hadChild bool
	// isDeleting means that the child was last seen being deleted with the finalizer, which waits for the cluster.
	isDeleting bool
	// reopenedAt is when the hub last made an empty child, to have a removal confirmed.
	reopenedAt time.Time

	// written is the resource version of the hub's last write, until the cache has caught up with it.
	written string
	// altered is the last write that the API server did not store as it was sent.
	altered alteredWrite
	// refusedSince is zero unless the API server refuses to update the child.
	refusedSince time.Time
}

// childController takes one child to its target.
type childController struct{ *shared }

// Reconcile takes a request that names a ClusterPermission.
func (c *childController) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	s := &childSync{shared: c.shared, name: request.NamespacedName, cluster: request.Namespace}
	f := c.families.named(request.Name)
	if f != nil {
		s.target, s.childMemory = f.targetOf(s.cluster)
	}
	if s.intent == nil {
		return reconcile.Result{}, s.introduce(ctx)
	}

	status, err := s.run(ctx)
	if background.IsRefusal(err) {
		status = s.hubFailure(err)
	} else if err != nil {
		status = new(unconfirmed(s.cluster, s.phase))
	}
	outcome := result{target: s.target, isEmpty: status == nil}
	if status != nil {
		outcome.status = *status
	}
	if f.setResult(s.cluster, outcome, s.childMemory) {
		c.wakeParentSoon(f)
	}
	return retry.Result(s.requeueAfter, err)
}

// childSync is one reconcile of a child.
type childSync struct {
	*shared
	target
	childMemory
	name    types.NamespacedName
	cluster string

	requeueAfter time.Duration
}

// introduce tells a parent's controller of a child that it has given no target, as after a restore.
func (s *childSync) introduce(ctx context.Context) error {
	child, err := s.read(ctx)
	if child == nil || isWithdrawn(child) {
		return err
	}
	if parent, isChild := ParentOf(child); isChild {
		s.wakeParentSoon(s.families.of(parent, s.cluster))
	}
	return nil
}

// isWithdrawn reports whether only other controllers' finalizers keep a child.
func isWithdrawn(child metav1.Object) bool {
	return child.GetDeletionTimestamp() != nil && !source.HasFinalizer(child)
}

// run takes one step toward the target. The status is nil if the cluster has nothing, and is to get nothing.
func (s *childSync) run(ctx context.Context) (*ClusterStatus, error) {
	child, err := s.read(ctx)
	switch {
	case err != nil:
		return nil, err
	case child == nil:
		return s.syncAbsent(ctx)
	case !s.recognises(child):
		return s.leaveAlone(), nil
	}

	wasRecorded := s.isOurs
	s.isOurs, s.uid, s.isDeleting = true, child.UID, child.DeletionTimestamp != nil
	// An empty child may be one that the hub made only to have a removal confirmed.
	isEmpty := equality.Semantic.DeepEqual(child.Spec, rbacv1alpha1.ClusterPermissionSpec{})
	s.hadChild = s.state != placement.Deselected && (s.hadChild || !isEmpty && (wasRecorded || !s.isDeleting))
	switch {
	case s.isDeleting:
		return s.awaitDeletion(ctx, child)
	case s.state == placement.Deselected:
		return s.remove(ctx, child)
	case s.state == placement.Retained && !s.hadChild:
		return s.syncEmptied(ctx, child)
	}
	return s.keep(ctx, child)
}

// recognises reports whether a permission of the child's name is the child. Anybody who may write it can strip its
// marks, so it is also the child if the hub knows its UID or, having just started, has a record of a child there.
func (s *childSync) recognises(permission *rbacv1alpha1.ClusterPermission) bool {
	_, isMarked := ParentOf(permission)
	return isMarked || permission.UID == s.uid || s.isOurs && s.uid == ""
}

// leaveAlone is for somebody else's permission that has the child's name. It has replaced any child that was there.
func (s *childSync) leaveAlone() *ClusterStatus {
	s.childMemory = childMemory{}
	if s.state != placement.Selected || s.phase == validity.Ended {
		return nil
	}
	message := "the ClusterPermission " + s.name.Name + " is somebody else's; delete it, or give the FleetPermission another name"
	return new(notReady(s.cluster, ReasonNameTaken, message))
}

// awaitDeletion is for a child that is being deleted, by the hub or by hand. One that is wanted is made again afterwards.
func (s *childSync) awaitDeletion(ctx context.Context, child *rbacv1alpha1.ClusterPermission) (*ClusterStatus, error) {
	if !isWithdrawn(child) {
		return new(removalStatus(child)), nil
	}
	if s.state != placement.Deselected {
		message := "the ClusterPermission is deleted, and cannot be made again while other controllers' finalizers keep it"
		return new(notReady(s.cluster, work.ReasonRemovalBlocked, message)), nil
	}
	presence, err := s.presence(ctx)
	if err != nil || presence.Works {
		s.requeueAfter = recheckDelay
		return new(removalStatus(child)), err
	}
	s.isOurs = false
	return nil, nil
}

// syncEmptied is for a retained cluster's child that has no spec, and that this process has never seen with one.
func (s *childSync) syncEmptied(ctx context.Context, child *rbacv1alpha1.ClusterPermission) (*ClusterStatus, error) {
	presence, err := s.presence(ctx)
	if err != nil {
		return nil, err
	}
	if child.Generation == 1 && !presence.Live {
		return s.remove(ctx, child)
	}
	s.hadChild = true
	return s.keep(ctx, child)
}

// syncAbsent is for a cluster that has no child.
func (s *childSync) syncAbsent(ctx context.Context) (*ClusterStatus, error) {
	presence, err := s.presence(ctx)
	if err != nil {
		return nil, err
	}
	// The agent may lie, and the record may be from an old backup or written by hand, so neither is enough.
	isClaimed := s.isOurs && slices.Contains(presence.Inventory.WithoutWorks, protocol.KindPermission+"/"+s.name.Name)
	// A retained cluster keeps a child that it has, but does not get one that it lacks.
	hasIt := s.hadChild || presence.Works && !presence.Leaving || isClaimed
	isWanted := s.phase != validity.Ended && (s.state == placement.Selected || s.state == placement.Retained && hasIt)
	// A child that has vanished confirms nothing, but a cluster that has left the hub can no longer be asked.
	mayHaveAccess := presence.Works || s.isOurs && !s.isDeleting && !s.hasLeft

	switch {
	case isWanted && s.parentCanRevoke():
		return s.create(ctx)
	case isWanted:
		s.requeueAfter = recheckDelay
		return new(unconfirmed(s.cluster, s.phase)), nil
	case !mayHaveAccess:
		s.childMemory = childMemory{}
		return nil, nil
	case s.state == placement.Retained && s.phase != validity.Ended && !presence.Leaving:
		s.requeueAfter = recheckDelay
		return new(notReady(s.cluster, work.ReasonProgressing, retainedMessage)), nil
	}
	return s.reopen(ctx)
}

// parentCanRevoke reports whether the parent is there to revoke a new child. Nothing is granted without its finalizer,
// or while it is missing.
func (s *childSync) parentCanRevoke() bool {
	current, exists := s.parents.Get(s.key.Namespace, s.key.Name)
	return exists && source.HasFinalizer(s.parent) && !current.isDeleting()
}

func (s *childSync) presence(ctx context.Context) (work.Presence, error) {
	return s.deliverer.PresenceOf(ctx, s.cluster, protocol.KindPermission, s.name.Name)
}

func (s *childSync) hubFailure(err error) *ClusterStatus {
	problem := source.HubError(err)
	return new(notReady(s.cluster, problem.Reason, problem.Message))
}

// statusOf returns the status of a child that is to stay.
func (s *childSync) statusOf(child *rbacv1alpha1.ClusterPermission) *ClusterStatus {
	status := s.parent.StatusOn(child, s.phase)
	if s.state == placement.Retained {
		status = status.asRetained(s.phase)
	}
	return &status
}
