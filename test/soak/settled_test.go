package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	tenantv1beta2 "github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/test/replay"
)

const reviewsPerCluster = 20

// settle waits for a moment at which the whole fleet matches the model.
func (r *runner) settle(ctx context.Context, want model, sample uint64) error {
	if err := r.catchUp(ctx); err != nil {
		return err
	}
	if err := persist(ctx, func() error { return r.watcher.checkSettled(want) }); err != nil {
		return err
	}
	return persist(ctx, func() error { return r.review(ctx, rand.New(rand.NewPCG(sample, 0))) })
}

// audit collects how a fleet at rest differs from the model.
type audit struct {
	outlook
	want model
	// expected has an entry for each cluster that a tenant or a FleetPermission is surely on.
	expected map[tenantOn]*expectation
	findings []error
	// keptChildren counts the clusters that keep a FleetPermission under a broken Placement.
	keptChildren int
	// droppedChildren counts those that have lost one because its Placement changed.
	droppedChildren int
}

func (a *audit) require(holds bool, format string, args ...any) {
	if !holds {
		a.findings = append(a.findings, fmt.Errorf(format, args...))
	}
}

// checkSettled also ends, if the fleet is at rest, the time for which recent events are an excuse.
func (w *watcher) checkSettled(want model) error {
	w.Lock()
	defer w.Unlock()
	a := &audit{outlook: outlook{watcher: w, atRest: true}, want: want, expected: map[tenantOn]*expectation{}}
	// The checks are in the order of their cost, since a busy fleet fails them many times.
	for _, check := range []func(){a.checkHubLeftovers, a.checkStatuses, a.checkInstance, a.checkClusters} {
		check()
		if len(a.findings) > 0 {
			return errors.Join(a.findings...)
		}
	}
	for _, excused := range w.untampered {
		clear(excused)
	}
	w.recent = newRecent(w.hub())
	w.recent.expected = a.expected
	w.settleTies()
	a.tallyRest()
	return nil
}

func (a *audit) tallyRest() {
	if a.hasAddon(switchingCluster) == no {
		a.tally["rests with the klusterlet as applier"]++
	}
	a.tally[childrenKept] += a.keptChildren
	a.tally[childrenDropped] += a.droppedChildren
	for on := range a.expected {
		tenant := a.want.tenants[on.tenant]
		if tenant == nil {
			continue
		}
		if a.selects(tenant, on.cluster) == perhaps {
			a.tally["clusters kept under a broken Placement"]++
		}
		if instanceOf(tenant, robotTemplate) != nil && a.hasTypo(robotTemplate) == yes {
			a.tally["clusters with a template's binding beside a typo"]++
		}
	}
}

// passingReasons are those of a source that has not come to rest.
var passingReasons = []string{"Progressing", "HandingOver", "HubError", "DeliveryFailed", "RemovalBlocked"}

func (a *audit) checkStatuses() {
	for _, source := range a.want.sources() {
		key := replay.KeyOf(source)
		stored := a.hub()[key]
		ready := replay.ReadyOf(stored)
		if ready == nil || ready.ObservedGeneration != stored.GetGeneration() {
			a.require(false, "%s has no current status, and is %s", key, replay.Describe(stored))
			continue
		}
		tenant, isTenant := source.(*tenantv1beta2.Tenant)
		awaitsPlacement := isTenant && slices.ContainsFunc(tenant.Spec.PlacementRefs, a.isBroken)
		if parent, isParent := source.(*fleetPermission); isParent {
			awaitsPlacement = len(parent.Spec.PlacementRefs) > 0 && a.isBroken(placementOf(parent))
		}
		allowed := a.allowedStatuses(source, awaitsPlacement)
		awaitsTemplate := isTenant && a.keepsFenceForTypo(tenant, ready)
		atRest := awaitsPlacement || awaitsTemplate || !slices.Contains(passingReasons, ready.Reason)
		a.require(atRest && slices.Contains(allowed, ready.Status), "%s should have come to rest at Ready=%s, and is %s", key, allowed, replay.Describe(stored))
		a.require(slices.Contains(stored.GetFinalizers(), protocol.Finalizer), "%s has no finalizer", key)
	}
}

// keepsFenceForTypo reports whether a withdrawn NetworkPolicy rightly stays, since a Template with a typo could be meant to replace it.
func (a *audit) keepsFenceForTypo(tenant *tenantv1beta2.Tenant, ready *metav1.Condition) bool {
	usesTypo := slices.ContainsFunc([]string{settingsTemplate, robotTemplate, fenceTemplate}, func(template string) bool {
		return instanceOf(tenant, template) != nil && a.hasTypo(template) == yes
	})
	return usesTypo && ready.Reason == "RemovalBlocked" && strings.Contains(ready.Message, "Template that may replace it cannot be used")
}

