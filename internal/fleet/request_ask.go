package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/pkg/accessrequest"
)

// Ask is what the caller asks for.
type Ask struct {
	Namespace, Policy string
	// Name is optional. Without it, the request is named after the policy.
	Name     string
	Duration time.Duration
	Reason   string
	// Clusters is empty for all of the policy's clusters.
	Clusters []string
}

// Ask makes a request in the caller's name. It makes none that the policy is known to rule out. A requester cannot read
// Placements, so only the hub's answer tells whether the clusters are the policy's: await Request.IsAnswered for that.
func (h Hub) Ask(ctx context.Context, ask Ask) (*Request, error) {
	user, err := h.Caller(ctx)
	if err != nil {
		return nil, err
	}
	policy, err := h.policyToAsk(ctx, user, ask)
	if err != nil {
		return nil, err
	}
	request := &fleetwardv1alpha1.AccessRequest{
		ObjectMeta: metav1.ObjectMeta{Namespace: ask.Namespace, Name: ask.Name},
		Spec: fleetwardv1alpha1.AccessRequestSpec{
			Policy: ask.Policy, User: user, Duration: metav1.Duration{Duration: ask.Duration}, Reason: ask.Reason,
			Clusters: slices.Compact(slices.Sorted(slices.Values(ask.Clusters))),
		},
	}
	if ask.Name == "" {
		const maxPrefix = 50
		request.GenerateName = strings.TrimRight(ask.Policy[:min(len(ask.Policy), maxPrefix)], ".-") + "-"
	}
	var mistakes []string
	for _, fault := range accessrequest.CheckRequest(request, policy) {
		mistakes = append(mistakes, fault.Message)
	}
	if len(mistakes) > 0 {
		return nil, errors.New(strings.Join(mistakes, "; "))
	}
	created, err := create(ctx, h.requestsIn(ask.Namespace), fleetwardv1alpha1.GroupVersion.WithKind(KindRequest), request)
	if apierrors.IsAlreadyExists(err) {
		return nil, fmt.Errorf("%w; a finished request stays as a record, so choose another name", err)
	}
	if err != nil {
		return nil, err
	}
	return newRequest(created, time.Now()), nil
}

// policyToAsk returns a policy that takes the user's requests. It is nil if the user may ask, and yet cannot read it.
func (h Hub) policyToAsk(ctx context.Context, user string, ask Ask) (*fleetwardv1alpha1.AccessPolicy, error) {
	mayAsk, err := h.callerMay(ctx, fleetwardv1alpha1.VerbRequest, ask.Namespace, ask.Policy)
	if err != nil {
		return nil, err
	}
	described := fmt.Sprintf("AccessPolicy %q in the namespace %s", ask.Policy, ask.Namespace)
	object, err := h.Client.Resource(Resources[KindPolicy]).Namespace(ask.Namespace).Get(ctx, ask.Policy, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("there is no %s", described)
	case apierrors.IsForbidden(err) && mayAsk:
		return nil, nil
	case apierrors.IsForbidden(err):
		// The API server does not tell a stranger whether an object exists.
		return nil, fmt.Errorf("there is no %s, or %q is not a requester of it", described, user)
	case err != nil:
		return nil, err
	case !mayAsk:
		return nil, fmt.Errorf("%q is not a requester of the %s", user, described)
	}
	policy, err := decodeParts[fleetwardv1alpha1.AccessPolicy](object)
	if err != nil {
		return nil, fmt.Errorf("the %s cannot be read: %w", described, err)
	}
	accepts := meta.FindStatusCondition(policy.Status.Conditions, fleetwardv1alpha1.ConditionAcceptsRequests)
	if accepts != nil && accepts.ObservedGeneration == policy.Generation && accepts.Status == metav1.ConditionFalse {
		return nil, fmt.Errorf("the %s accepts no requests: %s", described, accepts.Message)
	}
	return policy, nil
}
