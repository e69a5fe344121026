package fleetpermission

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/internal/shared/watchcache"
)

const (
	// unknownVersion stands for a write whose outcome only the API server can tell.
	unknownVersion = "unknown"
	// refusalLimit is how long a refused revocation is retried before the child is deleted instead. An API server that
	// is starting refuses writes for a moment.
	refusalLimit = 2 * time.Second
	// alteredRetry is how often a write that was altered is tried again, if nothing else changes.
	alteredRetry = 5 * time.Minute
)

// alteredWrite is a write that the API server stored differently. ACM's CRD drops the fields that it does not know, and
// repeating the write at once would never end.
type alteredWrite struct {
	intent  *intent
	version string
	at      time.Time
}

// read returns the permission that has the child's name, or nil. It never returns one from before the hub's last write.
func (s *childSync) read(ctx context.Context) (*rbacv1alpha1.ClusterPermission, error) {
	cached, err := s.readFrom(ctx, s.client)
	if err != nil {
		return nil, err
	}
	hasCaughtUp := s.written != unknownVersion && cached != nil && !watchcache.Newer(s.written, cached.ResourceVersion)
	if s.written == "" || hasCaughtUp {
		s.written = ""
		return cached, nil
	}
	live, err := s.readFrom(ctx, s.live)
	if err == nil && versionOf(live) == versionOf(cached) {
		s.written = ""
	}
	return live, err
}

func (s *childSync) readFrom(ctx context.Context, reader client.Reader) (*rbacv1alpha1.ClusterPermission, error) {
	permission := &rbacv1alpha1.ClusterPermission{}
	err := reader.Get(ctx, s.name, permission, client.UnsafeDisableDeepCopy)
	if meta.IsNoMatchError(err) {
		return nil, nil
	}
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return permission, nil
}

func versionOf(permission *rbacv1alpha1.ClusterPermission) string {
	if permission == nil {
		return ""
	}
	return permission.ResourceVersion
}

// create gives the cluster its child.
func (s *childSync) create(ctx context.Context) (*ClusterStatus, error) {
	stored, err := s.createAs(ctx, s.parent.Child(s.cluster))
	if err != nil {
		return nil, err
	}
	s.hadChild = true
	return s.afterWrite(stored), nil
}

func (s *childSync) createAs(ctx context.Context, child *rbacv1alpha1.ClusterPermission) (*rbacv1alpha1.ClusterPermission, error) {
	stored, err := s.send(child, func(object client.Object) error { return s.client.Create(ctx, object) })
	if err != nil {
		return nil, fmt.Errorf("creating the ClusterPermission: %w", err)
	}
	s.isOurs, s.uid, s.isDeleting = true, stored.UID, false
	return stored, nil
}

// keep brings a child in line with its parent. That covers an edit of the parent, and a change made to the child by hand.
func (s *childSync) keep(ctx context.Context, child *rbacv1alpha1.ClusterPermission) (*ClusterStatus, error) {
	wanted := s.parent.repaired(child)
	if wanted == nil {
		s.refusedSince = time.Time{}
		return s.statusOf(child), nil
	}
	now := s.options.Clock.Now()
	wouldRepeat := s.altered.intent == s.intent && s.altered.version == child.ResourceVersion
	if wouldRepeat && now.Sub(s.altered.at) < alteredRetry {
		return s.alteredStatus(), nil
	}

	before, err := manifestOf(child)
	if err != nil {
		return nil, err
	}
	patch := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
	stored, err := s.send(wanted, func(object client.Object) error { return s.client.Patch(ctx, object, patch) })
	if err == nil {
		s.refusedSince = time.Time{}
		return s.afterWrite(stored), nil
	}
	err = fmt.Errorf("updating the ClusterPermission: %w", err)
	if !isFinalRefusal(err) || !revokes(child, wanted) {
		return nil, err
	}
	s.refusedSince = validity.Earlier(s.refusedSince, now)
	if now.Sub(s.refusedSince) < refusalLimit {
		return nil, err
	}
	log.FromContext(ctx).Info("A revocation is refused, so the ClusterPermission is deleted instead", "cause", err.Error())
	_, removeErr := s.remove(ctx, child)
	return nil, errors.Join(err, removeErr)
}

