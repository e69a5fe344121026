// Package tenant runs the hub's controllers for Tenants. They choose a tenant's clusters, deliver what package render
// makes of it, and keep its status.
//
//	Controller          One reconcile for each   Job                                        Files
//	tenant              Tenant                   gives each cluster a target; the status    tenant_*.go, selection*.go, status*.go
//	tenant-cluster      tenant on one cluster    takes the cluster to its target            delivery*.go
//	guard               cluster                  delivers what a cluster's tenants share    guard_*.go
//	quota, template,    object of that kind      its finalizer and status                   dependencies.go
//	integrationconfig
//	newer-template      Template, newer group    the same; which of two Templates counts    templates.go
//	clustertemplate-    object of that kind      its finalizer and status                   instances*.go
//	instance
//
// The controllers share three things, which setup.go hands out. They read the hub through inputs (inputs*.go), leave
// results for one another in deliveryState (state*.go), and wake one another through a waker (waker.go).
//
// Templates' charts are fetched and rendered in the background, by package charts. A render only reads the results (charts.go).
//
// # When a member is removed
//
// Start reading here. An admin takes a user out of a Tenant's spec, and then:
//
//  1. The Tenant's watch sees that the edit drops something, and queues the Tenant ahead of routine work
//     (watcher.tenantEdited in inputs_watch.go).
//  2. The tenant controller compiles the new spec into an intent, which changes every cluster's target. It queues a
//     delivery for each cluster before it writes anything (tenantController.sync in tenant_controller.go).
//  3. Each delivery renders the tenant for its cluster, now without the user, and passes the objects to package work
//     (delivery.run in delivery.go, then delivery.provide). If the tenant cannot be rendered, it narrows the objects that
//     the cluster already has, so the user still loses access.
//  4. Package work updates the cluster's works, and the agent applies them. Its report on the works queues the delivery again.
//  5. Each delivery records its result in deliveryState, and wakes the tenant controller. Once every cluster has a result
//     for the new target, that controller writes the status (status.go). It is Ready only if all have confirmed the change.
//
// Preview (preview.go) runs the same checks, selection and render on given objects, for the kubectl plugin.
package tenant
