package protocol

// ConditionRoleFound is False on a binding that is applied although the cluster lacks its role.
// It is absent otherwise, and an older agent never sets it.
const ConditionRoleFound = "RoleFound"

// OwnerRolePrefix begins the names of the ClusterRoles that the guard gives a tenant's owners.
const OwnerRolePrefix = "fleetward:owner:"
