package tenant

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	templatesv1alpha1 "github.com/fleetward/fleetward/api/templates/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/hub/lint"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/conditions"
	"github.com/fleetward/fleetward/internal/shared/events"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/tenant/render"
	"github.com/fleetward/fleetward/pkg/work"
)

const maxUnreadyListed = 100

// placedResult is an instance's result for one tenant on one cluster.
type placedResult struct {
	cluster, tenant string
	instanceResult
}

// severity orders results: failing ones, then those on their way, then stale ones, then those that are ready.
func (r instanceResult) severity() int {
	asTenants := clusterResult{failing: r.ready == metav1.ConditionFalse && r.problem.Reason != work.ReasonProgressing}
	asTenants.status.Ready = r.ready
	return asTenants.severity()
}

// instanceStatusInput is everything that an instance's status is computed from. Its methods need no client and no clock.
type instanceStatusInput struct {
	instance    *storedInstance
	diagnostics render.Diagnostics
	results     []placedResult
	// laggingTenants have yet to take in the instance's latest change. missingTenants have works and no Tenant,
	// and may have or lack its objects.
	laggingTenants, missingTenants []string
	now                            metav1.Time
}

// isGone reports whether the instance is being deleted, and every cluster has confirmed that nothing of it is left.
func (s *instanceStatusInput) isGone() bool {
	return !isLive(s.instance) && len(s.results)+len(s.laggingTenants)+len(s.missingTenants) == 0
}

// status returns the whole status. It sorts the results.
func (s *instanceStatusInput) status() templatesv1alpha1.ClusterTemplateInstanceStatus {
	slices.SortFunc(s.results, func(a, b placedResult) int {
		return cmp.Or(a.severity()-b.severity(), cmp.Compare(a.cluster, b.cluster), cmp.Compare(a.tenant, b.tenant))
	})
	unready, total := s.unreadyClusters()
	status := templatesv1alpha1.ClusterTemplateInstanceStatus{
		Progress: fmt.Sprintf("%d/%d", total-len(unready), total),
		Clusters: unready[:min(len(unready), maxUnreadyListed)],
	}
	for _, result := range s.results {
		status.NamespaceCount += int32(result.namespaces)
	}
	ready := s.ready(unready, total, int(status.NamespaceCount))
	// The other faults may go with an edit of something else, such as the Template.
	isOfSelector := func(fault v1beta2.InvalidEntry) bool { return fault.Field == "spec.selector" }
	var stalled []metav1.Condition
	if at := slices.IndexFunc(s.diagnostics.Faults, isOfSelector); at >= 0 {
		stalled = source.Stalled(problemsOf(s.diagnostics.Faults[at:at+1]), render.ReasonInvalidTemplate)
	}
	current := append(conditionsOf(ready, s.warnings(ready)), stalled...)
	status.ObservedGeneration = s.instance.Generation
	status.Conditions = conditions.Stamp(s.instance.value.Status.Conditions, s.instance.Generation, s.now, current...)
	return status
}

// unreadyClusters returns the clusters that are not ready, the worst first, and the number of all that the instance concerns.
func (s *instanceStatusInput) unreadyClusters() (unready []templatesv1alpha1.UnreadyCluster, total int) {
	problems := map[string][]work.Problem{}
	for _, result := range s.results {
		earlier, seen := problems[result.cluster]
		if result.ready == metav1.ConditionTrue {
			problems[result.cluster] = earlier
			continue
		}
		if !seen {
			unready = append(unready, templatesv1alpha1.UnreadyCluster{Name: result.cluster, Ready: result.ready})
		}
		message := "tenant " + result.tenant + ": " + result.problem.Message
		problems[result.cluster] = append(earlier, work.Problem{Reason: result.problem.Reason, Message: message})
	}
	for i := range unready {
		problem := work.Summarize(problems[unready[i].Name])
		unready[i].Reason, unready[i].Message = storableReason(problem.Reason), text.Shorten(problem.Message, 2*render.MaxMessageBytes)
	}
	return unready, len(problems)
}

