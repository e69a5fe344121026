package clusterpermission

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/background"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/internal/shared/watchcache"
	"github.com/fleetward/fleetward/pkg/work"
)

// The hub asks about a permission's selectors in a NamespaceReport. It does so after the delivery, so that no
// revocation waits for the question or for the answer. first_answer.go has the one exception.

const (
	// firstListLimit lets a hub that has just started keep its statuses as they are. Past it, selectors count as unanswered.
	firstListLimit = 2 * time.Second
	// answerLimit is how long an agent that is alive may take over its first answer, before the hub takes it to be too old.
	answerLimit = 30 * time.Second
)

type namespaceReport = fleetwardv1alpha1.NamespaceReport

// namespaceReports watches and writes the NamespaceReports of all permissions.
type namespaceReports struct {
	client   client.Client
	cache    *watchcache.Cache[*namespaceReport]
	requests background.Requests
	// listBy is when reconciles stop waiting for the first list. It is by the real clock, since it measures the API server.
	listBy time.Time
	wake   func(level int, requests ...reconcile.Request)
	// stateChanged is called when the watch comes up or fails.
	stateChanged func()
}

func newNamespaceReports(reports client.WithWatch) *namespaceReports {
	n := &namespaceReports{client: client.WithFieldOwner(reports, protocol.FieldManager)}
	list := watchcache.Typed[fleetwardv1alpha1.NamespaceReportList, *fleetwardv1alpha1.NamespaceReportList]{Client: reports}
	n.cache = watchcache.New(list, watchcache.Config[*namespaceReport]{
		Name:     "namespacereports",
		Convert:  watchcache.Whole[*namespaceReport],
		OnChange: func(report *namespaceReport) { n.wakePermissionOf(report, priority.Routine) },
		OnUpdate: func(_, report *namespaceReport) { n.wakePermissionOf(report, priority.Change) },
		OnState:  func(error) { n.stateChanged() },
	})
	return n
}

func (n *namespaceReports) wakePermissionOf(report *namespaceReport, level int) {
	cluster := report.Labels[protocol.ClusterLabel]
	if cluster != "" && protocol.AgentNamespace(cluster) == report.Namespace {
		n.wake(level, requestFor(cluster, report.Name))
	}
}

// start watches until ctx ends. It must be called before the first reconcile.
func (n *namespaceReports) start(ctx context.Context, wake func(int, ...reconcile.Request), stateChanged func()) {
	n.wake, n.stateChanged, n.listBy = wake, stateChanged, time.Now().Add(firstListLimit)
	go n.cache.Run(ctx)
}

// of returns a permission's report, or nil.
func (n *namespaceReports) of(permission types.NamespacedName) *namespaceReport {
	report, _ := n.cache.Get(protocol.AgentNamespace(permission.Namespace), permission.Name)
	return report
}

// answersFor returns nil while the hub cannot see whether the answers have changed.
func (n *namespaceReports) answersFor(ctx context.Context, permission types.NamespacedName) []fleetwardv1alpha1.SelectorAnswer {
	if n.cache.Started(ctx, time.Until(n.listBy)) != nil {
		return nil
	}
	return n.of(permission).Answers()
}

// ask makes a permission's report ask about the given selectors. Without any, it deletes the report.
func (n *namespaceReports) ask(ctx context.Context, permission types.NamespacedName, selectors []string) error {
	stored := n.of(permission)
	write := func(ctx context.Context) error { return n.write(ctx, permission, stored, selectors) }
	switch {
	case len(selectors) == 0 && stored == nil:
		return nil
	case len(selectors) == 0:
		write = func(ctx context.Context) error { return n.delete(ctx, stored) }
	case errors.Is(n.cache.Err(), watchcache.ErrStarting):
		return nil // the end of the first list wakes the permission
	case n.cache.Err() != nil:
		return fmt.Errorf("watching NamespaceReports: %w", n.cache.Err())
	case stored != nil && stored.Labels[protocol.ClusterLabel] == permission.Namespace && slices.Equal(stored.Spec.Selectors, selectors):
		return nil
	}
	wake := func() { n.wake(priority.Routine, reconcile.Request{NamespacedName: permission}) }
	return background.UnlessUnanswered(n.requests.Run(ctx, permission.String(), wake, write))
}

