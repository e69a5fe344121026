package tenant

import (
	"context"
	"sync"

	clusterv1 "open-cluster-management.io/api/cluster/v1"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/background"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/tenant/render"
	"github.com/fleetward/fleetward/pkg/work"
)

// access says whether a delivery includes the members' access. A purge delivers the tenant without it.
type access bool

const (
	withAccess    access = true
	withoutAccess access = false
)

// renderPrerequisites are what a render needs beside a spec that can be rendered.
type renderPrerequisites struct {
	// hasAnswer means that the agent has answered the TenantReport, so the cluster's namespaces and groups are known.
	// Without them, a render would withdraw the namespaces that joined, and miss the labels that pick custom roles.
	hasAnswer bool
	// mayGrant is false until the Tenant has its finalizer.
	mayGrant bool
}

// canRender decides, for both the hub and Preview, whether a tenant is rendered. If not, what the cluster already has is
// narrowed, so that a revocation still lands.
func canRender(compiled *render.Compiled, has renderPrerequisites) bool {
	return compiled.Renderable() && has.hasAnswer && has.mayGrant
}

// provide renders or narrows the tenant, delivers that, and then asks the agent for what the next render needs.
// The question is the spec of the cluster's TenantReport, and the answer is its status.
// It returns an error only if there is no result.
func (d *delivery) provide(ctx context.Context, access access) (render.Rendered, *work.Result, error) {
	var question fleetwardv1alpha1.TenantReportSpec
	if d.compiled.Renderable() {
		question = d.compiled.ReportSpec()
	}
	answered := d.report != nil && d.report.Status.ObservedGeneration > 0
	if answered {
		d.lastAnswer = &d.report.Status
	}
	// Works that were lost together with their report leave nothing to narrow. Only a render from the last answer can
	// then carry a revocation.
	lostBoth := access == withAccess && d.report == nil && !d.presence.Live && d.lastAnswer != nil
	has := renderPrerequisites{
		hasAnswer: answered || lostBoth,
		mayGrant:  access == withoutAccess || source.HasFinalizer(d.compiled.Tenant),
	}

	var rendered render.Rendered
	var result *work.Result
	var deliverErr error
	if canRender(d.compiled, has) {
		var err error
		rendered, err = d.render(ctx, question, access)
		if err != nil {
			return rendered, nil, err
		}
		d.rendered = &rendered
		result, deliverErr = d.noteResult(d.deliverer.Deliver(ctx, d.source(rendered.PrunePolicy), rendered.Objects))
	} else {
		narrow, err := d.narrowFunc(ctx, access)
		if err != nil {
			return rendered, nil, err
		}
		result, deliverErr = d.noteResult(d.deliverer.Narrow(ctx, d.source(d.compiled.BasePrunePolicy()), narrow))
	}

	// The question comes after the delivery, so that it cannot delay a revocation.
	askErr := d.reportsErr
	mayAsk := d.reportsErr == nil && d.compiled.Renderable() && has.mayGrant && d.presence.Open
	if mayAsk {
		askErr = d.ask(ctx, question)
		d.errs = append(d.errs, background.UnlessUnanswered(askErr))
	}
	if result != nil {
		d.addFirstObstacle(result, has, askErr)
	}
	return rendered, result, deliverErr
}

// render renders the tenant from the agent's last answer, which must exist but may be to an earlier question.
func (d *delivery) render(ctx context.Context, question fleetwardv1alpha1.TenantReportSpec, access access) (render.Rendered, error) {
	d.renderIsCurrent = d.isAnswered(question)
	var rendered render.Rendered
	err := d.withClusterInput(ctx, func(input render.ClusterInput) {
		input.Report, input.ReportIsCurrent = *d.lastAnswer, d.renderIsCurrent
		rendered = d.withCharts().Render(input)
	})
	if access == withoutAccess {
		rendered.RemoveAccess()
	}
	return rendered, err
}

func (d *delivery) narrowFunc(ctx context.Context, access access) (work.NarrowFunc, error) {
	if access == withoutAccess {
		return render.WithoutAccess, nil
	}
	delivered, err := d.deliverer.Delivered(ctx, d.cluster, protocol.KindTenant, d.name)
	if err != nil {
		return nil, err
	}
	return d.withCharts().NarrowFunc(d.lastAnswer, delivered), nil
}

// withClusterInput calls a function with everything that a render needs of the cluster except its TenantReport.
// The works are read only if the function asks for them, so an error in that is known only afterwards.
func (d *delivery) withClusterInput(ctx context.Context, use func(render.ClusterInput)) error {
	addon, err := d.inputs.addon(ctx, d.cluster)
	if err != nil {
		return err
	}
	cluster := d.inputs.cluster(ctx, d.cluster)
	isCluster := func(name string) bool { return d.inputs.cluster(ctx, name) != nil }
	use(render.ClusterInput{
		OpenShift:     protocol.IsOpenShift(cluster),
		ProjectServer: render.ProjectServerOf(cluster),
		KubeVersion:   kubeVersionOf(cluster),
		Reserves:      reservedOn(cluster, addon.Status.Namespace, d.hubNamespace, isCluster),
		Delivered: sync.OnceValue(func() map[string][]work.Delivered {
			var delivered []work.Delivered
			delivered, err = d.deliverer.Delivered(ctx, d.cluster, protocol.KindTenant, d.name)
			return render.ByNamespace(delivered)
		}),
	})
	return err
}

// reservedOn returns a function that picks the namespaces that no tenant may have on one cluster. The cluster may be nil.
func reservedOn(cluster *clusterv1.ManagedCluster, agentNamespace, hubNamespace string, isCluster func(string) bool) func(string) bool {
	return func(namespace string) bool {
		if namespace == agentNamespace {
			return true
		}
		return isHub(cluster) && (namespace == hubNamespace || namespace == render.ACMNamespace || isCluster(namespace))
	}
}

// addFirstObstacle adds to a result the first thing, beside its objects, that keeps the cluster from being ready.
func (d *delivery) addFirstObstacle(result *work.Result, has renderPrerequisites, askErr error) {
	fail := func(reason, message string) {
		result.Failures = append(result.Failures, work.Problem{Reason: reason, Message: message})
	}
	switch {
	case background.IsRefusal(askErr):
		fail(protocol.ReasonDeliveryFailed, askErr.Error())
	case !d.compiled.Renderable():
		result.Failures = append(result.Failures, source.Fault(d.compiled.Faults[0]).Problem())
	case !has.mayGrant:
		result.Waits = append(result.Waits, progressing("nothing is granted until the Tenant has its finalizer"))
	case !d.renderIsCurrent || d.report == nil:
		result.Waits = append(result.Waits, progressing("the agent has yet to report the tenant's namespaces and groups"))
	case d.report.Status.WebhookError != "":
		fail(reasonWebhookUnreachable, "the API server cannot call the agent, so new pods are refused if they need overrides "+
			"or more than their namespace's share of the quota: "+d.report.Status.WebhookError)
	case d.report.Status.GroupsError != "":
		fail(reasonGroupsUnreadable, "sandboxes follow the groups as last seen: "+d.report.Status.GroupsError)
	case d.report.Status.Omitted != "":
		fail(render.ReasonTooLarge, "the agent's report has no room for "+d.report.Status.Omitted)
	}
}
