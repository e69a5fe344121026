// Package fleetpermission writes a FleetPermission, the parent, as one ClusterPermission, a child, for each of its
// clusters. Package clusterpermission delivers the children like any other permission.
//
//	Controller                One reconcile for each   Job                                        Files
//	fleetpermission           parent                   gives each cluster a target; the status    parent_*.go
//	fleetpermission-cluster   parent on one cluster    takes the child to that target             child_*.go
//
// The two leave targets and results for each other in a family (family.go), so one cluster's news causes no request
// for another. Start with parentController.sync, and then childSync.run.
//
// parent.go, child.go, selection.go and status*.go need no client and no clock, so the kubectl plugin runs the same code.
package fleetpermission
