package fleet

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/text"
)

// This file finds access that is on the hub and not in a file. kubectl apply removes only what its last run had, so it
// leaves what was patched in, or was applied on the server's side.

// namesShown is how many of a field's members are named.
const namesShown = 5

var bindingFields = []string{
	"spec.roleBindings", "spec.clusterRoleBindings", "spec.clusterRoleBinding",
	"spec.clusterRoleBinding.subject", "spec.clusterRoleBinding.subjects",
}

// accessFields has, for each kind, the fields that say who has access.
var accessFields = map[string][]string{
	KindPermission:      bindingFields,
	KindFleetPermission: bindingFields,
	KindPolicy:          usersAndGroupsIn("spec.requesters", "spec.approvers"),
	KindConfig:          append(usersAndGroupsIn("spec.accessControl.privileged"), "spec.accessControl.privileged.serviceAccounts"),
	KindTenant: usersAndGroupsIn("spec.owners", "spec.editors", "spec.viewers",
		"spec.accessControl.owners", "spec.accessControl.editors", "spec.accessControl.viewers"),
}

func usersAndGroupsIn(parents ...string) (fields []string) {
	for _, parent := range parents {
		fields = append(fields, parent+".users", parent+".groups")
	}
	return fields
}

func valueIn(object *unstructured.Unstructured, field string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Split(field, ".")...) // A wrong type is reported elsewhere.
	return value
}

// unremovedAccess describes the members and bindings that an object still has after a file that lacks them is applied.
func unremovedAccess(merged, file *unstructured.Unstructured) (lines []string) {
	reported := ""
	for _, field := range accessFields[file.GetKind()] {
		value := valueIn(merged, field)
		entries, isList := value.([]any)
		isEmpty := value == nil || isList && len(entries) == 0
		isInReported := strings.HasPrefix(field, reported+".")
		if isEmpty || isInReported || valueIn(file, field) != nil {
			continue
		}
		reported = field
		lines = append(lines, fmt.Sprintf("%s: the hub has %s%s, which the file lacks and kubectl apply would not remove; "+
			"set it to null in the file and apply that, or add it to the file", refOf(file), field, namesIn(entries)))
	}
	return lines
}

// namesIn returns a list of members in brackets, or "" for a list of anything else.
func namesIn(entries []any) string {
	var names []string
	for _, entry := range entries {
		name, isName := entry.(string)
		if isName {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return " (" + text.List(names, ", ", namesShown) + ")"
}
