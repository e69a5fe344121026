package tenant

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/conditions"
	"github.com/fleetward/fleetward/internal/shared/events"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/tenant/render"
	"github.com/fleetward/fleetward/pkg/work"
)

// These limits keep a status small enough to be stored beside a large spec.
const (
	maxClustersListed = 1000
	maxEntriesListed  = 50
	maxWarningsListed = 20
	// maxDetailBytes is shared by all the clusters' messages, failures, quota use, leftovers and warnings.
	maxDetailBytes = 300 << 10
)

// statusInput is everything that a tenant's status is computed from. Its methods need no client and no clock.
type statusInput struct {
	compiled *render.Compiled
	choice   *choice
	results  []clusterResult
	// hubProblems are the hub's own, such as a refused write of the finalizer.
	hubProblems []work.Problem
	// before is the stored status.
	before *v1beta2.TenantStatus
	now    metav1.Time
}

// status returns the whole status except its showback. It sorts the results.
func (s statusInput) status() v1beta2.TenantStatus {
	slices.SortFunc(s.results, func(a, b clusterResult) int {
		return cmp.Or(a.severity()-b.severity(), cmp.Compare(a.status.Name, b.status.Name))
	})
	clusters, ready := s.clusterStatuses()
	listed, room, hasAllClusters := fitClusters(clusters)
	hasAllWarnings := s.listWarnings(listed, room)
	faults := s.faults()
	deployed, hasAllNamespaces := s.deployed()

	summary := &v1beta2.Summary{
		Total:       int32(len(clusters)),
		Ready:       ready,
		Progress:    fmt.Sprintf("%d/%d", ready, len(clusters)),
		Hibernation: summarizeHibernation(s.compiled, s.results),
	}
	if !hasAllClusters || !hasAllWarnings || len(faults) > maxEntriesListed {
		summary.Note = fmt.Sprintf("the lists are cut, failures first, to %d invalid entries, %d clusters, "+
			"%d objects and %d warnings for each, and %d KiB of messages, quota use and leftover namespaces",
			maxEntriesListed, maxClustersListed, maxFailuresListed, maxWarningsListed, maxDetailBytes>>10)
	}
	if !hasAllNamespaces {
		summary.Note = strings.TrimPrefix(summary.Note+"; "+deployedIsCut, "; ")
	}
	// The other faults may go with an edit of something else, such as a Quota.
	stalled := source.Stalled(problemsOf(faults),
		render.ReasonInvalidMetadata, render.ReasonInvalidName, render.ReasonInvalidRestriction, render.ReasonInvalidSchedule)
	readiness := s.ready()
	current := slices.Concat(conditionsOf(readiness, s.warnings()), stalled, s.conditionsForScripts(readiness))
	generation := s.compiled.Tenant.Generation
	return v1beta2.TenantStatus{
		ObservedGeneration: generation,
		Summary:            summary,
		ClassesStatus:      s.availableClasses(),
		InvalidEntries:     faults[:min(len(faults), maxEntriesListed)],
		Clusters:           listed,
		Deployed:           deployed,
		Conditions:         conditions.Stamp(s.before.Conditions, generation, s.now, current...),
	}
}

func (s statusInput) availableClasses() v1beta2.ClassesStatus {
	reported := make([]map[string][]string, len(s.results))
	for i, result := range s.results {
		reported[i] = result.classes
	}
	return s.compiled.AvailableClasses(reported)
}

// clusterStatuses returns the full status of every cluster, and how many of them are ready.
func (s statusInput) clusterStatuses() (clusters []v1beta2.ClusterStatus, ready int32) {
	for _, result := range s.results {
		cluster := result.status
		// Even a cluster that has all it was sent lacks what could not be rendered.
		if cluster.Ready == metav1.ConditionTrue && len(s.compiled.Faults) > 0 {
			cluster.Ready, cluster.Reason = metav1.ConditionFalse, s.compiled.Faults[0].Reason
		}
		if cluster.Ready == metav1.ConditionTrue {
			ready++
		}
		clusters = append(clusters, cluster)
	}
	return clusters, ready
}

// fitClusters returns the clusters that the status lists. Once there is no more room for details, the rest go without.
// It also returns the room that is left, which may be negative, and whether nothing was left out.
func fitClusters(clusters []v1beta2.ClusterStatus) (listed []v1beta2.ClusterStatus, room int, complete bool) {
	room = maxDetailBytes
	complete = len(clusters) <= maxClustersListed
	for _, cluster := range clusters {
		hasDetails := cluster.Message != "" || cluster.Quota != nil || cluster.Leftovers != nil || hasNames(cluster.Hibernation)
		if hasDetails && room >= 0 {
			room -= text.JSONSize(cluster)
		}
		if hasDetails && room < 0 {
			cluster.Message, cluster.Failures, cluster.Quota, cluster.Leftovers = "", nil, nil, nil
			cluster.Hibernation = withoutNames(cluster.Hibernation)
			complete = false
		}
		if int(cluster.Failed) > len(cluster.Failures) {
			complete = false
		}
		if len(listed) < maxClustersListed {
			listed = append(listed, cluster)
		}
	}
	return listed, room, complete
}

