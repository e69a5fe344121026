package convert

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetward/fleetward/internal/fleet"
)

// This file undoes what a cluster adds to the objects that are saved from it: its own fields, and second copies.

// serversMetadata means nothing on another cluster. An owner that the hub does not have would even get its object deleted.
var serversMetadata = []string{
	"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink", "ownerReferences", "finalizers",
}

func (c *conversion) cleanExports() {
	var cleaned []*object
	for _, o := range c.objects {
		if o.leftOut || o.role >= roleNamespace {
			continue
		}
		if o.role == roleSupervisor {
			c.reportSavedReplicas(o)
		}
		if o.get("metadata", "deletionTimestamp") != nil {
			o.leftOut = true
			c.warn(o, "metadata.deletionTimestamp", "left out, since it is being deleted")
			continue
		}
		for _, finalizer := range o.source.Object.GetFinalizers() {
			if !strings.Contains(finalizer, "stakater") && !strings.HasPrefix(finalizer, "fleetward.io/") {
				c.warn(o, "metadata.finalizers", "%s is left out: put it back if its controller runs on the hub", finalizer)
			}
		}
		delete(o.fields, "status")
		for _, key := range serversMetadata {
			o.remove("metadata", key)
		}
		o.remove("metadata", "annotations", corev1.LastAppliedConfigAnnotation)
		if o.role.isForHub() && !same(o.fields, o.written()) {
			cleaned = append(cleaned, o)
		}
	}
	c.reportOnce(fleet.Note, cleaned, "its status, owners, finalizers and whatever else its cluster has set are left out")
}

// leaveOutRepeats keeps one object of each name. MTO's upgrades copy objects into a newer group, where they then count.
func (c *conversion) leaveOutRepeats() {
	type identity struct {
		role            role
		namespace, name string
	}
	kept := map[identity]*object{}
	for _, o := range c.objects {
		if o.leftOut || o.role >= roleNamespace || o.role == roleHubsOwn || o.name() == "" {
			continue
		}
		id := identity{o.role, o.namespace, o.name()}
		other := kept[id]
		switch {
		case other == nil:
			kept[id] = o
		case o.isInOlderGroup() && !other.isInOlderGroup():
			c.supersede(o, other)
		case other.isInOlderGroup() && !o.isInOlderGroup():
			c.supersede(other, o)
			kept[id] = o
		case same(o.content(), other.content()) && same(o.get("metadata"), other.get("metadata")):
			o.leftOut = true
			c.note(o, "", "left out, since it repeats %s", other.place())
		case o.role.isForHub() || o.role == roleV2Template:
			o.leftOut, c.ambiguous = true, true
			c.report(fleet.Fault, o, "metadata.name",
				"%s has another object of this name: keep one, or convert each cluster's files by themselves", other.place())
		}
	}
}

func (c *conversion) supersede(older, newer *object) {
	older.leftOut = true
	if same(older.content(), newer.content()) {
		c.note(older, "", "left out, since %s has its copy in the newer API group", newer.place())
	} else {
		c.warn(older, "", "left out, since its copy in the newer API group counts: see %s, which differs", newer.place())
	}
}

func (o *object) isInOlderGroup() bool {
	return o.source.Object.GroupVersionKind().Group == tenantGroup
}

// content returns what an object asks for.
func (o *object) content() fields {
	content := fields{}
	for key, value := range o.fields {
		if key != "apiVersion" && key != "kind" && key != "metadata" && !isEmpty(value) {
			content[key] = value
		}
	}
	return content
}
