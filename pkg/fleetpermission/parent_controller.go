package fleetpermission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/background"
	"github.com/fleetward/fleetward/internal/hub/metrics"
	"github.com/fleetward/fleetward/internal/hub/retry"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/backup"
	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/internal/shared/watchcache"
	"github.com/fleetward/fleetward/pkg/placement"
	"github.com/fleetward/fleetward/pkg/work"
)

// parentController gives each of a parent's clusters a target, and adds up their results in its status.
type parentController struct {
	*shared
	placements *placement.Watch
	// startDeadline is when the hub stops waiting for the first lists of Placements.
	startDeadline    func() time.Time
	metrics          *metrics.Sources
	requests         background.Requests
	recentFinalizers source.RecentFinalizers
}

// Reconcile takes a request that names a FleetPermission.
func (c *parentController) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	// Until the API server has said which parents there are, none counts as missing.
	if err := c.parents.Listed(ctx, watchcache.FirstListTimeout); err != nil {
		return reconcile.Result{}, err
	}
	clusters, err := placement.ListClusters(ctx, c.client)
	if err != nil {
		return reconcile.Result{}, err
	}
	f := c.families.of(request.NamespacedName)
	parent, exists := c.parents.Get(request.Namespace, request.Name)
	if !exists {
		return retry.Result(c.syncMissing(f, clusters), nil)
	}
	requeueAfter, err := c.sync(ctx, f, parent, clusters)
	return retry.Result(requeueAfter, client.IgnoreNotFound(err))
}

// sync reconciles a parent that exists, and returns how soon to look again.
func (c *parentController) sync(ctx context.Context, f *family, parent *Parent, clusters placement.Clusters) (time.Duration, error) {
	now := c.options.Clock.Now()
	c.metrics.Seen(f.key, parent.Generation, parent.Status.ObservedGeneration)
	c.alarms.Set(f.key, parent.Period().NextNews(parent.CreationTimestamp.Time, now), priority.Change)

	// 1. Find the clusters that have a child, and choose those that should.
	if err := c.recallChildren(ctx, f, parent); err != nil {
		return 0, err
	}
	choice := placement.UnknownChoice()
	if !parent.isDeleting() {
		choice = c.placements.Choose(ctx, parent.Placements(), clusters, c.startDeadline())
	}

	// 2. Set the children going. This comes before any write, so that no write can delay a revocation.
	requeueAfter := c.setTargets(f, &intent{key: f.key, parent: parent, phase: parent.PhaseAt(now)}, choice, clusters)
	progress := f.collect()
	f.hasReported = f.hasReported || progress.isComplete
	if parent.isDeleting() && len(progress.clusters) == 0 && source.HasFinalizer(parent) {
		return 0, c.finishDeletion(ctx, f, parent)
	}

	// 3. Write the finalizer and the record. The record changes all through a rollout, so the status does not wait for
	// it to come to rest.
	edited, metadataErr := c.ensureMetadata(ctx, parent, choice, progress.record)
	if retry.IsRace(metadataErr) {
		return requeueAfter, metadataErr
	}
	if edited {
		written, exists := c.parents.Get(parent.Namespace, parent.Name)
		if !exists || !f.follows(written) {
			c.wakeParent(f.key, priority.Routine)
			return requeueAfter, nil
		}
		parent = written
	}

	// 4. Write the status. A hub that has just started leaves it as it is until it knows as much as the last one did.
	if !f.hasReported && parent.Status.ObservedGeneration == parent.Generation {
		return requeueAfter, background.UnlessUnanswered(metadataErr)
	}
	input := StatusInput{Parent: parent, Choice: choice, Clusters: progress.clusters, Now: now}
	if background.IsRefusal(metadataErr) {
		input.hubProblems = []work.Problem{source.HubError(metadataErr)}
	}
	statusErr := c.report(ctx, input)
	return requeueAfter, errors.Join(background.UnlessUnanswered(metadataErr), background.UnlessUnanswered(statusErr))
}

