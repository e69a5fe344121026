package soak

import (
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	tenantv1alpha1 "github.com/fleetward/fleetward/api/tenantoperator/v1alpha1"
	tenantv1beta1 "github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	tenantv1beta2 "github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/test/sandbox"
)

var (
	scheme  = runtime.NewScheme()
	decoder = serializer.NewCodecFactory(scheme).UniversalDeserializer()
)

func init() {
	kinds := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, workv1.Install, addonv1alpha1.Install, addonv1beta1.Install, fleetwardv1alpha1.AddToScheme,
		rbacv1alpha1.AddToScheme, tenantv1alpha1.AddToScheme, tenantv1beta1.AddToScheme, tenantv1beta2.AddToScheme)
	utilruntime.Must(kinds.AddToScheme(scheme))
}

// watchedKinds are keyed by where they are stored.
var watchedKinds = map[string]string{
	"namespaces/": "Namespace", "configmaps/": "ConfigMap", "resourcequotas/": "ResourceQuota",
	"roles/": "Role", "rolebindings/": "RoleBinding", "clusterroles/": "ClusterRole", "clusterrolebindings/": "ClusterRoleBinding",
	"addon.open-cluster-management.io/managedclusteraddons/": "ManagedClusterAddOn",
	"fleetward.io/ownershiprecords/":                         "OwnershipRecord",
	"fleetward.io/tenantreports/":                            "TenantReport",
	"rbac.open-cluster-management.io/clusterpermissions/":    "ClusterPermission",
	"tenantoperator.stakater.com/quotas/":                    "Quota",
	"tenantoperator.stakater.com/templates/":                 "Template",
	"tenantoperator.stakater.com/tenants/":                   "Tenant",
	"work.open-cluster-management.io/manifestworks/":         "ManifestWork",
}

type objectKey struct{ kind, namespace, name string }

func keyOf(object client.Object) objectKey {
	return objectKey{reflect.TypeOf(object).Elem().Name(), object.GetNamespace(), object.GetName()}
}

func (k objectKey) String() string { return path.Join(k.kind, k.namespace, k.name) }

func (k objectKey) isRBAC() bool { return strings.Contains(k.kind, "Role") }

// state is one cluster's objects. They are replaced, and never changed.
type state map[objectKey]client.Object

// all returns the objects of a type, in the order of their keys.
func all[T client.Object](s state) []T {
	var objects []T
	for _, object := range s {
		if typed, matches := object.(T); matches {
			objects = append(objects, typed)
		}
	}
	slices.SortFunc(objects, func(a, b T) int { return strings.Compare(keyOf(a).String(), keyOf(b).String()) })
	return objects
}

// watcher replays the writes to all clusters in the one order in which they were stored. So at each
// write it has the whole fleet as it was at that moment.
type watcher struct {
	history  *log.Logger
	fail     context.CancelCauseFunc
	revision atomic.Int64
	wrote    chan struct{}
	// losing is set while the test itself removes the hub's finalizers.
	losing atomic.Bool

	mu     sync.Mutex
	states map[string]state
	// original is each cluster before the first edit. It is nil until then.
	original map[string]state
	// tamperedWith has the resource versions that the test has overwritten.
	tamperedWith map[string]map[objectKey]string
	// untampered has, for each object that is yet to be repaired, what it was before.
	untampered map[string]state
	claims     int
}

func newWatcher(history io.Writer, fail context.CancelCauseFunc) *watcher {
	w := &watcher{
		history: log.New(history, "", log.Lmicroseconds|log.LUTC), fail: fail, wrote: make(chan struct{}),
		states: map[string]state{}, untampered: map[string]state{}, tamperedWith: map[string]map[objectKey]string{},
	}
	for _, cluster := range append([]string{sandbox.HubName}, clusters...) {
		w.states[cluster], w.untampered[cluster], w.tamperedWith[cluster] = state{}, state{}, map[objectKey]string{}
	}
	return w
}

func (w *watcher) logf(format string, args ...any) { w.history.Printf(format, args...) }

// begin starts the checks.
func (w *watcher) begin() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.original = map[string]state{}
	for cluster, s := range w.states {
		w.original[cluster] = maps.Clone(s)
	}
}

func (w *watcher) claimsChecked() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.claims
}

// letRun waits for so many writes, or for a lull.
func (w *watcher) letRun(writes int) {
	for range writes {
		select {
		case <-w.wrote:
		case <-time.After(lull):
			return
		}
	}
}

func (w *watcher) see(change sandbox.Change) {
	defer w.revision.Store(change.Revision)
	for prefix, kind := range watchedKinds {
		rest, matches := strings.CutPrefix(change.Key, prefix)
		if !matches {
			continue
		}
		namespace, name := path.Split(rest)
		if err := w.apply(change, objectKey{kind, strings.TrimSuffix(namespace, "/"), name}); err != nil {
			w.logf("failure: %v", err)
			w.fail(fmt.Errorf("at revision %d: %w", change.Revision, err))
		}
		select {
		case w.wrote <- struct{}{}:
		default:
		}
	}
}

func (w *watcher) apply(change sandbox.Change, key objectKey) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.states[change.Cluster]
	before := s[key]
	if delete(s, key); change.Value != nil {
		decoded, err := runtime.Decode(decoder, change.Value)
		if err != nil {
			return fmt.Errorf("decoding %s: %w", change.Key, err)
		}
		s[key] = decoded.(client.Object)
		s[key].SetResourceVersion(strconv.FormatInt(change.Revision, 10))
		s[key].SetManagedFields(nil)
	}
	if w.original == nil {
		return nil
	}
	w.logf("%d %s %s %s", change.Revision, change.Cluster, key, describe(s[key]))
	return w.checkWrite(change.Cluster, key, before, s[key])
}

// describe has what it takes to follow a failure in the history.
func describe(object client.Object) string {
	if object == nil {
		return "gone"
	}
	text := fmt.Sprintf("uid=%.4s generation=%d", object.GetUID(), object.GetGeneration())
	if object.GetDeletionTimestamp() != nil {
		text += " deleting"
	}
	if ready := readyOf(object); ready != nil {
		text += fmt.Sprintf(" Ready=%s for %d: %s: %s", ready.Status, ready.ObservedGeneration, ready.Reason, ready.Message)
	}
	ref, subjects, rules := rbacOf(object)
	for _, subject := range subjects {
		if subject.Kind == rbacv1.UserKind {
			text += fmt.Sprintf(" %s:%s", subject.Name, ref.Name)
		}
	}
	if rules != nil {
		text += fmt.Sprint(" ", allowedBy(rules))
	}
	if work, isWork := object.(*workv1.ManifestWork); isWork {
		text += fmt.Sprintf(" manifests=%d", len(work.Spec.Workload.Manifests))
		for _, c := range work.Status.Conditions {
			text += fmt.Sprintf(" %s=%s for %d", c.Type, c.Status, c.ObservedGeneration)
		}
	}
	return text
}
