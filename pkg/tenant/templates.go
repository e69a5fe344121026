package tenant

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	templatesv1alpha1 "github.com/fleetward/fleetward/api/templates/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/lint"
	"github.com/fleetward/fleetward/pkg/tenant/render"
)

// Template is served in two groups: the older tenantoperator.stakater.com, and the newer templates.stakater.com. An
// instance names a Template without a group, and nothing on a cluster records the group. This file decides which of
// two Templates of one name counts. Both have the same fields, so both are decoded into the older group's type.

// supersededAnnotation is on a Template of the older group whose place the newer one has taken. If the newer one then
// goes missing, as in a restore, the older one does not bring back what was edited out since.
const supersededAnnotation = "fleetward.io/superseded"

// templateStores has the Templates of both groups.
type templateStores struct {
	older, newer *store[v1alpha1.Template]
	// checked has a checkedTemplate for each name, so that an edit of a Tenant does not wait for its Templates' checks.
	checked sync.Map
}

type checkedTemplate struct {
	version  string
	template *render.Template
}

// templatePair is the Templates of one name. Either may be nil.
type templatePair struct{ older, newer *storedTemplate }

func (s *templateStores) pair(name string) templatePair {
	return templatePair{older: s.older.find("", name), newer: s.newer.find("", name)}
}

func isLive[T any](object *stored[T]) bool { return object != nil && object.DeletionTimestamp == nil }

func (p templatePair) isSuperseded() bool {
	return p.older != nil && p.older.Annotations[supersededAnnotation] != ""
}

// counting returns the Template that instances use, or nil. That is the newer one, unless only it is being deleted
// and the two are the same. An older one that differs could bring back access, and a deleted CRD deletes the newer too.
func (p templatePair) counting() *storedTemplate {
	switch {
	case p.newer == nil && p.isSuperseded():
		return nil
	case p.newer == nil, isLive(p.older) && !isLive(p.newer) && haveSameContent(p.older.value, p.newer.value):
		return p.older
	}
	return p.newer
}

// findTemplate returns the Template that counts for a name, or nil. If there is none and a group has not been listed,
// it returns a stand-in that is unreadable for that reason.
func (in *inputs) findTemplate(ctx context.Context, name string) *storedTemplate {
	listErr := cmp.Or(in.templates.older.Listed(ctx, in.remainingWait()), in.templates.newer.Listed(ctx, in.remainingWait()))
	counting := in.templates.pair(name).counting()
	if counting == nil && listErr != nil {
		return unlisted[v1alpha1.Template](listErr)
	}
	return counting
}

// check is checkTemplate with a cache.
func (s *templateStores) check(name string, template *storedTemplate) *render.Template {
	if template == nil || template.unreadable != nil {
		return checkTemplate(template)
	}
	found, _ := s.checked.Load(name)
	checked, _ := found.(checkedTemplate)
	if checked.version != template.version() {
		checked = checkedTemplate{version: template.version(), template: checkTemplate(template)}
		s.checked.Store(name, checked)
	}
	return checked.template
}

func (s *templateStores) forgetChecked(name string) { s.checked.Delete(name) }

// diagnosticsOf returns what the status of one of the two Templates says.
func (p templatePair) diagnosticsOf(template *storedTemplate) render.Diagnostics {
	counting := p.counting()
	var ignored render.Diagnostics
	switch {
	case template == counting:
		return checkTemplate(template).OwnDiagnostics()
	case counting == nil:
		ignored.Faultf("metadata", ReasonIgnored, "the Template of %s that took its place is missing; restore that, "+
			"or remove the annotation %s to use this one", templatesv1alpha1.GroupVersion.Group, supersededAnnotation)
	case haveSameContent(template.value, counting.value):
		diagnostics := checkTemplate(template).OwnDiagnostics()
		diagnostics.AddWarning(lint.ReasonNoEffect,
			fmt.Sprintf("metadata.name: the Template of this name in %s counts, so this copy can be deleted", p.groupOf(counting)))
		return diagnostics
	default:
		ignored.Faultf("metadata", ReasonIgnored, "the Template of this name in %s counts, and differs; edit that one, and delete this one",
			p.groupOf(counting))
	}
	return ignored
}

func (p templatePair) groupOf(template *storedTemplate) string {
	if template == p.newer {
		return templatesv1alpha1.GroupVersion.Group
	}
	return v1alpha1.GroupVersion.Group
}

func haveSameContent(a, b *v1alpha1.Template) bool {
	return equality.Semantic.DeepEqual(a.Parameters, b.Parameters) && equality.Semantic.DeepEqual(a.Resources, b.Resources)
}

// newTemplateController returns the controller of the Templates of one group.
func newTemplateController(in *inputs, group *store[v1alpha1.Template], wake *waker, clock clock.PassiveClock) reconcile.Reconciler {
	isNewer := group == in.templates.newer
	inspect := func(template *storedTemplate) dependency {
		pair := in.templates.pair(template.Name)
		if isNewer {
			pair.newer = template
		} else {
			pair.older = template
		}
		found := dependency{storedStatus: template.value.Status, diagnostics: pair.diagnosticsOf(template), isUsedBy: noTenant}
		trial := in.charts.Begin(templateAsChartUser(template.Name, isNewer))
		defer trial.End()
		if template == pair.counting() {
			in.templates.check(template.Name, template).TryChart(render.Charts{Lookup: trial.Lookup}, &found.diagnostics)
			found.isUsedBy, found.instances = usesTemplate(template.Name), in.instancesOf(template.Name)
		}
		switch {
		case isNewer:
			// Only a deletion that the hub has seen gives the older one its place back.
			isHandingBack := pair.counting() == pair.older && pair.isSuperseded()
			found.isHeld = isLive(pair.older) && (isHandingBack || isLive(template))
		case pair.counting() == pair.newer && pair.newer != nil:
			found.annotations = map[string]string{supersededAnnotation: "true"}
		case pair.newer != nil:
			found.annotations = map[string]string{supersededAnnotation: ""}
		}
		return found
	}
	controller := &dependencyController[v1alpha1.Template]{
		inputs: in, objects: group, inspect: inspect, clock: clock, onOwnEdit: wake.template,
	}
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		// A finalizer must not go while it is unknown whether the Template counts, or who uses it.
		wait := in.remainingWait()
		err := cmp.Or(in.templates.older.Listed(ctx, wait), in.templates.newer.Listed(ctx, wait), in.instances.Listed(ctx, wait))
		if err != nil {
			return reconcile.Result{}, err
		}
		if group.find("", request.Name) == nil {
			in.charts.Begin(templateAsChartUser(request.Name, isNewer)).End()
		}
		return controller.Reconcile(ctx, request)
	})
}
