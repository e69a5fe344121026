package apply

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/shared/conditions"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/internal/shared/watchcache"
)

const howToTakeOver = "set spec.takeOverMTO in the IntegrationConfig"

// mtoReport is what a sync has to say of MTO's objects.
type mtoReport struct {
	// isLeaving is set while the tenant leaves the cluster. Only a failed revocation matters then.
	isLeaving bool
	// stuck says why each object that keeps the spec from being in force is still there. It may say nothing.
	stuck map[protocol.Key]string
	// These name what is only warned of: protections that stay, objects that may be MTO's, namespaces that have an owner of
	// MTO's, and Groups that have only members.
	limits, unclear, tied, groups []string
	// So do these: MTO's instances whose Template the tenant lacks, and objects that no manifest adopts.
	unmatched, unadopted []string
}

// noteStuck notes why a take-over has not dealt with an object. It does nothing if there is no reason.
func (s *sourceSync) noteStuck(key protocol.Key, why string) {
	switch {
	case why == "":
		// The object has been dealt with.
	case s.mto.isLeaving:
		s.pendingDeletion[key] = why
	default:
		s.mto.remains(key, why)
	}
}

func (r *mtoReport) remains(key protocol.Key, why string) {
	if r.stuck == nil {
		r.stuck = map[protocol.Key]string{}
	}
	r.stuck[key] = why
}

// noteUntouched notes an object that the agent has no order, or too little evidence, to change.
func (s *sourceSync) noteUntouched(object mtoObject) {
	switch {
	case object.maker == possiblyMTO:
		if object.Namespace == "" || s.desired[protocol.NamespaceKey(object.Namespace)] != nil {
			s.noteUnjudged(object)
		}
	case !object.listsPeople():
		s.mto.limits = append(s.mto.limits, object.key.String())
	case object.maker == mtoForTemplate:
		s.mto.remains(object.key, "it is of a Template that the tenant does not have here; add that, or delete it")
	default:
		s.mto.remains(object.key, "")
	}
}

// noteUndoneChanges keeps the status from turning Ready in the moment before MTO undoes a change once more.
func (s *sourceSync) noteUndoneChanges() {
	for change, last := range s.cache.mto.changes {
		age := s.options.Clock.Since(last.at)
		switch {
		case age >= undoMemory:
			delete(s.cache.mto.changes, change)
		case last.isRepeat && age < undoPause && s.mto.isOn():
			s.noteStuck(change.key, undoneByMTO)
			s.wakeAfter(undoPause - age)
		}
	}
}

// mtoConditions returns the conditions in which a tenant's work reports on MTO's objects.
func (s *sourceSync) mtoConditions(work *workv1.ManifestWork) []metav1.Condition {
	if s.tenant == "" || s.mto.isLeaving {
		return nil
	}
	var current []metav1.Condition
	if f := s.mtoFault(); f != nil || s.mto.isOn() {
		current = append(current, conditionCheck{protocol.ConditionMTOGone, metav1.ConditionTrue, "NothingLeft", f.shortened()}.condition())
	}
	if warnings := s.mtoWarnings(); len(warnings) > 0 {
		message := strings.Join(warnings, "\n")
		current = append(current, conditions.New(protocol.ConditionMTOWarning, metav1.ConditionTrue, protocol.ReasonMTOObjectsRemain, message))
	}
	return conditions.Stamp(work.Status.Conditions, work.Generation, metav1.Now(), current...)
}

// mtoFault says what of MTO's keeps the spec from being in force, or returns nil.
func (s *sourceSync) mtoFault() *fault {
	var left []string
	// Access comes first, since the message has room for only a few.
	for _, key := range slices.Backward(slices.SortedFunc(maps.Keys(s.mto.stuck), protocol.Key.Compare)) {
		left = append(left, strings.TrimSuffix(key.String()+": "+s.mto.stuck[key], ": "))
	}
	list := text.List(left, "; ", namedInSummary)
	switch {
	case len(left) > 0 && s.mto.isOn():
		return faultf(protocol.ReasonMTOObjectsRemain, "not yet taken over from Multi Tenant Operator: %s", list)
	case len(left) > 0:
		return faultf(protocol.ReasonMTOObjectsRemain,
			"a removed member keeps the access that Multi Tenant Operator gave, until you %s: %s", howToTakeOver, list)
	case s.mto.unsearched == nil:
		return nil
	case errors.Is(s.mto.unsearched, watchcache.ErrStarting):
		return faultf(protocol.ReasonInProgress, "the agent is looking for Multi Tenant Operator's objects")
	}
	return faultf(protocol.ReasonMTOObjectsRemain, "the agent cannot look for Multi Tenant Operator's objects: %v", s.mto.unsearched)
}

func (s *sourceSync) mtoWarnings() (warnings []string) {
	warn := func(names []string, message string) {
		if len(names) > 0 {
			warnings = append(warnings, text.Shorten(message+": "+text.List(names, ", ", namedInSummary), maxMessageBytes))
		}
	}
	r := &s.mto
	warn(r.limits, "these limits and policies of Multi Tenant Operator apply beside the tenant's")
	warn(r.tied, "deleting Multi Tenant Operator's objects would delete these namespaces, until you "+howToTakeOver)
	warn(r.unmatched, "the tenant lacks the Templates of these instances of Multi Tenant Operator, so what they made is not adopted; "+
		"to keep it, delete them with --cascade=orphan")
	warn(r.unadopted, "no Template of the tenant's adopts these, so deleting Multi Tenant Operator's objects would delete them")
	warn(r.groups, "these Groups of Multi Tenant Operator lose members and gain none; delete them once nothing of yours refers to them")
	// Where MTO has never been, other people's bindings and limits are none of our business.
	if r.isOn() || len(r.stuck)+len(r.limits)+len(r.tied) > 0 || s.isMTOInstalled() {
		warn(r.unclear, fmt.Sprintf(protocol.MTOUnjudged+"; label each %[1]s=%[2]s "+
			"if Multi Tenant Operator did, and otherwise %[1]s=%[3]s", protocol.MTOTenantLabel, s.tenant, protocol.NotMTOs))
	}
	if r.isOn() && r.search.ProjectNamespace == "" && s.isMTOInstalled() && s.hasArgoCD() {
		warnings = append(warnings, "Multi Tenant Operator's AppProject is not looked for, "+
			"since the IntegrationConfig sets no spec.integrations.argocd.namespace")
	}
	return warnings
}
