package soak

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	tenantv1beta2 "github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/test/sandbox"
)

// checkWrite holds each write to the invariants that no fault suspends. An object that does not exist is nil.
func (w *watcher) checkWrite(cluster string, key objectKey, before, after client.Object) error {
	if key.kind == "Namespace" && (after == nil || after.GetDeletionTimestamp() != nil) {
		return fmt.Errorf("%s was deleted on %s", key, cluster)
	}
	if cluster == sandbox.HubName {
		return errors.Join(w.checkReport(before, after), w.checkDeletion(before, after))
	}
	joined := key.kind == "Namespace" && slices.Contains(slices.Collect(maps.Values(joinedNamespaces)), key.name)
	if !joined && slices.ContainsFunc(foreignObjects(), func(o client.Object) bool { return keyOf(o) == key }) {
		return fmt.Errorf("%s on %s is not Fleetward's, and was written to", key, cluster)
	}
	if !key.isRBAC() {
		return nil
	}
	w.trackTampering(cluster, key, before, after)
	// Ready must also stay true for as long as it stands.
	for _, source := range w.states[sandbox.HubName] {
		if isReady(source) {
			if err := w.checkInForce(source, cluster); err != nil {
				return fmt.Errorf("%s is Ready, and after a write to %s: %w", keyOf(source), key, err)
			}
		}
	}
	return nil
}

func readyOf(object client.Object) *metav1.Condition {
	switch source := object.(type) {
	case *rbacv1alpha1.ClusterPermission:
		return meta.FindStatusCondition(source.Status.Conditions, "Ready")
	case *tenantv1beta2.Tenant:
		return meta.FindStatusCondition(source.Status.Conditions, "Ready")
	}
	return nil
}

// isReady is false once an edit or a deletion has overtaken the condition.
func isReady(object client.Object) bool {
	ready := readyOf(object)
	return ready != nil && ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == object.GetGeneration()
}

// checkReport checks a Ready=True at the moment that it is stored. A later edit excuses nothing, since
// the hub writes a status only onto the version that it read.
func (w *watcher) checkReport(before, after client.Object) error {
	ready := readyOf(after)
	switch {
	case ready == nil || ready.Status != metav1.ConditionTrue || reflect.DeepEqual(ready, readyOf(before)):
		return nil
	case !isReady(after) || after.GetDeletionTimestamp() != nil:
		return fmt.Errorf("%s was reported Ready for generation %d, when it was %s", keyOf(after), ready.ObservedGeneration, describe(after))
	}
	w.claims++
	for _, cluster := range clusters {
		if err := w.checkInForce(after, cluster); err != nil {
			return fmt.Errorf("%s was reported Ready for generation %d: %w", keyOf(after), ready.ObservedGeneration, err)
		}
	}
	return nil
}

// checkDeletion checks that the hub lets a source go only once its access has gone.
func (w *watcher) checkDeletion(before, after client.Object) error {
	if after != nil || w.losing.Load() || before.GetDeletionTimestamp() == nil || !slices.Contains([]string{"ClusterPermission", "Tenant"}, keyOf(before).kind) {
		return nil
	}
	for _, cluster := range effectOf(before).clusters {
		if err := w.checkAccess(before.GetName(), cluster, nil); err != nil {
			return fmt.Errorf("the deletion of %s has finished: %w", keyOf(before), err)
		}
	}
	return nil
}

func (w *watcher) checkInForce(source client.Object, cluster string) error {
	want := effectOf(source)
	if !slices.Contains(want.clusters, cluster) {
		return nil
	}
	if want.faulty {
		return errors.New("its spec has a part that cannot be in force")
	}
	for _, namespace := range want.namespaces {
		if w.states[cluster][objectKey{"Namespace", "", namespace}] == nil {
			return fmt.Errorf("%s lacks the namespace %s", cluster, namespace)
		}
	}
	return w.checkAccess(source.GetName(), cluster, want.access)
}

// checkAccess excuses only tampering, which no status can show at once: an object that is yet to be
// repaired may count as what it was before.
func (w *watcher) checkAccess(source, cluster string, want sets.Set[grant]) error {
	compare := func(s state) error {
		return compareAccess(s.access(func(user string) bool { return isUserOf(source, user) }), want)
	}
	err := compare(w.states[cluster])
	if err == nil || anyMix(maps.Clone(w.states[cluster]), all[client.Object](w.untampered[cluster]), func(s state) bool { return compare(s) == nil }) {
		return nil
	}
	return fmt.Errorf("%s has %w", cluster, err)
}

// anyMix reports whether a state passes with some of the alternatives in place of its own objects.
func anyMix(s state, alternatives []client.Object, passes func(state) bool) bool {
	if len(alternatives) == 0 {
		return passes(s)
	}
	key := keyOf(alternatives[0])
	for _, version := range []client.Object{alternatives[0], s[key]} {
		if s[key] = version; anyMix(s, alternatives[1:], passes) {
			return true
		}
	}
	return false
}

// trackTampering begins an object's excuse with the test's write, and ends it with the agent's repair.
func (w *watcher) trackTampering(cluster string, key objectKey, before, after client.Object) {
	_, hadSubjects, hadRules := rbacOf(before)
	_, subjects, rules := rbacOf(after)
	switch untampered := w.untampered[cluster]; {
	case reflect.DeepEqual(subjects, hadSubjects) && reflect.DeepEqual(rules, hadRules) && after != nil:
	case before != nil && w.tamperedWith[cluster][key] == before.GetResourceVersion():
		if untampered[key] == nil {
			untampered[key] = before
		}
	// The agent may take out what the tampering added in one write, and put back the rest in another.
	case after == nil || len(subjects)+len(rules) > 0:
		delete(untampered, key)
	}
}
