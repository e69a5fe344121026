# All that the kubectl plugin reads on the hub. Works hold what Templates render, Secrets included.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fleetward-auditor
rules:
  - {verbs: [list], apiGroups: [rbac.open-cluster-management.io], resources: [clusterpermissions]}
  - {verbs: [list], apiGroups: [fleetward.io], resources: [fleetpermissions]}
  - {verbs: [list], apiGroups: [tenantoperator.stakater.com], resources: [tenants, quotas, templates, integrationconfigs]}
  - {verbs: [list], apiGroups: [templates.stakater.com], resources: [templates, clustertemplateinstances]}
  - {verbs: [list], apiGroups: [fleetward.io], resources: [tenantreports, namespacereports, usagerecords, pricetables, labelrecords]}
  - {verbs: [list], apiGroups: [fleetward.io], resources: [accesspolicies, accessrequests]}
  - {verbs: [list], apiGroups: [cluster.open-cluster-management.io], resources: [managedclusters, managedclustersets, managedclustersetbindings, placements, placementdecisions]}
  - {verbs: [list], apiGroups: [addon.open-cluster-management.io], resources: [managedclusteraddons]}
  - {verbs: [list], apiGroups: [work.open-cluster-management.io], resources: [manifestworks]}
  - {verbs: [list], apiGroups: [authentication.open-cluster-management.io], resources: [managedserviceaccounts]}
  - {verbs: [list], apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [fleetward]}
  - {verbs: [list], apiGroups: [""], resources: [namespaces]}
---
# The hub records unconfirmed removals in its own namespace, and the command access reads them there.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fleetward-auditor
  namespace: fleetward
rules:
  - {verbs: [list], apiGroups: [""], resources: [configmaps]}
