package mirror

import "testing"

func TestAListOnItsWayDoesNotUndoOurRemoval(t *testing.T) {
	withRig(t, func(_ *testing.T, r *rig) {
		r.duringList = func() { r.Removed(itemOf("a@1")) }
		r.expireWatch()
		r.want("", "")
	})
}
