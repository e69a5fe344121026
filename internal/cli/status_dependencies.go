package cli

import (
	"slices"
	"strings"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/cli/display"
	"github.com/fleetward/fleetward/internal/fleet"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/tenant/render"
)

// This file keeps a fault in something that Tenants use, such as a Quota, from filling each of their trees.

// failingDependencies returns the sources that Tenants can use, and whose own lines have faults.
func failingDependencies(sources []fleet.SourceStatus) []fleet.SourceStatus {
	kinds := []string{fleet.KindQuota, fleet.KindTemplate, fleet.KindNewerTemplate, fleet.KindConfig}
	return slices.DeleteFunc(slices.Clone(sources), func(source fleet.SourceStatus) bool {
		return !slices.Contains(kinds, source.Kind) || !source.Failing()
	})
}

// faultNodes returns the lines of a source's faults. Those that a dependency's own line gives become one reference to it.
func faultNodes(faults []v1beta2.InvalidEntry, dependencies []fleet.SourceStatus) []node {
	var nodes []node
	for _, fault := range faults {
		n := node{name: fault.Field, state: display.Text{Style: display.Red, Value: "Invalid"}}
		at := slices.IndexFunc(dependencies, func(dependency fleet.SourceStatus) bool { return showsFault(dependency, fault) })
		if at < 0 {
			n.explain(fault.Reason, fault.Message)
			nodes = append(nodes, n)
			continue
		}
		n.name, n.facts = dependencies[at].String(), []string{"see its own line"}
		if !slices.ContainsFunc(nodes, func(other node) bool { return other.name == n.name }) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// showsFault reports whether a dependency's message has a fault that a Tenant repeats. The Tenant begins the field
// with the dependency's kind, and with its name unless there is only one of that kind.
func showsFault(dependency fleet.SourceStatus, fault v1beta2.InvalidEntry) bool {
	kind, _, _ := strings.Cut(dependency.Kind, ".")
	prefix := kind + " " + dependency.Name + " "
	if dependency.Kind == fleet.KindConfig {
		prefix = kind + " "
	}
	field, isTheirs := strings.CutPrefix(fault.Field, prefix)
	return isTheirs && strings.Contains(dependency.Message, field+": "+fault.Message)
}

// lacksQuota reports whether a Tenant's Quota is missing or cannot be rendered.
func lacksQuota(faults []v1beta2.InvalidEntry) bool {
	return slices.ContainsFunc(faults, func(fault v1beta2.InvalidEntry) bool {
		return fault.Reason == render.ReasonQuotaNotFound || strings.HasPrefix(fault.Field, fleet.KindQuota+" ")
	})
}

// waitsForQuota reports whether a manifest waits for a ResourceQuota that the hub has not rendered.
func waitsForQuota(manifest fleet.ManifestStatus) bool {
	return manifest.IsKnockOn() && strings.HasSuffix(manifest.Message, protocol.NotDelivered) &&
		strings.Contains(manifest.Message, "ResourceQuota "+manifest.Namespace+"/"+protocol.QuotaName(""))
}