func (a *audit) allowedStatuses(source client.Object, mayBeUnready bool) []metav1.ConditionStatus {
	faulty := false
	for _, cluster := range clusters {
		if e := a.expect(source, cluster); e != nil {
			faulty = faulty || e.faulty
			mayBeUnready = mayBeUnready || e.mayBeUnready
		}
	}
	if tenant, isTenant := source.(*tenantv1beta2.Tenant); isTenant {
		onNone := !slices.ContainsFunc(clusters, func(cluster string) bool { return a.isOn(tenant, cluster) != no })
		placedWithoutAddon := tenant.Spec.PlacementRefs != nil && a.selects(tenant, switchingCluster) == yes && a.hasAddon(switchingCluster) == no
		faulty = faulty || onNone || placedWithoutAddon
	}
	if parent, isParent := source.(*fleetPermission); isParent {
		faulty = faulty || !slices.ContainsFunc(clusters, func(cluster string) bool { return a.hasChildOn(parent, cluster) != no })
	}
	switch {
	case faulty:
		return []metav1.ConditionStatus{metav1.ConditionFalse}
	case mayBeUnready:
		return []metav1.ConditionStatus{metav1.ConditionTrue, metav1.ConditionFalse}
	}
	return []metav1.ConditionStatus{metav1.ConditionTrue}
}

func (a *audit) checkClusters() {
	for _, cluster := range clusters {
		total := newExpectation()
		for _, namespace := range append([]string{replay.ClusterWide}, sharedNamespaces...) {
			total.allow(true, localUser, namespace, replay.BuiltInRoles["view"]...)
		}
		for _, source := range a.want.sources() {
			e := a.expect(source, cluster)
			if e == nil {
				continue
			}
			total.least, total.most = total.least.Union(e.least), total.most.Union(e.most)
			if tenant, isTenant := source.(*tenantv1beta2.Tenant); isTenant {
				a.checkTenant(tenant, cluster, e)
			}
			if parent, isParent := source.(*fleetPermission); isParent {
				a.noteChild(parent, cluster, e)
			}
		}
		err := replay.CompareAccess(a.States[cluster].Access(replay.IsPerson), total.least, total.most)
		a.require(err == nil, "%s has %v", cluster, err)
		a.checkLeftovers(cluster)
	}
}

func (a *audit) checkTenant(tenant *tenantv1beta2.Tenant, cluster string, e *expectation) {
	if a.isOn(tenant, cluster) == yes {
		a.expected[tenantOn{tenant.Name, cluster}] = e
	}
	for _, name := range e.namespaces {
		at := place{cluster, name}
		namespace := a.namespaceAt(at)
		if namespace == nil {
			a.require(false, "%s lacks the namespace %s", cluster, name)
			continue
		}
		level := namespace.GetLabels()["pod-security.kubernetes.io/enforce"]
		a.require(level == "baseline", "%v has the pod security level %q", at, level)
		a.checkQuota(tenant, at)
		a.checkSettings(tenant, at)
		a.checkFences(tenant, at, e)
	}
}

func (a *audit) checkQuota(tenant *tenantv1beta2.Tenant, at place) {
	quotas := objectsIn[*corev1.ResourceQuota](a.States[at.cluster], at.namespace)
	if len(quotas) != 1 || quotas[0].Name != "fleetward-"+tenant.Name {
		a.require(false, "%v has %d quotas, and should have only that of %s", at, len(quotas), tenant.Name)
		return
	}
	hard := quotas[0].Spec.Hard
	_, hasAddition := hard[corev1.ResourceSecrets]
	a.require(hard.Pods().Value() == int64(a.want.pods) && !hasAddition, "%v should be limited to %d pods, and has %v", at, a.want.pods, hard)
}

// review checks the test's own reading of RBAC against the authorizer's, on grants and on near misses.
func (r *runner) review(ctx context.Context, random *rand.Rand) error {
	for _, cluster := range clusters {
		r.watcher.Lock()
		access := r.watcher.States[cluster].Access(replay.IsPerson)
		r.watcher.Unlock()
		grants := replay.Sorted(access)
		for i := range reviewsPerCluster {
			g := grants[random.IntN(len(grants))]
			switch i % 3 {
			case 1:
				g.Action = replay.Actions[random.IntN(len(replay.Actions))]
			case 2:
				g.Namespace = grants[random.IntN(len(grants))].Namespace
			}
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User:               g.User,
				ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: g.Namespace, Verb: g.Verb, Group: g.Group, Resource: g.Resource},
			}}
			if err := r.clients[cluster].Create(ctx, review); err != nil {
				return err
			}
			allowed := access.HasAny(g, replay.Grant{User: g.User, Namespace: replay.ClusterWide, Action: g.Action})
			if review.Status.Allowed != allowed {
				return fmt.Errorf("on %s, the model says %t to %s, and the authorizer does not", cluster, allowed, g)
			}
		}
	}
	return nil
}
