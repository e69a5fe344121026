package cli

import (
	"github.com/fleetward/fleetward/internal/cli/display"
	"github.com/fleetward/fleetward/internal/fleet"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// placesShown is how many namespaces, and how many clusters, a deletion's line names. JSON and YAML name them all.
const placesShown = 10

func (a *app) printDeletions(deletions []fleet.Deletion) {
	for _, deletion := range deletions {
		namespaces, clusters := text.List(deletion.Namespaces, ", ", placesShown), text.List(deletion.Clusters, ", ", placesShown)
		a.out.Line(display.Text{Style: display.Red, Value: "-  "}, display.Textf(display.Plain, "Tenant %s: %s %s is deleted from %s on %s",
			deletion.Tenant, deletion.Kind, deletion.Name, namespaces, clusters))
	}
}