// isFinalRefusal reports whether the API server has objected to what a request says, so that sending it again is of no
// use.
func isFinalRefusal(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err)
}

// revokes reports whether an update drops or replaces something, or shortens the period.
func revokes(before, after *rbacv1alpha1.ClusterPermission) bool {
	had, _ := validity.Of(before)
	has, _ := validity.Of(after)
	return !has.Covers(had) || priority.OfEdit(&before.Spec, &after.Spec) == priority.Revocation
}

// afterWrite returns the status of a child that has just been written.
func (s *childSync) afterWrite(stored *rbacv1alpha1.ClusterPermission) *ClusterStatus {
	if s.parent.repaired(stored) == nil {
		return s.statusOf(stored)
	}
	s.altered = alteredWrite{intent: s.intent, version: stored.ResourceVersion, at: s.options.Clock.Now()}
	return s.alteredStatus()
}

func (s *childSync) alteredStatus() *ClusterStatus {
	s.requeueAfter = alteredRetry
	return new(notReady(s.cluster, ReasonChildAltered, "the hub's API server does not store the ClusterPermission as it is written; "+
		"its CRD is not Fleetward's and lacks a field, or a webhook changes it"))
}

// remove deletes the child. Its finalizer then keeps it until the cluster has confirmed.
func (s *childSync) remove(ctx context.Context, child *rbacv1alpha1.ClusterPermission) (*ClusterStatus, error) {
	s.written = unknownVersion
	object := &rbacv1alpha1.ClusterPermission{ObjectMeta: *child.ObjectMeta.DeepCopy()}
	err := s.client.Delete(ctx, object, client.Preconditions{UID: &child.UID})
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("deleting the ClusterPermission: %w", err)
	}
	s.isDeleting = err == nil && source.HasFinalizer(child)
	return new(revoking(s.cluster)), nil
}

// reopen is for a child that has vanished, from a cluster that is to lose its access. What a missing permission has
// granted would stay for the grace period. So the hub makes an empty child and deletes it, which revokes at once, and
// waits for the cluster.
func (s *childSync) reopen(ctx context.Context) (*ClusterStatus, error) {
	now := s.options.Clock.Now()
	if now.Sub(s.reopenedAt) < recheckDelay {
		s.requeueAfter = recheckDelay
		return new(revoking(s.cluster)), nil
	}
	s.reopenedAt = now
	child := emptyChild(s.key, s.cluster)
	child.Finalizers = []string{protocol.Finalizer}
	stored, err := s.createAs(ctx, child)
	if err != nil {
		return nil, err
	}
	return s.remove(ctx, stored)
}

// send makes a request that writes a child, and returns the child as it is stored.
func (s *childSync) send(
	child *rbacv1alpha1.ClusterPermission, request func(client.Object) error,
) (*rbacv1alpha1.ClusterPermission, error) {
	manifest, err := manifestOf(child)
	if err != nil {
		return nil, err
	}
	s.written = unknownVersion
	if err := request(manifest); err != nil {
		return nil, err
	}
	s.written = manifest.GetResourceVersion()
	stored := &rbacv1alpha1.ClusterPermission{}
	return stored, runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Object, stored)
}

// manifestOf returns a child's metadata and spec as they are sent. Our types would drop the list of a binding that has
// lost its last subject, and the CRD would then refuse that revocation.
func manifestOf(child *rbacv1alpha1.ClusterPermission) (*unstructured.Unstructured, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&rbacv1alpha1.ClusterPermission{
		ObjectMeta: child.ObjectMeta, Spec: child.Spec,
	})
	if err != nil {
		return nil, err
	}
	delete(fields, "status")
	spec, _ := fields["spec"].(map[string]any)
	clusterWide, _ := spec["clusterRoleBindings"].([]any)
	namespaced, _ := spec["roleBindings"].([]any)
	for _, entry := range slices.Concat(clusterWide, namespaced, []any{spec["clusterRoleBinding"]}) {
		binding, isSet := entry.(map[string]any)
		if isSet && binding["subject"] == nil && binding["subjects"] == nil {
			binding["subjects"] = []any{}
		}
	}
	manifest := &unstructured.Unstructured{Object: fields}
	manifest.SetGroupVersionKind(childKind)
	return manifest, nil
}
