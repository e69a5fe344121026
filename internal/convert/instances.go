package convert

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleetward/fleetward/api/tenantoperator/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

const hasFailed = "it has failed, and here it might make what it was refused: remove its status to convert it"

// foldedEntry is an entry of a Tenant's templateInstances that stands for the TemplateInstances with one spec.
type foldedEntry struct {
	spec       v1beta2.TemplateInstanceSpec
	namespaces sets.Set[string]
}

func (c *conversion) findTemplates() {
	for _, o := range c.each(roleTemplate) {
		c.templates[o.name()] = o
	}
}

// gatherParameters moves the parameters that stand beside an instance's spec into it. MTO's manuals put them there, and
// its CRDs do not. So where both have a parameter, the one in the spec was in force.
func (c *conversion) gatherParameters(o *object, instance fields, field string) {
	beside, isList := instance["parameters"].([]any)
	inner, innerIsList := instance.get("spec", "parameters").([]any)
	hasRoom := innerIsList || instance.get("spec", "parameters") == nil
	if !isList || instance.part("spec") == nil || !hasRoom {
		return
	}
	inForce := map[string]v1beta2.ParameterValue{}
	for _, parameter := range peek[[]v1beta2.ParameterValue](inner) {
		inForce[parameter.Name] = parameter
	}
	var moved []string
	for _, item := range beside {
		parameter := peek[v1beta2.ParameterValue](item)
		other, isInForce := inForce[parameter.Name]
		if !isInForce {
			instance.add(item, "spec", "parameters")
			moved = append(moved, parameter.Name)
		} else if other != parameter {
			c.lose(o, field, "the spec has another value for %s, which stays", parameter.Name)
		}
	}
	delete(instance, "parameters")
	if len(moved) > 0 {
		c.warn(o, field, "moved into the spec: Multi Tenant Operator may have ignored them here, and used the Template's default for %s",
			listOf(moved))
	}
}

// foldInstances turns each TemplateInstance into an instance that selects its one namespace.
func (c *conversion) foldInstances() {
	for _, o := range c.each(roleInstance) {
		c.gatherParameters(o, o.fields, "parameters")
		// Early releases repeat the namespace's tenant in the spec.
		if o.text("spec", "tenant") == c.tenantNameOf(o.namespace) {
			o.remove("spec", "tenant")
		}
		spec, ok := decodeSpec[v1beta2.TemplateInstanceSpec](c, o)
		switch {
		case !ok:
			// It has been reported.
		case spec.Template == "":
			c.loseWhole(o, "spec", "it names no Template")
		case c.isMadeByItsTenant(o, spec.Template):
			c.note(o, "", "left out, since its Tenant has the entry of templateInstances that made it")
		case o.written().text("status", "status") == "Failed":
			c.loseWhole(o, "status.status", hasFailed)
		case c.hasTenant(o) && c.copiesWithinTenant(o, spec.Template):
			c.foldInstance(o, spec)
			c.warnOfLostEntry(o)
		}
	}
}

func (c *conversion) isMadeByItsTenant(o *object, template string) bool {
	t := c.tenants[o.ownerOfKind(kindTenant)]
	return t != nil && slices.ContainsFunc(t.spec.TemplateInstances, func(entry v1beta2.TemplateInstance) bool {
		return entry.Spec.Template == template
	})
}

// warnOfLostEntry names an instance that a Tenant has made, although the files have no such entry. MTO's v1beta3 hides them.
func (c *conversion) warnOfLostEntry(o *object) {
	if c.tenants[o.ownerOfKind(kindTenant)] != nil {
		c.warn(o, "metadata.ownerReferences", "the Tenant's entry that made it is not in the files, so new namespaces will not get it")
	}
}

// hasTenant leaves out an instance whose namespace has no known tenant. Selected by name alone, the objects would go to
// whichever tenant makes a namespace of that name, on any cluster.
func (c *conversion) hasTenant(o *object) bool {
	if c.tenantNameOf(o.namespace) == "" {
		c.loseWhole(o, "metadata.namespace", "Templates reach only tenants' namespaces, and the files do not give %s to one tenant: %s",
			o.namespace, howToNameTenant)
	}
	return !o.leftOut
}

// copiesWithinTenant leaves out an instance whose Template copies from outside the tenant. Members write TemplateInstances,
// so MTO refuses them that. An instance on the hub is the admin's, and would get the Secret.
func (c *conversion) copiesWithinTenant(o *object, templateName string) bool {
	template, owner := c.templates[templateName], c.tenantNameOf(o.namespace)
	if template == nil {
		c.warn(o, "spec.template", "Template %s is not in the files: make sure that it copies nothing that tenant %s must not have",
			templateName, owner)
		return true
	}
	mappings := peek[v1alpha1.ResourceMappings](template.get("resources", "resourceMappings"))
	for _, original := range slices.Concat(mappings.Secrets, mappings.ConfigMaps) {
		from := strings.NewReplacer("${tenant}", owner, "${TENANT}", owner).Replace(original.Namespace)
		if c.tenantNameOf(from) != owner {
			c.loseWhole(o, "spec.template", "Template %s copies from %s, and a TemplateInstance may copy only from its own tenant's namespaces",
				templateName, from)
			return false
		}
	}
	return true
}

// foldInstance keeps an instance for its Tenant. If that is not in the files, it becomes a ClusterTemplateInstance.
func (c *conversion) foldInstance(o *object, spec v1beta2.TemplateInstanceSpec) {
	t := c.tenantOf(o.namespace)
	if t != nil {
		key := text.JSON(spec)
		if t.folded[key] == nil {
			t.folded[key] = &foldedEntry{spec, sets.New[string]()}
		}
		t.folded[key].namespaces.Insert(o.namespace)
		c.noteFolded(o, t, "spec.templateInstances")
		return
	}
	owner := c.tenantNameOf(o.namespace)
	name := text.Name(o.namespace+"-"+o.name(), text.Hash(o.namespace, o.name()), validation.DNS1123SubdomainMaxLength)
	o.role, o.fields = roleClusterInstance, fields{"apiVersion": templateGroup + "/v1alpha1", "kind": kindClusterInstance}
	o.set(name, "metadata", "name")
	o.set(spec, "spec")
	o.set(selectorOfNames(o.namespace), "spec", "selector")
	o.set(owner, "spec", "selector", "matchLabels", protocol.TenantLabel)
	c.note(o, "", "it is now ClusterTemplateInstance %s, without its labels and annotations, since Tenant %s is not in the files",
		name, owner)
}

// writeFoldedInstances adds to each Tenant the instances that were kept for it.
func (c *conversion) writeFoldedInstances() {
	for _, t := range c.tenants {
		for _, key := range slices.Sorted(maps.Keys(t.folded)) {
			entry := t.folded[key]
			t.add(fields{"spec": entry.spec, "selector": selectorOfNames(sets.List(entry.namespaces)...)}, "spec", "templateInstances")
		}
	}
}

func selectorOfNames(namespaces ...string) metav1.LabelSelector {
	return metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: namespaces},
	}}
}
