package standin

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/fleetward/fleetward/test/sandbox/internal/controlplane"
	"github.com/fleetward/fleetward/test/sandbox/internal/kube"
	"github.com/fleetward/fleetward/test/sandbox/internal/ocm"
	"github.com/fleetward/fleetward/test/sandbox/internal/workagent"
)

type klusterlet struct {
	name, logFile string
	hub           client.Client
	controllers   *kube.Controllers
}

// Join registers and accepts a cluster, and starts its klusterlet.
func (h *Hub) Join(ctx context.Context, name string, cluster *controlplane.Plane) (ocm.Klusterlet, error) {
	workConfig, err := ocm.PrepareCluster(ctx, cluster)
	if err != nil {
		return nil, err
	}
	workClient, err := kube.NewClient(workConfig)
	if err != nil {
		return nil, err
	}
	identity, err := ocm.ClusterIdentity(h.plane, name)
	if err != nil {
		return nil, err
	}
	log, err := h.host.Logger(name + "-klusterlet")
	if err != nil {
		return nil, err
	}
	hub := h.plane.Client
	managed := &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: clusterv1.ManagedClusterSpec{HubAcceptsClient: true}}
	if err := kube.Create(ctx, hub, managed); err != nil {
		return nil, err
	}
	k := &klusterlet{name: name, logFile: h.host.LogFile(name + "-klusterlet"), hub: hub, controllers: &kube.Controllers{
		Config: h.plane.Config, Namespace: name, Log: log,
		Setup: []func(manager.Manager) error{
			(&workagent.Agent{Hub: hub, Cluster: workClient, HubURL: h.plane.Config.Host}).Setup,
			addonAgent{hub: hub, cluster: cluster.Client, identity: identity}.setup,
		},
	}}
	return k, k.Start(ctx)
}

func (k *klusterlet) Start(ctx context.Context) error {
	cluster := &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: k.name}}
	err := kube.EditStatus(ctx, k.hub, cluster, func() {
		for _, condition := range []metav1.Condition{
			{Type: clusterv1.ManagedClusterConditionJoined, Status: metav1.ConditionTrue, Reason: "ManagedClusterJoined"},
			{Type: clusterv1.ManagedClusterConditionAvailable, Status: metav1.ConditionTrue, Reason: "ManagedClusterAvailable"},
		} {
			meta.SetStatusCondition(&cluster.Status.Conditions, condition)
		}
	})
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	return k.controllers.Start(ctx)
}

// Stop cancels requests in flight, so it is as abrupt as Kill.
func (k *klusterlet) Stop(context.Context) error { return k.controllers.Stop() }

func (k *klusterlet) Kill(ctx context.Context) error { return k.Stop(ctx) }

func (k *klusterlet) Metrics(context.Context) (string, error) {
	return "", errors.New("the stand-in klusterlet serves no metrics")
}

func (k *klusterlet) LogFiles() []string { return []string{k.logFile} }
