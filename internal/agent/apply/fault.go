package apply

import (
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fleetward/fleetward/internal/protocol"
)

// fault is why an object is not as its manifest says.
type fault struct {
	reason, message string
	// retry is set when no watch would tell us that the fault has passed.
	retry bool
}

func faultf(reason, format string, args ...any) *fault {
	return &fault{reason: reason, message: fmt.Sprintf(format, args...)}
}

// faultOf explains a failed request in the API server's words.
func faultOf(err error, r resource) *fault {
	f := &fault{reason: protocol.ReasonApplyFailed, message: err.Error(), retry: true}
	switch {
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		f.reason, f.retry = protocol.ReasonNamespaceTerminating, false
	case namespaceMissing(err):
		f.reason, f.retry = protocol.ReasonNamespaceNotFound, false
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), strings.Contains(f.message, "failed to create typed patch object"):
		f.reason = protocol.ReasonInvalid
	case apierrors.IsForbidden(err):
		f.reason = protocol.ReasonForbidden
		// Admission and quota also answer Forbidden, and no grant would help there.
		if strings.Contains(f.message, "cannot ") && strings.Contains(f.message, " in API group ") {
			f.message += fmt.Sprintf("; grant get, list, watch, create, patch and delete on %s in a ClusterRole labelled "+
				"fleetward.io/aggregate-to-agent=true", r.GroupResource())
		}
	}
	return f
}

func namespaceMissing(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Kind == namespaceResource.Resource
}
