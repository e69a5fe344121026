package convert

import (
	"fmt"
	"strings"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/fleet"
)

// defaultQuotaAnnotation marks the Quota that MTO, before 0.9.4, gave to a Tenant that named none.
const defaultQuotaAnnotation = "quota." + tenantGroup + "/is-default"

// tenant is a Tenant that other objects can be folded into.
type tenant struct {
	*object
	// spec is the Tenant's own, before anything was folded in, and in the older spelling.
	spec v1beta2.TenantSpec
	// folded has the entries that instances have added, by the JSON of their spec.
	folded map[string]*foldedEntry
}

// olderTenantMoves has the fields that only v1alpha1 and early releases of v1beta1 had, and their places in v1beta2.
var olderTenantMoves = [][2]string{
	{"users.owner", "owners.users"},
	{"users.edit", "editors.users"},
	{"users.view", "viewers.users"},
	{"namespacetemplate.templateInstances", "templateInstances"},
	{"namespaceLabels", "commonMetadata.labels"},
	{"namespaceAnnotations", "commonMetadata.annotations"},
}

func (c *conversion) convertTenants() {
	var everywhere []*object
	defaultQuota := c.defaultQuota()
	for _, o := range c.each(roleTenant) {
		if Replaces(o.source.Object.GroupVersionKind()) {
			c.upgradeTenant(o)
		}
		if o.get("spec", "quota") == nil && defaultQuota != "" {
			o.set(defaultQuota, "spec", "quota")
			c.note(o, "spec", "it names no Quota, and now has the default one, %s", defaultQuota)
		}
		c.dropPartialSchedule(o)
		for i, entry := range o.list("spec", "templateInstances") {
			instance, _ := entry.(map[string]any)
			c.gatherParameters(o, instance, fmt.Sprintf("spec.templateInstances[%d].parameters", i))
		}
		if o.get("spec", "placementRefs") == nil && len(c.Placements) > 0 {
			o.set(c.Placements, "spec", "placementRefs")
		}
		if o.get("spec", "placementRefs") == nil {
			everywhere = append(everywhere, o)
		}
		t := &tenant{object: o, spec: peek[v1beta2.TenantSpec](o.get("spec")), folded: map[string]*foldedEntry{}}
		t.spec.Normalize()
		c.tenants[o.name()] = t
	}
	c.reportOnce(fleet.Warning, everywhere,
		"with no placementRefs, its members get access on every cluster that has the addon: choose clusters with --placement")
}

// upgradeTenant writes a Tenant of v1alpha1 or v1beta1 as v1beta2, which has all of their settings.
func (c *conversion) upgradeTenant(o *object) {
	o.set(tenantGroup+"/v1beta2", "apiVersion")
	for _, move := range olderTenantMoves {
		o.move("spec."+move[0], "spec."+move[1])
	}
	names, isList := o.get("spec", "namespaces").([]any)
	if isList {
		o.set(fields{"withTenantPrefix": names}, "spec", "namespaces")
	}
	switch o.get("spec", "sandbox") {
	case false:
		o.remove("spec", "sandbox")
	case true:
		if o.get("spec", "sandboxConfig") == nil {
			o.remove("spec", "sandbox")
			o.set(v1beta2.SandboxConfig{Enabled: true, Private: true}, "spec", "sandboxConfig")
			c.warn(o, "spec.sandbox", "each sandbox is now private to its user: to let all members in, set sandboxConfig.private to false")
		}
	}
}

// defaultQuota returns the name of the default Quota, if there is exactly one.
func (c *conversion) defaultQuota() string {
	var names []string
	for _, o := range c.each(roleQuota) {
		if o.text("metadata", "annotations", defaultQuotaAnnotation) == "true" {
			names = append(names, o.name())
		}
	}
	if len(names) != 1 {
		return ""
	}
	return names[0]
}

// dropPartialSchedule removes a hibernation that lacks one of its schedules, which the hub would refuse.
func (c *conversion) dropPartialSchedule(o *object) {
	written := o.part("spec", "hibernation")
	if written == nil {
		return
	}
	schedules := 0
	for key, value := range written {
		if key != "sleepSchedule" && key != "wakeSchedule" {
			return
		}
		if !isEmpty(value) {
			schedules++
		}
	}
	if schedules == 1 {
		c.lose(o, "spec.hibernation", "a Tenant needs both a sleepSchedule and a wakeSchedule, so it stays awake")
	}
	if schedules < 2 {
		o.remove("spec", "hibernation")
	}
}

// pathOf returns where a Tenant has a setting that has two spellings, or where its version would have it.
func (t *tenant) pathOf(field v1beta2.MovedField) []string {
	older, newer := strings.Split(field.OlderPath(), "."), strings.Split(field.NewerPath(), ".")
	isNewerVersion := t.text("apiVersion") == tenantGroup+"/v1beta3"
	if t.get(newer...) != nil || (t.get(older...) == nil && isNewerVersion) {
		return newer
	}
	return older
}
