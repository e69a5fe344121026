package accessrequest

import (
	"fmt"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/work"
)

// The reasons of a policy or a request that cannot get on.
const (
	ReasonAdmissionUnproven = "AdmissionUnproven"
	ReasonAwaitingApproval  = "AwaitingApproval"
	ReasonInvalidEntry      = "InvalidEntry"
	ReasonNoClusters        = "NoClusters"
	ReasonPolicyNotFound    = "PolicyNotFound"
	ReasonPolicyNotReady    = "PolicyNotReady"
	ReasonUnreadable        = "Unreadable"
)

// The reasons for which a request ends.
const (
	ReasonDenied        = "Denied"
	ReasonTimedOut      = "TimedOut"
	ReasonLimitExceeded = "LimitExceeded"
	ReasonNotAllowed    = "NotAllowed"
	ReasonReleased      = "Released"
	ReasonRevoked       = "Revoked"
	ReasonUnverified    = "Unverified"
)

const reasonValid = "Valid"

// These reasons appear only in Events.
const (
	reasonApproved   = "Approved"
	reasonBreakGlass = "BreakGlass"
	reasonFinished   = "Finished"
	reasonGranted    = "Granted"
	reasonNarrowed   = "Narrowed"
	reasonOffered    = "Offered"
	reasonPruned     = "Pruned"
	reasonRequested  = "Requested"
)

const (
	maxMessageBytes = 4000
	// maxNamed bounds how many clusters or namespaces a message names.
	maxNamed = 10
)

type (
	accessPolicy    = fleetwardv1alpha1.AccessPolicy
	accessRequest   = fleetwardv1alpha1.AccessRequest
	fleetPermission = fleetwardv1alpha1.FleetPermission
	requestStatus   = fleetwardv1alpha1.AccessRequestStatus
	requestedGrant  = fleetwardv1alpha1.RequestedGrant
	outcome         = fleetwardv1alpha1.RequestOutcome
)

func problemf(reason, format string, args ...any) *work.Problem {
	return &work.Problem{Reason: reason, Message: text.Shorten(fmt.Sprintf(format, args...), maxMessageBytes)}
}

func outcomef(phase fleetwardv1alpha1.RequestPhase, reason, format string, args ...any) *outcome {
	return &outcome{Phase: phase, Reason: reason, Message: problemf(reason, format, args...).Message}
}

func refusedf(reason, format string, args ...any) *outcome {
	return outcomef(fleetwardv1alpha1.RequestRefused, reason, format, args...)
}

// revoked is the outcome of a request that an admin ended by way of another object.
func revoked(why string) *outcome {
	return outcomef(fleetwardv1alpha1.RequestReleased, ReasonRevoked, "%s", why)
}
