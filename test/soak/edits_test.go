package soak

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	tenantv1alpha1 "github.com/fleetward/fleetward/api/tenantoperator/v1alpha1"
	tenantv1beta1 "github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	tenantv1beta2 "github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/test/replay"
)

var (
	people         = []string{"ana", "ben", "cy"}
	encodedPadding = regexp.MustCompile(`(,\{"kind":"Group"[^}]*\})+`)
)

// populate gives the first faults something to harm.
func (p *planner) populate() {
	p.editQuota()
	for _, template := range templateNames {
		p.editTemplate(template)
	}
	p.addInstance()
	p.putPlacement(fixedPlacement, selection{Clusters: []string{steadyCluster}})
	p.reselect()
	p.awaitSteps()
	for _, name := range tenantNames {
		p.editTenant(name, p.changeTenant)
	}
	for _, key := range fleetPermissionKeys {
		p.editFleetPermission(key)
	}
	for range 8 {
		p.edit()
	}
	p.settle()
}

func (p *planner) edit() {
	switch n := p.IntN(31); {
	case n == 0:
		p.editQuota()
	case n == 1, n == 25:
		p.reselect()
	case n < 6:
		p.editTemplate(pick(p, templateNames...))
	case n > 25:
		p.editFleetPermission(pick(p, fleetPermissionKeys...))
	case n < 15:
		editSource(p, p.model.tenants, pick(p, tenantNames...), p.newTenant, p.changeTenant)
	default:
		key := client.ObjectKey{Namespace: pick(p, clusters...), Name: pick(p, permissionNames...)}
		editSource(p, p.model.permissions, key, p.newPermission, p.changePermission)
	}
}

// editSource creates, changes, deletes, or deletes and recreates a source.
func editSource[K comparable, S client.Object](p *planner, sources map[K]S, key K, create func(K) S, change func(S)) {
	source, exists := sources[key]
	// A restore under way would bring a deleted source back.
	if exists && !p.restoring && p.oneIn(4) {
		delete(sources, key)
		p.remove(source)
		exists = false
		if p.oneIn(2) {
			return
		}
	}
	if exists {
		source = source.DeepCopyObject().(S)
	} else {
		source = create(key)
	}
	for range 1 + p.IntN(2) {
		change(source)
	}
	sources[key] = source
	p.put(source)
}

func (p *planner) editQuota() {
	p.model.pods = 1 + p.IntN(50)
	quota := &tenantv1beta1.Quota{ObjectMeta: named("", quotaName)}
	quota.Spec.ResourceQuota.Hard = tenantv1beta1.Quantities{corev1.ResourcePods: tenantv1beta1.Scalar(strconv.Itoa(p.model.pods))}
	p.put(quota)
}

// put creates or updates an object on the hub, once an earlier one of its name has gone.
func (p *planner) put(want client.Object) {
	encoded, _ := json.Marshal(want) // API types always encode
	key := replay.KeyOf(want).String()
	p.add(step{what: fmt.Sprintf("put %s %s", key, encodedPadding.ReplaceAll(encoded, []byte(",..."))), lane: key, do: func(ctx context.Context, r *runner) error {
		return r.put(ctx, want)
	}})
}

// put always writes. CreateOrUpdate would skip an edit from no placementRefs to an empty list, which it takes for equal.
func (r *runner) put(ctx context.Context, want client.Object) error {
	return persist(ctx, func() error {
		stored := want.DeepCopyObject().(client.Object)
		err := r.hub().Get(ctx, client.ObjectKeyFromObject(want), stored)
		switch {
		case apierrors.IsNotFound(err):
			return r.hub().Create(ctx, stored)
		case err != nil:
			return err
		case stored.GetDeletionTimestamp() != nil:
			return errors.New("it is still being deleted")
		}
		copySpec(stored, want.DeepCopyObject())
		return r.hub().Update(ctx, stored)
	})
}

func copySpec(to, from runtime.Object) {
	switch to := to.(type) {
	case *rbacv1alpha1.ClusterPermission:
		to.Spec = from.(*rbacv1alpha1.ClusterPermission).Spec
	case *fleetPermission:
		to.Spec = from.(*fleetPermission).Spec
	case *tenantv1beta2.Tenant:
		to.Spec = from.(*tenantv1beta2.Tenant).Spec
	case *tenantv1beta1.Quota:
		to.Spec = from.(*tenantv1beta1.Quota).Spec
	case *tenantv1alpha1.Template:
		to.Resources = from.(*tenantv1alpha1.Template).Resources
		copyNote(to, from.(*tenantv1alpha1.Template))
	case *clusterv1beta1.Placement:
		to.Spec = from.(*clusterv1beta1.Placement).Spec
		copyNote(to, from.(*clusterv1beta1.Placement))
	}
}

func (p *planner) remove(source client.Object) {
	key := replay.KeyOf(source).String()
	p.add(step{what: "delete " + key, lane: key, do: func(ctx context.Context, r *runner) error {
		return r.remove(ctx, source)
	}})
}

func (r *runner) remove(ctx context.Context, object client.Object) error {
	return persist(ctx, func() error {
		return client.IgnoreNotFound(r.hub().Delete(ctx, object.DeepCopyObject().(client.Object)))
	})
}
