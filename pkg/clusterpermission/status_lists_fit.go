package clusterpermission

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// ACM's role assignments count a binding as applied if resourceStatus has entries, and none for that binding. So
// room goes to the bindings first, and those that are not applied are listed either all or not at all.

// listedObject is one entry of resourceStatus.
type listedObject struct {
	rbacv1alpha1.NamespacedObjectStatus
	kind      string
	isBinding bool
}

func (o listedObject) size() int { return text.JSONSize(o.NamespacedObjectStatus) + len(",") }

func (o listedObject) isApplied() bool { return o.Conditions[0].Status == metav1.ConditionTrue }

// brief returns the entry without its message.
func (o listedObject) brief() listedObject {
	o.Conditions = slices.Clone(o.Conditions)
	o.Conditions[0].Message = ""
	return o
}

// fitObjects returns those of the entries, which come failures first, that fit into some bytes. The first keep their
// messages. It returns none if a binding that is not applied would be left out.
func fitObjects(objects []listedObject, room int) []listedObject {
	listed := make([]*listedObject, len(objects))
	add := func(picks func(listedObject) bool) (allFit bool) {
		allFit = true
		for i, object := range objects {
			if !picks(object) {
				continue
			}
			brief := object.brief()
			size := brief.size()
			allFit = allFit && size <= room
			if size <= room {
				listed[i], room = &brief, room-size
			}
		}
		return allFit
	}
	roomForMessages := maxMessagesBytes
	addMessages := func(applied bool) {
		for i, object := range objects {
			if listed[i] == nil || object.isApplied() != applied {
				continue
			}
			size := object.size() - listed[i].size()
			if size > min(room, roomForMessages) {
				return
			}
			listed[i], room, roomForMessages = &object, room-size, roomForMessages-size
		}
	}

	if !add(func(o listedObject) bool { return o.isBinding && !o.isApplied() }) {
		return nil
	}
	add(func(o listedObject) bool { return !o.isBinding && !o.isApplied() })
	addMessages(false)
	add(func(o listedObject) bool { return o.isBinding && o.isApplied() })
	add(func(o listedObject) bool { return !o.isBinding && o.isApplied() })
	addMessages(true)

	var fitted []listedObject
	for _, object := range listed {
		if object != nil {
			fitted = append(fitted, *object)
		}
	}
	return fitted
}
