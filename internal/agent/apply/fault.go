package apply

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fleetward/fleetward/internal/shared/protocol"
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
		if lacksRight(err) {
			f.message += fmt.Sprintf("; grant get, list, watch, create, patch and delete on %s in a ClusterRole labelled %s=true",
				r.GroupResource(), protocol.AggregateToAgentLabel)
		}
	}
	return f
}

// lacksRight reports whether a grant would help. Admission and quota also answer Forbidden.
func lacksRight(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "cannot ") && strings.Contains(err.Error(), " in API group ")
}

func namespaceMissing(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Kind == namespaceResource.Resource
}

// isRefusal reports whether admission or authorization turned a request down. A webhook that cannot
// be called does so with an internal error.
func isRefusal(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsInternalError(err)
}

// invalidFields returns the fields that the API server's validation has refused. An admission
// policy also answers Invalid, but names no field, and must not be got round by a replacement.
func invalidFields(err error) []string {
	status, isStatus := errors.AsType[*apierrors.StatusError](err)
	if !isStatus || !apierrors.IsInvalid(err) || status.ErrStatus.Details == nil {
		return nil
	}
	var fields []string
	for _, cause := range status.ErrStatus.Details.Causes {
		if cause.Field != "" && !slices.Contains(fields, cause.Field) {
			fields = append(fields, cause.Field)
		}
	}
	return fields
}
