// Package apply makes a managed cluster match its ManifestWorks, and reports back to the hub.
//
// The unit of work is a sync of one source, with all of that source's works. Start at sourceSync.run in sync.go, which
// lists the phases of a sync and says why they are in that order. To follow one RoleBinding from there, read:
//
//  1. manifest.go, which parses it, and policy.go, which decides once how it is written and pruned.
//  2. inventory.go, which finds what the source owns already, and records.go, which stores that.
//  3. revoke.go, which takes access away, and prune.go, which deletes what is withdrawn.
//  4. write.go, which waits for what the binding needs, and write_object.go, which creates or updates it.
//  5. status.go and status_report.go, which tell the hub.
//
// controller.go and queue*.go decide when a source is synced. The files cluster_*.go have the watches of the managed
// cluster and the requests to it, and health*.go judge whether an applied object works.
// expiry*.go enforce the start and the end of a grant.
//
// The files tenant_*.go, copy_*.go, mto_*.go and guard*.go have what only a Tenant or the tenants' guard needs.
// A ClusterPermission can be followed without them.
package apply
