package tenant

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/protocol"
)

// This file writes the hub's side of TenantReports.

type report = fleetwardv1alpha1.TenantReport

// clusterOf returns the cluster that a report is from, or "".
func clusterOf(r *report) string {
	if cluster := r.Labels[protocol.ClusterLabel]; cluster != "" && r.Namespace == protocol.AgentNamespace(cluster) {
		return cluster
	}
	return ""
}

func (d *delivery) readReport() {
	d.report, _ = d.reports.Get(protocol.AgentNamespace(d.cluster), d.name)
}

func (d *delivery) isAsked(question fleetwardv1alpha1.TenantReportSpec) bool {
	return d.report != nil && clusterOf(d.report) == d.cluster && equality.Semantic.DeepEqual(d.report.Spec, question)
}

func (d *delivery) isAnswered(question fleetwardv1alpha1.TenantReportSpec) bool {
	return d.isAsked(question) && d.report.Status.ObservedGeneration == d.report.Generation
}

// ask makes sure that the agent has the question.
func (d *delivery) ask(ctx context.Context, question fleetwardv1alpha1.TenantReportSpec) error {
	if d.isAsked(question) {
		return nil
	}
	asked := &report{ObjectMeta: metav1.ObjectMeta{Namespace: protocol.AgentNamespace(d.cluster), Name: d.name}, Spec: question}
	exists := d.report != nil
	if exists {
		asked.ObjectMeta = *d.report.ObjectMeta.DeepCopy()
	}
	metav1.SetMetaDataLabel(&asked.ObjectMeta, protocol.ClusterLabel, d.cluster)
	return d.changeReport(ctx, func(ctx context.Context) error {
		var err error
		if exists {
			err = d.reportClient.Update(ctx, asked)
		} else {
			err = d.reportClient.Create(ctx, asked)
		}
		if err != nil {
			return fmt.Errorf("writing TenantReport %s/%s: %w", asked.Namespace, asked.Name, err)
		}
		asked.ManagedFields = nil
		d.reports.Wrote(asked)
		return nil
	})
}

func (d *delivery) dropReport(ctx context.Context) error {
	dropped := d.report
	if dropped == nil {
		return nil
	}
	return d.changeReport(ctx, func(ctx context.Context) error {
		err := d.reportClient.Delete(ctx, dropped.DeepCopy(), client.Preconditions{UID: &dropped.UID})
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting TenantReport %s/%s: %w", dropped.Namespace, dropped.Name, err)
		}
		d.reports.Removed(dropped)
		return nil
	})
}

// changeReport does not wait long for a write. If that succeeds in time, the delivery has the report as it then is.
func (d *delivery) changeReport(ctx context.Context, write func(context.Context) error) error {
	request := named(d.cluster, d.name)
	err := d.requests.Run(ctx, "report "+request.String(), func() { d.clusterQueue.Add(request) }, write)
	if err == nil {
		d.readReport()
	}
	return err
}
