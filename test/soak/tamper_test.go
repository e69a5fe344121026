package soak

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/protocol"
)

type tampering string

const (
	editObject   tampering = "edit"
	deleteObject tampering = "delete"
	stripMarks   tampering = "strip the marks of"
)

func (p *planner) tamper() {
	cluster, how, choice := pick(p, clusters...), pick(p, editObject, deleteObject, stripMarks), p.Int()
	p.add(step{what: fmt.Sprintf("%s an object on %s", how, cluster), do: func(ctx context.Context, r *runner) error {
		r.tamper(ctx, cluster, how, choice)
		return nil
	}})
}

// tamper makes one attempt, on the very version that the watcher has. So if it succeeds, the watcher's
// next change of that object is this one.
func (r *runner) tamper(ctx context.Context, cluster string, how tampering, choice int) {
	w := r.watcher
	w.mu.Lock()
	defer w.mu.Unlock()
	var targets []objectKey
	for key, object := range w.states[cluster] {
		if object.GetLabels()[protocol.ManagedLabel] != "" && (key.kind != "Namespace" || how == stripMarks) {
			targets = append(targets, key)
		}
	}
	if len(targets) == 0 {
		return
	}
	slices.SortFunc(targets, func(a, b objectKey) int { return strings.Compare(a.String(), b.String()) })
	key := targets[choice%len(targets)]
	object := w.states[cluster][key].DeepCopyObject().(client.Object)
	version := object.GetResourceVersion()

	var err error
	switch how {
	case deleteObject:
		err = r.clients[cluster].Delete(ctx, object, client.Preconditions{ResourceVersion: &version})
	case editObject:
		spoil(object)
		err = r.clients[cluster].Update(ctx, object)
	case stripMarks:
		delete(object.GetLabels(), protocol.ManagedLabel)
		// Ownership rests on the record or the marks. An object that a crash left out of its record needs the marks.
		if w.states[cluster].records(object) {
			delete(object.GetAnnotations(), protocol.OwnerAnnotation)
		}
		err = r.clients[cluster].Update(ctx, object)
	}
	w.logf("tampering: %s %s: %v", how, key, err)
	// A request that the API server died on may have been stored.
	perhaps := err != nil && apierrors.ReasonForError(err) == "" && !utilnet.IsConnectionRefused(err) || apierrors.IsInternalError(err) || apierrors.IsTimeout(err)
	if perhaps || err == nil && (how == deleteObject || object.GetResourceVersion() != version) {
		w.tamperedWith[cluster][key] = version
	}
}

func spoil(object client.Object) {
	switch o := object.(type) {
	case *rbacv1.RoleBinding:
		o.Subjects = users(intruder)
	case *rbacv1.ClusterRoleBinding:
		o.Subjects = users(intruder)
	case *rbacv1.Role:
		o.Rules = rulesFor(deleteWidgets)
	case *rbacv1.ClusterRole:
		o.Rules = rulesFor(deleteWidgets)
	case *corev1.ConfigMap:
		o.Data = map[string]string{"value": intruder}
	case *corev1.ResourceQuota:
		o.Spec.Hard = corev1.ResourceList{corev1.ResourcePods: resource.MustParse("1000")}
	}
}

// records reports whether an OwnershipRecord has the object's UID.
func (s state) records(object client.Object) bool {
	return slices.ContainsFunc(all[*fleetwardv1alpha1.OwnershipRecord](s), func(record *fleetwardv1alpha1.OwnershipRecord) bool {
		return slices.ContainsFunc(record.Spec.Objects, func(owned fleetwardv1alpha1.OwnedObject) bool { return owned.UID == object.GetUID() })
	})
}
