package cli

import (
	"strings"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/cli/display"
	"github.com/fleetward/fleetward/internal/fleet"
)

// printPolicyChanges says who may now ask for or approve what.
func (a *app) printPolicyChanges(changes []fleet.PolicyChange) {
	verbs := map[string]string{fleetwardv1alpha1.VerbRequest: "ask for", fleetwardv1alpha1.VerbApprove: "approve"}
	for _, change := range changes {
		who, verb := change.Policy+": "+strings.Join(change.Subjects, ", "), verbs[change.Verb]
		switch change.Effect {
		case fleet.Gain:
			a.out.Line(display.Text{Style: display.Green, Value: "+  "}, display.Textf(display.Plain, "%s may %s %s", who, verb, change.Offer))
		case fleet.Loss:
			a.out.Line(display.Text{Style: display.Red, Value: "-  "},
				display.Textf(display.Plain, "%s may no longer %s %s", who, verb, change.OfferBefore))
		case fleet.Redefined:
			a.out.Line(display.Text{Style: display.Yellow, Value: "~  "},
				display.Textf(display.Plain, "%s may %s %s (was %s)", who, verb, change.Offer, change.OfferBefore))
		}
	}
}
