package apply

import (
	"context"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/grants"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// This file takes out of MTO's bindings, Groups and AppProject the access that the spec does not give: that of somebody
// who is no member, and that of a member whose class does not have the role.

// builtInRoles are the roles that MTO gives by default. Each includes those after it.
var builtInRoles = []string{"admin", "edit", "view"}

// rolesThatInclude returns a ClusterRole, and those that are known to give all that it does.
func rolesThatInclude(role string) []string {
	if rank := slices.Index(builtInRoles, role); rank >= 0 {
		return builtInRoles[:rank+1]
	}
	return []string{role}
}

// allOrders asks all the works, since one that could not be rewritten may still give what the others have taken away.
func (m *mtoState) allOrders(allow func(*protocol.MTOTakeOver) bool) bool {
	return m.isOn() && !slices.ContainsFunc(m.orders, func(order *protocol.MTOTakeOver) bool { return !allow(order) })
}

func (m *mtoState) isInClass(class, kind, name string) bool {
	return m.allOrders(func(order *protocol.MTOTakeOver) bool { return order.Has(class, kind, name) })
}

// classOf returns the class of a User or Group, or "" for one that is no member.
func (m *mtoState) classOf(kind, name string) string {
	for class := range mtoClasses {
		if m.isInClass(class, kind, name) {
			return class
		}
	}
	return ""
}

// classHas reports whether a class has a ClusterRole, or more, in some namespace.
func (m *mtoState) classHas(class, role string) bool {
	including := rolesThatInclude(role)
	return m.allOrders(func(order *protocol.MTOTakeOver) bool {
		if order.Roles == nil {
			// The hub cannot tell, so only the defaults show who has been demoted.
			return !slices.Contains(builtInRoles, role) || slices.Contains(including, mtoClasses[class])
		}
		return slices.ContainsFunc(including, func(given string) bool { return order.HasRole(class, given) })
	})
}

// revokeMTOAccess narrows each of MTO's objects that has changed, or whose part of the spec has.
func (s *sourceSync) revokeMTOAccess(ctx context.Context) {
	if !s.mto.isOn() {
		return
	}
	orders := text.Hash(text.JSON(s.mto.orders))
	narrowed := map[protocol.Key]string{}
	s.mto.unrevoked = map[protocol.Key]string{}
	for _, object := range s.findMTOAccess() {
		// A Template's binding is adopted as it is written. The adoption of an AppProject may have to wait.
		isTemplates := object.key.IsBinding() && s.desired[object.key] != nil
		if object.maker != mtoForTenant || isTemplates || s.interrupted(ctx) {
			continue
		}
		state := []string{string(object.UID), object.people, orders}
		for _, m := range s.membersBindingsIn(object.Namespace) {
			state = append(state, m.hash())
		}
		digest := text.Hash(state...)
		if s.cache.mto.narrowed[object.key] != digest {
			s.mto.unrevoked[object.key] = s.narrowMTOs(s.revocationCtx, object)
		}
		if s.mto.unrevoked[object.key] == "" {
			narrowed[object.key] = digest
		}
	}
	s.cache.mto.narrowed = narrowed
}

// membersBindingsIn returns the bindings of the tenant's members in a namespace, or none if those are not known.
func (s *sourceSync) membersBindingsIn(namespace string) (bindings []*manifest) {
	if namespace == "" || !s.complete() {
		return nil
	}
	for _, m := range s.desiredIn(namespace) {
		if m.key.IsBinding() && m.component == "" {
			bindings = append(bindings, m)
		}
	}
	return bindings
}

// narrowMTOs narrows one object. It returns why that still gives too much, or "".
func (s *sourceSync) narrowMTOs(ctx context.Context, object mtoObject) string {
	h, live, why := s.readMTOs(ctx, object)
	if live == nil {
		return why
	}
	var fields, metadata map[string]any
	var dropped []string
	switch {
	case object.isGroup():
		fields, dropped = s.narrowedMTOGroup(object.group.class, live)
	case object.key.IsProject():
		fields, dropped = s.narrowedMTOProject(live)
	default:
		var kept []any
		kept, dropped = s.narrowedMTOSubjects(live)
		if len(kept) == 0 && len(dropped) > 0 {
			return s.deleteMTOs(ctx, h, object, live)
		}
		fields, metadata = map[string]any{"subjects": kept}, map[string]any{"labels": s.mtoLabel()}
	}
	if len(dropped) == 0 {
		return ""
	}
	return s.changeMTOs(mtoChange{object.key, "remove " + text.List(dropped, ", ", namedInSummary)}, func() error {
		_, err := h.patch(ctx, live, fields, metadata)
		return err
	})
}

func (s *sourceSync) narrowedMTOGroup(class string, group *unstructured.Unstructured) (fields map[string]any, dropped []string) {
	kept := []any{}
	for _, user := range usersOf(group) {
		if s.mto.isInClass(class, rbacv1.UserKind, user) {
			kept = append(kept, user)
		} else {
			dropped = append(dropped, user)
		}
	}
	return map[string]any{"users": kept}, dropped
}

// narrowedMTOProject leaves alone any role that MTO does not make.
func (s *sourceSync) narrowedMTOProject(project *unstructured.Unstructured) (fields map[string]any, dropped []string) {
	roles := grants.ProjectRoles(project)
	for _, role := range roles {
		name, _ := role["name"].(string)
		class, isTenants := strings.CutPrefix(name, s.tenant+"-")
		if !isTenants || mtoClasses[class] == "" {
			continue
		}
		listed, _, _ := unstructured.NestedStringSlice(role, "groups")
		kept := []any{}
		for _, entry := range listed {
			// Argo CD has one list for users and groups, and takes a name with a comma only in quotes.
			who := strings.Trim(entry, `"`)
			isMember := s.mto.isInClass(class, rbacv1.GroupKind, who) || s.mto.isInClass(class, rbacv1.UserKind, who)
			if isMember || s.isGenerated(parseGroup(who)) || s.mto.isInClass(protocol.MTOPrivileged, rbacv1.GroupKind, who) {
				kept = append(kept, entry)
			} else {
				dropped = append(dropped, who+" from "+name)
			}
		}
		role["groups"] = kept
	}
	return map[string]any{"spec": map[string]any{"roles": roles}}, dropped
}

func (s *sourceSync) narrowedMTOSubjects(binding *unstructured.Unstructured) (kept []any, dropped []string) {
	mayHold := s.holdersOf(protocol.BoundRole(binding), binding.GetNamespace())
	for _, subject := range mapsIn(binding.Object["subjects"]) {
		kind, name := subjectOf(subject)
		if !isPeople(kind, name) || mayHold(kind, name) {
			kept = append(kept, subject)
		} else {
			dropped = append(dropped, name)
		}
	}
	return kept, dropped
}

// holdersOf returns a function that says whether the spec gives a User or Group what one of MTO's bindings does.
func (s *sourceSync) holdersOf(role protocol.Key, namespace string) func(kind, name string) bool {
	// A class may have a role in only some namespaces, and the tenant's own bindings say whether this is one.
	own, boundHere := s.membersBindingsIn(namespace), map[[2]string]bool{}
	for _, m := range own {
		if !slices.Contains(rolesThatInclude(role.Name), protocol.BoundRole(m.object).Name) {
			continue
		}
		for _, subject := range mapsIn(m.object.Object["subjects"]) {
			kind, name := subjectOf(subject)
			boundHere[[2]string{kind, name}] = true
		}
	}
	return func(kind, name string) bool {
		class, group := s.mto.classOf(kind, name), parseGroup(name)
		// A generated Group is narrowed itself, so it stands for its class.
		isGenerated := kind == rbacv1.GroupKind && s.isGenerated(group)
		if isGenerated {
			class = group.class
		}
		switch {
		case class == "":
			return false
		case namespace == "":
			// Nothing says which class a cluster-wide role was meant for, and only an owner cannot have been demoted.
			return isGenerated || class == "owner"
		case role.Kind != protocol.KindClusterRole || !s.mto.classHas(class, role.Name):
			return false
		}
		return isGenerated || len(own) == 0 || boundHere[[2]string{kind, name}]
	}
}
