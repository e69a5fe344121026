package soak

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/test/sandbox"
)

const reviewsPerCluster = 20

// settle waits for a moment at which the whole fleet matches the model.
func (r *runner) settle(ctx context.Context, want model, sample uint64) error {
	if err := r.catchUp(ctx); err != nil {
		return err
	}
	return persist(ctx, func() error {
		if err := r.watcher.checkSettled(want); err != nil {
			return err
		}
		return r.review(ctx, want, rand.New(rand.NewPCG(sample, 0)))
	})
}

// audit collects how a fleet at rest differs from the model.
type audit struct {
	*watcher
	want     model
	findings []error
}

func (a *audit) require(holds bool, format string, args ...any) {
	if !holds {
		a.findings = append(a.findings, fmt.Errorf(format, args...))
	}
}

func (w *watcher) checkSettled(want model) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	a := &audit{watcher: w, want: want}
	a.checkStatuses()
	a.checkHubLeftovers()
	for _, cluster := range clusters {
		have := w.states[cluster].access(func(user string) bool { return !strings.HasPrefix(user, "system:") })
		err := compareAccess(have, want.accessOn(cluster))
		a.require(err == nil, "%s has %v", cluster, err)
		a.checkTenantObjects(cluster)
		a.checkLeftovers(cluster)
	}
	if len(a.findings) == 0 {
		for _, excused := range w.untampered {
			clear(excused)
		}
	}
	return errors.Join(a.findings...)
}

func (a *audit) checkStatuses() {
	for _, source := range a.want.sources() {
		stored := a.states[sandbox.HubName][keyOf(source)]
		ready, status := readyOf(stored), metav1.ConditionTrue
		if effectOf(source).faulty {
			status = metav1.ConditionFalse
		}
		a.require(ready != nil && ready.ObservedGeneration == stored.GetGeneration() && ready.Status == status &&
			!slices.Contains([]string{"Progressing", "HubError", "DeliveryFailed", "RemovalBlocked"}, ready.Reason),
			"%s should have come to rest at Ready=%s, and is %s", keyOf(source), status, describe(stored))
		a.require(stored == nil || slices.Contains(stored.GetFinalizers(), protocol.Finalizer), "%s has no finalizer", keyOf(source))
	}
}

func (a *audit) checkHubLeftovers() {
	inUse := sets.New[string]()
	for _, tenant := range a.want.tenants {
		inUse.Insert(tenant.Spec.Quota)
		for _, instance := range tenant.Spec.TemplateInstances {
			inUse.Insert(instance.Spec.Template)
		}
	}
	for key, object := range a.states[sandbox.HubName] {
		a.require(object.GetDeletionTimestamp() == nil, "%s is stuck on %v", key, object.GetFinalizers())
		switch key.kind {
		case "ClusterPermission":
			a.require(a.want.permissions[client.ObjectKeyFromObject(object)] != nil, "%s is left over", key)
		case "Tenant", "TenantReport":
			a.require(a.want.tenants[key.name] != nil, "%s is left over", key)
		case "Quota", "Template":
			a.require(len(object.GetFinalizers()) > 0 == inUse.Has(key.name), "%s has the finalizers %v, and is in use: %t", key, object.GetFinalizers(), inUse.Has(key.name))
		case "ManifestWork":
			a.require(a.original[sandbox.HubName][key] != nil || a.wantsWork(object), "%s is left over", key)
		}
	}
}

func (a *audit) wantsWork(work client.Object) bool {
	cluster, forAgent := strings.CutPrefix(work.GetNamespace(), protocol.AddonName+"-")
	switch kind, name, _ := strings.Cut(work.GetAnnotations()[protocol.SourceAnnotation], "/"); {
	case !forAgent:
		return false
	case kind == "Guard":
		return len(a.want.tenants) > 0
	case kind == "Tenant":
		return a.want.tenants[name] != nil
	default:
		return a.want.permissions[client.ObjectKey{Namespace: cluster, Name: name}] != nil
	}
}

