package work

import (
	"slices"
	"strings"
	"testing"

	"github.com/fleetward/fleetward/internal/protocol"
)

func TestAFailedWriteHoldsUpNoOtherWorksRemoval(t *testing.T) {
	w := newWorld(t, present, numbered(2*roomy.count)...)
	w.settle(func() {})
	revoked := w.request.Objects[roomy.count+1].Key()
	w.request.Objects[0] = binding("b0000", "view", "refused")
	w.request.Objects = slices.Delete(w.request.Objects, roomy.count+1, roomy.count+2)
	w.refuses = `"refused"`
	w.hub(-1)
	w.agent()
	if _, problem := w.result.Readiness(); w.cluster[revoked] != nil || problem.Reason != protocol.ReasonDeliveryFailed {
		t.Errorf("still in force: %t, reason %q; want it gone, and DeliveryFailed", w.cluster[revoked] != nil, problem.Reason)
	}
}

func TestALocalBindingWithAnotherRoleIsTriedOnceAndNeverDeleted(t *testing.T) {
	w := newWorld(t, missing, binding("taken", "view", "ana"))
	local := w.create(plainEntry(binding("taken", "admin", "local")))
	for range 2 {
		w.settle(func() {})
		if _, problem := w.result.Readiness(); !strings.Contains(problem.Message, "cannot change roleRef") || w.result.RequeueAfter != replaceRetry {
			t.Fatalf("got %q and a retry in %s", problem.Message, w.result.RequeueAfter)
		}
		w.now = w.now.Add(replaceRetry)
	}
	w.request.Deleting = true
	if w.settle(func() {}); w.cluster[protocol.KeyOf(local.content)] != local {
		t.Error("the local binding was deleted")
	}
}

func TestGivingUpOnAnAgentNeverClaimsARoleThatWasOnlyChecked(t *testing.T) {
	checked := rbacStub(protocol.RBACKey(protocol.KindClusterRole, "", "auditor"), modeApply)
	w := newWorld(t, present, binding("kept", "auditor", "ana"), binding("revoked", "view", "ben"), Object{Manifest: checked.object, ReadOnly: true})
	w.create(checked)
	w.settle(func() {})

	w.request.Objects = w.request.Objects[:1]
	w.hub(-1) // the agent is dead, and never hears of this
	w.standing.addon, w.standing.overdue = deleting, true
	w.hub(-1)
	if !strings.Contains(w.result.Unconfirmed, "RoleBinding shop/revoked") || len(w.worksIn(agentNamespace)) > 0 {
		t.Fatalf("got %q, with %s", w.result.Unconfirmed, w)
	}
	w.settle(func() {})
	if w.cluster[checked.key] == nil || len(w.cluster) != 2 || !w.ready() {
		t.Errorf("want the checked role and the kept binding, and Ready; got %s", w)
	}
}

func TestADeletionWaitsForAnAgentThatIsYetToBeRestored(t *testing.T) {
	w := newWorld(t, present, binding("team", "view", "ana"))
	w.settle(func() {})
	clear(w.works)
	w.standing.namespace, w.request.Deleting = namespaceMissing, true
	if w.hub(-1); w.result.Gone || w.result.Revoking {
		t.Fatalf("got %+v before the agent could be told", w.result)
	}
	w.standing.namespace = namespaceReady
	if w.settle(func() {}); !w.result.Gone || len(w.cluster) > 0 {
		t.Errorf("gone: %t, with %s", w.result.Gone, w)
	}
}
