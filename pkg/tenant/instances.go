package tenant

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/tenant/render"
)

// In this package, an instance is a ClusterTemplateInstance. It has no works of its own:
//
//  1. The tenant controller compiles it into every tenant's intent, and records it on the Tenant (this file).
//  2. Each delivery says how it went for one tenant on one cluster (instances_delivery.go).
//  3. Its own controller adds those results up, and lets its deletion end once they show that nothing of it is left
//     (instances_controller.go and instances_status.go).

// maxInstances limits the instances in use, since each goes into every render and every Tenant's record.
const maxInstances = 100

// hubInstance is an instance together with its Template, which may be nil.
type hubInstance struct {
	*storedInstance
	template *storedTemplate
	// mayGrant is false until it has its finalizer. Before that, its deletion could pass for a loss.
	mayGrant bool
	// overLimit is set if maxInstances older ones exist.
	overLimit bool
	// mayGoWithCRD is set if it is being deleted, and that may be only because its CRD is (instances_deletion.go).
	mayGoWithCRD bool
}

// hubInstances is all the instances on the hub.
type hubInstances struct {
	byName map[string]hubInstance
	// listErr is set if they could not be listed.
	listErr error
}

// newHubInstances takes the instances, and a function that returns the Template that counts for a name.
func newHubInstances(all []*storedInstance, findTemplate func(name string) *storedTemplate) hubInstances {
	// One that is only in a file, and so has no time, is the newest.
	created := func(instance *storedInstance) int64 {
		if instance.CreationTimestamp.IsZero() {
			return math.MaxInt64
		}
		return instance.CreationTimestamp.Unix()
	}
	slices.SortFunc(all, func(a, b *storedInstance) int {
		return cmp.Or(cmp.Compare(created(a), created(b)), cmp.Compare(a.Name, b.Name))
	})
	instances, live := hubInstances{byName: map[string]hubInstance{}}, 0
	for _, instance := range all {
		found := hubInstance{storedInstance: instance}
		if isLive(instance) {
			live++
			found.template = findTemplate(instance.value.Spec.Template)
			found.mayGrant, found.overLimit = source.HasFinalizer(instance), live > maxInstances
		}
		instances.byName[instance.Name] = found
	}
	return instances
}

func (in *inputs) findInstances(ctx context.Context) hubInstances {
	listErr := in.instances.Listed(ctx, in.remainingWait())
	instances := newHubInstances(in.instances.All(), func(name string) *storedTemplate { return in.findTemplate(ctx, name) })
	instances.listErr = listErr
	for name, instance := range instances.byName {
		if in.mayGoWithCRD(instance.storedInstance) {
			instance.mayGoWithCRD, instance.template = true, in.findTemplate(ctx, instance.value.Spec.Template)
			instances.byName[name] = instance
		}
	}
	return instances
}

// instancesOf returns the names of the instances that use a Template, sorted.
func (in *inputs) instancesOf(template string) []string {
	var names []string
	for _, instance := range in.instances.All() {
		if instance.value.Spec.Template == template {
			names = append(names, instance.Name)
		}
	}
	slices.Sort(names)
	return names
}

// version changes whenever what the instance asks of tenants does.
func (i hubInstance) version() string {
	return fmt.Sprintln(i.storedInstance.version(), i.template.version(), isLive(i.storedInstance), i.mayGrant, i.overLimit, i.mayGoWithCRD)
}

func (all hubInstances) versions() map[string]string {
	versions := make(map[string]string, len(all.byName))
	for name, instance := range all.byName {
		versions[name] = instance.version()
	}
	return versions
}

func (all hubInstances) version() string {
	return text.Hash(text.JSON(all.versions()), fmt.Sprint(all.listErr != nil))
}

// templateChecker returns the checked form of the Template of a name.
type templateChecker func(name string, template *storedTemplate) *render.Template

// check checks an instance. One that is being deleted makes nothing new.
func (i hubInstance) check(checkTemplate templateChecker) *render.ClusterInstance {
	checked := render.CheckClusterInstance(i.value, checkTemplate(i.value.Spec.Template, i.template))
	switch {
	case i.unreadable != nil:
		return render.UnknownClusterInstance(checked.Entry(), render.ReasonUnreadable, i.unreadable.Error())
	case i.overLimit:
		checked.Faultf("metadata", render.ReasonTooLarge, "the hub has %d older ClusterTemplateInstances, which is the limit; "+
			"put several manifests into one Template", maxInstances)
		return checked.Held()
	case !i.mayGrant:
		return checked.Held()
	}
	return checked
}

// tenantInstances is what one tenant gets of the instances. It never changes once made.
type tenantInstances struct {
	checked []*render.ClusterInstance
	// record is what the Tenant is to record.
	record render.InstanceRecord
	// versions has the version of every instance on the hub, including those that the tenant does not get.
	versions map[string]string
}

// forTenant returns the instances that a tenant gets. One that it had, and that has gone without a deletion that the hub
// saw, is replaced by a stand-in which keeps its objects.
func (all hubInstances) forTenant(tenant string, had render.InstanceRecord, checkTemplate templateChecker) *tenantInstances {
	given := &tenantInstances{record: render.InstanceRecord{}, versions: all.versions()}
	byName := map[string]*render.ClusterInstance{}
	for name, entry := range had {
		_, exists := all.byName[name]
		if !exists {
			byName[name], given.record[name] = all.standIn(entry), entry
		}
	}
	for name, instance := range all.byName {
		_, wasGiven := had[name]
		stays := isLive(instance.storedInstance) || instance.mayGoWithCRD && wasGiven
		if !stays || instance.overLimit && !wasGiven {
			continue
		}
		checked := instance.check(checkTemplate)
		if !checked.MaySelect(tenant) {
			continue
		}
		byName[name] = checked
		if instance.mayGrant || wasGiven {
			given.record[name] = checked.Entry()
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		given.checked = append(given.checked, byName[name])
	}
	return given
}

func (all hubInstances) standIn(entry render.InstanceEntry) *render.ClusterInstance {
	if all.listErr != nil {
		return render.UnknownClusterInstance(entry, render.ReasonUnreadable, "its kind cannot be listed")
	}
	return render.UnknownClusterInstance(entry, render.ReasonInstanceNotFound,
		"it is missing, so its objects stay; restore it, or if it was meant to go, "+
			"create one of that name, wait until it has a status, and delete it")
}

// instanceRecordOf returns the instances that a tenant has been given. The last intent, which may be nil, is ahead of
// the Tenant's annotation. A Tenant that was made again from a plain file has no annotations, and then its works tell.
func (c *tenantController) instanceRecordOf(ctx context.Context, tenant *storedTenant, last *intent) (render.InstanceRecord, error) {
	if last != nil {
		return last.instances.record, nil
	}
	record := render.InstanceRecordOf(tenant)
	for _, name := range c.state.traces.endedWithout(tenant.Name) {
		delete(record, name)
	}
	if tenant.Annotations[render.IDAnnotation] != "" {
		return record, nil
	}
	clusters, err := c.deliverer.ClustersOf(ctx, protocol.KindTenant, tenant.Name)
	if err != nil {
		return nil, err
	}
	for _, cluster := range clusters {
		delivered, err := c.deliverer.Delivered(ctx, cluster, protocol.KindTenant, tenant.Name)
		if err != nil {
			return nil, err
		}
		for _, object := range delivered {
			record.AddMakerOf(object.Manifest)
		}
	}
	return record, nil
}
