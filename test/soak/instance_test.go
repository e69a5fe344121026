package soak

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	templatesv1alpha1 "github.com/fleetward/fleetward/api/templates/v1alpha1"
	tenantv1alpha1 "github.com/fleetward/fleetward/api/tenantoperator/v1alpha1"
	tenantv1beta1 "github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	tenantv1beta2 "github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/test/replay"
)

// One ClusterTemplateInstance lets an auditor view the namespaces of one tenant, or of all. Its deletion may rightly
// outlast a round, and an edit is then skipped. So the model reads the instance from the hub, and not from the plan.

type clusterInstance = templatesv1alpha1.ClusterTemplateInstance

const (
	instanceKind  = "ClusterTemplateInstance"
	auditTemplate = "audit"
	auditorPrefix = "auditor-"
)

var instanceKey = replay.Key{Kind: instanceKind, Name: "audit"}

// newInstance returns an instance for all tenants if tenant is empty.
func newInstance(person, tenant string, sync bool) *clusterInstance {
	instance := &clusterInstance{ObjectMeta: named("", instanceKey.Name)}
	instance.Spec.Template, instance.Spec.Sync = auditTemplate, sync
	instance.Spec.Parameters = []tenantv1beta2.ParameterValue{{Name: "WHO", Value: tenantv1beta1.Scalar(auditorPrefix + person)}}
	if tenant != "" {
		instance.Spec.Selector.MatchLabels = map[string]tenantv1beta1.Scalar{protocol.TenantLabel: tenantv1beta1.Scalar(tenant)}
	}
	return instance
}

// auditorOf returns the user whom a version of the instance binds for a tenant, or "". The version may be nil.
func auditorOf(version client.Object, tenant string) string {
	if version == nil || version.GetDeletionTimestamp() != nil {
		return ""
	}
	spec := version.(*clusterInstance).Spec
	only := string(spec.Selector.MatchLabels[protocol.TenantLabel])
	if only != "" && only != tenant {
		return ""
	}
	return userOf(tenant, string(spec.Parameters[0].Value))
}

func (p *planner) addInstanceStep(what string, do func(context.Context, *runner) error) {
	p.steps = append(p.steps, step{what: what, lane: instanceKey.String(), do: do, writes: p.ofInstance.IntN(10)})
}

// addInstance creates the instance, and its Template, which never changes.
func (p *planner) addInstance() {
	binding := robotBinding(content{Robots: []string{"${WHO}"}})
	binding.Name = auditTemplate
	encoded, _ := json.Marshal(binding) // API types always encode
	template := &tenantv1alpha1.Template{ObjectMeta: named("", auditTemplate), Parameters: []tenantv1alpha1.Parameter{{Name: "WHO"}}}
	template.Resources.Manifests = []runtime.RawExtension{{Raw: encoded}}
	p.addInstanceStep("create the instance", func(ctx context.Context, r *runner) error {
		return errors.Join(r.put(ctx, template), r.putInstance(ctx, newInstance(people[0], "", true)))
	})
}

// editInstance now and then creates, changes or deletes the instance.
func (p *planner) editInstance() {
	random := p.ofInstance
	person, tenant := people[random.IntN(len(people))], append([]string{"", "", ""}, tenantNames...)[random.IntN(3+len(tenantNames))]
	want := newInstance(person, tenant, random.IntN(3) > 0)
	switch n := random.IntN(12); {
	case n < 3:
		p.addInstanceStep(fmt.Sprintf("put %s for %s in %q, with sync %t", instanceKey, person, tenant, want.Spec.Sync),
			func(ctx context.Context, r *runner) error { return r.putInstance(ctx, want) })
	case n == 3:
		p.addInstanceStep("delete "+instanceKey.String(), func(ctx context.Context, r *runner) error { return r.remove(ctx, want) })
	}
}

// putInstance leaves alone an instance that is being deleted.
func (r *runner) putInstance(ctx context.Context, want *clusterInstance) error {
	return persist(ctx, func() error {
		stored := &clusterInstance{}
		err := r.hub().Get(ctx, client.ObjectKeyFromObject(want), stored)
		switch {
		case apierrors.IsNotFound(err):
			return r.hub().Create(ctx, want.DeepCopy())
		case err != nil, stored.DeletionTimestamp != nil:
			return err
		}
		stored.Spec = want.DeepCopy().Spec
		return r.hub().Update(ctx, stored)
	})
}

