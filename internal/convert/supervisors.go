package convert

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/schedule"
)

// This file works out what each ResourceSupervisor and ClusterResourceSupervisor surely puts to sleep.

// maxSelections limits the supervisors that have a selector, times the tenants and namespaces that each is tried on.
const maxSelections = 1_000_000

// supervisorSpec is the newest shape of a supervisor, which can say all that the others can.
type supervisorSpec struct {
	Schedule struct {
		Sleep string `json:"sleepSchedule"`
		Wake  string `json:"wakeSchedule"`
	} `json:"schedule"`
	Namespaces struct {
		Names    []string               `json:"names"`
		Selector *v1beta1.LabelSelector `json:"labelSelector"`
	} `json:"namespaces"`
	ArgoCD struct {
		Namespace   string   `json:"namespace"`
		AppProjects []string `json:"appProjects"`
	} `json:"argocd"`
}

// supervisor is a supervisor whose schedule a Tenant can have.
type supervisor struct {
	*object
	schedule v1beta2.Hibernation
	// whole has the tenants that it covers with all their namespaces, present and future.
	whole sets.Set[*tenant]
	// namespaces has what else it covers, by tenant.
	namespaces map[*tenant][]string
}

func (c *conversion) foldSupervisors() error {
	byTenant, selections := map[*tenant][]*supervisor{}, 0
	for _, o := range c.each(roleSupervisor) {
		if o.get("spec", "namespaces", "labelSelector") != nil {
			selections += len(c.namespaces) + len(c.tenants)
		}
		if selections > maxSelections {
			return fmt.Errorf("the supervisors' selectors, times the tenants and namespaces, pass the limit of %d: give fewer files",
				maxSelections)
		}
		s := c.readSupervisor(o)
		if s == nil {
			continue
		}
		for t := range s.whole.Union(sets.KeySet(s.namespaces)) {
			byTenant[t] = append(byTenant[t], s)
		}
	}
	for _, o := range c.each(roleTenant) {
		t := c.tenants[o.name()]
		c.foldSchedule(t, byTenant[t])
	}
	return nil
}

// readSupervisor returns nil for a supervisor that is not carried over.
func (c *conversion) readSupervisor(o *object) *supervisor {
	scheduleField := "spec.schedule"
	if o.get("spec", "hibernation") != nil {
		scheduleField = "spec.hibernation"
		o.move(scheduleField, "spec.schedule")
	}
	names, isList := o.get("spec", "namespaces").([]any)
	if isList {
		o.set(fields{"names": names}, "spec", "namespaces")
	}
	tidySelector(o.part("spec", "namespaces", "labelSelector"))
	spec, ok := decodeSpec[supervisorSpec](c, o)
	if !ok {
		return nil
	}
	_, err := schedule.Plan{Sleep: spec.Schedule.Sleep, Wake: spec.Schedule.Wake}.Parse()
	switch {
	case spec.Schedule.Sleep == "" || spec.Schedule.Wake == "":
		c.loseWhole(o, scheduleField, "a Tenant needs both a sleepSchedule and a wakeSchedule, and cannot sleep for good")
		return nil
	case err != nil:
		c.loseWhole(o, scheduleField, "%v", err)
		return nil
	}
	s := &supervisor{
		object: o, schedule: v1beta2.Hibernation{SleepSchedule: spec.Schedule.Sleep, WakeSchedule: spec.Schedule.Wake},
		whole: sets.New[*tenant](), namespaces: map[*tenant][]string{},
	}
	findings := len(c.findings)
	c.findCovered(s, spec)
	if len(s.whole)+len(s.namespaces) == 0 && len(c.findings) == findings {
		c.note(o, "", "left out, since it puts no namespace to sleep")
	}
	return s
}

func (c *conversion) findCovered(s *supervisor, spec supervisorSpec) {
	if s.namespace != "" {
		c.coverNames(s, "metadata.namespace", []string{s.namespace})
		return
	}
	maker := c.tenants[s.ownerOfKind(kindTenant)]
	if maker != nil {
		s.whole.Insert(maker)
		return
	}
	c.coverNames(s, "spec.namespaces", spec.Namespaces.Names)
	if spec.Namespaces.Selector != nil {
		c.coverSelected(s, spec)
	}
	for _, name := range spec.ArgoCD.AppProjects {
		t := c.tenants[name]
		switch {
		case t == nil || !t.hasProject():
			c.lose(s.object, "spec.argocd.appProjects", "%s is not the AppProject of a Tenant in the files", name)
		case !s.isInOlderGroup():
			// In the older group a project only gets a sync window, as a sleeping tenant's does here.
			s.whole.Insert(t)
		}
	}
}

