// Package accessrequest turns approved AccessRequests into FleetPermissions.
//
// The API server, and not this package, knows who wrote a request or a decision. The chart's admission policy makes it
// refuse false names, and admission.go finds out whether that policy was in force when something was written.
//
// Start with advance in request_status.go, which is a request's whole life as a pure function. Four controllers act on
// the hub: admission.go, policy_controller.go for a policy's Roles and status, request_controller.go, and
// grant_controller.go. The last keeps each FleetPermission within its policy without reading the request, which a restore
// does not bring back. check.go has the checks that the plugin shares.
package accessrequest
