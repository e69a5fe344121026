// Package standin plays OCM with small controllers inside the sandbox's own process.
package standin

import (
	"context"
	"errors"
	"net/http"

	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/fleetward/fleetward/test/sandbox/internal/controlplane"
	"github.com/fleetward/fleetward/test/sandbox/internal/kube"
	"github.com/fleetward/fleetward/test/sandbox/internal/ocm"
	"github.com/fleetward/fleetward/test/sandbox/internal/process"
)

// Hub stands in for OCM's hub controllers and webhooks.
type Hub struct {
	host        *process.Host
	plane       *controlplane.Plane
	webhooks    *http.Server
	controllers *kube.Controllers
}

// Start makes an OCM hub of a plane.
func Start(ctx context.Context, host *process.Host, plane *controlplane.Plane, crds ocm.CRDs) (ocm.Hub, error) {
	log, err := host.Logger("hub-ocm")
	if err != nil {
		return nil, err
	}
	h := &Hub{host: host, plane: plane, controllers: &kube.Controllers{Config: plane.Config, Log: log, Setup: []func(manager.Manager) error{
		registration{plane.Client}.setup,
		addonManager{plane.Client}.setup,
	}}}
	url, err := h.serveWebhooks(log)
	if err != nil {
		return nil, err
	}
	if err := h.install(ctx, url, crds); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

func (h *Hub) install(ctx context.Context, url string, crds ocm.CRDs) error {
	if err := h.plane.InstallCRDs(ctx, crds.ForHub(ocm.Webhook{URL: url + convertPath, CA: h.plane.CA.Cert})); err != nil {
		return err
	}
	if err := kube.Create(ctx, h.plane.Client, ocm.Webhook{URL: url + validatePath, CA: h.plane.CA.Cert}.Validating(ocm.ManifestWorks)); err != nil {
		return err
	}
	err := ocm.Grant(ctx, h.plane.Client, ocm.ClustersGroup,
		ocm.Rule(certificatesv1.GroupName, []string{"certificatesigningrequests"}, "create", "get", "list", "watch"))
	if err != nil {
		return err
	}
	return h.controllers.Start(ctx)
}

// EnableAddon creates what `clusteradm addon enable` does.
func (h *Hub) EnableAddon(ctx context.Context, addon, cluster string) error {
	return kube.Create(ctx, h.plane.Client, &addonv1alpha1.ManagedClusterAddOn{
		ObjectMeta: metav1.ObjectMeta{Namespace: cluster, Name: addon},
		Spec:       addonv1alpha1.ManagedClusterAddOnSpec{InstallNamespace: ocm.AddonNamespace},
	})
}

// Close stops the controllers and webhooks.
func (h *Hub) Close() error { return errors.Join(h.controllers.Stop(), h.webhooks.Close()) }