func (n *namespaceReports) write(ctx context.Context, permission types.NamespacedName, stored *namespaceReport, selectors []string) error {
	asked := &namespaceReport{
		ObjectMeta: metav1.ObjectMeta{Namespace: protocol.AgentNamespace(permission.Namespace), Name: permission.Name},
		Spec:       fleetwardv1alpha1.NamespaceReportSpec{Selectors: selectors},
	}
	send := func() error { return n.client.Create(ctx, asked) }
	if stored != nil {
		asked.ObjectMeta = *stored.ObjectMeta.DeepCopy()
		send = func() error { return n.client.Update(ctx, asked) }
	}
	metav1.SetMetaDataLabel(&asked.ObjectMeta, protocol.ClusterLabel, permission.Namespace)
	err := send()
	if err != nil {
		return fmt.Errorf("writing NamespaceReport %s/%s: %w", asked.Namespace, asked.Name, err)
	}
	asked.ManagedFields = nil
	n.cache.Wrote(asked)
	return nil
}

func (n *namespaceReports) delete(ctx context.Context, stored *namespaceReport) error {
	err := n.client.Delete(ctx, stored.DeepCopy(), client.Preconditions{UID: &stored.UID})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting NamespaceReport %s/%s: %w", stored.Namespace, stored.Name, err)
	}
	n.cache.Removed(stored)
	return nil
}

// gatherClusterNamespaces reads what a permission's clusterNamespaceSelectors depend on.
func (r *reconciler) gatherClusterNamespaces(ctx context.Context, permission *rbacv1alpha1.ClusterPermission) (ClusterNamespaces, error) {
	applier, applierErr := r.deliverer.ApplierFor(ctx, permission.Namespace, lastApplierOf(permission))
	delivered, deliveredErr := r.deliverer.Delivered(ctx, permission.Namespace, kind, permission.Name)
	return ClusterNamespaces{
		NoAgent:   applier == work.Klusterlet,
		Answers:   r.reports.answersFor(ctx, client.ObjectKeyFromObject(permission)),
		Delivered: delivered,
	}, errors.Join(applierErr, deliveredErr)
}

// askForNamespaces puts a render's question to the agent, and adds to a delivery's result what is yet to be answered.
func (r *reconciler) askForNamespaces(ctx context.Context, name types.NamespacedName, rendered Rendered, result *work.Result) error {
	if len(rendered.Selectors) == 0 {
		return r.reports.ask(ctx, name, nil)
	}
	// If the agent's namespace takes no report, the delivery has already said why.
	presence, err := r.deliverer.PresenceOf(ctx, name.Namespace, kind, name.Name)
	if presence.Open {
		err = r.reports.ask(ctx, name, rendered.Selectors)
	}
	if len(rendered.Unanswered) == 0 {
		return err
	}
	if background.IsRefusal(err) {
		result.Failures = append(result.Failures, source.HubError(err))
	}
	noteUnanswered(result, rendered.Unanswered, r.reports.of(name), r.clock.Now())
	return err
}

// wasAnswered reports whether an agent has answered a report, which may be nil, at any generation.
func wasAnswered(report *namespaceReport) bool {
	return report != nil && report.Status.ObservedUID == report.UID
}

// noteUnanswered keeps a result from being ready while some selectors have no answer. The report may be nil.
func noteUnanswered(result *work.Result, fields []string, report *namespaceReport, now time.Time) {
	problem := func(reason, message string) work.Problem {
		return work.Problem{Reason: reason, Message: text.List(fields, ", ", 3) + ": " + message}
	}
	result.Waits = append(result.Waits, problem(work.ReasonProgressing, "nothing new is granted until the agent reports the namespaces"))
	if report == nil || wasAnswered(report) || result.Stale != nil {
		return
	}
	left := report.CreationTimestamp.Add(answerLimit).Sub(now)
	if left <= 0 {
		result.Failures = append(result.Failures, problem(protocol.ReasonUnsupported,
			"the agent does not report the cluster's namespaces, most likely because it is too old; the entry grants nothing until it does"))
	} else if result.RequeueAfter == 0 || left < result.RequeueAfter {
		result.RequeueAfter = left
	}
}