// ready returns the Ready condition. A known problem makes it False, and otherwise a stale cluster makes it Unknown.
func (s *instanceStatusInput) ready(unready []templatesv1alpha1.UnreadyCluster, clusters, namespaces int) metav1.Condition {
	problems := problemsOf(s.diagnostics.Faults)
	var stale []work.Problem
	for _, cluster := range unready {
		problem := work.Problem{Reason: cluster.Reason, Message: cluster.Name + ": " + cluster.Message}
		if cluster.Ready == metav1.ConditionUnknown {
			stale = append(stale, problem)
		} else {
			problems = append(problems, problem)
		}
	}
	if len(s.laggingTenants) > 0 {
		slices.Sort(s.laggingTenants)
		problems = append(problems, progressing("the hub has yet to update the Tenants %s", text.List(s.laggingTenants, ", ", 5)))
	}
	if len(s.missingTenants) > 0 {
		problems = append(problems, progressing("the tenants %s are on clusters and not on the hub", text.List(s.missingTenants, ", ", 5)))
	}

	switch {
	case !isLive(s.instance):
		problem := work.Summarize(append(slices.Concat(problems, stale), progressing("it stays until every cluster has confirmed")))
		return readyCondition(metav1.ConditionFalse, work.Problem{Reason: source.ReasonDeleting, Message: problem.Message})
	case len(problems) > 0:
		return readyCondition(metav1.ConditionFalse, work.Summarize(slices.Concat(problems, stale)))
	case len(stale) > 0:
		return readyCondition(metav1.ConditionUnknown, work.Summarize(stale))
	}
	message := fmt.Sprintf("in force in %s on %s", text.Count(namespaces, "namespace"), text.Count(clusters, "cluster"))
	return readyCondition(metav1.ConditionTrue, work.Problem{Reason: source.ReasonApplied, Message: message})
}

// newProblems returns the problems that deserve an Event, and that the stored status does not have.
func (s *instanceStatusInput) newProblems(after *templatesv1alpha1.ClusterTemplateInstanceStatus) []work.Problem {
	known := sets.New(problemsOfInstance(&s.instance.value.Status)...)
	problems := slices.DeleteFunc(problemsOfInstance(after), known.Has)
	return problems[:min(len(problems), events.Burst)]
}

// problemsOfInstance returns the faults, failures and warnings in a status, and leaves out what is merely under way.
func problemsOfInstance(status *templatesv1alpha1.ClusterTemplateInstanceStatus) (problems []work.Problem) {
	told := sets.New(work.ReasonProgressing, source.ReasonDeleting)
	for _, cluster := range status.Clusters {
		if cluster.Ready == metav1.ConditionFalse && cluster.Reason != work.ReasonProgressing {
			problems = append(problems, work.Problem{Reason: cluster.Reason, Message: cluster.Name + ": " + cluster.Message})
			told.Insert(cluster.Reason)
		}
	}
	for _, condition := range status.Conditions {
		isWarning := condition.Type == v1beta1.ConditionTypeWarning || condition.Type == v1beta1.ConditionTypeUnsupported
		isUnready := condition.Type == v1beta1.ConditionTypeReady && condition.Status == metav1.ConditionFalse
		if isWarning || isUnready && !told.Has(condition.Reason) {
			problems = append(problems, work.Problem{Reason: condition.Reason, Message: condition.Message})
		}
	}
	return problems
}

// warnings returns the instance's own diagnostics, together with the warnings of the renders.
func (s *instanceStatusInput) warnings(ready metav1.Condition) render.Diagnostics {
	all := render.Diagnostics{Unsupported: s.diagnostics.Unsupported}
	for _, warning := range s.diagnostics.Warnings {
		all.AddWarning(s.diagnostics.ReasonOf(warning), warning)
	}
	var ofRenders []string
	for _, result := range s.results {
		ofRenders = append(ofRenders, result.warnings...)
	}
	slices.Sort(ofRenders)
	for _, warning := range ofRenders {
		all.Warnf("%s", warning)
	}
	if ready.Status == metav1.ConditionTrue && len(s.results) == 0 {
		all.AddWarning(lint.ReasonNoEffect, "spec.selector: it picks no tenant's namespace, so nothing is made")
	}
	return all
}
