package clusterpermission

import (
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// incumbentWrites sets a condition as the incumbent does, with no observedGeneration.
func incumbentWrites(conditionType string) foldChange {
	return func(f statusFold) {
		meta.SetStatusCondition(&f.permission.Status.Conditions, metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: "Theirs"})
	}
}

func TestIncumbentWrote(t *testing.T) {
	ours := func(f statusFold) { storeStatus(f) }
	theirs := incumbentWrites("AppliedRBACManifestWork")
	edit := func(f statusFold) { f.permission.Generation++ }
	for name, c := range map[string]struct {
		history []foldChange
		want    bool
	}{
		"a new permission":                {nil, false},
		"only we wrote":                   {[]foldChange{ours}, false},
		"it wrote before we came":         {[]foldChange{theirs}, false},
		"we wrote last":                   {[]foldChange{theirs, ours}, false},
		"it wrote last":                   {[]foldChange{ours, theirs}, true},
		"it wrote its Validation last":    {[]foldChange{ours, incumbentWrites("Validation")}, true},
		"a third party added a condition": {[]foldChange{ours, incumbentWrites("Audited")}, false},
		"an edit may revoke":              {[]foldChange{ours, theirs, edit}, false},
		"a deletion revokes":              {[]foldChange{ours, theirs, isDeleted}, false},
	} {
		f := appliedFold(parseInput(t, twoBindings))
		for _, change := range c.history {
			change(f)
		}
		if got := incumbentWrote(f.permission); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestATruceEnds(t *testing.T) {
	f := appliedFold(parseInput(t, twoBindings))
	storeStatus(f)
	incumbentWrites("Validation")(f)
	synctest.Test(t, func(t *testing.T) {
		var kept truces
		for i, want := range []time.Duration{time.Minute, 30 * time.Second, 0, time.Minute} {
			if got := kept.remaining(types.NamespacedName{Name: "team"}, f.permission, time.Now()); got != want {
				t.Errorf("after %d half minutes, %v remain; want %v", i, got, want)
			}
			time.Sleep(30 * time.Second) // on the fake clock
		}
	})
}
