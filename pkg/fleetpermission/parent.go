package fleetpermission

import (
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/clusterpermission"
	"github.com/fleetward/fleetward/pkg/placement"
)

// Parent is a FleetPermission, as far as it could be read.
type Parent struct {
	*fleetwardv1alpha1.FleetPermission
	// Faults leave in doubt what the grant is, or when it ends. A parent that has any has no children.
	Faults []source.Fault
}

// Decode reads a FleetPermission. It cannot fail, so that one object never hides the others.
func Decode(object *unstructured.Unstructured) *Parent {
	p := &Parent{FleetPermission: &fleetwardv1alpha1.FleetPermission{}}
	stored, _ := object.Object["spec"].(map[string]any)
	spec := maps.Clone(stored)
	p.Spec.NotBefore = p.takeTime(spec, "notBefore")
	p.Spec.ExpiresAt = p.takeTime(spec, "expiresAt")
	// The API server has checked the metadata, and a status that does not fit is simply replaced.
	_ = utiljson.Unmarshal([]byte(text.JSON(object.Object["metadata"])), &p.ObjectMeta)
	_ = utiljson.Unmarshal([]byte(text.JSON(object.Object["status"])), &p.Status)
	if err := utiljson.Unmarshal([]byte(text.JSON(spec)), &p.Spec); err != nil {
		p.addFault("spec", err.Error())
	}
	p.SetGroupVersionKind(parentKind)

	// A ClusterPermission takes its times from annotations. Ignoring them here would make a grant permanent.
	if validity.IsAskedFor(p) {
		p.addFault("metadata", "an annotation or label that sets a time has no effect on this kind; "+
			"remove it, and set spec.expiresAt or spec.notBefore")
	}
	return p
}

// takeTime removes a time from a spec, and reads it. The CRD accepts times that Go's decoder does not.
func (p *Parent) takeTime(spec map[string]any, field string) *metav1.Time {
	written, isSet := spec[field].(string)
	if !isSet {
		return nil
	}
	delete(spec, field)
	moment, err := validity.Parse(written)
	if err != nil {
		p.addFault("spec."+field, err.Error())
		return nil
	}
	return &metav1.Time{Time: moment}
}

func (p *Parent) addFault(field, message string) {
	p.Faults = append(p.Faults, source.Fault{Field: field, Reason: clusterpermission.ReasonInvalidEntry, Message: message})
}

func (p *Parent) key() types.NamespacedName {
	return types.NamespacedName{Namespace: p.Namespace, Name: p.Name}
}

func (p *Parent) isDeleting() bool { return p.DeletionTimestamp != nil }

// refs returns the names in spec.placementRefs.
func (p *Parent) refs() []string {
	names := make([]string, len(p.Spec.PlacementRefs))
	for i, ref := range p.Spec.PlacementRefs {
		names[i] = ref.Name
	}
	return names
}

// Placements returns what to ask package placement for.
func (p *Parent) Placements() placement.Request {
	names := make([]types.NamespacedName, len(p.Spec.PlacementRefs))
	for i, ref := range p.Spec.PlacementRefs {
		names[i] = types.NamespacedName{Namespace: p.Namespace, Name: ref.Name}
	}
	return placement.Request{Owner: p, Noun: "permission", Placements: names}
}

// Period returns when the grant is in force. A fraction of a second is rounded so that the period only shrinks.
func (p *Parent) Period() validity.Period {
	period := validity.Between(p.Spec.NotBefore, p.Spec.ExpiresAt)
	period.NotBefore = period.NotBefore.Add(time.Second - 1).Truncate(time.Second)
	period.ExpiresAt = period.ExpiresAt.Truncate(time.Second)
	return period
}

// periodCondition returns the condition that the children have for the same times, or nil if there are none.
func (p *Parent) periodCondition(now time.Time) *metav1.Condition {
	annotated := &metav1.ObjectMeta{CreationTimestamp: p.CreationTimestamp}
	p.Period().Annotate(annotated)
	return validity.Condition(p.Status.Conditions, annotated, now)
}

// PhaseAt says whether the grant should be in force. An end that the status has seen pass stays passed.
func (p *Parent) PhaseAt(now time.Time) validity.Phase {
	condition := p.periodCondition(now)
	if condition != nil && condition.Reason == validity.ReasonEnded {
		return validity.Ended
	}
	return p.Period().At(now)
}
