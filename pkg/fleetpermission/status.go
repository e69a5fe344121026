package fleetpermission

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/conditions"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/clusterpermission"
	"github.com/fleetward/fleetward/pkg/placement"
	"github.com/fleetward/fleetward/pkg/work"
)

const (
	maxClustersListed = 100
	maxMessageBytes   = 2000
	// clustersNamed is how many clusters a message names for one problem.
	clustersNamed = 3
)

// StatusInput is all that a parent's status depends on.
type StatusInput struct {
	Parent *Parent
	Choice *placement.Choice
	// Clusters has each cluster that has a child, or is to get one or to lose it, in any order.
	Clusters []ClusterStatus
	Now      time.Time

	// hubProblems are the hub's failures to write the parent itself.
	hubProblems []work.Problem
}

// Status adds up the clusters' statuses.
func Status(in StatusInput) fleetwardv1alpha1.FleetPermissionStatus {
	in.Clusters = slices.SortedFunc(slices.Values(in.Clusters), worstFirst)
	status := fleetwardv1alpha1.FleetPermissionStatus{ObservedGeneration: in.Parent.Generation, Summary: in.summary()}
	for _, cluster := range in.Clusters[:min(len(in.Clusters), maxClustersListed)] {
		if cluster.Ready != metav1.ConditionTrue {
			status.Clusters = append(status.Clusters, fleetwardv1alpha1.UnreadyCluster{
				Name: cluster.Name, Ready: cluster.Ready, Reason: cluster.Reason, Message: text.Shorten(cluster.Message, maxMessageBytes),
			})
		}
	}
	readiness, problem := in.readiness()
	current := []metav1.Condition{conditions.New(rbacv1alpha1.ConditionTypeReady, readiness, problem.Reason, problem.Message)}
	if !in.Parent.isDeleting() {
		current = slices.Concat(current, in.stalled(), in.warning())
		if period := in.Parent.periodCondition(in.Now); period != nil {
			current = append(current, *period)
		}
	}
	status.Conditions = conditions.Stamp(in.Parent.Status.Conditions, in.Parent.Generation, metav1.NewTime(in.Now), current...)
	return status
}

// worstFirst orders clusters: those that have failed, do not report, are on their way, and are ready.
func worstFirst(a, b ClusterStatus) int {
	rank := func(s ClusterStatus) int {
		return slices.Index([]bool{s.hasFailed(), s.Ready == metav1.ConditionUnknown, s.Ready == metav1.ConditionFalse, true}, true)
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Name, b.Name))
}

func (in StatusInput) summary() *fleetwardv1alpha1.ClusterSummary {
	summary := &fleetwardv1alpha1.ClusterSummary{Total: int32(len(in.Clusters))}
	for _, cluster := range in.Clusters {
		switch {
		case cluster.Ready == metav1.ConditionTrue:
			summary.Ready++
		case cluster.Ready == metav1.ConditionUnknown:
			summary.Unknown++
		case cluster.hasFailed():
			summary.Failed++
		}
	}
	summary.Progress = fmt.Sprintf("%d/%d", summary.Ready, summary.Total)
	return summary
}

