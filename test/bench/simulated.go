package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/watchcache"
)

// heartbeat is the chart's default.
const heartbeat = 20 * time.Second

func simulatedCluster(i int) string { return fmt.Sprintf("sim-%d", i) }

// conditions returns some that are good: True, or for Degraded False.
func conditions(generation int64, conditionTypes ...string) []metav1.Condition {
	var made []metav1.Condition
	for _, conditionType := range conditionTypes {
		condition := metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: "AsSimulated", ObservedGeneration: generation, LastTransitionTime: metav1.Now()}
		if conditionType == workv1.WorkDegraded {
			condition.Status = metav1.ConditionFalse
		}
		made = append(made, condition)
	}
	return made
}

// reportApplied writes the status that an agent would, and returns the work's namespaces.
func reportApplied(ctx context.Context, hub client.Client, work *workv1.ManifestWork) ([]*unstructured.Unstructured, error) {
	applied := &workv1.ManifestWork{ObjectMeta: *work.ObjectMeta.DeepCopy()}
	applied.Status.Conditions = conditions(work.Generation, workv1.WorkApplied, workv1.WorkAvailable, workv1.WorkDegraded, protocol.ConditionPruned)
	var namespaces []*unstructured.Unstructured
	for i, raw := range work.Spec.Workload.Manifests {
		var manifest unstructured.Unstructured
		if err := json.Unmarshal(raw.Raw, &manifest); err != nil {
			return nil, err
		}
		key := protocol.KeyOf(&manifest)
		if key.IsNamespace() {
			namespaces = append(namespaces, &manifest)
		}
		applied.Status.ResourceStatus.Manifests = append(applied.Status.ResourceStatus.Manifests, workv1.ManifestCondition{
			ResourceMeta: workv1.ManifestResourceMeta{
				Ordinal: int32(i), Group: key.Group, Version: "v1", Kind: key.Kind, Resource: strings.ToLower(key.Kind) + "s", Namespace: key.Namespace, Name: key.Name,
			},
			Conditions: conditions(work.Generation, workv1.ManifestApplied, workv1.ManifestAvailable, workv1.ManifestDegraded),
		})
	}
	return namespaces, hub.Status().Update(ctx, applied)
}

// agents plays the agents of many clusters: it writes their statuses, reports and Leases, and applies nothing.
type agents struct {
	hub     client.WithWatch
	queue   workqueue.TypedRateLimitingInterface[task]
	works   *watchcache.Cache[*workv1.ManifestWork]
	reports *watchcache.Cache[*fleetwardv1alpha1.TenantReport]
	// namespaces holds the names of each report's listed namespaces.
	namespaces sync.Map
}

// task is a work or a report to look at.
type task struct {
	types.NamespacedName
	isReport bool
}

// simulate joins clusters with the addon enabled, and plays their agents until ctx ends.
func (r *rig) simulate(ctx context.Context, clusters int) error {
	if err := inParallel(ctx, clusters, func(ctx context.Context, i int) error { return r.join(ctx, simulatedCluster(i)) }); err != nil {
		return err
	}
	a := &agents{hub: r.hub, queue: workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[task](10*time.Millisecond, time.Second))}
	context.AfterFunc(ctx, a.queue.ShutDown)
	a.works = watchcache.New(watchcache.Typed[workv1.ManifestWorkList, *workv1.ManifestWorkList]{Client: r.hub}, watchcache.Config[*workv1.ManifestWork]{
		LabelSelector: protocol.ClusterLabel,
		Convert: func(item runtime.Object) (*workv1.ManifestWork, error) {
			return watchcache.Whole[*workv1.ManifestWork](item)
		},
		OnChange: func(work *workv1.ManifestWork) { a.queue.Add(task{NamespacedName: client.ObjectKeyFromObject(work)}) },
	})
	a.reports = watchcache.New(watchcache.Typed[fleetwardv1alpha1.TenantReportList, *fleetwardv1alpha1.TenantReportList]{Client: r.hub}, watchcache.Config[*fleetwardv1alpha1.TenantReport]{
		Convert: watchcache.Whole[*fleetwardv1alpha1.TenantReport],
		OnChange: func(report *fleetwardv1alpha1.TenantReport) {
			a.queue.Add(task{client.ObjectKeyFromObject(report), true})
		},
	})
	go a.works.Run(ctx)
	go a.reports.Run(ctx)
	for range clients {
		go a.serve(ctx)
	}
	go a.beat(ctx, clusters)
	// The hub has then also made each agent's own work, which no klusterlet is there to apply.
	return poll(ctx, "the hub to receive the agents", func(ctx context.Context) (bool, error) {
		deployments := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: workv1.GroupVersion.String(), Kind: "ManifestWorkList"}}
		silent, err := r.hubMetric(ctx, "fleetward_silent_agents")
		if err == nil && silent == 0 && r.awaitCalm(ctx) == nil {
			err = r.hub.List(ctx, deployments, client.HasLabels{addonv1alpha1.AddonLabelKey})
		}
		return len(deployments.Items) == clusters, err
	})
}