// endLostInstance does what the docs ask of an admin whose restore has not brought an instance back.
func (p *planner) endLostInstance() {
	if !p.restored {
		return
	}
	p.restored = false
	p.steps = append(p.steps, step{what: "create and delete the instance, if it is missing", do: func(ctx context.Context, r *runner) error {
		instance := newInstance(people[0], "", true)
		var isMissing bool
		err := persist(ctx, func() error {
			err := r.hub().Get(ctx, client.ObjectKeyFromObject(instance), &clusterInstance{})
			isMissing = apierrors.IsNotFound(err)
			return client.IgnoreNotFound(err)
		})
		if err != nil || !isMissing {
			return err
		}
		hasStatus := func() error {
			err := r.hub().Get(ctx, client.ObjectKeyFromObject(instance), instance)
			if err == nil && replay.ReadyOf(instance) == nil {
				return errors.New("the instance has no status")
			}
			return err
		}
		return errors.Join(r.putInstance(ctx, instance), persist(ctx, hasStatus), r.remove(ctx, instance))
	}})
}

// expectAuditors allows the auditor of any recent version, and demands one only if all versions agree.
func (m tenantModel) expectAuditors(namespace string, sure bool) {
	versions := m.versionsOf(instanceKey)
	for _, version := range versions {
		auditor := auditorOf(version, m.tenant.Name)
		if auditor == "" {
			continue
		}
		always := across(versions, func(other client.Object) bool { return auditorOf(other, m.tenant.Name) == auditor }) == yes
		m.allow(sure && always, auditor, namespace, replay.BuiltInRoles["view"]...)
	}
}

// checkInstanceWrite checks that the instance is reported Ready, and is let go, only once every other auditor is gone.
// The hub cannot know of objects whose works it has lost, or whose agent it has given up on.
func (w *watcher) checkInstanceWrite(write *replay.Write) error {
	if write.Key != instanceKey || w.recent.hubLost {
		return nil
	}
	hasEnded := write.After == nil && write.Before.GetDeletionTimestamp() != nil
	becomesReady := replay.IsReady(write.After) && !replay.IsReady(write.Before)
	if !hasEnded && !becomesReady {
		return nil
	}
	if hasEnded {
		w.tally["deletions of the "+instanceKind]++
	}
	isWithdrawn := func(user string) bool {
		tenant, person, _ := strings.Cut(user, "-")
		return strings.HasPrefix(person, auditorPrefix) && user != auditorOf(write.After, tenant)
	}
	left := w.States[steadyCluster].Access(isWithdrawn)
	if left.Len() > 0 {
		return fmt.Errorf("%s is %s, and %s still has %v", instanceKey, replay.Describe(write.After), steadyCluster, replay.Sorted(left))
	}
	return nil
}

// checkInstance checks the status at rest. The cluster confirms a tenant's removals together, so a protection that
// stays for a typo, or a cluster that is kept under a broken Placement, may hold the instance up.
func (a *audit) checkInstance() {
	stored := a.hub()[instanceKey]
	if stored == nil {
		return
	}
	ready := replay.ReadyOf(stored)
	if ready == nil || ready.ObservedGeneration != stored.GetGeneration() {
		a.require(false, "%s has no current status, and is %s", instanceKey, replay.Describe(stored))
		return
	}
	mayWait := slices.ContainsFunc(templateNames, func(template string) bool { return a.hasTypo(template) == yes })
	allReady := true
	for _, tenant := range replay.All[*tenantv1beta2.Tenant](a.hub()) {
		mayWait = mayWait || slices.ContainsFunc(tenant.Spec.PlacementRefs, a.isBroken)
		allReady = allReady && replay.IsReady(tenant)
	}
	isDeleting := stored.GetDeletionTimestamp() != nil
	a.require(!isDeleting || mayWait && !allReady, "%s is stuck, and is %s", instanceKey, replay.Describe(stored))
	a.require(!allReady || ready.Status == metav1.ConditionTrue, "every tenant is Ready, and %s is %s", instanceKey, replay.Describe(stored))
}
