package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/work"
)

// Request is an AccessRequest as it was at one moment. Its strings may contain its users' raw text.
type Request struct {
	Namespace string      `json:"namespace"`
	Name      string      `json:"name"`
	CreatedAt metav1.Time `json:"createdAt"`
	fleetwardv1alpha1.AccessRequestSpec

	Phase fleetwardv1alpha1.RequestPhase `json:"phase"`
	// State is True while the grant is in force on all its clusters.
	State Readiness `json:"state"`
	// Grant is what approving the request grants. It is nil until the hub has worked that out.
	Grant      *fleetwardv1alpha1.RequestedGrant `json:"grant,omitempty"`
	ApprovedBy []string                          `json:"approvedBy,omitempty"`
	// ExpiresIfApprovedNow is set while the request waits for approval.
	ExpiresIfApprovedNow *metav1.Time                      `json:"expiresIfApprovedNow,omitempty"`
	StartedAt            *metav1.Time                      `json:"startedAt,omitempty"`
	ExpiresAt            *metav1.Time                      `json:"expiresAt,omitempty"`
	Outcome              *fleetwardv1alpha1.RequestOutcome `json:"outcome,omitempty"`
	// FinishedAt is set once the request is over, and every cluster has confirmed that its access is gone.
	FinishedAt *metav1.Time `json:"finishedAt,omitempty"`

	uid             types.UID
	resourceVersion string
	// isObserved is set if the status is about the present spec, with all its decisions.
	isObserved      bool
	fleetPermission string
	readAt          time.Time
}

// decodeParts reads each part of an object by itself, so that a value which the CRD takes and Go does not hides no
// other part. The error is that of the spec.
func decodeParts[T any](object *unstructured.Unstructured) (*T, error) {
	value := new(T)
	decode := func(part string) error {
		return utiljson.Unmarshal([]byte(text.JSON(map[string]any{part: object.Object[part]})), value)
	}
	// The API server has checked the metadata, and the hub replaces a status that does not fit.
	_ = decode("metadata")
	_ = decode("status")
	return value, decode("spec")
}

func newRequest(object *unstructured.Unstructured, now time.Time) *Request {
	stored, _ := decodeParts[fleetwardv1alpha1.AccessRequest](object) // The hub refuses such a request, and its status says why.
	status := &stored.Status
	r := &Request{
		Namespace: stored.Namespace, Name: stored.Name, CreatedAt: stored.CreationTimestamp, AccessRequestSpec: stored.Spec,
		Phase: cmp.Or(status.Phase, fleetwardv1alpha1.RequestPending), Grant: status.Grant, ApprovedBy: status.ApprovedBy,
		StartedAt: status.StartedAt, ExpiresAt: status.ExpiresAt, Outcome: status.Outcome, FinishedAt: status.FinishedAt,
		uid: stored.UID, resourceVersion: stored.ResourceVersion, fleetPermission: status.FleetPermission, readAt: now,
	}
	ready := meta.FindStatusCondition(status.Conditions, rbacv1alpha1.ConditionTypeReady)
	r.isObserved = ready != nil && ready.ObservedGeneration == stored.Generation
	switch {
	case !r.isObserved && len(r.Decisions) > 0:
		r.State = Readiness{metav1.ConditionUnknown, ReasonNotObserved, "the hub has yet to act on its last decision"}
	case !r.isObserved:
		r.State = Readiness{metav1.ConditionUnknown, ReasonNotObserved, "the hub has yet to look at it"}
	case ready.Status == metav1.ConditionTrue && r.Left() == 0:
		r.State = Readiness{metav1.ConditionUnknown, ReasonNotObserved, "its time has passed, and the hub has yet to report on that"}
	default:
		r.State = Readiness{ready.Status, ready.Reason, ready.Message}
	}
	if r.Phase == fleetwardv1alpha1.RequestPending && r.Grant != nil {
		r.ExpiresIfApprovedNow = &metav1.Time{Time: now.Add(r.Duration.Duration).Truncate(time.Second)}
	}
	return r
}

