// Package fleet takes a Snapshot of a hub, of files or of both, and answers questions about it. It renders with the
// hub's own code, and returns plain values that any front end can show. It writes nothing but AccessRequests.
//
// Start at Snapshot, and at Hub.Read, which fills one. Each question has the files that share its prefix:
//
//   - status*.go: is each source ready, and if not, why?
//   - audit*.go: who has which role, and is it applied?
//   - apply*.go and diff*.go: who would gain or lose access if some files were applied?
//   - review*.go: would the hub accept some files, and what would a cluster get? This needs no hub.
//   - cost*.go: what did tenants use? This reads the hub's usage records, and needs no Snapshot.
//   - request*.go: ask for access, decide on a request, and follow it. This needs no Snapshot either.
//
// plan*.go works out what the specs ask of each cluster. effort.go and budget.go refuse files that ask for too much.
// origins.go traces what the hub wrote back to its FleetPermission or request.
package fleet
