package soak

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	tenantv1beta2 "github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/test/replay"
	"github.com/fleetward/fleetward/test/sandbox"
)

// checkWrite holds each write to the invariants that no fault suspends.
func (w *watcher) checkWrite(write *replay.Write) error {
	onHub := write.Cluster == sandbox.HubName
	switch {
	case !onHub && w.foreign.Has(write.Key):
		return fmt.Errorf("%s on %s is not Fleetward's, and was written to", write.Key, write.Cluster)
	case write.Key.Kind == "Namespace":
		return errors.Join(w.checkNamespaceDeletion(write), w.checkRelease(write))
	case onHub:
		return errors.Join(w.checkReport(write), w.checkDeletion(write), w.checkExpiredReport(write), w.checkInstanceWrite(write))
	case isMembers(write.Key):
		return w.checkMembersObject(write)
	case write.Key.IsRBAC():
		w.trackTampering(write)
		return errors.Join(w.checkRetired(write), w.checkReadyStillHolds(write), w.checkExpiringBinding(write))
	}
	return w.checkProtection(write)
}

// goesWithItsNamespace is true for the writes by which Kubernetes empties a namespace.
func (w *watcher) goesWithItsNamespace(write *replay.Write) bool {
	namespace := w.namespaceAt(place{write.Cluster, write.Key.Namespace})
	return namespace == nil || namespace.GetDeletionTimestamp() != nil
}

func (w *watcher) checkMembersObject(write *replay.Write) error {
	_, subjects, _ := replay.RBACOf(write.After)
	switch {
	case slices.ContainsFunc(subjects, func(subject rbacv1.Subject) bool { return subject.Kind == rbacv1.UserKind }):
		return fmt.Errorf("a member has bound their own name, in %s on %s", write.Key, write.Cluster)
	case write.Deletes() && !w.goesWithItsNamespace(write):
		return fmt.Errorf("%s on %s is a member's, and was deleted", write.Key, write.Cluster)
	}
	return nil
}

// checkRetired checks that nobody is bound in a namespace that a deleted Tenant had.
func (w *watcher) checkRetired(write *replay.Write) error {
	t := w.ties[place{write.Cluster, write.Key.Namespace}]
	if t != nil && t.state == retired && write.Before == nil {
		return fmt.Errorf("%s was created on %s, in a namespace whose Tenant was deleted", write.Key, write.Cluster)
	}
	return nil
}

// checkProtection checks that a quota or a fence goes only once another is there, or the spec has none.
func (w *watcher) checkProtection(write *replay.Write) error {
	at, state := place{write.Cluster, write.Key.Namespace}, w.States[write.Cluster]
	if write.After != nil || w.goesWithItsNamespace(write) || w.recent.disturbed.Has(at) {
		return nil
	}
	exposed := false
	switch write.Key.Kind {
	case "ResourceQuota":
		exposed = len(objectsIn[*corev1.ResourceQuota](state, at.namespace)) == 0
	case "NetworkPolicy":
		everDropped := slices.ContainsFunc(w.recent.versionsOf(tenantKey(tenantOf(w.namespaceAt(at)))), func(version client.Object) bool {
			return version != nil && instanceOf(version.(*tenantv1beta2.Tenant), fenceTemplate) == nil
		})
		exposed = !everDropped && len(objectsIn[*networkingv1.NetworkPolicy](state, at.namespace)) == 0
	}
	if exposed {
		return fmt.Errorf("%s on %s was deleted before it had a replacement", write.Key, write.Cluster)
	}
	return nil
}

// checkReadyStillHolds checks the sources that a write can concern, since Ready must stay true for as long as it stands.
func (w *watcher) checkReadyStillHolds(write *replay.Write) error {
	_, had, _ := replay.RBACOf(write.Before)
	_, has, _ := replay.RBACOf(write.After)
	subjects := slices.Concat(had, has)
	isRole := write.Key.Kind == "Role" || write.Key.Kind == "ClusterRole"
	for key, source := range w.hub() {
		if !replay.IsReady(source) {
			continue
		}
		namesItsUser := slices.ContainsFunc(subjects, func(subject rbacv1.Subject) bool { return isUserOf(key.Name, subject.Name) })
		if !isRole && !namesItsUser {
			continue
		}
		if err := w.checkInForce(source, write.Cluster); err != nil {
			return fmt.Errorf("%s is Ready, and after a write to %s: %w", key, write.Key, err)
		}
	}
	return nil
}