func (c *conversion) coverNames(s *supervisor, field string, names []string) {
	ignored := sets.New(peek[[]string](s.written().get("status", "ignoreNamespaces"))...)
	var strangers []string
	for _, name := range names {
		t := c.tenantOf(name)
		if t == nil {
			strangers = append(strangers, name)
		} else if !ignored.Has(name) && !c.namespaces[name].staysAwake {
			s.namespaces[t] = append(s.namespaces[t], name)
		}
	}
	if len(strangers) > 0 {
		c.lose(s.object, field, "only tenants sleep, and no Tenant in the files has %s: %s", listOf(strangers), howToNameTenant)
	}
}

func (c *conversion) coverSelected(s *supervisor, spec supervisorSpec) {
	const field = "spec.namespaces.labelSelector"
	selector, err := compileSelector(*spec.Namespaces.Selector)
	switch {
	case err != nil:
		c.lose(s.object, field, "%v", err)
	case selector.Empty() && len(spec.Namespaces.Names)+len(spec.ArgoCD.AppProjects) > 0:
		c.warn(s.object, field, "it is empty, which may have meant every namespace: only those that are named will sleep")
	case selector.Empty():
		c.lose(s.object, field, "it is empty, which may mean every namespace or none: select tenants by the label %s", protocol.TenantLabel)
	case readsOnlyTenant(selector):
		c.coverTenants(s, field, selector)
	default:
		var picked []string
		for name := range c.namespaces {
			if c.surelyPicks(selector, name) {
				picked = append(picked, name)
			}
		}
		slices.Sort(picked)
		c.coverNames(s, field, picked)
		c.lose(s.object, field, "a Tenant's schedule has no selector, so it stands for the namespaces that it picks in the files: %s",
			cmp.Or(listOf(picked), "none"))
	}
}

func readsOnlyTenant(selector labels.Selector) bool {
	requirements, _ := selector.Requirements()
	return !slices.ContainsFunc(requirements, func(requirement labels.Requirement) bool {
		return requirement.Key() != protocol.TenantLabel && requirement.Key() != currentTenantLabel
	})
}

// coverTenants takes a selector that picks namespaces by their tenant alone.
func (c *conversion) coverTenants(s *supervisor, field string, selector labels.Selector) {
	picks := func(name string) bool {
		return selector.Matches(labels.Set{protocol.TenantLabel: name, currentTenantLabel: name})
	}
	for name, t := range c.tenants {
		if picks(name) {
			s.whole.Insert(t)
		}
	}
	// No tenant has this name, so a selector that picks it is open to tenants that it does not name.
	if picks("?") {
		c.lose(s.object, field, "it also picks namespaces beyond those of the Tenants in the files, and they stay awake")
	}
	missing := sets.New[string]()
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		for _, name := range requirement.ValuesUnsorted() {
			if c.tenants[name] == nil && picks(name) {
				missing.Insert(name)
			}
		}
	}
	if len(missing) > 0 {
		c.lose(s.object, field, "the files have no Tenant to fold it into for %s", listOf(sets.List(missing)))
	}
}

// reportSavedReplicas names the workloads that sleep. Their counts are only in the supervisor's status, and Fleetward
// leaves a workload that is at zero as it is.
func (c *conversion) reportSavedReplicas(o *object) {
	const advice = "let Multi Tenant Operator wake it before you stop that, or scale it up yourself"
	state := o.written().text("status", "currentStatus")
	if state == "running" {
		return
	}
	found := false
	// The list's name and depth differ between the kinds and their releases.
	var walk func(value any, path, namespace string)
	walk = func(value any, path, namespace string) {
		items, _ := value.([]any)
		for i, item := range items {
			walk(item, fmt.Sprintf("%s[%d]", path, i), namespace)
		}
		entry, _ := value.(map[string]any)
		namespace = cmp.Or(fields(entry).text("Namespace"), fields(entry).text("namespace"), namespace)
		if entry["replicas"] != nil {
			found = true
			c.lose(o, path, "%v %s/%v sleeps, and only this status has its count of %v: %s",
				entry["kind"], namespace, entry["name"], entry["replicas"], advice)
			return
		}
		for _, key := range slices.Sorted(maps.Keys(entry)) {
			walk(entry[key], path+"."+key, namespace)
		}
	}
	walk(o.written().get("status"), "status", o.namespace)
	if state == "sleeping" && !found {
		c.lose(o, "status.currentStatus", "Fleetward does not wake what this has put to sleep: %s", advice)
	}
}
