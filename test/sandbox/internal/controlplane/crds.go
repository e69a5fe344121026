package controlplane

import (
	"context"
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/fleetward/fleetward/test/sandbox/internal/await"
	"github.com/fleetward/fleetward/test/sandbox/internal/kube"
)

// InstallCRDs creates the CRDs and waits until they are served.
func (p *Plane) InstallCRDs(ctx context.Context, crds []*apiextensionsv1.CustomResourceDefinition) error {
	for _, crd := range crds {
		if err := kube.Create(ctx, p.Client, crd.DeepCopy()); err != nil {
			return err
		}
	}
	_, err := p.establishedCRDs(ctx)
	return err
}

// establishedCRDs waits until every CRD that can be served is, and returns their names in order.
func (p *Plane) establishedCRDs(ctx context.Context) (names []string, err error) {
	err = await.For(ctx, "the CRDs of "+p.Name, func(ctx context.Context) error {
		var crds apiextensionsv1.CustomResourceDefinitionList
		if err := p.Client.List(ctx, &crds); err != nil {
			return err
		}
		names = nil
		for i := range crds.Items {
			switch crd := &crds.Items[i]; {
			case apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established):
				names = append(names, crd.Name)
			case !apihelpers.IsCRDConditionFalse(crd, apiextensionsv1.NamesAccepted):
				return fmt.Errorf("%s is not established", crd.Name)
			}
		}
		return nil
	})
	return names, err
}
