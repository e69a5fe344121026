package fleet

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/clusterpermission"
	"github.com/fleetward/fleetward/pkg/work"
)

// This file has what the start and the end of a grant add to each query.

// periodOf returns the period of a manifest. One that cannot be read is a fault, which the source reports.
func periodOf(manifest *unstructured.Unstructured) validity.Period {
	period, _ := validity.OfManifest(manifest)
	return period
}

// limitInTime takes from what a permission asks for whatever its end rules out.
func (p *plan) limitInTime(d *desired, permission *rbacv1alpha1.ClusterPermission, period validity.Period) {
	within := validity.Condition(permission.Status.Conditions, permission, p.now)
	addon := p.addon(permission.Namespace, protocol.AddonName)
	works := p.works[permission.Namespace][d.source]
	// A missing addon may be on its way back from a backup, and the agent then keeps what it has.
	lacksAddon := addon.Name == "" && (works == nil || len(works.Delivered()) == 0)
	switch {
	case within != nil && within.Reason == validity.ReasonEnded:
		d.objects = nil
		d.faults = append(d.faults, endedMessage(period))
	case period.Expires() && (lacksAddon || addon.DeletionTimestamp != nil):
		d.undeliverable = "only the agent can enforce an end, and the addon is not enabled on " + permission.Namespace
	}
}

func endedMessage(period validity.Period) string {
	return "it ended at " + validity.Format(period.ExpiresAt) + ", and grants nothing"
}

// expectedState returns the state of a grant that a spec asks for and no work has.
func (p *plan) expectedState(period validity.Period) grantState {
	if period.At(p.now) == validity.NotYetValid {
		return grantState{NotYetValid, "it starts at " + validity.Format(period.NotBefore)}
	}
	return grantState{Pending, "the hub has yet to deliver it"}
}

// withPeriod corrects the state of a delivered grant by its period, which is the one that the cluster goes by.
func (p *plan) withPeriod(current grantState, delivered, wanted validity.Period) grantState {
	switch {
	case delivered.At(p.now) == validity.Ended:
		ended := validity.Format(delivered.ExpiresAt)
		return grantState{Revoking, "it ended at " + ended + ", and the cluster has yet to confirm that it is gone"}
	case current.state == Applied && !delivered.ExpiresAt.Equal(wanted.ExpiresAt):
		return grantState{Pending, "the hub has yet to deliver the change of its end"}
	}
	return current
}

// Left returns how long a grant had to run when the hub was read. It is zero once the end has passed, or if there is none.
func (a Audit) Left(grant Grant) time.Duration {
	end, err := validity.Parse(grant.ExpiresAt)
	if err != nil {
		return 0
	}
	return max(end.Sub(a.readAt), 0)
}

// addPeriod notes for how long one source gives some access. A start that has passed makes no difference any more.
func (c *clusterAccess) addPeriod(access Access, period validity.Period) {
	if period.At(c.now) != validity.NotYetValid {
		period.NotBefore = time.Time{}
	}
	known := c.periods[access]
	if !slices.ContainsFunc(known, func(other validity.Period) bool { return other.Covers(period) }) {
		c.periods[access] = append(slices.DeleteFunc(known, period.Covers), period)
	}
}

// periodOf says when the sources together give some access. It is empty if they always do, or never.
func (c *clusterAccess) periodOf(access Access) string {
	var each []string
	for _, period := range c.periods[access] {
		var limits []string
		if !period.NotBefore.IsZero() {
			limits = append(limits, "from "+validity.Format(period.NotBefore))
		}
		if period.Expires() {
			limits = append(limits, "until "+validity.Format(period.ExpiresAt))
		}
		each = append(each, strings.Join(limits, " "))
	}
	slices.Sort(each)
	return strings.Join(each, " and ")
}

// Timing says, for a table, what a change does to the time for which there is access. It is empty if nothing limits that.
func (c Change) Timing() string {
	if c.Effect != Redefined || c.Period == c.PeriodBefore {
		return c.Period
	}
	const always = "without end"
	return cmp.Or(c.Period, always) + " (was " + cmp.Or(c.PeriodBefore, always) + ")"
}

const (
	startAnnotation = "metadata.annotations[" + protocol.NotBeforeAnnotation + "]"
	endAnnotation   = "metadata.annotations[" + protocol.ExpiresAtAnnotation + "]"
)

// inSpecOf returns where a source has a field of its ClusterPermission. A FleetPermission has its times in its spec.
func inSpecOf(ref Ref, field string) string {
	if ref.Kind != KindFleetPermission {
		return field
	}
	return strings.NewReplacer(startAnnotation, "spec.notBefore", endAnnotation, "spec.expiresAt").Replace(field)
}

// checkPeriod notes what a permission's times mean today. A permission that has ended loses its objects.
func (r *Review) checkPeriod(ref Ref, rendered *clusterpermission.Rendered) {
	startField, endField := inSpecOf(ref, startAnnotation), inSpecOf(ref, endAnnotation)
	period := rendered.Period
	if period.At(r.assumed.Now) == validity.Ended {
		rendered.Objects = nil
		r.add(ref, Warning, endField, "%s", endedMessage(period))
		return
	}
	if period.At(r.assumed.Now) == validity.NotYetValid {
		r.add(ref, Note, startField, "nothing is granted before %s", validity.Format(period.NotBefore))
	}
	if period.Expires() {
		r.add(ref, Note, endField, "only the agent can enforce an end, so the cluster is taken to have the addon")
	}
}

// periodIsReported reports whether a permission's status is about its present times, and about where it now is in them.
func (s *Snapshot) periodIsReported(permission *unstructured.Unstructured, conditions []metav1.Condition, ready *metav1.Condition) bool {
	period, _ := validity.Of(permission)
	switch phase := period.At(s.now); {
	case ready.Status == metav1.ConditionUnknown:
		return true
	case ready.Status == metav1.ConditionTrue && phase == validity.Ended:
		return false
	case ready.Reason == validity.ReasonNotYetValid && phase != validity.NotYetValid:
		return false
	}
	return validity.Describes(conditions, permission)
}

// AtRest reports whether a source is not ready only because it is yet to start, or has ended.
func (r Readiness) AtRest() bool { return validity.IsAtRest(r.Reason) || isRequestAtRest(r.Reason) }

// isUnderWay reports whether a reason is that of a change which needs nobody's help.
func isUnderWay(reason string) bool {
	return reason == work.ReasonProgressing || reason == work.ReasonHandingOver || reason == validity.ReasonExpiryUnconfirmed
}
