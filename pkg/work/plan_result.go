package work

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// result works out the Result of a plan that has been carried out. An applier's report counts only if it is about the
// very spec that the plan wants. That is what keeps an old report from making a new spec Ready.
func (p *plan) result() Result {
	result := Result{Applier: p.route.applier, RequeueAfter: p.requeueAfter, Unconfirmed: p.unconfirmed()}
	upToDate := map[*shard]bool{}
	for _, set := range []*workSet{p.agent, p.klusterlet} {
		for _, shard := range set.shards {
			upToDate[shard] = shard.reported() && !shard.deleting() && !shard.remove && !shard.specChanges()
			p.addShardProblems(set, shard, upToDate[shard], &result)
			if upToDate[shard] && p.request.AgentOnly {
				p.addMTOReport(shard, &result)
			}
		}
	}
	if p.request.withdraws() {
		result.Announced, result.Gone = p.withdrawalProgress()
	} else {
		for _, object := range p.request.objects {
			status := p.objectStatus(object, upToDate)
			status.Key = object.Key()
			status.ReadOnly = object.ReadOnly
			result.Objects = append(result.Objects, status)
		}
	}

	if obstacle := p.route.obstacle; obstacle != nil && p.route.needsAdmin {
		result.Failures = slices.Insert(result.Failures, 0, *obstacle)
	} else if obstacle != nil {
		result.Waits = slices.Insert(result.Waits, 0, *obstacle)
	}
	result.Stale = p.staleness()
	result.Removing = p.awaitsCluster()
	p.addPendingRemovals(&result)
	return result
}

// withdrawalProgress returns Result.Announced and Result.Gone.
func (p *plan) withdrawalProgress() (announced, gone bool) {
	// An agent whose cluster or namespace is yet to be restored may still have objects, and has not been told.
	agentMayReturn := p.route.applier == Agent && (!p.route.needsAdmin || p.clusterState.cluster == missing)
	if agentMayReturn && len(p.agent.shards) == 0 && !p.request.announced {
		return false, false
	}
	// A source in a cluster's namespace that is being deleted must go before that namespace can be made again.
	// Its removals are stored, and go on without it.
	blocksNamespace := p.request.Owner != nil && p.clusterState.namespaceClosed
	confirmed := !p.awaitsCluster() || blocksNamespace
	noWorks := len(p.agent.shards)+len(p.klusterlet.shards) == 0
	return p.request.announced || !p.agent.refused(), noWorks && p.pendingErr == nil && confirmed
}

// refused reports whether any of the set's writes failed in a way that is worth waiting out. A klusterlet's namespace that
// is being deleted does not count: its deletion waits for us, so what could not be written there stays pending instead.
func (set *workSet) refused() bool {
	return slices.ContainsFunc(set.shards, func(s *shard) bool {
		namespaceIsGoing := set.applier == Klusterlet && apierrors.HasStatusCause(s.failure, corev1.NamespaceTerminatingCause)
		return s.failure != nil && !namespaceIsGoing
	})
}

func (p *plan) staleness() *Problem {
	needsAgent := len(p.agent.shards) > 0 || p.request.AgentOnly && p.opens(Agent)
	return stalenessOf(p.request.Cluster, p.clusterState.unreachable, p.clusterState.agentSilent && needsAgent)
}

// stalenessOf says why a cluster's last report may be out of date, or returns nil if it can be believed.
func stalenessOf(cluster, unreachable string, agentSilent bool) *Problem {
	switch {
	case unreachable != "":
		return &Problem{ReasonClusterUnreachable, fmt.Sprintf("cluster %s is unreachable: %s", cluster, unreachable)}
	case agentSilent:
		return &Problem{ReasonAgentSilent, fmt.Sprintf("the agent on %s is not reporting to the hub", cluster)}
	}
	return nil
}

// addShardProblems adds the failure or the wait of one work as a whole, if it has any.
func (p *plan) addShardProblems(set *workSet, shard *shard, upToDate bool, result *Result) {
	wait := func(reason, format string, args ...any) {
		result.Waits = appendOnce(result.Waits, Problem{reason, fmt.Sprintf(format, args...)})
	}
	applier := strings.ToLower(string(set.applier))
	var pruned *metav1.Condition
	if shard.work != nil && set.applier == Agent {
		pruned = shard.pruned()
	}
	awaitsPruning := set.applier == Agent && pruned == nil
	stuck := p.stuckRemovals(shard)
	switch {
	case shard.failure != nil && !isRace(shard.failure):
		result.Failures = append(result.Failures, Problem{protocol.ReasonDeliveryFailed,
			fmt.Sprintf("writing ManifestWork %s/%s: %v", set.namespace, shard.name, shard.failure)})
	case pruned != nil && pruned.Reason == protocol.ReasonInProgress:
		wait(ReasonProgressing, "not yet removed: %s", pruned.Message)
	case pruned != nil && pruned.Status != metav1.ConditionTrue:
		result.Failures = appendOnce(result.Failures, Problem{ReasonRemovalBlocked, "not yet removed: " + pruned.Message})
	case upToDate && len(stuck) > 0:
		result.Failures = append(result.Failures, stuck...)
	case set.applier != p.route.applier && !p.leaving():
		wait(ReasonHandingOver, "the %s is handing over to the %s", applier, strings.ToLower(string(p.route.applier)))
	case shard.deleting() || shard.remove:
		wait(ReasonProgressing, "the %s has yet to confirm that the objects of ManifestWork %s/%s are gone%s",
			applier, set.namespace, shard.name, otherFinalizers(shard))
	case !upToDate || awaitsPruning || shard.failure != nil:
		wait(ReasonProgressing, "the %s has yet to report on the latest change", applier)
	}
}

