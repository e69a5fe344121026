// Package clusterpermission turns a ClusterPermission into RBAC objects on its cluster, and reports on them in its status.
//
// Start with reconciler.go, which gathers the input (gather.go), renders the objects (render*.go), passes them to
// package work, and writes the status (status*.go). Rendering and the status need no client and no clock, so the
// kubectl plugin runs the same code. expiry.go has what a start or an end adds to that, and
// namespace_reports.go how the hub learns of the namespaces that a clusterNamespaceSelector picks.
package clusterpermission