// checkReport checks a Ready=True at the moment that it is stored. A later edit excuses nothing, since
// the hub writes a status only onto the version that it read.
func (w *watcher) checkReport(write *replay.Write) error {
	ready := replay.ReadyOf(write.After)
	switch {
	case ready == nil || ready.Status != metav1.ConditionTrue || reflect.DeepEqual(ready, replay.ReadyOf(write.Before)):
		return nil
	case !replay.IsReady(write.After) || write.After.GetDeletionTimestamp() != nil:
		return fmt.Errorf("%s was reported Ready for generation %d, when it was %s", write.Key, ready.ObservedGeneration, replay.Describe(write.After))
	}
	w.tally["reports that a "+write.Key.Kind+" is Ready"]++
	for _, cluster := range clusters {
		if err := w.checkInForce(write.After, cluster); err != nil {
			return fmt.Errorf("%s was reported Ready for generation %d: %w", write.Key, ready.ObservedGeneration, err)
		}
	}
	return nil
}

// checkDeletion checks that the hub lets a source go only once its access has gone.
func (w *watcher) checkDeletion(write *replay.Write) error {
	isSource := slices.Contains([]string{"ClusterPermission", "FleetPermission", "Tenant"}, write.Key.Kind)
	if !isSource || write.After != nil || write.Before.GetDeletionTimestamp() == nil || w.losing.Load() {
		return nil
	}
	for _, cluster := range clusters {
		var err error
		if tenant, isTenant := write.Before.(*tenantv1beta2.Tenant); isTenant {
			err = errors.Join(w.checkAccess(tenant.Name, cluster, newExpectation()), w.checkPurged(tenant, cluster))
		} else if cluster == write.Key.Namespace || write.Key.Kind == "FleetPermission" {
			err = w.checkAccess(write.Key.Name, cluster, newExpectation())
		}
		if err != nil {
			return fmt.Errorf("the deletion of %s has finished: %w", write.Key, err)
		}
	}
	return nil
}

func (w *watcher) checkInForce(source client.Object, cluster string) error {
	want := outlook{watcher: w}.expect(source, cluster)
	if want == nil {
		return nil
	}
	if want.faulty {
		return fmt.Errorf("its spec has a part that cannot be in force on %s", cluster)
	}
	for _, namespace := range want.namespaces {
		if w.namespaceAt(place{cluster, namespace}) == nil {
			return fmt.Errorf("%s lacks the namespace %s", cluster, namespace)
		}
	}
	return w.checkAccess(source.GetName(), cluster, want)
}

// checkAccess excuses only tampering, which no status can show at once: an object that is yet to be
// repaired may count as what it was before.
func (w *watcher) checkAccess(source, cluster string, want *expectation) error {
	compare := func(s replay.State) error {
		return replay.CompareAccess(s.Access(func(user string) bool { return isUserOf(source, user) }), want.least, want.most)
	}
	err := compare(w.States[cluster])
	if err == nil {
		return nil
	}
	alternatives := replay.All[client.Object](w.untampered[cluster])
	if anyMix(maps.Clone(w.States[cluster]), alternatives, func(s replay.State) bool { return compare(s) == nil }) {
		return nil
	}
	return fmt.Errorf("%s has %w", cluster, err)
}

// anyMix reports whether a state passes with some of the alternatives in place of its own objects.
func anyMix(s replay.State, alternatives []client.Object, passes func(replay.State) bool) bool {
	if len(alternatives) == 0 {
		return passes(s)
	}
	key := replay.KeyOf(alternatives[0])
	for _, version := range []client.Object{alternatives[0], s[key]} {
		s[key] = version
		if anyMix(s, alternatives[1:], passes) {
			return true
		}
	}
	return false
}

// trackTampering begins an object's excuse with the test's write, and ends it with the agent's repair.
func (w *watcher) trackTampering(write *replay.Write) {
	key, before, after := write.Key, write.Before, write.After
	_, hadSubjects, hadRules := replay.RBACOf(before)
	_, subjects, rules := replay.RBACOf(after)
	switch untampered := w.untampered[write.Cluster]; {
	case reflect.DeepEqual(subjects, hadSubjects) && reflect.DeepEqual(rules, hadRules) && after != nil:
	case before != nil && w.tamperedWith[write.Cluster][key] == before.GetResourceVersion():
		if untampered[key] == nil {
			untampered[key] = before
		}
	// The agent may take out what the tampering added in one write, and put back the rest in another.
	case after == nil || len(subjects)+len(rules) > 0:
		delete(untampered, key)
	}
}
