package clusterpermission

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/conditions"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/work"
)

// Bounds of the lists in a status.
const (
	maxListedFaults = 100
	maxFaultsBytes  = 80 << 10
	// maxObjectsBytes is for the entries of resourceStatus, and maxMessagesBytes for the messages among them.
	maxObjectsBytes  = 768 << 10
	maxMessagesBytes = 80 << 10
	maxMessageBytes  = 700
	// maxStoredBytes is etcd's 1.5 MiB, less room for conditions and managed fields.
	maxStoredBytes = 1480 << 10
)

const reasonObjectFailed = "FailedApplyManifest"

// list fills in the counts and, as far as there is room beside the spec, the lists.
func (in statusInput) list(status *rbacv1alpha1.ClusterPermissionStatus) {
	room := maxStoredBytes - text.JSONSize(in.permission.Spec) - text.JSONSize(in.permission.ObjectMeta)
	roomForFaults := min(room, maxFaultsBytes)
	for _, fault := range in.rendered.Faults[:min(len(in.rendered.Faults), maxListedFaults)] {
		fault.Message = text.Shorten(fault.Message, maxMessageBytes)
		roomForFaults -= text.JSONSize(fault)
		if roomForFaults >= 0 {
			status.InvalidEntries = append(status.InvalidEntries, fault)
		}
	}

	objects := in.written()
	summary := summaryOf(objects)
	objects = append(objects, in.invalidBindings(objects)...)
	severity := map[work.State]int{work.Failed: 0, work.Pending: 1, work.Applied: 2}
	slices.SortStableFunc(objects, func(a, b work.ObjectStatus) int { return severity[a.State] - severity[b.State] })
	previous := listedObjects(&in.permission.Status)
	entries := make([]listedObject, len(objects))
	for i, object := range objects {
		entries[i] = listedObject{kind: object.Key.Kind, isBinding: object.Key.IsBinding()}
		entries[i].Name, entries[i].Namespace = object.Key.Name, object.Key.Namespace
		entries[i].Conditions = conditions.Stamp(previous[object.Key], in.permission.Generation, in.now, in.objectCondition(object))
	}
	entries = fitObjects(entries, min(room-text.JSONSize(status.InvalidEntries), maxObjectsBytes))
	for _, entry := range entries {
		status.ResourceStatus = withEntry(status.ResourceStatus, entry.kind, entry.NamespacedObjectStatus)
	}
	if len(entries) < len(objects) || len(status.InvalidEntries) < len(in.rendered.Faults) {
		summary.Note = fmt.Sprintf("cut to size, failures first: resourceStatus lists %d of %d objects, and invalidEntries %d of %d faults",
			len(entries), len(objects), len(status.InvalidEntries), len(in.rendered.Faults))
	}
	status.Summary = summary
}

func summaryOf(objects []work.ObjectStatus) *rbacv1alpha1.Summary {
	summary := &rbacv1alpha1.Summary{Total: int32(len(objects))}
	for _, object := range objects {
		switch object.State {
		case work.Applied:
			summary.Applied++
		case work.Failed:
			summary.Failed++
		}
	}
	summary.Progress = fmt.Sprintf("%d/%d", summary.Applied, summary.Total)
	return summary
}

