package work

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/shared/grants"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// This file reads works for a program that only looks at a hub.

// SourceWorks is what the works of one source give one cluster.
type SourceWorks struct {
	Cluster string
	// Kind is ManifestWork for a hand-written work.
	Kind, Name string

	agent, klusterlet []*workv1.ManifestWork
}

// ReportedObject is an object in a work, with its applier's last report on it.
type ReportedObject struct {
	ObjectStatus
	Manifest *unstructured.Unstructured
	// Leaving is set when its work is being deleted.
	Leaving bool
	// Outdated is set when it failed, and an earlier form of it may be on the cluster.
	Outdated bool
	// OtherRole is set when that is a binding whose role the klusterlet could not change. Its subjects are the earlier ones too.
	OtherRole bool
}

// GroupBySource sorts works by source and cluster. It leaves out those of other controllers, but for
// OCM's cluster-permission controller.
func GroupBySource(works []*workv1.ManifestWork, clusters []string) []*SourceWorks {
	clusterOf := map[string]string{}
	for _, cluster := range clusters {
		clusterOf[protocol.AgentNamespace(cluster)] = cluster
	}
	for _, cluster := range clusters {
		delete(clusterOf, cluster) // That namespace is the klusterlet's.
	}
	var grouped []*SourceWorks
	found := map[identity]*SourceWorks{}
	for _, work := range works {
		id, identified := identify(work)
		if !identified {
			id = identity{clusterOf[work.Namespace], "ManifestWork", work.Name}
		}
		if id.cluster == "" {
			continue
		}
		if found[id] == nil {
			found[id] = &SourceWorks{Cluster: id.cluster, Kind: id.kind, Name: id.name}
			grouped = append(grouped, found[id])
		}
		if w := found[id]; work.Namespace == id.cluster {
			w.klusterlet = append(w.klusterlet, work)
		} else {
			w.agent = append(w.agent, work)
		}
	}
	return grouped
}

// IsRelevant reports whether GroupBySource may have a use for a work.
func IsRelevant(work *workv1.ManifestWork) bool {
	_, identified := identify(work)
	return identified || strings.HasPrefix(work.Namespace, protocol.AddonName+"-")
}

// Delivered returns what the agent has been given, as Deliverer.Delivered does.
func (w *SourceWorks) Delivered() []Delivered { return deliveredBy(w.agent) }

func (w *SourceWorks) workSets() []*workSet {
	return []*workSet{readWorkSet(Agent, w.agent), readWorkSet(Klusterlet, w.klusterlet)}
}

// Objects returns what the works write, less what the agent has removed at its end. During a handover an object is there twice.
func (w *SourceWorks) Objects() []ReportedObject {
	var objects []ReportedObject
	for _, set := range w.workSets() {
		for _, shard := range set.shards {
			for _, e := range sortedEntries(shard.entries) {
				onlyAdopted := e.mode == modeCreateOnly && set.applier == Klusterlet
				if e.mode == modeReadOnly || onlyAdopted || shard.hasEnded(e.key) {
					continue
				}
				object := ReportedObject{Manifest: e.object, Leaving: shard.deleting()}
				if set.applier == Klusterlet {
					object.Manifest, object.OtherRole = shard.survivor(e)
				}
				if shard.reported() {
					object.ObjectStatus = shard.statusOf(e.key, set.applier, false)
				}
				object.Key = e.key
				ownedByAgent := shard.report(e.key, protocol.ConditionOwned).Status == metav1.ConditionTrue
				refusedByCluster := set.applier == Klusterlet && object.Reason == protocol.ReasonApplyFailed
				object.Outdated = object.State == Failed && (ownedByAgent || refusedByCluster)
				objects = append(objects, object)
			}
		}
	}
	return objects
}

// survivor returns the manifest that the klusterlet's applies end with, where a work repeats a name:
// each overwrites the one before, unless that would change a binding's role.
func (s *shard) survivor(first entry) (manifest *unstructured.Unstructured, otherRole bool) {
	refused := strings.Contains(s.report(first.key, workv1.ManifestApplied).Message, rebindRefusal)
	if !s.irregular {
		return first.object, refused
	}
	applied := map[int32]bool{}
	for _, status := range s.work.Status.ResourceStatus.Manifests {
		applied[status.ResourceMeta.Ordinal] = meta.IsStatusConditionTrue(status.Conditions, workv1.ManifestApplied)
	}
	manifest = first.object
	for ordinal, raw := range s.work.Spec.Workload.Manifests {
		next := &unstructured.Unstructured{}
		if next.UnmarshalJSON(raw.Raw) != nil || protocol.KeyOf(next) != first.key {
			continue
		}
		if landed := applied[int32(ordinal)]; landed || !grants.Rebinds(first.key, next, manifest) {
			manifest, refused = next, refused && !landed
		}
	}
	return manifest, refused
}

// Unconfirmed says why something that the source has withdrawn may still be on the cluster, or "".
func (w *SourceWorks) Unconfirmed() string {
	for _, set := range w.workSets() {
		for _, shard := range set.shards {
			switch pruned := shard.pruned(); {
			case pruned != nil && pruned.Status != metav1.ConditionTrue:
				return "not yet removed: " + pruned.Message
			case shard.deleting() || !shard.reported():
				return fmt.Sprintf("the %s has yet to confirm the latest change", strings.ToLower(string(set.applier)))
			}
			for _, e := range sortedEntries(shard.entries) {
				if set.applier == Klusterlet && e.mode == modeCreateOnly && !e.orphan {
					return fmt.Sprintf("the klusterlet has yet to drop %s", e.key)
				}
				if shard.probeAnswer(identity{w.Cluster, w.Kind, w.Name}, e.key).finding == objectOurs {
					return fmt.Sprintf("%s is still there in an earlier form", e.key)
				}
			}
		}
	}
	for _, object := range w.Objects() {
		// While an object only waits, the agent still takes access out of it.
		if object.Outdated && object.Key.GivesAccess() && object.Reason != protocol.ReasonWaitingForDependency {
			return fmt.Sprintf("%s could not be written, and may be there in an earlier form", object.Key)
		}
	}
	return ""
}

// Staleness says why the cluster's last report on the works may be out of date, or nil. The cluster, and
// the Lease of its agent, are nil if there is none.
func (w *SourceWorks) Staleness(cluster *clusterv1.ManagedCluster, lease *coordinationv1.Lease, now time.Time) *Problem {
	if cluster == nil {
		return &Problem{ReasonClusterNotFound, "there is no ManagedCluster " + w.Cluster}
	}
	return stalenessOf(w.Cluster, whyUnreachable(cluster), len(w.agent) > 0 && !HeardUntil(lease).After(now))
}

// Since returns when the oldest work was created.
func (w *SourceWorks) Since() time.Time {
	return slices.MinFunc(slices.Concat(w.agent, w.klusterlet), func(a, b *workv1.ManifestWork) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	}).CreationTimestamp.Time
}
