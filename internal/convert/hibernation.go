package convert

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// foldSchedule gives a Tenant the schedule of the supervisors that cover it, or a part of it.
func (c *conversion) foldSchedule(t *tenant, supervisors []*supervisor) {
	if len(supervisors) == 0 {
		return
	}
	if t.spec.Hibernation != nil {
		c.compareWithOwnSchedule(t, supervisors)
		return
	}
	isWhole, differs, covered := false, false, sets.New[string]()
	for _, s := range supervisors {
		isWhole = isWhole || s.whole.Has(t)
		differs = differs || s.schedule != supervisors[0].schedule
		covered.Insert(s.namespaces[t]...)
	}
	obstacle := ""
	switch {
	case differs:
		obstacle = "it can have one schedule, and its supervisors have several"
	case !isWhole && c.setsExclusion(t):
		obstacle = "only a part of it is to sleep, and its metadata already sets " + protocol.ExcludeAnnotation
	}
	if obstacle != "" {
		for _, s := range supervisors {
			c.lose(s.object, "spec", "Tenant %s stays awake, since %s", t.name(), obstacle)
		}
		return
	}
	t.set(supervisors[0].schedule, "spec", "hibernation")
	for _, s := range supervisors {
		c.noteFolded(s.object, t, "spec.hibernation")
	}
	c.warn(supervisors[0].object, "spec", "in Tenant %s, CronJobs and all else that can be scaled now sleep too: exclude what must run",
		t.name())
	if !isWhole {
		c.keepOthersAwake(t, supervisors[0], sets.List(covered))
	}
}

func (c *conversion) compareWithOwnSchedule(t *tenant, supervisors []*supervisor) {
	for _, s := range supervisors {
		switch {
		case s.schedule != *t.spec.Hibernation:
			c.lose(s.object, "spec", "Tenant %s has a different schedule of its own, which stays", t.name())
		case excludes(t.spec.CommonMetadata):
			c.lose(s.object, "spec", "Tenant %s already has this schedule, but only for the namespaces that its metadata picks", t.name())
		default:
			c.note(s.object, "", "left out for Tenant %s, which already has this schedule", t.name())
		}
	}
}

// setsExclusion reports whether the exclusion annotation is set in a way that keepOthersAwake would override, or that
// would override it.
func (c *conversion) setsExclusion(t *tenant) bool {
	letsSleep := func(entry v1beta2.SpecificMetadata) bool {
		_, isSet := entry.Annotations[protocol.ExcludeAnnotation]
		return isSet && !excludes(entry.Metadata)
	}
	shared := text.JSON([]any{t.spec.CommonMetadata, t.spec.SandboxMetadata, c.config})
	return strings.Contains(shared, protocol.ExcludeAnnotation) || slices.ContainsFunc(t.spec.SpecificMetadata, letsSleep)
}

// keepOthersAwake excludes all of a tenant's namespaces from its schedule, and takes that back for some. Naming the
// others instead would let sandboxes and later namespaces sleep.
func (c *conversion) keepOthersAwake(t *tenant, s *supervisor, covered []string) {
	// A namespace that has joined may be excluded by an entry that findNamespaces could not place.
	awake := sets.New[string]()
	for _, entry := range t.spec.SpecificMetadata {
		if excludes(entry.Metadata) {
			awake.Insert(entry.Namespaces...)
		}
	}
	covered = slices.DeleteFunc(covered, awake.Has)
	t.set("true", append(t.pathOf(v1beta2.FieldCommonMetadata), "annotations", protocol.ExcludeAnnotation)...)
	t.add(v1beta2.SpecificMetadata{
		Namespaces: covered,
		Metadata:   v1beta1.Metadata{Annotations: map[string]v1beta1.Scalar{protocol.ExcludeAnnotation: "false"}},
	}, t.pathOf(v1beta2.FieldSpecificMetadata)...)

	unseen := ""
	if slices.ContainsFunc(covered, func(name string) bool { return !c.namespaces[name].isExported }) {
		unseen = ", and overrides any that they have set: add the output of kubectl get namespaces -o yaml to keep those"
	}
	c.warn(s.object, "spec", "of Tenant %s only %s will sleep: the Tenant now sets the annotation %s in place of its owners%s",
		t.name(), listOf(covered), protocol.ExcludeAnnotation, unseen)
}
