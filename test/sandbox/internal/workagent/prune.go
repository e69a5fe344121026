package workagent

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetward/fleetward/test/sandbox/internal/kube"
)

// prune releases what the record lists and the outcomes do not, and then records the outcomes.
// It is done once all that it deleted is gone.
func (a *Agent) prune(ctx context.Context, record *workv1.AppliedManifestWork, outcomes []*outcome) (done bool, err error) {
	inventory, err := a.inventory(ctx, outcomes)
	if err != nil {
		return false, err
	}
	wanted := sets.New[workv1.ResourceIdentifier]()
	for _, entry := range inventory {
		wanted.Insert(entry.ResourceIdentifier)
	}

	done = true
	var errs []error
	for _, entry := range record.Status.AppliedResources {
		if wanted.Has(entry.ResourceIdentifier) {
			continue
		}
		pending, err := a.release(ctx, entry, ownerReference(record))
		if pending {
			done, inventory = false, append(inventory, entry)
		}
		errs = append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return false, err
	}
	return done, kube.UpdateStatus(ctx, a.Cluster, record, func() { record.Status.AppliedResources = inventory })
}

// inventory lists the manifests whose objects exist, applied or not. One that cannot be looked up
// is an error, and so stops all pruning for its work.
func (a *Agent) inventory(ctx context.Context, outcomes []*outcome) ([]workv1.AppliedManifestResourceMeta, error) {
	var inventory []workv1.AppliedManifestResourceMeta
	for _, o := range outcomes {
		entry := workv1.AppliedManifestResourceMeta{ResourceIdentifier: identifierOf(o.resource), Version: o.resource.Version, UID: string(o.uid)}
		if entry.UID == "" {
			live, err := a.lookUp(ctx, entry.ResourceIdentifier, entry.Version)
			if apierrors.IsNotFound(err) {
				continue
			}
			if err != nil {
				return nil, err
			}
			entry.UID = string(live.UID)
		}
		inventory = append(inventory, entry)
	}
	return inventory, nil
}

// release deletes an object that this work, and no other, owns. It is pending until seen to be gone.
func (a *Agent) release(ctx context.Context, entry workv1.AppliedManifestResourceMeta, owner metav1.OwnerReference) (pending bool, err error) {
	live, err := a.lookUp(ctx, entry.ResourceIdentifier, entry.Version)
	if apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	var owned, shared bool
	for _, other := range live.OwnerReferences {
		owned = owned || other.UID == owner.UID
		shared = shared || other.UID != owner.UID && other.Kind == recordKind
	}
	switch {
	case owned && shared:
		return false, a.setClaim(ctx, live, claim{owner: owner})
	case !owned || string(live.UID) != entry.UID:
		return false, nil
	case live.DeletionTimestamp != nil:
		return true, nil
	}
	err = a.Cluster.Delete(ctx, live, client.Preconditions{UID: &live.UID}, client.PropagationPolicy(metav1.DeletePropagationBackground))
	return true, client.IgnoreNotFound(err)
}

func (a *Agent) lookUp(ctx context.Context, id workv1.ResourceIdentifier, version string) (*metav1.PartialObjectMetadata, error) {
	if id.Resource == "" {
		return nil, fmt.Errorf("the kind of %s is unknown", id.Name)
	}
	kind, err := a.Cluster.RESTMapper().KindFor(schema.GroupVersionResource{Group: id.Group, Version: version, Resource: id.Resource})
	if err != nil {
		return nil, err
	}
	live := &metav1.PartialObjectMetadata{}
	live.SetGroupVersionKind(kind)
	return live, a.Cluster.Get(ctx, client.ObjectKey{Namespace: id.Namespace, Name: id.Name}, live)
}
