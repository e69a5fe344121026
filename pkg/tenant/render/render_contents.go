package render

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

const (
	// subjectBytes is the size of a binding's subject, without the name.
	subjectBytes = len(`{"apiGroup":"rbac.authorization.k8s.io","kind":"User","name":""},`)
	// smallObjectBytes is the size up to which a Namespace, and its limits, still
	// follow the spec when the tenant is over its budget.
	smallObjectBytes = 2 << 10
)

// namespaceContents is one of a tenant's namespaces with all the objects in it. A cluster gets either all of them or, when
// the tenant is over its budget, nothing new. So nobody is bound in a namespace that had no room for its policies.
type namespaceContents struct {
	*allowance
	cluster *ClusterInput
	ns      *namespace
	// manifest is that of the namespace itself.
	manifest work.Object

	objects map[work.Key]work.Object
	size    size
	// kept lists the parts of the tenant that could not be rendered. The prune
	// policy tells the agent to keep their objects.
	kept []string
	// faults say why an instance cannot be used in this namespace.
	faults []string
	// warnings name the access that a Template grants and that its instances with sync off do not pass on.
	warnings []string
	// undecided is set when a selector needs a label that is not known.
	undecided bool
	// outcomes are those of the ClusterTemplateInstances, and unusable lists the ones that have a fault.
	outcomes InstanceOutcomes
	unusable []*instance
	// lacking lists the instances that wait for the output of their charts.
	lacking []lackingChart
}

func (r *renderer) newContents(ns *namespace, rendered renderedNamespace) *namespaceContents {
	return &namespaceContents{
		allowance: r.allowanceIn(&r.cluster, ns.name, r.steps, rendered.labels, ns.admitted),
		cluster:   &r.cluster, ns: ns, manifest: rendered.object, objects: map[work.Key]work.Object{},
		outcomes: InstanceOutcomes{},
	}
}

// add adds objects to the namespace. It makes every binding wait for the namespace's limits.
func (c *namespaceContents) add(objects ...work.Object) {
	for _, object := range objects {
		key := object.Key()
		if key.IsBinding() {
			object.Needs = c.ns.bindingNeeds
		}
		c.objects[key] = object
		c.size = c.size.plus(sizeOf(object))
	}
}

// render builds the contents from the spec. It stops early once they alone are over the tenant's budget.
func (c *namespaceContents) render() {
	// A thousand namespaces' labels would take much room, so each has them only while it is rendered.
	c.ns.labels = c.labels.values
	defer func() { c.ns.labels = nil }()
	c.add(c.manifest)
	c.addLimits()
	c.setBindingNeeds()
	c.addBindings()
	var waiting []*instance
	for _, in := range c.instances {
		if c.size.overLimit() {
			return
		}
		if !c.addInstance(in) {
			waiting = append(waiting, in)
		}
	}
	for _, in := range waiting {
		c.kept = append(c.kept, in.keptPart())
		c.noteWaiting(in)
	}
	if len(waiting) > 0 {
		c.carryOver(func(key work.Key, madeFor string) bool { return staysFor(waiting, key, madeFor) })
	}
	c.addIsolation()
}

// staysFor reports whether a delivered object stays while some instances cannot be used. Their own objects stay. So
// do the protecting objects of any Template, since one of those instances may contain the replacement. A Template
// that is missing or unreadable may be any other under a mistyped name, so then everything but access stays.
func staysFor(waiting []*instance, key work.Key, madeFor string) bool {
	isTheirs := slices.ContainsFunc(waiting, func(in *instance) bool { return templateIn(in.madeFor) == templateIn(madeFor) })
	anyUnknown := slices.ContainsFunc(waiting, func(in *instance) bool { return !in.knowsManifests() })
	mayBeTheirs := anyUnknown && !key.IsRBAC()
	return isFromTemplate(madeFor) && (isTheirs || mayBeTheirs || isOfUnknownInstance(waiting, madeFor) || key.IsProtection())
}