// faults returns the invalid entries of the spec and of its choice of clusters. A Tenant that is being deleted has none.
func (s statusInput) faults() []v1beta2.InvalidEntry {
	if s.compiled.Deleting() {
		return nil
	}
	faults := slices.Concat(s.compiled.Faults, s.choice.diagnostics().Faults)
	// A set that is not bound is a fault only while the tenant is on one of its clusters.
	for _, result := range s.results {
		fault := v1beta2.InvalidEntry(s.choice.Unbound[result.status.Name])
		if s.choice.LostToUnboundSet(result.status.Name) && !slices.Contains(faults, fault) {
			faults = append(faults, fault)
		}
	}
	return faults
}

// ready returns the Ready condition. A known problem makes it False, and otherwise a stale cluster makes it Unknown.
func (s statusInput) ready() metav1.Condition {
	problems := append(problemsOf(s.faults()), s.hubProblems...)
	var stale []work.Problem
	for _, result := range s.results {
		problem := work.Problem{Reason: result.status.Reason, Message: result.status.Name + ": " + result.status.Message}
		switch result.status.Ready {
		case metav1.ConditionFalse:
			problems = append(problems, problem)
		case metav1.ConditionUnknown:
			stale = append(stale, problem)
		}
	}
	problems = append(problems, s.choice.Waits...)

	switch {
	case s.compiled.Deleting():
		problem := work.Summarize(append(slices.Concat(problems, stale), progressing("the tenant stays until every cluster has confirmed")))
		return readyCondition(metav1.ConditionFalse, work.Problem{Reason: source.ReasonDeleting, Message: problem.Message})
	case len(problems) > 0:
		return readyCondition(metav1.ConditionFalse, work.Summarize(slices.Concat(problems, stale)))
	case len(stale) > 0:
		return readyCondition(metav1.ConditionUnknown, work.Summarize(stale))
	case len(s.results) == 0:
		return readyCondition(metav1.ConditionFalse, work.Problem{Reason: reasonNoClusters, Message: s.whyNoClusters()})
	}
	message := "in force on " + text.Count(len(s.results), "cluster")
	return readyCondition(metav1.ConditionTrue, work.Problem{Reason: source.ReasonApplied, Message: message})
}

func (s statusInput) whyNoClusters() string {
	if s.choice.byPlacement {
		return "spec.placementRefs selects no cluster"
	}
	return "no cluster but the hub has the addon " + protocol.AddonName + " enabled; enable it, or select the hub with spec.placementRefs"
}

// newProblems returns the problems that a new status shows and the stored one does not. Each gets an Event.
func (s statusInput) newProblems(after *v1beta2.TenantStatus) []work.Problem {
	known := sets.New(problemsIn(s.before)...)
	problems := slices.DeleteFunc(problemsIn(after), known.Has)
	return problems[:min(len(problems), events.Burst)]
}

// problemsIn returns the problems in a status that are worth an Event: causes, and neither their effects nor progress.
func problemsIn(status *v1beta2.TenantStatus) []work.Problem {
	problems := problemsOf(status.InvalidEntries)
	for _, condition := range status.Conditions {
		isWarning := condition.Type == v1beta1.ConditionTypeWarning || condition.Type == v1beta1.ConditionTypeUnsupported
		hasNoClusters := condition.Type == v1beta1.ConditionTypeReady && condition.Reason == reasonNoClusters
		if isWarning || hasNoClusters {
			problems = append(problems, work.Problem{Reason: condition.Reason, Message: condition.Message})
		}
	}
	for _, cluster := range status.Clusters {
		for _, object := range cluster.Failures {
			if object.Reason == protocol.ReasonWaitingForDependency {
				continue
			}
			key := work.Key{Kind: object.Kind, Namespace: object.Namespace, Name: object.Name}
			problems = append(problems, work.Problem{Reason: object.Reason, Message: fmt.Sprintf("%s: %s: %s", cluster.Name, key, object.Message)})
		}
		failsAsAWhole := cluster.Ready == metav1.ConditionFalse && cluster.Failed == 0 && cluster.Reason != work.ReasonProgressing
		if failsAsAWhole && cluster.Message != "" {
			problems = append(problems, work.Problem{Reason: cluster.Reason, Message: cluster.Name + ": " + cluster.Message})
		}
	}
	return problems
}
