package input

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetward/fleetward/internal/convert"
)

// Multi Tenant Operator has kinds and versions that the hub does not serve. They are no slips of the pen, and they are
// not another project's to be skipped: the hub would refuse them, and what they ask for would not happen.

// replacements says what convert does with each kind that has no served version.
var replacements = map[string]string{
	"Extensions":                "folds it into its Tenant's spec.argocd",
	"TemplateInstance":          "folds it into its Tenant's spec.templateInstances",
	"TemplateGroupInstance":     "rewrites it as a ClusterTemplateInstance",
	"ResourceSupervisor":        "folds it into its Tenant's spec.hibernation",
	"ClusterResourceSupervisor": "folds it into its Tenant's spec.hibernation",
}

// whyNotServed says what is wrong with the type of an object that is not of a known kind. It returns nothing for an
// object that is none of Fleetward's business.
func whyNotServed(object map[string]any) []mistake {
	apiVersion, _ := object["apiVersion"].(string)
	kindName, _ := object["kind"].(string)
	group, version, _ := strings.Cut(apiVersion, "/")
	notServed := fmt.Sprintf("the hub does not serve %s of %s", kindName, apiVersion)
	if convert.Replaces(schema.GroupVersionKind{Group: group, Version: version, Kind: kindName}) {
		field := "kind"
		if kindName == "Tenant" {
			field = "apiVersion"
		}
		return []mistake{{field, notServed + ": kubectl fleetward convert " + cmp.Or(replacements[kindName], "rewrites it")}}
	}
	slips := typeMistakes(object)
	isOperators := convert.IsOperatorGroup(group) && kindName != "" && !strings.HasSuffix(kindName, "List")
	if isOperators && len(slips) == 0 {
		return []mistake{{"kind", notServed}}
	}
	return slips
}
