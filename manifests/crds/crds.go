// Package crds embeds the generated CustomResourceDefinitions.
package crds

import _ "embed"

// ClusterPermission is the hub's CRD.
//
//go:embed rbac.open-cluster-management.io_clusterpermissions.yaml
var ClusterPermission []byte

// OwnershipRecord is the managed clusters' CRD.
//
//go:embed fleetward.io_ownershiprecords.yaml
var OwnershipRecord []byte
