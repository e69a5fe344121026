package render

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

// This file has what is special about restrictions on classes: members may read them, and the status names them.

// classesRolePrefix begins the name of the ClusterRole that lets a tenant's members read its classes.
const classesRolePrefix = "fleetward:classes:of:"

// allowedClasses are the classes of one kind that a tenant may use.
type allowedClasses struct {
	all bool
	// names has only what can be an object's name.
	names []string
}

func (c *Compiled) compileClasses() {
	spec, r := &c.Tenant.Spec, &c.restrictions
	add := func(field string, given *v1beta2.AllowedClasses, resource, restriction string, form entryForm) {
		if given == nil {
			return
		}
		if len(given.Allowed) == 0 {
			r.classes[resource] = allowedClasses{all: true}
			return
		}
		entries, _ := c.checkList("spec."+field+".allowed", given.Allowed, form)
		r.setList(restriction, entries)
		r.classes[resource] = allowedClasses{names: usableClasses(resource, entries)}
	}
	add("storageClasses", spec.StorageClasses, protocol.StorageClasses, onStorageClasses, classEntry)
	add("ingressClasses", spec.IngressClasses, protocol.IngressClasses, onIngressClasses, ingressClassEntry)
	add("podPriorityClasses", spec.PodPriorityClasses, protocol.PriorityClasses, onPriorityClasses, classEntry)
	if spec.PodPriorityClasses != nil && slices.Contains(spec.PodPriorityClasses.Allowed, protocol.AgentName) {
		c.noEffect("spec.podPriorityClasses.allowed: the class %s is for Fleetward's agents only", protocol.AgentName)
	}
}

// usableClasses leaves out what names no object, and the agents' priority class, which the guard refuses to all tenants.
func usableClasses(resource string, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		isAgents := resource == protocol.PriorityClasses && name == protocol.AgentName
		return isAgents || !isObjectName(name)
	})
}

// unlimitedClasses returns the resources of which the tenant may use every object. Only a cluster knows their names.
func (r *restrictions) unlimitedClasses() []string {
	return slices.DeleteFunc(sortedKeys(r.classes), func(resource string) bool { return !r.classes[resource].all })
}

// classesRole returns the ClusterRole and binding that let all members read the tenant's classes, if it has any.
func (c *Compiled) classesRole() []work.Object {
	var rules []rbacv1.PolicyRule
	for _, resource := range sortedKeys(c.restrictions.classes) {
		allowed := c.restrictions.classes[resource]
		// A rule that names nothing covers every object.
		if allowed.all || len(allowed.names) > 0 {
			rules = append(rules, rbacv1.PolicyRule{
				APIGroups: []string{protocol.ClassGroups[resource]}, Resources: []string{resource},
				Verbs: []string{"get", "list", "watch"}, ResourceNames: allowed.names,
			})
		}
	}
	var everyone []rbacv1.Subject
	for _, class := range memberClasses {
		everyone = append(everyone, c.members[class]...)
	}
	if len(rules) == 0 || len(everyone) == 0 {
		return nil
	}
	name := classesRolePrefix + c.Tenant.Name
	return []work.Object{clusterRole(name, rules...), c.clusterBinding(name, everyone)}
}

func (c *Compiled) isClassesRole(name string) bool { return name == classesRolePrefix+c.Tenant.Name }

// narrowClassesRole takes out of the delivered role the classes that the spec no longer allows.
func (n *narrower) narrowClassesRole(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	var role rbacv1.ClusterRole
	if !n.couldRead("Classes") || runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Object, &role) != nil {
		return manifest
	}
	var kept []rbacv1.PolicyRule
	isNarrower := false
	for _, rule := range role.Rules {
		if len(rule.Resources) != 1 {
			return manifest
		}
		allowed := n.restrictions.classes[rule.Resources[0]]
		if allowed.all {
			kept = append(kept, rule)
			continue
		}
		names := allowed.names
		if len(rule.ResourceNames) > 0 {
			names = sets.List(sets.New(names...).Intersection(sets.New(rule.ResourceNames...)))
		}
		isNarrower = isNarrower || len(rule.ResourceNames) == 0 || len(names) < len(rule.ResourceNames)
		if len(names) > 0 {
			rule.ResourceNames = names
			kept = append(kept, rule)
		}
	}
	if !isNarrower {
		return manifest
	}
	role.Rules = kept
	return work.ManifestOf(manifest.GroupVersionKind(), &role)
}

// AvailableClasses returns the status's lists of classes, given the classes that each of the tenant's clusters reports.
func (c *Compiled) AvailableClasses(reported []map[string][]string) v1beta2.ClassesStatus {
	available := func(resource string) *v1beta2.AvailableClasses {
		allowed, isMentioned := c.restrictions.classes[resource]
		if !isMentioned {
			return nil
		}
		names := allowed.names
		if allowed.all {
			existing := sets.New[string]()
			for _, onCluster := range reported {
				existing.Insert(firstOf(onCluster[resource], protocol.MaxClasses)...)
			}
			if resource == protocol.PriorityClasses {
				existing.Delete(systemPriorityClasses...)
			}
			names = usableClasses(resource, sets.List(existing))
		}
		list := &v1beta2.AvailableClasses{}
		for _, name := range firstOf(names, protocol.MaxClasses) {
			list.Available = append(list.Available, v1beta2.AvailableClass{Name: name})
		}
		return list
	}
	return v1beta2.ClassesStatus{
		StorageClasses:     available(protocol.StorageClasses),
		IngressClasses:     available(protocol.IngressClasses),
		PodPriorityClasses: available(protocol.PriorityClasses),
	}
}
