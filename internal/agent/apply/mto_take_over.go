package apply

import (
	"cmp"
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// A take-over from Multi Tenant Operator (MTO) has three parts:
//
//   - revokeMTOAccess, in mto_revoke.go, takes away what the spec does not give. Like any revocation, it waits for nothing.
//   - adoptFromMTO, in mto_adopt.go, makes an object the tenant's if one of its manifests has that name.
//   - settleWithMTO deletes MTO's other bindings and protections, each once what replaces it is in force.
//
// Groups are never deleted, since an admin's own bindings and other programs may refer to them.

const (
	// undoPause is how long the agent waits before it repeats a change that MTO has undone.
	undoPause = time.Minute
	// undoMemory is how long after a change it still counts as undone if it is needed again.
	undoMemory = 10 * time.Minute
)

// mtoState is the part of a tenant's sync that is about MTO.
type mtoState struct {
	// orders has the order of each work. It is empty unless the take-over is switched on.
	orders []*protocol.MTOTakeOver
	search protocol.MTOSearch
	// isSuspected is set if the cluster shows signs of MTO, or the take-over is on.
	isSuspected bool
	// unsearched is set if there may be objects that were not found.
	unsearched error
	// unrevoked says why each binding, Group or AppProject still gives more than the spec does.
	unrevoked map[protocol.Key]string
	mtoReport
}

// mtoMemory is what the agent keeps of a take-over between syncs.
type mtoMemory struct {
	// narrowed has, for each object that gives no more than the spec does, a digest of both at that time.
	narrowed map[protocol.Key]string
	// changes has the recent changes to MTO's objects.
	changes map[mtoChange]changeTime
}

// mtoChange is one change to one object.
type mtoChange struct {
	key  protocol.Key
	what string
}

type changeTime struct {
	at       time.Time
	isRepeat bool
}

func (m *mtoState) isOn() bool { return len(m.orders) > 0 }

// loadMTOOrders reads from the works whether to take over. What is done to MTO's objects cannot be undone, so neither a
// record nor a work that somebody has deleted counts as an order.
func (s *sourceSync) loadMTOOrders() {
	if s.tenant == "" || s.offline {
		return
	}
	for _, work := range s.works {
		if work.DeletionTimestamp != nil {
			continue
		}
		prunePolicy := s.prunePolicyFor(&inventoryEntry{workUID: work.UID})
		s.mto.isLeaving = s.mto.isLeaving || prunePolicy.Leaving
		s.mto.search = cmp.Or(prunePolicy.MTOSearch, s.mto.search)
		if prunePolicy.MTO != nil && !prunePolicy.WithAgent {
			s.mto.orders = append(s.mto.orders, prunePolicy.MTO)
		}
	}
}

// readMTOs reads an object afresh, so that no change rests on a watch that is behind. It returns no object if that is
// gone or is no longer MTO's, and then says why if it cannot tell.
func (s *sourceSync) readMTOs(ctx context.Context, object mtoObject) (h handle, live *unstructured.Unstructured, why string) {
	h = handle{key: object.key, client: s.watches.dynamic.Resource(object.resource.GroupVersionResource).Namespace(object.Namespace)}
	live, err := h.get(ctx)
	if err != nil {
		s.retry = true
		return h, nil, err.Error()
	}
	if live == nil || protocol.MarkedOwner(live, object.key) != "" || s.makerOf(evidenceOf(object.key, live)) != mtoForTenant {
		return h, nil, ""
	}
	return h, live, ""
}

// deleteMTOs returns why the object is still there, or "".
func (s *sourceSync) deleteMTOs(ctx context.Context, h handle, object mtoObject, live *unstructured.Unstructured) string {
	remaining := live
	remove := func() (err error) {
		remaining, err = h.remove(ctx, live)
		return err
	}
	if live.GetDeletionTimestamp() != nil {
		// A binding that a finalizer keeps is emptied. Finding it here again does not mean that it has come back.
		if err := remove(); err != nil {
			s.retry = true
			return err.Error()
		}
	} else if why := s.changeMTOs(mtoChange{object.key, "delete"}, remove); why != "" {
		return why
	}
	if remaining != nil {
		return terminating(remaining).message
	}
	object.cache.Removed(live)
	return ""
}

const undoneByMTO = "it was put back, so Multi Tenant Operator seems to be running; stop it"

// changeMTOs makes a change to one of MTO's objects, and returns why it has not, or "". An MTO that is still running
// undoes the change at once. To repeat it as fast would keep both busy, and gain nothing.
func (s *sourceSync) changeMTOs(change mtoChange, send func() error) string {
	now := s.options.Clock.Now()
	last, wasMade := s.cache.mto.changes[change]
	if left := last.at.Add(undoPause).Sub(now); wasMade && left > 0 {
		s.wakeAfter(left)
		return undoneByMTO
	}
	if err := send(); err != nil {
		s.retry = true
		return err.Error()
	}
	s.log.Info("Changed an object of Multi Tenant Operator", "object", change.key.String(), "change", change.what)
	if s.cache.mto.changes == nil {
		s.cache.mto.changes = map[mtoChange]changeTime{}
	}
	s.cache.mto.changes[change] = changeTime{at: now, isRepeat: wasMade && now.Sub(last.at) < undoMemory}
	return ""
}

// settleWithMTO deletes what the tenant's own objects have replaced, and notes for the status what is left.
func (s *sourceSync) settleWithMTO(ctx context.Context) {
	leavesAsItIs := s.mto.isLeaving && !s.mto.isOn()
	if s.tenant == "" || s.offline || len(s.works) == 0 || leavesAsItIs {
		return
	}
	found := s.findMTOObjects()
	for _, object := range found {
		unrevoked := s.mto.unrevoked[object.key]
		switch {
		case s.interrupted(ctx):
			return
		case object.maker != mtoForTenant || !s.mto.isOn():
			s.noteUntouched(object)
		case s.mto.isLeaving:
			s.noteStuck(object.key, unrevoked)
		case object.isGroup():
			s.mto.groups = append(s.mto.groups, object.Name)
			s.noteStuck(object.key, cmp.Or(unrevoked, s.untieGroup(ctx, object)))
		default:
			// A binding that could not be edited may still be deleted.
			why := s.replaceMTOs(ctx, object)
			if why != "" {
				s.noteStuck(object.key, cmp.Or(unrevoked, why))
			}
		}
	}
	if s.mto.isLeaving && s.mto.unsearched != nil {
		s.noteStuck(protocol.Key{Kind: protocol.KindTenant, Name: s.tenant},
			"Multi Tenant Operator's objects may still give access: "+s.mto.unsearched.Error())
	}
	s.untieNamespaces(ctx)
	s.noteUnadopted(found)
	s.noteUndoneChanges()
}

// replaceMTOs deletes an object if that opens no gap. It returns why the object stays, or "".
func (s *sourceSync) replaceMTOs(ctx context.Context, object mtoObject) string {
	if why := s.awaitedByMTOs(object.key); why != "" {
		return why
	}
	h, live, why := s.readMTOs(ctx, object)
	if live == nil {
		return why
	}
	return s.deleteMTOs(ctx, h, object, live)
}

// awaitedByMTOs says what must be in force before one of MTO's objects can go, or returns "".
func (s *sourceSync) awaitedByMTOs(key protocol.Key) string {
	isUnrendered := func(order *protocol.MTOTakeOver) bool { return !order.Rendered }
	isMembersAccess := func(m *manifest) bool { return m.key.IsRBAC() && m.component == "" }
	isTenantsLimit := func(m *manifest) bool { return m.component == protocol.MadeForQuota }
	switch {
	case key.IsProject():
		return "Applications may need it; give the Tenant spec.argocd to have it adopted, or delete it"
	case !s.complete() || slices.ContainsFunc(s.mto.orders, isUnrendered):
		return "it stays until the hub delivers what replaces it"
	case s.awaitGuard() != nil:
		return "it stays until the tenants' guard is in force"
	case key.IsBinding() && s.isReleased(key.Namespace):
		return ""
	case key.IsBinding():
		return s.awaitedIn(key.Namespace, "members' bindings", isMembersAccess)
	case key.GroupKind() == networkPolicyResource.groupKind():
		return s.awaitedIsolation(key.Namespace)
	case key.Namespace != "":
		return s.awaitedIn(key.Namespace, "quota", isTenantsLimit)
	}
	// A ClusterResourceQuota limits all of the tenant's namespaces.
	var waits []string
	for _, namespace := range s.labelledNamespaces() {
		if namespace.DeletionTimestamp == nil && !s.isReleased(namespace.Name) {
			waits = append(waits, s.awaitedIn(namespace.Name, "quota", isTenantsLimit))
		}
	}
	// The namespaces come in no order, and the status must not change with that.
	return slices.Max(append(waits, ""))
}

// awaitedIsolation returns "" once our isolation policy is in force in a namespace. No other policy takes the place of
// MTO's, since without that it might refuse traffic that flows today.
func (s *sourceSync) awaitedIsolation(namespace string) string {
	own := networkPolicyResource.keyOf(&metav1.ObjectMeta{Namespace: namespace, Name: protocol.IsolationPolicy})
	if s.hasNamespace(namespace) && s.desired[own] == nil {
		return "it stays until " + protocol.IsolationPolicy + " is there, which takes disableIntraTenantNetworking in the IntegrationConfig " +
			"and no other ingress policy for all pods; otherwise delete it, which closes any traffic that only it lets in, " +
			"also between the tenant's own pods, so allow that in another policy first"
	}
	return s.awaitedIn(namespace, "isolation policy", func(m *manifest) bool { return m.key == own })
}

func (s *sourceSync) isReleased(namespace string) bool {
	_, found := s.subscription.released().Get("", namespace)
	return found
}

// awaitedIn returns "" once the picked manifests of a namespace are in force. A namespace must have some. With no
// namespace, it asks about the cluster-scoped ones, of which a tenant with no owners has none.
func (s *sourceSync) awaitedIn(namespace, what string, picks func(*manifest) bool) string {
	if namespace != "" && !s.hasNamespace(namespace) {
		return "it stays until the namespace " + namespace + " is the tenant's"
	}
	hasAny := namespace == ""
	for _, m := range s.desiredIn(namespace) {
		if !picks(m) {
			continue
		}
		hasAny = true
		if m.fault != nil || m.live == nil || m.missingRole != nil || quotaPending(m.live) {
			return "it stays until " + m.key.String() + " is in force"
		}
	}
	if !hasAny {
		return "it stays until the namespace " + namespace + " has its " + what
	}
	return ""
}
