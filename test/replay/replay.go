// Package replay rebuilds a sandbox fleet from its writes, in the one order in which etcd stored them.
// A test can then check the whole fleet as it was at each write. It uses none of the product's logic.
package replay

import (
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	templatesv1alpha1 "github.com/fleetward/fleetward/api/templates/v1alpha1"
	tenantv1alpha1 "github.com/fleetward/fleetward/api/tenantoperator/v1alpha1"
	tenantv1beta1 "github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	tenantv1beta2 "github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/test/sandbox"
)

// Scheme knows the kinds of Kubernetes, OCM and Fleetward.
var Scheme = runtime.NewScheme()

var decoder = serializer.NewCodecFactory(Scheme).UniversalDeserializer()

func init() {
	kinds := runtime.NewSchemeBuilder(
		clientgoscheme.AddToScheme,
		addonv1alpha1.Install, addonv1beta1.Install, clusterv1.Install, clusterv1beta1.Install, clusterv1beta2.Install, workv1.Install,
		fleetwardv1alpha1.AddToScheme, rbacv1alpha1.AddToScheme,
		tenantv1alpha1.AddToScheme, tenantv1beta1.AddToScheme, tenantv1beta2.AddToScheme, templatesv1alpha1.AddToScheme,
	)
	utilruntime.Must(kinds.AddToScheme(Scheme))
}

// followedKinds are keyed by where etcd stores them.
var followedKinds = map[string]string{
	"clusterrolebindings/":               "ClusterRoleBinding",
	"clusterroles/":                      "ClusterRole",
	"configmaps/":                        "ConfigMap",
	"cronjobs/":                          "CronJob",
	"deployments/":                       "Deployment",
	"limitranges/":                       "LimitRange",
	"namespaces/":                        "Namespace",
	"networkpolicies/":                   "NetworkPolicy",
	"resourcequotas/":                    "ResourceQuota",
	"rolebindings/":                      "RoleBinding",
	"roles/":                             "Role",
	"statefulsets/":                      "StatefulSet",
	"validatingadmissionpolicies/":       "ValidatingAdmissionPolicy",
	"validatingadmissionpolicybindings/": "ValidatingAdmissionPolicyBinding",

	"addon.open-cluster-management.io/managedclusteraddons/": "ManagedClusterAddOn",
	"cluster.open-cluster-management.io/placements/":         "Placement",
	"fleetward.io/fleetpermissions/":                         "FleetPermission",
	"fleetward.io/ownershiprecords/":                         "OwnershipRecord",
	"fleetward.io/tenantreports/":                            "TenantReport",
	"fleetward.io/usagerecords/":                             "UsageRecord",
	"rbac.open-cluster-management.io/clusterpermissions/":    "ClusterPermission",
	"templates.stakater.com/clustertemplateinstances/":       "ClusterTemplateInstance",
	"tenantoperator.stakater.com/quotas/":                    "Quota",
	"tenantoperator.stakater.com/templates/":                 "Template",
	"tenantoperator.stakater.com/tenants/":                   "Tenant",
	"work.open-cluster-management.io/manifestworks/":         "ManifestWork",
}

// Key names an object within its cluster.
type Key struct{ Kind, Namespace, Name string }

// KeyOf returns the key of a typed object.
func KeyOf(object client.Object) Key {
	return Key{reflect.TypeOf(object).Elem().Name(), object.GetNamespace(), object.GetName()}
}

// NamespaceKey returns the key of a namespace.
func NamespaceKey(name string) Key { return Key{Kind: "Namespace", Name: name} }

func (k Key) String() string { return path.Join(k.Kind, k.Namespace, k.Name) }

// IsRBAC reports whether the key is a role's or a binding's.
func (k Key) IsRBAC() bool { return strings.Contains(k.Kind, "Role") }

// State is one cluster's objects. They are replaced, and never changed.
type State map[Key]client.Object

// All returns the objects of a type, in the order of their keys.
func All[T client.Object](s State) []T {
	var objects []T
	for _, object := range s {
		if typed, matches := object.(T); matches {
			objects = append(objects, typed)
		}
	}
	slices.SortFunc(objects, func(a, b T) int { return strings.Compare(KeyOf(a).String(), KeyOf(b).String()) })
	return objects
}

// Fleet holds the state of each cluster, by name.
type Fleet map[string]State

// Clone returns a copy that later writes leave as it is.
func (f Fleet) Clone() Fleet {
	clone := Fleet{}
	for cluster, state := range f {
		clone[cluster] = maps.Clone(state)
	}
	return clone
}

// Write is a change to one object. Before is nil for a creation, and After for a deletion.
type Write struct {
	Revision      int64
	Cluster       string
	Key           Key
	Before, After client.Object
}

// Deletes reports whether the write deletes its object, or begins to.
func (w *Write) Deletes() bool {
	wasLive := w.Before != nil && w.Before.GetDeletionTimestamp() == nil
	return wasLive && (w.After == nil || w.After.GetDeletionTimestamp() != nil)
}

// apply stores a change. It returns nil for a kind that is not followed.
func (f Fleet) apply(change sandbox.Change) (*Write, error) {
	key, followed := keyAt(change.Key)
	if !followed {
		return nil, nil
	}
	if f[change.Cluster] == nil {
		f[change.Cluster] = State{}
	}
	state := f[change.Cluster]
	write := &Write{Revision: change.Revision, Cluster: change.Cluster, Key: key, Before: state[key]}
	if change.Value == nil {
		delete(state, key)
		return write, nil
	}
	decoded, err := runtime.Decode(decoder, change.Value)
	if err != nil {
		return nil, fmt.Errorf("decoding %s: %w", change.Key, err)
	}
	write.After = decoded.(client.Object)
	write.After.SetResourceVersion(strconv.FormatInt(change.Revision, 10))
	write.After.SetManagedFields(nil)
	state[key] = write.After
	return write, nil
}

func keyAt(storedAt string) (key Key, followed bool) {
	for prefix, kind := range followedKinds {
		rest, matches := strings.CutPrefix(storedAt, prefix)
		if matches {
			namespace, name := path.Split(rest)
			return Key{kind, strings.TrimSuffix(namespace, "/"), name}, true
		}
	}
	return Key{}, false
}
