package lint

import (
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"
)

// demands is all that a selector asks of one label.
type demands struct {
	present, absent bool
	// allowed is nil while any value will do.
	allowed  sets.Set[string]
	excluded sets.Set[string]
}

func (d *demands) include(requirement *labels.Requirement) {
	values := sets.New(requirement.ValuesUnsorted()...)
	switch requirement.Operator() {
	case selection.In, selection.Equals, selection.DoubleEquals:
		d.present = true
		if d.allowed != nil {
			values = values.Intersection(d.allowed)
		}
		d.allowed = values
	case selection.NotIn, selection.NotEquals:
		d.excluded.Insert(values.UnsortedList()...)
	case selection.DoesNotExist:
		d.absent = true
	default:
		d.present = true
	}
}

func (d *demands) contradict() bool {
	return d.present && d.absent || d.allowed != nil && d.excluded.IsSuperset(d.allowed)
}

// Selector warns of a selector whose requirements contradict each other.
func (f *Findings) Selector(field string, selector labels.Selector) {
	requirements, _ := selector.Requirements()
	byKey := map[string]*demands{}
	for i := range requirements {
		key := requirements[i].Key()
		if byKey[key] == nil {
			byKey[key] = &demands{excluded: sets.New[string]()}
		}
		byKey[key].include(&requirements[i])
	}
	for _, key := range sets.List(sets.KeySet(byKey)) {
		if byKey[key].contradict() {
			f.NoEffect(field, "it can never match, since its requirements on the label %s contradict each other", key)
		}
	}
}
