package apply

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// copyHandle returns the handle of a copy or an original. It has no watch of the whole kind, for which the agent may
// lack the right.
func (s *sourceSync) copyHandle(r resource, key protocol.Key) handle {
	s.subscription.follow(key)
	client := s.watches.dynamic.Resource(r.GroupVersionResource).Namespace(key.Namespace)
	return handle{key: key, client: discreetClient{client, r}}
}

// discreetClient makes the requests for copies and originals. A policy or webhook may quote an object in a refusal or
// a warning, and client-go can log whole bodies. So this client logs nothing, and puts refusals into words of its own.
type discreetClient struct {
	dynamic.ResourceInterface
	resource resource
}

func unlogged(ctx context.Context) context.Context { return logr.NewContext(ctx, logr.Discard()) }

func (c discreetClient) Get(
	ctx context.Context, name string, options metav1.GetOptions, subresources ...string,
) (*unstructured.Unstructured, error) {
	live, err := c.ResourceInterface.Get(unlogged(ctx), name, options, subresources...)
	return live, withoutContent(err, c.resource, name)
}

func (c discreetClient) Patch(
	ctx context.Context, name string, patchType types.PatchType, body []byte, options metav1.PatchOptions, subresources ...string,
) (*unstructured.Unstructured, error) {
	live, err := c.ResourceInterface.Patch(unlogged(ctx), name, patchType, body, options, subresources...)
	return live, withoutContent(err, c.resource, name)
}

func (c discreetClient) Delete(ctx context.Context, name string, options metav1.DeleteOptions, subresources ...string) error {
	return withoutContent(c.ResourceInterface.Delete(unlogged(ctx), name, options, subresources...), c.resource, name)
}

// withoutContent returns an error of the same sort, with none of the text that the API server sent.
func withoutContent(err error, r resource, name string) error {
	refusal, isStatus := errors.AsType[*apierrors.StatusError](err)
	switch {
	case err == nil, errors.Is(err, context.Canceled):
		return err
	case !isStatus:
		// An answer that cannot be decoded is quoted in the error.
		return errors.New("the API server gave no usable answer")
	}
	sent := refusal.ErrStatus
	status := metav1.Status{Status: metav1.StatusFailure, Code: sent.Code, Reason: sent.Reason}
	switch {
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		status.Message = "its namespace is being deleted"
		status.Details = &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: corev1.NamespaceTerminatingCause}}}
	case namespaceMissing(err):
		status.Message = "its namespace does not exist"
		status.Details = &metav1.StatusDetails{Kind: namespaceResource.Resource}
	case apierrors.IsConflict(err):
		status.Message = "it was changed while it was being written"
	case lacksRight(err):
		status.Message = howToAllowCopies(r, name)
	case strings.Contains(sent.Message, "exceeded quota"):
		status.Message = "the quota has no room for it"
	default:
		status.Message = fmt.Sprintf("the cluster refused it with the code %d, in words that may quote its content; "+
			"to see them, create such an object there with kubectl --dry-run=server", sent.Code)
	}
	return &apierrors.StatusError{ErrStatus: status}
}

// maxNameInRole is the longest name that a role's name repeats. A longer one is hashed, so that the command fits in a status.
const maxNameInRole = 100

// howToAllowCopies gives the command that lets the agent read and write the objects of one name, and no others.
func howToAllowCopies(r resource, name string) string {
	suffix := name
	if len(name) > maxNameInRole {
		suffix = text.Hash(name)
	}
	return fmt.Sprintf("to allow it, run on the cluster: "+
		"kubectl create clusterrole fleetward:copy:%[1]s:%[2]s --verb=get,list,watch,create,patch,delete "+
		"--resource=%[1]s --resource-name=%[3]s -o yaml | kubectl label -f - %[4]s=true",
		r.Resource, suffix, name, protocol.AggregateToAgentLabel)
}
