package work

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// MaxObjectBytes is the size, as JSON, of the largest object that fits in a work.
const MaxObjectBytes = 450 << 10

// Key identifies an object on a managed cluster by Group, Kind, Namespace and Name.
type Key = protocol.Key

// Applier is who applies a work on the managed cluster.
type Applier string

// The appliers. A work's namespace on the hub decides which one gets it.
const (
	Agent      Applier = "Agent"
	Klusterlet Applier = "Klusterlet"
)

// Object is something that a cluster should have.
type Object struct {
	Manifest *unstructured.Unstructured
	// Needs lists the objects of the same source that must be applied before this one.
	Needs []Key
	// ReadOnly asks only whether the object exists.
	ReadOnly bool
}

// Key returns the object's key.
func (o Object) Key() Key { return protocol.KeyOf(o.Manifest) }

// ManifestOf returns the manifest of a pointer to a typed object, which has no status.
func ManifestOf(kind schema.GroupVersionKind, object any) *unstructured.Unstructured {
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(object) // API types always convert.
	delete(fields, "status")
	manifest := &unstructured.Unstructured{Object: fields}
	manifest.SetGroupVersionKind(kind)
	return manifest
}

// PrunePolicy tells the agent what to do with the objects that a source stops asking for.
type PrunePolicy = protocol.PrunePolicy

// PrunePolicyBytes is the room that each work of an AgentOnly source leaves for its prune policy.
// Each of that source's objects must be smaller than MaxObjectBytes by as much.
const PrunePolicyBytes = 80 << 10

// Source describes one source on one cluster.
type Source struct {
	Cluster    string
	Kind, Name string

	// AgentOnly keeps the objects from the klusterlet. On a cluster with no agent, the source has nothing.
	AgentOnly bool
	// PrunePolicy travels with each work of an AgentOnly source.
	PrunePolicy PrunePolicy

	// Expires keeps the objects from the klusterlet too, since they have an end. The source has no prune policy.
	Expires bool

	// Owner is set on the klusterlet's works, so that they go with the source even when no hub is running.
	Owner *metav1.OwnerReference
	// IsBuiltIn picks the objects that the klusterlet must orphan and never delete. It may be nil.
	IsBuiltIn func(Key) bool
	// LastApplier is the last Result.Applier. The source stores it, so that it survives a restore of the hub.
	LastApplier Applier

	// Expected means that the cluster may have objects of the source, even if the hub has no work that says so.
	// The cluster is then asked to confirm their removal.
	Expected bool
}

// String returns the value of protocol.SourceAnnotation.
func (s Source) String() string { return s.Kind + "/" + s.Name }

// NarrowFunc returns a delivered manifest with less access in it, or nil if the manifest is to stay as it is.
type NarrowFunc func(*unstructured.Unstructured) *unstructured.Unstructured

// State is how far one object has come.
type State int

// The states of an object.
const (
	Pending State = iota
	Applied
	Failed
)

// Problem is something that stands between a source and readiness.
type Problem struct {
	Reason, Message string
}

// ObjectStatus is the state of one requested object. A read-only one is Applied if it exists.
type ObjectStatus struct {
	Key      Key
	ReadOnly bool
	State    State
	// LacksRole is set on an Applied binding whose role the agent has found missing.
	LacksRole bool
	// Problem explains a Failed object, and some Pending ones.
	Problem
}

// Result is what is known of a source on a cluster after a delivery.
type Result struct {
	// Applier is who should apply the objects. It is empty once the cluster has left.
	Applier Applier
	// Objects has the state of each object that was passed to Deliver, in the same order.
	Objects []ObjectStatus
	// Failures are the failures that concern no single object.
	Failures []Problem
	// Waits are the steps under way that concern no single object.
	Waits []Problem
	// Warnings are what the agent has found that does not keep the source from being ready.
	Warnings []string
	// Stale is set when the cluster's last report may be out of date.
	Stale *Problem
	// Unconfirmed is set when this delivery stopped waiting for a cluster that is leaving.
	Unconfirmed string
	// Removing means that the cluster has yet to confirm the removal of something.
	Removing bool
	// Announced means that every applier has been told of a withdrawal. The next call of Withdraw takes it.
	Announced bool
	// Gone means that the cluster has confirmed a withdrawal, and nothing of the source is left.
	Gone bool
	// RequeueAfter is when to deliver again even if nothing happens. Zero means never.
	RequeueAfter time.Duration
}

// Reasons of a Result's Failures, Waits and Stale.
const (
	ReasonAddonHosted             = "AddonHosted"
	ReasonAddonMissing            = "AddonMissing"
	ReasonAddonNotEnabled         = "AddonNotEnabled"
	ReasonAgentNamespaceConflict  = "AgentNamespaceConflict"
	ReasonAgentSilent             = "AgentSilent"
	ReasonClusterDetached         = "ClusterDetached"
	ReasonClusterNamespaceMissing = "ClusterNamespaceMissing"
	ReasonClusterNotFound         = "ClusterNotFound"
	ReasonClusterUnreachable      = "ClusterUnreachable"
	ReasonHandingOver             = "HandingOver"
	ReasonHubTooOld               = "HubTooOld"
	ReasonProgressing             = "Progressing"
	ReasonRemovalBlocked          = "RemovalBlocked"
)
