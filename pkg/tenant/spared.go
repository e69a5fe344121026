package tenant

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/pager"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/internal/urgency"
	"github.com/fleetward/fleetward/pkg/work"
)

// This file keeps a purge away from the namespaces that other Tenants list, as after a rename.

func isPurging(tenant *storedTenant) bool {
	return tenant.DeletionTimestamp != nil && tenant.value.Spec.OnDelete.CleanNamespaces
}

// listedBy returns the namespaces that a Tenant lists, whether or not it can be rendered.
func listedBy(tenant *storedTenant) []string {
	withPrefix, withoutPrefix := tenant.value.Spec.Namespaces.WithTenantPrefix, tenant.value.Spec.Namespaces.WithoutTenantPrefix
	if tenant.unreadable != nil {
		// The lists may be what could not be read, so any text in their place could be meant either way.
		spec, _ := tenant.raw["spec"].(map[string]any)
		withPrefix = textsIn(spec["namespaces"])
		withoutPrefix = withPrefix
	}
	names := slices.Clone(withoutPrefix)
	for _, entry := range withPrefix {
		names = append(names, tenant.Name+"-"+entry)
	}
	return names
}

// textsIn returns the values at any depth of some decoded JSON, as text.
func textsIn(value any) []string {
	var texts []string
	switch typed := value.(type) {
	case nil:
	case map[string]any:
		texts = textsIn(slices.Collect(maps.Values(typed)))
	case []any:
		for _, item := range typed {
			texts = append(texts, textsIn(item)...)
		}
	default:
		texts = []string{fmt.Sprint(typed)}
	}
	return texts
}

// listedByOthers says, for each of the namespaces that some Tenant lists, which one does. Which clusters
// that Tenant is on does not matter, since that can change. A Tenant that is being purged wants nothing kept.
func listedByOthers(namespaces map[string]types.UID, tenants []*storedTenant) map[string]string {
	listers := map[string]string{}
	for _, tenant := range tenants {
		if isPurging(tenant) {
			continue
		}
		for _, name := range listedBy(tenant) {
			_, atStake := namespaces[name]
			if atStake && (listers[name] == "" || tenant.Name < listers[name]) {
				listers[name] = tenant.Name
			}
		}
	}
	return listers
}

// currentTenants returns every Tenant as the API server has it, also one that the cache has yet to see.
func (c *controllers) currentTenants(ctx context.Context) ([]*storedTenant, error) {
	var tenants []*storedTenant
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return c.tenantMetadata.List(ctx, options)
	})
	err := pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		listed := item.(*metav1.PartialObjectMetadata)
		cached := c.tenants.find("", listed.Name)
		if cached != nil && cached.UID == listed.UID && cached.Generation == listed.Generation {
			tenants = append(tenants, cached)
			return nil
		}
		object, err := c.tenants.client.Get(ctx, listed.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil
		}
		if err != nil {
			return err
		}
		fresh, err := decode[v1beta2.Tenant](object)
		tenants = append(tenants, fresh)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("checking which namespaces other Tenants list: %w", err)
	}
	return tenants, nil
}

// reviewPurges has every purge that is under way look again at what the other Tenants list.
func (c *controllers) reviewPurges() {
	for _, name := range c.tenantsThat(isPurging) {
		c.deliverEverywhere(name, urgency.Revocation)
	}
}

// explainHandOver tells a tenant how to get each namespace that the cluster says is another's.
func explainHandOver(tenant string, result *work.Result) {
	for i := range result.Objects {
		object := &result.Objects[i]
		if object.Key.IsNamespace() && object.Reason == protocol.ReasonConflictWithSource {
			object.Message = fmt.Sprintf("%s; to hand it over once that Tenant is deleted or no longer lists it, run on the cluster: kubectl label namespace %s %s=%s --overwrite",
				strings.TrimSuffix(object.Message, "."), object.Key.Name, protocol.TenantLabel, tenant)
		}
	}
}