// carryOver keeps delivering the objects that were not rendered and for which picks is true. It takes out of them the
// access that the spec no longer grants.
func (c *namespaceContents) carryOver(picks func(key work.Key, madeFor string) bool) {
	for _, object := range c.cluster.deliveredIn(c.ns.name) {
		key := object.Key()
		_, rendered := c.objects[key]
		if rendered || !picks(key, madeForOf(object.Manifest)) {
			continue
		}
		manifest := c.narrow(object.Manifest)
		if manifest != nil {
			c.add(work.Object{Manifest: c.detachIfRemoved(manifest)})
			c.outcomes.of(ClusterInstanceOf(manifest)).CarriesOver = true
		}
	}
}

// detachIfRemoved changes the mark on an object whose instance had sync off and is no longer in the spec. That instance
// has lost its roles and bindings. If it comes back, it must not find its old objects, so that it is made again in full.
func (c *namespaceContents) detachIfRemoved(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	madeFor := madeForOf(manifest)
	hasInstance := slices.ContainsFunc(c.instances, func(in *instance) bool { return in.madeFor == madeFor })
	if !protocol.IsMadeOnce(madeFor) || hasInstance || isOfUnknownInstance(c.instances, madeFor) {
		return manifest
	}
	digest := "removed"
	// The deletion of a ClusterTemplateInstance waits for the objects that have its name.
	if name := clusterInstanceIn(madeFor); name != "" {
		digest += clusterInstanceSign + name
	}
	manifest = manifest.DeepCopy()
	protocol.SetAnnotation(manifest, protocol.MadeForAnnotation, protocol.MadeForInstance(templateIn(madeFor), digest, false))
	return manifest
}

// setBindingNeeds works out what the namespace's bindings wait for. They wait for the ResourceQuota even if none
// could be rendered, so that nobody is bound without limits.
func (c *namespaceContents) setBindingNeeds() {
	ns := c.ns
	ns.bindingNeeds = []work.Key{{Kind: "ResourceQuota", Namespace: ns.name, Name: protocol.QuotaName(c.Tenant.Name)}}
	if _, found := c.objects[limitRangeKey(ns.name)]; found {
		ns.bindingNeeds = append(ns.bindingNeeds, limitRangeKey(ns.name))
	}
	if c.cluster.withholdsMembers(ns, c.manifest) {
		ns.bindingNeeds = append(ns.bindingNeeds, levelKey(ns.name))
	}
}

// addBindings adds the members' bindings. While the labels that select their roles are not known, it keeps the
// delivered bindings, so that members can be removed but not added.
func (c *namespaceContents) addBindings() {
	for _, selector := range c.config.customSelectors {
		if c.labels.match(selector) == matchUnknown {
			c.undecided = true
			c.carryOver(func(key work.Key, madeFor string) bool { return key.IsBinding() && madeFor == "" })
			return
		}
	}
	// Long lists of members, multiplied by many roles, could exhaust memory. So
	// their size is checked before they are built.
	least := size{}
	for _, class := range memberClasses {
		roles := len(c.config.rolesOf(class, c.labels.values))
		for _, member := range c.ns.admitted[class] {
			least.bytes += roles * (subjectBytes + len(member.Name))
		}
	}
	if least.overLimit() {
		c.size = c.size.plus(least)
		return
	}
	c.add(c.bindings(c.ns, c.ns.bindingNeeds)...)
}

// addInstance adds an instance's objects if its selector selects the namespace. It returns false if the instance
// cannot be used, or if it is not known whether the selector matches.
func (c *namespaceContents) addInstance(in *instance) bool {
	picked := c.labels.match(in.selector)
	switch {
	case in.faultySelector:
		return false
	case picked == matchNo:
		return true
	case picked == matchUnknown:
		c.undecided = true
		return false
	case !in.usable:
		return false
	}
	err := c.instantiate(in)
	missing, lacksChart := errors.AsType[missingOutput](err)
	switch {
	case lacksChart:
		c.noteLacking(in, missing)
	case errors.Is(err, errOverLimit):
		// The instance was abandoned halfway and its size is not known, so just mark the contents as too large.
		c.size.bytes += maxBytes
	case err != nil:
		c.faults = append(c.faults, fmt.Sprintf("%s, Template %s: %v", in.field, in.name, err))
		c.fail(in, ReasonInvalidTemplate, err)
	}
	return err == nil
}

