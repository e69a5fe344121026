// Package manifests embeds what the hub ships to managed clusters, and what it expects the chart to have installed.
package manifests

import "embed"

// Agent has the agent's objects in agent/, one to a file. They are plain YAML:
// the addon manager fills in whatever differs between clusters.
//
//go:embed agent/*.yaml
var Agent embed.FS

// AccessRequestPolicy is the ValidatingAdmissionPolicy that holds AccessRequests to their authors.
//
//go:embed chart/admission/policy.yaml
var AccessRequestPolicy []byte

// AccessRequestBinding puts AccessRequestPolicy into force.
//
//go:embed chart/admission/binding.yaml
var AccessRequestBinding []byte
