package tenant

import "github.com/fleetward/fleetward/pkg/tenant/render"

// RestrictionChanges says what a tenant newly may or may not do, compared with an earlier preview. That is nil for a
// tenant that is new. The second result is false if the earlier restrictions are not known.
func (p *Preview) RestrictionChanges(tenant string, earlier *Preview) (changes []render.RestrictionChange, isKnown bool) {
	after := p.compiled[tenant]
	switch {
	case !after.Renderable():
		// Its namespaces keep the restrictions that they have.
		return nil, true
	case earlier == nil:
		return render.RestrictionChanges(nil, after), true
	case !earlier.compiled[tenant].Renderable():
		return render.RestrictionChanges(nil, after), false
	}
	return render.RestrictionChanges(earlier.compiled[tenant], after), true
}

// RestrictsObjects reports whether a tenant limits what may be made in its namespaces.
func (p *Preview) RestrictsObjects(tenant string) bool { return p.compiled[tenant].RestrictsObjects() }