// recallChildren learns, of a parent that is new to this process, where it may have access although the child is lost.
func (c *parentController) recallChildren(ctx context.Context, f *family, parent *Parent) error {
	if f.lastSeen == nil || f.lastSeen.UID != parent.UID {
		withWorks, err := c.deliverer.ClustersOf(ctx, protocol.KindPermission, ChildName(f.key))
		if err != nil {
			return err
		}
		f.recall(recordOf(parent))
		f.add(withWorks...)
	}
	if f.lastSeen == nil {
		f.lastRefs = recordedRefs(parent)
	}
	f.lastSeen, f.missingSince = parent, time.Time{}
	return nil
}

// setTargets gives each cluster its target, and wakes the children whose target has changed.
// It returns how soon time alone would change one, or zero.
func (c *parentController) setTargets(f *family, in *intent, choice *placement.Choice, clusters placement.Clusters) time.Duration {
	s, now := newSelector(in.parent, choice, f.lastRefs), c.options.Clock.Now()
	f.lastRefs = s.refs.UnsortedList()
	if in.phase != validity.Ended {
		f.add(s.selected(clusters)...)
	}
	var soonest time.Duration
	changed, previous := f.retarget(in, func(cluster string, last membership) membership {
		next, left := s.next(last, cluster, clusters[cluster], c.options.GracePeriod, now)
		soonest = min(cmp.Or(soonest, left), cmp.Or(left, soonest))
		return next
	})
	ofEdit := priorityOfIntent(previous, in)
	for cluster, target := range changed {
		level := ofEdit
		if target.state == placement.Deselected {
			level = priority.Revocation
		}
		c.wakeChild(cluster, ChildName(f.key), level)
	}
	return soonest
}

// ensureMetadata adds the finalizer and the backup's label, and saves in annotations what must come back from a backup.
// It reports whether it has edited the parent.
func (c *parentController) ensureMetadata(
	ctx context.Context, parent *Parent, choice *placement.Choice, children childRecord,
) (bool, error) {
	// No finalizer can be added to a parent that is being deleted.
	if parent.isDeleting() && !source.HasFinalizer(parent) {
		return false, nil
	}
	edited := editedMetadata(parent, func(object client.Object) {
		controllerutil.AddFinalizer(object, protocol.Finalizer)
		backup.Include(object)
		choice.RecordSets(object)
		protocol.SetAnnotation(object, recordAnnotation, children.annotation())
		protocol.SetAnnotation(object, refsAnnotation, string(originOf(parent.refs())))
	})
	if edited == nil {
		return false, nil
	}
	if !source.HasFinalizer(parent) {
		c.recentFinalizers.Added(parent.key())
	}
	err := c.write(ctx, "metadata", parent, func(ctx context.Context) error {
		if err := c.parents.setMetadata(ctx, parent, edited); err != nil {
			return fmt.Errorf("updating the permission's finalizer and annotations: %w", err)
		}
		return nil
	})
	return err == nil, err
}

// report writes the status and its Events, unless it is the stored one. It counts the parent in the metrics either way.
func (c *parentController) report(ctx context.Context, input StatusInput) error {
	parent, status := input.Parent, Status(input)
	c.metrics.Report(parent.key(), metrics.Readiness(meta.FindStatusCondition(status.Conditions, rbacv1alpha1.ConditionTypeReady)), nil)
	c.metrics.ReportEndsSoon(parent.key(), endsSoon(&status))
	if equality.Semantic.DeepEqual(status, parent.Status) {
		return nil
	}
	return c.write(ctx, "status", parent, func(ctx context.Context) error {
		if err := c.parents.setStatus(ctx, parent, status); err != nil {
			return err
		}
		source.Announce(c.options.Events, parent.FleetPermission, newProblems(&parent.Status, &status))
		if beginsToEndSoon(&parent.Status, &status) {
			source.AnnounceEnd(c.options.Events, parent.FleetPermission, parent.Period())
		}
		return nil
	})
}

// write waits only briefly for a write, so that a slow one cannot delay the next revocation. The parent is queued again
// when such a write ends.
func (c *parentController) write(ctx context.Context, section string, parent *Parent, request func(context.Context) error) error {
	return c.requests.Run(ctx, section+" of "+parent.key().String(), func() { c.parentChanged(parent) }, request)
}
