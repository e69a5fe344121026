// Package ownkinds gives the agent and the hub's tenant controllers a client for Fleetward's own kinds. The client
// does not use discovery, because the CRDs may not be served yet when it is created.
package ownkinds

import (
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
)

// NewClient returns a client for the kinds of the group fleetward.io.
func NewClient(config *rest.Config) (client.WithWatch, error) {
	scheme := runtime.NewScheme()
	if err := fleetwardv1alpha1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(fleetwardv1alpha1.GroupVersion.WithKind("LabelRecord"), meta.RESTScopeRoot)
	mapper.Add(fleetwardv1alpha1.GroupVersion.WithKind("NamespaceReport"), meta.RESTScopeNamespace)
	mapper.Add(fleetwardv1alpha1.GroupVersion.WithKind("OwnershipRecord"), meta.RESTScopeRoot)
	mapper.Add(fleetwardv1alpha1.GroupVersion.WithKind("PriceTable"), meta.RESTScopeRoot)
	mapper.Add(fleetwardv1alpha1.GroupVersion.WithKind("TenantReport"), meta.RESTScopeNamespace)
	mapper.Add(fleetwardv1alpha1.GroupVersion.WithKind("UsageRecord"), meta.RESTScopeRoot)
	mapper.Add(fleetwardv1alpha1.GroupVersion.WithKind("UsageReport"), meta.RESTScopeNamespace)
	return client.NewWithWatch(config, client.Options{Scheme: scheme, Mapper: mapper})
}
