package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// ErrGrantChanged means that a request no longer offers the grant that its approver saw.
var ErrGrantChanged = errors.New("the grant has changed since it was shown; look at the request again")

// raceBackoff outlasts the most approvers that a policy can ask for, and the hub's write after each.
var raceBackoff = wait.Backoff{Steps: 30, Duration: 10 * time.Millisecond, Factor: 1.1, Jitter: 1}

func verbOf(action fleetwardv1alpha1.Action) string { return strings.ToLower(string(action)) }

// Decider returns the caller's name, or else why the caller cannot take an action on a request. The hub's admission
// policy enforces the same rules. They are checked here so that nobody is asked to confirm what would be refused.
func (h Hub) Decider(ctx context.Context, request *Request, action fleetwardv1alpha1.Action) (string, error) {
	user, err := h.Caller(ctx)
	if err != nil {
		return "", err
	}
	if user == request.User && action != fleetwardv1alpha1.ActionRelease {
		return "", fmt.Errorf("you cannot %s your own request, only release it", verbOf(action))
	}
	if user != request.User {
		mayApprove, err := h.callerMay(ctx, fleetwardv1alpha1.VerbApprove, request.Namespace, request.Policy)
		if err != nil {
			return "", err
		}
		if !mayApprove {
			return "", fmt.Errorf("%q is not an approver of the AccessPolicy %q, and so cannot %s another's request",
				user, request.Policy, verbOf(action))
		}
	}
	return user, request.checkOpen()
}

func (r *Request) checkOpen() error {
	if r.HasEnded() {
		return fmt.Errorf("%s has already ended: %s", r.Ref(), r.Summary())
	}
	return nil
}

// CheckDecision says why the request, as it was read, cannot take a decision.
func (r *Request) CheckDecision(decision fleetwardv1alpha1.Decision) error {
	isRepeated := slices.ContainsFunc(r.Decisions, func(earlier fleetwardv1alpha1.Decision) bool {
		return earlier.User == decision.User && earlier.Grant == decision.Grant
	})
	switch {
	case r.HasEnded() || decision.Action != fleetwardv1alpha1.ActionApprove:
		return r.checkOpen()
	case r.Phase != fleetwardv1alpha1.RequestPending:
		return fmt.Errorf("%s needs no more approvals: %s", r.Ref(), r.Summary())
	case r.Grant == nil:
		return fmt.Errorf("%s cannot be approved yet: %s", r.Ref(), r.Summary())
	case r.Grant.ID != decision.Grant:
		return ErrGrantChanged
	case isRepeated:
		return fmt.Errorf("you have already approved %s: %s", r.Ref(), r.Summary())
	}
	return nil
}

// Decide adds the caller's decision to a request. An approval must have the ID of the grant that the caller saw, and
// is never moved to another. If somebody else writes first, the decision is added after theirs.
func (h Hub) Decide(ctx context.Context, seen *Request, decision fleetwardv1alpha1.Decision, dryRun bool) (*Request, error) {
	var options metav1.PatchOptions
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	var decided *Request
	err := retry.RetryOnConflict(raceBackoff, func() error {
		current, err := h.Request(ctx, seen.Namespace, seen.Name)
		if err != nil {
			return err
		}
		if current.uid != seen.uid {
			return fmt.Errorf("%s has been replaced by another request of that name", seen.Ref())
		}
		if err := current.CheckDecision(decision); err != nil {
			return err
		}
		patch := text.JSON(map[string]any{
			"metadata": map[string]any{"resourceVersion": current.resourceVersion},
			"spec":     map[string]any{"decisions": append(current.Decisions, decision)},
		})
		written, err := h.requestsIn(seen.Namespace).Patch(ctx, seen.Name, types.MergePatchType, []byte(patch), options)
		if err != nil {
			return err
		}
		decided = newRequest(written, time.Now())
		return nil
	})
	return decided, err
}