// invalidBindings returns a failure for each binding that the spec names, and that is not among the objects because its
// entry has a fault. ACM's role assignments would take it for applied if it were not listed.
func (in statusInput) invalidBindings(objects []work.ObjectStatus) []work.ObjectStatus {
	if len(in.rendered.Faults) == 0 {
		return nil
	}
	causes := map[string]string{}
	for _, fault := range in.rendered.Faults {
		entry := entryOfField.FindString(fault.Field)
		causes[entry] = cmp.Or(causes[entry], fault.Field+": "+fault.Message)
	}
	listed := sets.New[work.Key]()
	for _, object := range objects {
		listed.Insert(object.Key)
	}
	var invalid []work.ObjectStatus
	for _, entry := range bindingEntries(&in.permission.Spec) {
		key := protocol.RBACKey(protocol.KindRoleBinding, entry.Namespace, entry.Name)
		if entry.clusterWide {
			key.Kind = protocol.KindClusterRoleBinding
		}
		// A fault of no entry, such as in the permission's period, can withhold them all.
		cause := cmp.Or(causes[entry.path.String()], causes[""])
		namesOneBinding := entry.Name != "" && (entry.clusterWide || entry.Namespace != "")
		if namesOneBinding && cause != "" && !listed.Has(key) {
			listed.Insert(key)
			invalid = append(invalid, work.ObjectStatus{Key: key, State: work.Failed, Problem: work.Problem{Message: cause}})
		}
	}
	return invalid
}

// entryOfField matches the start of a field's path, up to the spec's entry that has the field.
var entryOfField = regexp.MustCompile(`^spec\.\w+(\[\d+\])?`)

func (in statusInput) objectCondition(object work.ObjectStatus) metav1.Condition {
	const conditionType = rbacv1alpha1.ConditionTypeApplied
	switch {
	case object.State == work.Failed:
		return conditions.New(conditionType, metav1.ConditionFalse, reasonObjectFailed, text.Shorten(object.Message, maxMessageBytes))
	case in.result.Stale != nil:
		return conditions.New(conditionType, metav1.ConditionUnknown, in.result.Stale.Reason, "the cluster is not reporting")
	case object.State == work.Pending:
		// ACM's role assignments show False as an error, and Unknown as pending.
		return conditions.New(conditionType, metav1.ConditionUnknown, work.ReasonProgressing,
			text.Shorten(cmp.Or(object.Message, "not confirmed yet"), maxMessageBytes))
	}
	return conditions.New(conditionType, metav1.ConditionTrue, "AppliedManifestComplete", "Apply manifest complete")
}

func withEntry(lists *rbacv1alpha1.ResourceStatus, kind string, entry rbacv1alpha1.NamespacedObjectStatus) *rbacv1alpha1.ResourceStatus {
	if lists == nil {
		lists = &rbacv1alpha1.ResourceStatus{}
	}
	switch clusterEntry := (rbacv1alpha1.ClusterObjectStatus{Name: entry.Name, Conditions: entry.Conditions}); kind {
	case protocol.KindClusterRole:
		lists.ClusterRoles = append(lists.ClusterRoles, clusterEntry)
	case protocol.KindClusterRoleBinding:
		lists.ClusterRoleBindings = append(lists.ClusterRoleBindings, clusterEntry)
	case protocol.KindRole:
		lists.Roles = append(lists.Roles, entry)
	case protocol.KindRoleBinding:
		lists.RoleBindings = append(lists.RoleBindings, entry)
	}
	return lists
}

// listedObjects returns the conditions of the objects that a status lists.
func listedObjects(status *rbacv1alpha1.ClusterPermissionStatus) map[work.Key][]metav1.Condition {
	listed := map[work.Key][]metav1.Condition{}
	lists := status.ResourceStatus
	if lists == nil {
		return listed
	}
	for kind, entries := range map[string][]rbacv1alpha1.ClusterObjectStatus{
		protocol.KindClusterRole: lists.ClusterRoles, protocol.KindClusterRoleBinding: lists.ClusterRoleBindings,
	} {
		for _, entry := range entries {
			listed[protocol.RBACKey(kind, "", entry.Name)] = entry.Conditions
		}
	}
	for kind, entries := range map[string][]rbacv1alpha1.NamespacedObjectStatus{
		protocol.KindRole: lists.Roles, protocol.KindRoleBinding: lists.RoleBindings,
	} {
		for _, entry := range entries {
			listed[protocol.RBACKey(kind, entry.Namespace, entry.Name)] = entry.Conditions
		}
	}
	return listed
}
