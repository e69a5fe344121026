package soak

import (
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/test/replay"
)

// checkHubLeftovers traces what is on the hub to the model.
func (a *audit) checkHubLeftovers() {
	inUse := sets.New[string]()
	for _, tenant := range a.want.tenants {
		inUse.Insert(tenant.Spec.Quota)
		for _, instance := range tenant.Spec.TemplateInstances {
			inUse.Insert(instance.Spec.Template)
		}
	}
	if a.hub()[instanceKey] != nil {
		inUse.Insert(auditTemplate)
	}
	for key, object := range a.hub() {
		if key == instanceKey {
			continue
		}
		a.require(object.GetDeletionTimestamp() == nil, "%s is stuck on %v", key, object.GetFinalizers())
		switch key.Kind {
		case "ClusterPermission":
			a.require(a.want.permissions[client.ObjectKeyFromObject(object)] != nil || a.wantsChild(key.Name, key.Namespace), "%s is left over", key)
		case "FleetPermission":
			a.require(a.want.fleetPermissions[client.ObjectKeyFromObject(object)] != nil, "%s is left over", key)
		case "Tenant":
			a.require(a.want.tenants[key.Name] != nil, "%s is left over", key)
		case "TenantReport":
			cluster, _ := clusterServedFrom(key.Namespace)
			a.require(a.mayBeOn(key.Name, cluster), "%s is left over", key)
		case "Quota", "Template":
			hasFinalizer := len(object.GetFinalizers()) > 0
			a.require(hasFinalizer == inUse.Has(key.Name), "%s has the finalizers %v, and is in use: %t", key, object.GetFinalizers(), inUse.Has(key.Name))
		case "ManifestWork":
			work := object.(*workv1.ManifestWork)
			applied := meta.FindStatusCondition(work.Status.Conditions, workv1.WorkApplied)
			a.require(applied != nil && applied.ObservedGeneration == work.Generation, "%s has not been applied", key)
			a.require(a.wantsWork(work), "%s is left over", key)
		}
	}
}

func clusterServedFrom(hubNamespace string) (cluster string, byAgent bool) {
	return strings.CutPrefix(hubNamespace, protocol.AddonName+"-")
}

func (a *audit) mayBeOn(tenantName, cluster string) bool {
	tenant := a.want.tenants[tenantName]
	return tenant != nil && a.isOn(tenant, cluster) != no
}

func sourceOf(work *workv1.ManifestWork) (kind, name string) {
	kind, name, _ = strings.Cut(work.Annotations[protocol.SourceAnnotation], "/")
	return kind, name
}

func (a *audit) wantsWork(work *workv1.ManifestWork) bool {
	cluster, forAgent := clusterServedFrom(work.Namespace)
	hasAddon := a.hasAddon(cluster) == yes
	switch kind, name := sourceOf(work); {
	case work.Labels[addonv1beta1.AddonLabelKey] != "":
		return hasAddon
	case forAgent != hasAddon:
		return false
	case kind == "Guard":
		return a.hasLeftNamespaces(cluster) || slices.ContainsFunc(tenantNames, func(tenant string) bool { return a.mayBeOn(tenant, cluster) })
	case kind == "Tenant":
		return a.mayBeOn(name, cluster)
	default:
		return a.want.permissions[client.ObjectKey{Namespace: cluster, Name: name}] != nil || a.wantsChild(name, cluster)
	}
}

// deliveries are what the works of one cluster hold.
type deliveries struct {
	works                 sets.Set[types.UID]
	byAgent, byKlusterlet sets.Set[replay.Key]
}

func (a *audit) deliveriesTo(cluster string) deliveries {
	d := deliveries{works: sets.New[types.UID](), byAgent: sets.New[replay.Key](), byKlusterlet: sets.New[replay.Key]()}
	ledgersTenant := tenantOf(a.namespaceAt(place{cluster, ledger}))
	for _, work := range replay.All[*workv1.ManifestWork](a.hub()) {
		served, forAgent := clusterServedFrom(work.Namespace)
		if served != cluster {
			continue
		}
		d.works.Insert(work.UID)
		_, source := sourceOf(work)
		for _, manifest := range work.Spec.Workload.Manifests {
			var object metav1.PartialObjectMetadata
			a.require(json.Unmarshal(manifest.Raw, &object) == nil, "%s has a manifest that cannot be read", replay.KeyOf(work))
			key := replay.Key{Kind: object.Kind, Namespace: object.Namespace, Name: object.Name}
			inLedger := key.Namespace == ledger || key == replay.NamespaceKey(ledger)
			switch {
			case inLedger && source != ledgersTenant:
				// The agent refuses these.
			case forAgent:
				d.byAgent.Insert(key)
			default:
				d.byKlusterlet.Insert(key)
			}
		}
	}
	return d
}

// retains is true for the record of a work that a restore has lost, if it holds only what Templates made in
// namespaces that are still a tenant's. With sync off or beside a typo, those objects are not pruned.
func (d deliveries) retains(record *fleetwardv1alpha1.OwnershipRecord) bool {
	return across(record.Spec.Objects, func(object fleetwardv1alpha1.OwnedObject) bool {
		return strings.HasPrefix(object.MadeFor, protocol.MadeForTemplate) && d.byAgent.Has(replay.NamespaceKey(object.Namespace))
	}) == yes
}

// checkLeftovers traces what is on a cluster to a work.
func (a *audit) checkLeftovers(cluster string) {
	delivered := a.deliveriesTo(cluster)
	for key, object := range a.States[cluster] {
		a.require(object.GetDeletionTimestamp() == nil, "%s on %s is stuck on %v", key, cluster, object.GetFinalizers())
		marked := object.GetLabels()[protocol.ManagedLabel] != "" && object.GetAnnotations()[protocol.OwnerAnnotation] != ""
		record, isRecord := object.(*fleetwardv1alpha1.OwnershipRecord)
		switch {
		case isRecord:
			a.require(delivered.works.Has(record.Spec.WorkUID) || delivered.retains(record), "%s on %s is left over", key, cluster)
		case isMembers(key), a.original[cluster][key] != nil && !marked:
		case delivered.byAgent.Has(key):
			a.require(marked, "%s on %s lacks its marks", key, cluster)
		case delivered.byKlusterlet.Has(key):
		case isTemplates(key) && delivered.byAgent.Has(replay.NamespaceKey(key.Namespace)):
			// It may be retained, or be waiting for its replacement. The checks of fences and of access judge that.
		case strings.HasPrefix(key.Name, protocol.ObjectPolicyPrefix) && a.hasLeftNamespaces(cluster):
			// These policies outlast the last tenant.
		default:
			a.require(!marked && !key.IsRBAC(), "%s on %s is left over", key, cluster)
		}
	}
}

// hasLeftNamespaces reports whether a cluster has a namespace that a tenant has released or left.
func (a *audit) hasLeftNamespaces(cluster string) bool {
	for key, object := range a.States[cluster] {
		isLeft := protocol.ReleasedBy(object) != "" || object.GetAnnotations()[protocol.JoinedToAnnotation] != ""
		if key.Kind == "Namespace" && isLeft {
			return true
		}
	}
	return false
}
