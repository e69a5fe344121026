package tenant

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetward/fleetward/internal/urgency"
)

// deletion is why a Tenant is being deleted. Deleting the CRD deletes every Tenant, and means no harm to data.
type deletion int32

const (
	// causeUnknown is also the value for a Tenant that is not being deleted.
	causeUnknown deletion = iota
	deletedItself
	deletedWithCRD
)

// causeOf takes the time at which the CRD was deleted, which is nil if it was not.
func causeOf(tenantDeleted, crdDeleted *metav1.Time) deletion {
	if crdDeleted == nil || tenantDeleted.Before(crdDeleted) {
		return deletedItself
	}
	return deletedWithCRD
}

// learnDeletionCause notes in a tenant's ledger why it is being deleted, if it is and that is not yet known.
func (c *controllers) learnDeletionCause(ctx context.Context, tenant *storedTenant, book *ledger) error {
	if tenant.DeletionTimestamp == nil || book.deletionCause() != causeUnknown {
		return nil
	}
	wake := func() { urgency.Add(c.tenantQueue, urgency.Revocation, named("", tenant.Name)) }
	return c.requests.Run(ctx, "cause of the deletion of "+tenant.Name, wake, func(ctx context.Context) error {
		crdDeleted, err := c.crdDeletedAt(ctx)
		if err == nil {
			book.deletion.Store(int32(causeOf(tenant.DeletionTimestamp, crdDeleted)))
		}
		return err
	})
}

// crdDeletedAt asks the API server itself, because a cache may show the Tenants' deletion before the CRD's.
func (c *controllers) crdDeletedAt(ctx context.Context) (*metav1.Time, error) {
	crd, err := c.definitions.Get(ctx, tenantResource.GroupResource().String(), metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return &metav1.Time{}, nil
	case err != nil:
		return nil, fmt.Errorf("checking whether the Tenant CRD is being deleted: %w", err)
	}
	return crd.DeletionTimestamp, nil
}
