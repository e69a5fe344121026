package cli

import (
	"slices"

	"github.com/fleetward/fleetward/internal/fleet"
)

// picked returns the sources that a pick matches. Where it does not match a request or a FleetPermission, it may still
// match what the hub wrote for that. Finished requests are only records, so they are shown with all, or if a kind is picked.
func picked(sources []fleet.SourceStatus, pick fleet.Ref, all bool) []fleet.SourceStatus {
	found := []fleet.SourceStatus{}
	for _, source := range sources {
		switch {
		case source.IsRecord() && pick.Kind == "" && !all:
			// It is left out, with its parts.
		case matches(pick, source.Ref):
			found = append(found, source)
		default:
			found = append(found, picked(source.Parts(), pick, all)...)
		}
	}
	slices.SortFunc(found, fleet.SourceStatus.Compare)
	return found
}

func matches(pick, source fleet.Ref) bool {
	differs := func(picked, value string) bool { return picked != "" && value != "" && picked != value }
	isEitherTemplate := pick.Kind == fleet.KindTemplate && source.Kind == fleet.KindNewerTemplate
	standsForChildren := pick == fleet.Ref{Kind: fleet.KindPermission} && source.Kind == fleet.KindFleetPermission
	isOtherKind := differs(pick.Kind, source.Kind) && !isEitherTemplate && !standsForChildren
	return !isOtherKind && !differs(pick.Namespace, source.Namespace) && !differs(pick.Name, source.Name)
}
