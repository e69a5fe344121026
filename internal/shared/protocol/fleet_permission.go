package protocol

// KindFleetPermission is the kind for which the hub writes a ClusterPermission, its child, on each of many clusters.
const KindFleetPermission = "FleetPermission"

// FleetPermissionAnnotation is on each child. It names the parent, as <namespace>/<name>.
const FleetPermissionAnnotation = "fleetward.io/fleet-permission"