func (r *rig) join(ctx context.Context, name string) error {
	cluster := &clusterv1.ManagedCluster{ObjectMeta: named("", name), Spec: clusterv1.ManagedClusterSpec{HubAcceptsClient: true}}
	if err := errors.Join(createNamespace(ctx, r.hub, name), r.hub.Create(ctx, cluster)); err != nil {
		return err
	}
	status, err := json.Marshal(map[string]any{"status": map[string]any{"conditions": conditions(0,
		clusterv1.ManagedClusterConditionHubAccepted, clusterv1.ManagedClusterConditionJoined, clusterv1.ManagedClusterConditionAvailable)}})
	if err != nil {
		return err
	}
	return errors.Join(r.hub.Status().Patch(ctx, cluster, client.RawPatch(types.MergePatchType, status)),
		r.hub.Create(ctx, &addonv1alpha1.ManagedClusterAddOn{ObjectMeta: named(name, protocol.AddonName)}))
}

// beat spreads the renewals over the interval. One that fails, as before its namespace exists, is made up for in the next.
func (a *agents) beat(ctx context.Context, clusters int) {
	ticks := time.NewTicker(heartbeat / time.Duration(clusters))
	defer ticks.Stop()
	for i := 0; ; i = (i + 1) % clusters {
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
		}
		lease, _ := json.Marshal(&coordinationv1.Lease{ // a typed object always encodes
			TypeMeta: metav1.TypeMeta{APIVersion: coordinationv1.SchemeGroupVersion.String(), Kind: "Lease"}, ObjectMeta: named("", protocol.AddonName),
			Spec: coordinationv1.LeaseSpec{LeaseDurationSeconds: new(int32(3 * heartbeat.Seconds())), RenewTime: new(metav1.NowMicro())},
		})
		target := &coordinationv1.Lease{ObjectMeta: named(protocol.AgentNamespace(simulatedCluster(i)), protocol.AddonName)}
		go func() {
			_ = a.hub.Patch(ctx, target, client.RawPatch(types.ApplyPatchType, lease), client.FieldOwner(protocol.FieldManager), client.ForceOwnership)
		}()
	}
}

func (a *agents) serve(ctx context.Context) {
	for next, stopped := a.queue.Get(); !stopped; next, stopped = a.queue.Get() {
		handle := a.apply
		if next.isReport {
			handle = a.answer
		}
		if handle(ctx, next.NamespacedName) != nil {
			a.queue.AddRateLimited(next)
		}
		a.queue.Done(next)
	}
}

func (a *agents) apply(ctx context.Context, name types.NamespacedName) error {
	work, found := a.works.Get(name.Namespace, name.Name)
	if found && work.DeletionTimestamp != nil {
		// An agent lets a deleted work go once its objects are gone.
		release := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))
		return client.IgnoreNotFound(a.hub.Patch(ctx, work.DeepCopy(), release))
	}
	if !found || len(work.Status.Conditions) > 0 && work.Status.Conditions[0].ObservedGeneration == work.Generation {
		return nil
	}
	namespaces, err := reportApplied(ctx, a.hub, work)
	if tenant := protocol.TenantOf(work.Annotations[protocol.SourceAnnotation]); tenant != "" && err == nil {
		report := types.NamespacedName{Namespace: name.Namespace, Name: tenant}
		a.namespaces.Store(report, namespaces)
		a.queue.Add(task{report, true})
	}
	return err
}

// answer reports the namespaces that were applied, and leaves those that somebody else has put into the report.
func (a *agents) answer(ctx context.Context, name types.NamespacedName) error {
	report, found := a.reports.Get(name.Namespace, name.Name)
	if !found {
		return nil
	}
	answered := report.DeepCopy()
	answered.Status.ObservedGeneration = report.Generation
	stored, _ := a.namespaces.Load(name)
	applied, _ := stored.([]*unstructured.Unstructured)
	for _, namespace := range applied {
		reported := fleetwardv1alpha1.ReportedNamespace{
			Name: namespace.GetName(), UID: types.UID(namespace.GetName()), Origin: fleetwardv1alpha1.Origin(namespace.GetAnnotations()[protocol.OriginAnnotation]),
		}
		if at := slices.IndexFunc(answered.Status.Namespaces, func(n fleetwardv1alpha1.ReportedNamespace) bool { return n.Name == reported.Name }); at >= 0 {
			answered.Status.Namespaces[at] = reported
		} else {
			answered.Status.Namespaces = append(answered.Status.Namespaces, reported)
		}
	}
	if equality.Semantic.DeepEqual(report.Status, answered.Status) {
		return nil
	}
	return a.hub.Status().Update(ctx, answered)
}
