package apply

import (
	"context"
	"encoding/base64"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// A Secret is a credential, so a copy must not keep what its original has dropped. As with a binding, the agent tries
// the new content, then an edit that only removes, and then deletion. A copy that cannot be deleted is emptied.

// requiredKeys are those without which the API server refuses a Secret of a type.
var requiredKeys = map[corev1.SecretType][]string{
	corev1.SecretTypeDockercfg:        {corev1.DockerConfigKey},
	corev1.SecretTypeDockerConfigJson: {corev1.DockerConfigJsonKey},
	corev1.SecretTypeBasicAuth:        {corev1.BasicAuthPasswordKey},
	corev1.SecretTypeSSHAuth:          {corev1.SSHAuthPrivateKey},
	corev1.SecretTypeTLS:              {corev1.TLSCertKey, corev1.TLSPrivateKeyKey},
}

// blankValue is what is left of a required key. Some types need a value that is not empty, and some need JSON.
var blankValue = base64.StdEncoding.EncodeToString([]byte("{}"))

// isJudgedAndRefused reports whether the cluster has judged a write and refused it. A webhook that cannot be reached has not,
// and its own pods may need the copy in order to start.
func isJudgedAndRefused(err error) bool { return isRefusal(err) && !apierrors.IsInternalError(err) }

// dropKeys takes out of a copied Secret every value that is not among the current ones, and adds none.
func dropKeys(ctx context.Context, h handle, live *unstructured.Unstructured, current map[string]any) error {
	if h.key.GroupKind() != secretKind {
		return nil
	}
	required, changes := requiredKeys[corev1.SecretType(stringAt(live, "type"))], map[string]any{}
	for key, value := range keysIn(live, "data") {
		switch {
		case value == current[key]:
			// The original still has it.
		case !slices.Contains(required, key):
			changes[key] = nil
		case value != blankValue:
			changes[key] = blankValue
		}
	}
	if len(changes) == 0 {
		return nil
	}
	_, err := h.patch(ctx, live, map[string]any{"data": changes}, nil)
	return err
}

// revokeOutdated answers the refusal of a copy's new content. Its fault says what has become of the old.
func (s *sourceSync) revokeOutdated(
	ctx context.Context, h handle, m *manifest, original, live *unstructured.Unstructured, refusal error,
) *fault {
	f := faultOf(refusal, m.resource)
	err := dropKeys(ctx, h, live, keysIn(original, "data"))
	if err == nil {
		return f
	}
	if isJudgedAndRefused(err) {
		remaining, _ := h.remove(ctx, live) // The refusal is reported, and leads to another try.
		if remaining == nil {
			s.inventory[m.key].uid = ""
			return f
		}
	}
	f.message = "it still has values that its original has dropped: " + f.message
	return f
}

// replaceCopy deletes a copy and creates it again. If the old one stays, it loses what the original has dropped.
func (s *sourceSync) replaceCopy(
	ctx context.Context, h handle, m *manifest, original, live *unstructured.Unstructured, drifted bool,
) (*fault, error) {
	f, err := s.replace(ctx, h, m, live, drifted)
	mayRemain := s.inventory[m.key].uid == live.GetUID() && (f != nil || isJudgedAndRefused(err))
	if mayRemain {
		// The failed replacement is reported, and tried again. An edit that meets a newer version is made then.
		dropErr := dropKeys(ctx, h, live, keysIn(original, "data"))
		s.retry = s.retry || dropErr != nil
	}
	return f, err
}

// setAsideIfWithdrawn reports whether a manifest is that of a copy which the hub has withdrawn. It then only gets a status.
func (m *manifest) setAsideIfWithdrawn() bool {
	if !protocol.IsCopy(m.component) || m.object.GetAnnotations()[protocol.WithdrawnCopyAnnotation] == "" {
		return false
	}
	m.visited, m.fault = true, faultf(protocol.ReasonInProgress, "it is withdrawn")
	return true
}

// removeCopy deletes a withdrawn copy, and empties it if a finalizer or a refusal keeps it there.
func (s *sourceSync) removeCopy(ctx context.Context, h handle, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	remaining, err := h.remove(ctx, live)
	if remaining != nil {
		// The copy is reported as pending in any case.
		dropErr := dropKeys(ctx, h, remaining, nil)
		s.retry = s.retry || dropErr != nil
	}
	return remaining, err
}