// readiness is False for a known problem, and otherwise Unknown for a cluster that does not report.
func (in StatusInput) readiness() (metav1.ConditionStatus, work.Problem) {
	phase, period := in.Parent.PhaseAt(in.Now), in.Parent.Period()
	problems := slices.Concat(in.faults(), in.hubProblems, in.problemsWhere(withReady(metav1.ConditionFalse)))
	if phase != validity.Ended {
		problems = append(problems, in.Choice.Waits...)
	}
	stale := in.problemsWhere(withReady(metav1.ConditionUnknown))
	clusters := text.Count(len(in.Clusters), "cluster")

	switch {
	case in.Parent.isDeleting() && len(in.Clusters) == 0:
		return metav1.ConditionFalse, work.Problem{Reason: source.ReasonDeleting, Message: "access is gone from every cluster"}
	case in.Parent.isDeleting():
		message := work.Summarize(slices.Concat(problems, stale, []work.Problem{{Message: "it stays until every cluster has confirmed"}})).Message
		return metav1.ConditionFalse, work.Problem{Reason: source.ReasonDeleting, Message: message}
	case len(problems) > 0:
		return metav1.ConditionFalse, work.Summarize(slices.Concat(problems, stale))
	case len(stale) > 0:
		return metav1.ConditionUnknown, work.Summarize(stale)
	case phase == validity.Ended:
		message := fmt.Sprintf("the grant ended at %s, and no cluster has it", validity.Format(period.ExpiresAt))
		return metav1.ConditionFalse, work.Problem{Reason: validity.ReasonExpired, Message: message}
	case len(in.Clusters) == 0:
		return metav1.ConditionFalse, work.Problem{Reason: ReasonNoClusters, Message: in.whyNoClusters()}
	case phase == validity.NotYetValid:
		message := fmt.Sprintf("the grant starts at %s on %s", validity.Format(period.NotBefore), clusters)
		return metav1.ConditionFalse, work.Problem{Reason: validity.ReasonNotYetValid, Message: message}
	case in.Clusters[0].Reason == clusterpermission.ReasonNoBindings:
		return metav1.ConditionTrue, in.Clusters[0].Problem
	}
	return metav1.ConditionTrue, work.Problem{Reason: source.ReasonApplied, Message: "in force on " + clusters}
}

func (in StatusInput) whyNoClusters() string {
	if len(in.Choice.Clusters) > 0 && in.Parent.Spec.Clusters != nil {
		return "spec.clusters has none of the clusters that spec.placementRefs selects"
	}
	return "spec.placementRefs selects no cluster"
}

// faults returns what is wrong with the spec and its Placements. Those no longer matter once the grant has ended.
func (in StatusInput) faults() []work.Problem {
	if in.Parent.isDeleting() {
		return nil
	}
	faults := slices.Clone(in.Parent.Faults)
	if in.Parent.PhaseAt(in.Now) == validity.Ended {
		return source.Problems(faults)
	}
	faults = append(faults, in.Choice.Faults...)
	// A set that is not bound is a fault only while one of its clusters has a child.
	for _, cluster := range in.Clusters {
		fault := in.Choice.Unbound[cluster.Name]
		if in.Choice.LostToUnboundSet(cluster.Name) && !slices.Contains(faults, fault) {
			faults = append(faults, fault)
		}
	}
	return source.Problems(faults)
}

// stalled returns that condition if the parent or a child has a fault that only an edit of the parent can mend.
func (in StatusInput) stalled() []metav1.Condition {
	ofChildren := in.problemsWhere(func(cluster ClusterStatus) bool { return cluster.isStalled })
	faults := append(source.Problems(in.Parent.Faults), ofChildren...)
	if len(faults) == 0 {
		return nil
	}
	problem := work.Summarize(faults)
	return []metav1.Condition{conditions.New(source.ConditionStalled, metav1.ConditionTrue, problem.Reason, problem.Message)}
}

func withReady(ready metav1.ConditionStatus) func(ClusterStatus) bool {
	return func(cluster ClusterStatus) bool { return cluster.Ready == ready }
}

// problemsWhere returns the problems of some clusters. One that several have is stated once, after their names.
func (in StatusInput) problemsWhere(picks func(ClusterStatus) bool) []work.Problem {
	var shared sharedProblems
	for _, cluster := range in.Clusters {
		if picks(cluster) {
			shared.add(cluster.Problem, cluster.Name)
		}
	}
	for i, problem := range shared.problems {
		shared.problems[i].Message = text.List(shared.clusters[problem], ", ", clustersNamed) + ": " + problem.Message
	}
	return shared.problems
}

// sharedProblems has each problem once, in the order in which they were added, and the clusters that have it.
type sharedProblems struct {
	problems []work.Problem
	clusters map[work.Problem][]string
}

func (s *sharedProblems) add(problem work.Problem, cluster string) {
	if s.clusters == nil {
		s.clusters = map[work.Problem][]string{}
	}
	if s.clusters[problem] == nil {
		s.problems = append(s.problems, problem)
	}
	s.clusters[problem] = append(s.clusters[problem], cluster)
}
