package render

import (
	"slices"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/work"
)

// This file keeps new members out of a cluster on which the tenant's restrictions cannot be in force. Where they can,
// the agent does the waiting: see protocol.AwaitsAnnotation.

// restrictionsKey is the key of an object that no work ever contains. As with levelKey, a binding that needs it gains
// nobody, and still loses whoever has left.
var restrictionsKey = work.Key{Kind: "Confirmation", Name: "of the tenant's restrictions"}

func (c *Compiled) restrictionsQuestion() fleetwardv1alpha1.RestrictionsQuestion {
	return fleetwardv1alpha1.RestrictionsQuestion{Classes: c.restrictions.unlimitedClasses(), Isolation: c.isIsolated()}
}

// restrictionsReport returns nil if the agent is too old to give one. A cluster that has reported nothing, as for the
// plugin, is taken to have a current agent and no NetworkPolicy.
func (cluster *ClusterInput) restrictionsReport() *fleetwardv1alpha1.RestrictionsReport {
	if cluster.Report.ObservedGeneration == 0 && cluster.Report.Restrictions == nil {
		return &fleetwardv1alpha1.RestrictionsReport{Isolation: &fleetwardv1alpha1.IsolationReport{}}
	}
	return cluster.Report.Restrictions
}

// finishRestrictions says what keeps the restrictions from being in force, and has all new access wait if anything does.
// It must be called once all objects are rendered.
func (r *renderer) finishRestrictions() {
	withholds := r.checkRestrictions()
	r.warnOfWidened()
	r.warnOfClosed()
	awaited := r.restrictions.annotations[protocol.AwaitsAnnotation]
	for i := range r.out.Objects {
		object := &r.out.Objects[i]
		key := object.Key()
		isProject := key.IsProject() && madeForOf(object.Manifest) == protocol.MadeForProject
		if isProject {
			protocol.SetAnnotation(object.Manifest, protocol.AwaitsAnnotation, awaited)
		}
		if key.IsRole() && key.Name == ownersRolePrefix+r.Tenant.Name && key.Namespace == "" {
			protocol.SetAnnotation(object.Manifest, protocol.AwaitsAnnotation, r.restrictions.namespacePolicy)
		}
		if withholds && (key.IsBinding() || isProject) {
			object.Needs = append(slices.Clip(object.Needs), restrictionsKey)
		}
	}
}

// checkRestrictions adds the cluster's problems to the render, and reports whether new members must wait.
func (r *renderer) checkRestrictions() (withholds bool) {
	fail := func(message string) {
		r.out.Failures = append(r.out.Failures, work.Problem{Reason: ReasonRestrictionsUnconfirmed, Message: message})
	}
	report := r.cluster.restrictionsReport()
	if report != nil && report.Error != "" {
		fail("the agent cannot read what the restrictions depend on: " + text.Shorten(report.Error, MaxMessageBytes))
	}
	isRestricted := r.restrictions.used.Len() > 0 || r.restrictions.namespacePolicy != ""
	skipsRoutes := r.cluster.OpenShift && !r.cluster.ProjectServer.RunsPolicies
	switch {
	case !isRestricted:
		return false
	case report == nil:
		fail("the agent is too old to put the tenant's restrictions in force, so new members wait; it must be of the hub's release")
	case skipsRoutes && r.restrictions.used.Has(onHosts):
		fail("OpenShift runs no admission policy on Routes before 4.18, so spec.hostValidationConfig cannot hold, and new members wait")
	case r.isIsolated() && report.Isolation == nil:
		r.out.Waits = append(r.out.Waits, work.Problem{
			Reason: work.ReasonProgressing, Message: "the agent has yet to report the tenant's NetworkPolicies",
		})
	default:
		return r.restrictions.deniesTooMany
	}
	return true
}