// instantiate adds all of an instance's objects, or none.
func (c *namespaceContents) instantiate(in *instance) error {
	expanded := c.expand(in)
	if expanded.err != nil {
		return expanded.err
	}
	in = expanded.instance
	c.warnOfChart(in)
	outcome := c.outcomes.of(in.clusterInstance)
	objects := c.unsyncedObjects(in)
	if len(objects) == 0 {
		var err error
		objects, err = in.objects(c.ns.name)
		if err != nil {
			return err
		}
	} else {
		in.chart.markAsCurrent(objects)
		objects = append(objects, c.sharedObjects(in)...)
		withheld := in.withheldAccess(c.ns.name, objects)
		c.warnings = append(c.warnings, withheld...)
		outcome.Warnings = append(outcome.Warnings, withheld...)
	}
	// Copies ignore sync, since a Secret that the Template has dropped must not stay.
	copies, err := c.copies(in)
	if err != nil {
		return err
	}
	added := map[work.Key]work.Object{}
	for _, object := range slices.Concat(objects, copies) {
		key := object.Key()
		other := cmp.Or(added[key].Manifest, c.objects[key].Manifest)
		conflicts := other != nil && !sameContent(other, object.Manifest)
		if other != nil {
			c.noteRival(work.Object{Manifest: other}, in)
		}
		switch {
		case conflicts && in.clusterInstance != "" && madeForOf(other) != in.madeFor:
			return fmt.Errorf("the name %s is taken by %s", key, makerIn(madeForOf(other)))
		case isLimits(key), key == isolationKey(key.Namespace), conflicts:
			return fmt.Errorf("the name %s is taken by another of the tenant's objects", key)
		case other == nil:
			added[key] = object
		}
	}
	for _, object := range added {
		c.add(object)
	}
	for _, object := range slices.Concat(objects, copies) {
		outcome.Keys = append(outcome.Keys, object.Key())
	}
	return nil
}

// unsyncedObjects returns the objects that an instance with sync off has already made in the namespace, without the
// access that its Template no longer grants. If the cluster refuses any of them it returns nil. The instance then
// follows its Template, so that a mistake there can be corrected.
func (c *namespaceContents) unsyncedObjects(in *instance) []work.Object {
	if in.revision == "" {
		return nil
	}
	var objects []work.Object
	for _, object := range c.cluster.deliveredIn(c.ns.name) {
		if madeForOf(object.Manifest) != in.madeFor {
			continue
		}
		if object.Refused {
			return nil
		}
		manifest := c.narrow(object.Manifest)
		if manifest != nil {
			objects = append(objects, work.Object{Manifest: manifest})
		}
	}
	return objects
}

// freeze builds the contents from what was delivered, for a namespace that has no room to grow. Access is still revoked.
// The namespace's metadata and limits are protection, so they still follow the spec as long as they are small.
func (c *namespaceContents) freeze(delivered work.Object) {
	planned := work.Object{Manifest: cmp.Or(c.withCurrentPlan(delivered.Manifest), delivered.Manifest)}
	restricted := work.Object{Manifest: c.withCurrentRestrictions(planned.Manifest)}
	switch {
	case sizeOf(c.manifest).bytes <= max(smallObjectBytes, sizeOf(delivered).bytes):
		c.add(c.manifest)
	case sizeOf(restricted).bytes <= max(smallObjectBytes, sizeOf(planned).bytes):
		c.add(restricted)
	default:
		c.add(planned)
	}
	if c.quota != nil && c.quota.bytes <= smallObjectBytes {
		c.add(c.quota.objects(c.Tenant.Name, c.ns.name)...)
	}
	c.carryOver(func(key work.Key, _ string) bool { return !key.IsBinding() })
	c.setBindingNeeds()
	c.carryOver(func(key work.Key, _ string) bool { return key.IsBinding() })
	c.noteFrozen()
	c.kept = []string{protocol.MadeForQuota}
	for _, in := range c.instances {
		c.kept = append(c.kept, in.keptPart())
	}
}
