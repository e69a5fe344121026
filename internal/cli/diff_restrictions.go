package cli

import (
	"github.com/fleetward/fleetward/internal/cli/display"
	"github.com/fleetward/fleetward/internal/fleet"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/tenant/render"
)

// tenantsShown is how many of the tenants that share a change are named on its line. JSON and YAML name them all.
const tenantsShown = 10

// restrictionEffects has the sign of each effect, as for access, and the words for it.
var restrictionEffects = map[render.RestrictionEffect]struct {
	style       display.Style
	sign, words string
}{
	render.NewlyAllowed: {display.Green, "+", "newly allowed:"},
	render.NewlyRefused: {display.Red, "-", "newly refused:"},
	render.Unprotected:  {display.Yellow, "+", "a protection goes, newly allowed:"},
}

// printRestrictions prints sentences and no table, since one long list would widen every row.
func (a *app) printRestrictions(changes []fleet.RestrictionChange) {
	for _, change := range changes {
		effect := restrictionEffects[change.Effect]
		tenants := "Tenant " + text.List(change.Tenants, ", ", tenantsShown)
		a.out.Line(display.Text{Style: effect.style, Value: effect.sign + "  "}, display.Text{Value: tenants + ": " + change.Field + ": "},
			display.Text{Style: effect.style, Value: effect.words}, display.Text{Value: " " + change.What})
	}
}
