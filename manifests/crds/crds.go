// Package crds embeds the generated CustomResourceDefinitions.
package crds

import (
	"embed"
	"io/fs"
)

//go:embed *.yaml
var files embed.FS

// FS returns every CRD, each in a file named GROUP_PLURAL.yaml.
func FS() fs.FS { return files }

// ClusterPermission is the hub's CRD.
//
//go:embed rbac.open-cluster-management.io_clusterpermissions.yaml
var ClusterPermission []byte

// OwnershipRecord is the managed clusters' CRD.
//
//go:embed fleetward.io_ownershiprecords.yaml
var OwnershipRecord []byte