func appendOnce(problems []Problem, problem Problem) []Problem {
	if slices.Contains(problems, problem) {
		return problems
	}
	return append(problems, problem)
}

// stuckRemovals explains the objects that the klusterlet has to adopt before it can delete them, and has not adopted.
func (p *plan) stuckRemovals(shard *shard) []Problem {
	var keys []Key
	for key, e := range shard.next {
		if e.mode == modeCreateOnly {
			keys = append(keys, key)
		}
	}
	var problems []Problem
	for _, key := range sortedKeys(keys) {
		access := p.pending.klusterletRemovals[key].access(key)
		refusal := shard.report(key, workv1.ManifestApplied).Message
		problems = append(problems, Problem{ReasonRemovalBlocked, fmt.Sprintf("the klusterlet cannot drop %s yet: %s", access, refusal)})
	}
	return problems
}

func otherFinalizers(shard *shard) string {
	if shard.work == nil {
		return ""
	}
	others := slices.DeleteFunc(slices.Clone(shard.work.Finalizers), isApplierFinalizer)
	if len(others) == 0 {
		return ""
	}
	return ", and the work is held by finalizer " + strings.Join(others, ", ")
}

func (p *plan) objectStatus(object Object, upToDate map[*shard]bool) ObjectStatus {
	key := object.Key()
	if status, skipped := p.skipped[key]; skipped {
		return status
	}
	set := p.klusterlet
	if p.route.applier == Agent {
		set = p.agent
	}
	shard := set.shardOf[key]
	if shard == nil || !upToDate[shard] {
		return ObjectStatus{State: Pending}
	}
	return shard.statusOf(key, set.applier, object.ReadOnly)
}

// statusOf reads an applier's report on one object. The caller has checked that the report is about the current spec.
func (s *shard) statusOf(key Key, applier Applier, readOnly bool) ObjectStatus {
	applied := s.report(key, workv1.ManifestApplied)
	available := s.report(key, workv1.ManifestAvailable)
	degraded := s.report(key, workv1.ManifestDegraded)
	if status := statusByPeriod(applied); status != nil {
		return *status
	}
	failed := func(reason, message string) ObjectStatus {
		return ObjectStatus{State: Failed, Problem: Problem{reason, message}}
	}
	// The klusterlet polls for Available long after it applies, so an object that it wrote does not wait for that.
	availableUnchecked := available.Status == "" && !readOnly
	switch {
	case applied.Reason == protocol.ReasonInProgress:
		return ObjectStatus{State: Pending}
	case applied.Status == metav1.ConditionFalse && applier == Agent:
		return failed(applied.Reason, applied.Message)
	case applied.Status == metav1.ConditionFalse:
		return failed(klusterletReason(key, applied.Message), applied.Message)
	case applied.Status != metav1.ConditionTrue:
		return ObjectStatus{State: Pending}
	case degraded.Status == metav1.ConditionTrue:
		return failed(degraded.Reason, degraded.Message)
	case readOnly && applier == Klusterlet && available.Status == metav1.ConditionFalse:
		return failed(protocol.ReasonNotFound, "it does not exist")
	case available.Status == metav1.ConditionTrue || availableUnchecked:
		return ObjectStatus{State: Applied, LacksRole: s.report(key, protocol.ConditionRoleFound).Status == metav1.ConditionFalse}
	}
	message := cmp.Or(available.Message, "it has not been seen on the cluster yet")
	return ObjectStatus{State: Pending, Problem: Problem{ReasonProgressing, message}}
}

// klusterletReason reads a reason off the klusterlet's message, since the klusterlet has one reason for every failure.
func klusterletReason(key Key, message string) string {
	if strings.Contains(message, fmt.Sprintf("namespaces %q not found", key.Namespace)) {
		return protocol.ReasonNamespaceNotFound
	}
	if strings.Contains(message, "because it is being terminated") {
		return protocol.ReasonNamespaceTerminating
	}
	return protocol.ReasonApplyFailed
}

func sortedKeys(keys []Key) []Key {
	slices.SortFunc(keys, Key.Compare)
	return slices.Compact(keys)
}