// Ref names the request.
func (r *Request) Ref() Ref { return Ref{KindRequest, r.Namespace, r.Name} }

// Left returns how long the grant had to run when it was read. It is zero before its start and after its end.
func (r *Request) Left() time.Duration {
	if r.ExpiresAt == nil {
		return 0
	}
	return max(r.ExpiresAt.Sub(r.readAt), 0)
}

// IsAnswered reports whether the hub has checked the request, and acted on every decision so far.
func (r *Request) IsAnswered() bool {
	isBeingChecked := r.Phase == fleetwardv1alpha1.RequestPending && r.State.Reason == work.ReasonProgressing
	return r.isObserved && !isBeingChecked
}

// IsInForce reports whether every cluster has confirmed the grant, and its time is still running.
func (r *Request) IsInForce() bool { return r.State.Ready == metav1.ConditionTrue }

// HasEnded reports whether the request can never grant again. Clusters may still have its access.
func (r *Request) HasEnded() bool { return r.whyEnded() != "" }

// IsFinished reports whether the request has ended, and no cluster has its access.
func (r *Request) IsFinished() bool { return r.FinishedAt != nil }

// whyEnded goes by the decisions too, since the hub may have yet to see the last one.
func (r *Request) whyEnded() string {
	if r.Outcome != nil {
		return r.Outcome.Message
	}
	for _, decision := range r.Decisions {
		if decision.Action != fleetwardv1alpha1.ActionApprove {
			return fmt.Sprintf("%q has decided to %s it", decision.User, verbOf(decision.Action))
		}
	}
	return ""
}

// Summary says in a sentence where the request is, and claims no more than the clusters have confirmed.
func (r *Request) Summary() string {
	switch {
	case r.IsFinished() && r.StartedAt == nil:
		return r.whyEnded() + "; nothing was granted"
	case r.IsFinished():
		return r.whyEnded() + "; every cluster has confirmed that the access is gone"
	case r.HasEnded():
		return "the access is not confirmed gone: " + r.State.Message
	case r.ExpiresAt != nil && r.Left() > 0 && !r.IsInForce():
		return fmt.Sprintf("it is granted until %s, and not confirmed in force: %s", validity.Format(r.ExpiresAt.Time), r.State.Message)
	}
	return r.State.Message
}

func (h Hub) requestsIn(namespace string) dynamic.ResourceInterface {
	return h.Client.Resource(Resources[KindRequest]).Namespace(namespace)
}

// Request reads one request.
func (h Hub) Request(ctx context.Context, namespace, name string) (*Request, error) {
	object, err := h.requestsIn(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("there is no AccessRequest %q in the namespace %s", name, namespace)
	}
	if err != nil {
		return nil, explainForbidden(err, namespace)
	}
	return newRequest(object, time.Now()), nil
}

// Requests lists the requests of a namespace, or with "" of all. The unfinished ones come first, and then the newest.
func (h Hub) Requests(ctx context.Context, namespace string) ([]*Request, error) {
	var unfinished, finished []*Request
	now := time.Now()
	q := query{resource: Resources[KindRequest], namespace: namespace, options: metav1.ListOptions{Limit: pageSize}}
	err := each(ctx, h.Client, q, func(object *unstructured.Unstructured) {
		request := newRequest(object, now)
		if request.IsFinished() {
			finished = append(finished, request)
		} else {
			unfinished = append(unfinished, request)
		}
	})
	newestFirst := func(a, b *Request) int {
		return cmp.Or(b.CreatedAt.Compare(a.CreatedAt.Time), a.Ref().compare(b.Ref()))
	}
	slices.SortFunc(unfinished, newestFirst)
	slices.SortFunc(finished, newestFirst)
	return append(unfinished, finished...), explainForbidden(err, namespace)
}

// explainForbidden adds the likely cause to a refusal to read the requests of one namespace.
func explainForbidden(err error, namespace string) error {
	if !apierrors.IsForbidden(err) || namespace == "" {
		return err
	}
	return fmt.Errorf("you are not a requester or an approver of any AccessPolicy in the namespace %s: %w", namespace, err)
}