func (a *audit) checkTenantObjects(cluster string) {
	s := a.states[cluster]
	for _, tenant := range a.want.tenants {
		for _, namespace := range tenantEffect(tenant).namespaces {
			quota, _ := s[objectKey{"ResourceQuota", namespace, "fleetward-" + tenant.Name}].(*corev1.ResourceQuota)
			a.require(quota != nil && quota.Spec.Hard.Pods().Value() == int64(a.want.pods), "%s on %s is not limited to %d pods", namespace, cluster, a.want.pods)

			switch settings, _ := s[objectKey{"ConfigMap", namespace, settingsTemplate}].(*corev1.ConfigMap); {
			case namespace == takenSettings:
			case uses(tenant, settingsTemplate):
				a.require(settings != nil && settings.Data["value"] == a.want.setting, "%s on %s lacks the setting %s", namespace, cluster, a.want.setting)
			default:
				// One that was kept when the namespace left the tenant stays.
				a.require(settings == nil || settings.Annotations[protocol.KeptAnnotation] != "", "the settings in %s on %s are left over", namespace, cluster)
			}
		}
	}
}

// checkLeftovers traces what is on a cluster to a work. checkHubLeftovers traces the works to the model.
func (a *audit) checkLeftovers(cluster string) {
	works, delivered := sets.New[types.UID](), sets.New[objectKey]()
	for _, work := range all[*workv1.ManifestWork](a.states[sandbox.HubName]) {
		if work.Namespace != protocol.AgentNamespace(cluster) {
			continue
		}
		works.Insert(work.UID)
		for _, manifest := range work.Spec.Workload.Manifests {
			var object metav1.PartialObjectMetadata
			a.require(json.Unmarshal(manifest.Raw, &object) == nil, "%s has a manifest that cannot be read", keyOf(work))
			delivered.Insert(objectKey{object.Kind, object.Namespace, object.Name})
		}
	}
	for key, object := range a.states[cluster] {
		a.require(object.GetDeletionTimestamp() == nil, "%s on %s is stuck on %v", key, cluster, object.GetFinalizers())
		marked := object.GetLabels()[protocol.ManagedLabel] != "" && object.GetAnnotations()[protocol.OwnerAnnotation] != ""
		switch record, isRecord := object.(*fleetwardv1alpha1.OwnershipRecord); {
		case isRecord:
			a.require(works.Has(record.Spec.WorkUID), "%s on %s is left over", key, cluster)
		case a.original[cluster][key] != nil && !marked:
		case delivered.Has(key):
			a.require(marked, "%s on %s lacks its marks", key, cluster)
		default:
			a.require(!marked && !key.isRBAC(), "%s on %s is left over", key, cluster)
		}
	}
}

// review checks the test's own reading of RBAC against the authorizer's, on grants and on near misses.
func (r *runner) review(ctx context.Context, want model, random *rand.Rand) error {
	for _, cluster := range clusters {
		access := want.accessOn(cluster)
		grants := slices.SortedFunc(slices.Values(access.UnsortedList()), func(a, b grant) int { return strings.Compare(a.String(), b.String()) })
		for i := range reviewsPerCluster {
			g := grants[random.IntN(len(grants))]
			switch i % 3 {
			case 1:
				g.action = allActions[random.IntN(len(allActions))]
			case 2:
				g.namespace = grants[random.IntN(len(grants))].namespace
			}
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User:               g.user,
				ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: g.namespace, Verb: g.verb, Group: g.group, Resource: g.resource},
			}}
			if err := r.clients[cluster].Create(ctx, review); err != nil {
				return err
			}
			if allowed := access.HasAny(g, grant{g.user, clusterWide, g.action}); review.Status.Allowed != allowed {
				return fmt.Errorf("on %s, the model says %t to %s, and the authorizer does not", cluster, allowed, g)
			}
		}
	}
	return nil
}
