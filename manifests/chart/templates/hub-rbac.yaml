apiVersion: v1
kind: ServiceAccount
metadata:
  name: fleetward-hub
  namespace: {{ .Release.Namespace }}
  labels: {{- include "fleetward.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fleetward:hub
  labels: {{- include "fleetward.labels" . | nindent 4 }}
rules:
  # Sources, and what rendering them depends on.
  - apiGroups: [fleetward.io]
    resources: [fleetpermissions]
    verbs: [list, watch, patch]
  - apiGroups: [fleetward.io]
    resources: [fleetpermissions/status]
    verbs: [patch]
  # The hub creates and deletes the ClusterPermissions of FleetPermissions.
  - apiGroups: [rbac.open-cluster-management.io]
    resources: [clusterpermissions]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [rbac.open-cluster-management.io]
    resources: [clusterpermissions/status, clusterpermissions/finalizers]
    verbs: [update]
  - apiGroups: [tenantoperator.stakater.com]
    resources: [tenants, quotas, templates, integrationconfigs]
    verbs: [get, list, watch, patch]
  - apiGroups: [tenantoperator.stakater.com]
    resources: [tenants/status, quotas/status, templates/status, integrationconfigs/status]
    verbs: [patch]
  - apiGroups: [templates.stakater.com]
    resources: [templates, clustertemplateinstances]
    verbs: [get, list, watch, patch]
  - apiGroups: [templates.stakater.com]
    resources: [templates/status, clustertemplateinstances/status]
    verbs: [patch]
  - apiGroups: [fleetward.io]
    resources: [tenantreports, namespacereports]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [fleetward.io]
    resources: [tenantreports/status, namespacereports/status]
    verbs: [update]
  # Access requests. The hub must hold request and approve to hand them out, and its admission policy knows it by administer.
  - apiGroups: [fleetward.io]
    resources: [accesspolicies]
    verbs: [get, list, watch, patch, request, approve]
  - apiGroups: [fleetward.io]
    resources: [accessrequests]
    verbs: [get, list, watch, create, update, patch, delete, administer]
  - apiGroups: [fleetward.io]
    resources: [accesspolicies/status, accessrequests/status]
    verbs: [patch]
  - apiGroups: [fleetward.io]
    resources: [fleetpermissions]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [fleetward-access-requests]
    verbs: [get, list, watch]
  # Showback: agents' uploads, and the history.
  - apiGroups: [fleetward.io]
    resources: [usagereports]
    verbs: [list, watch, create, patch]
  - apiGroups: [fleetward.io]
    resources: [usagereports/status]
    verbs: [patch]
  - apiGroups: [fleetward.io]
    resources: [usagerecords, labelrecords]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [fleetward.io]
    resources: [pricetables]
    verbs: [list, watch, create, patch]
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [managedclusters, managedclustersets, managedclustersetbindings, placements, placementdecisions]
    verbs: [get, list, watch]
  - apiGroups: [authentication.open-cluster-management.io]
    resources: [managedserviceaccounts]
    verbs: [get, list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  # Delivery.
  - apiGroups: [work.open-cluster-management.io]
    resources: [manifestworks]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [work.open-cluster-management.io]
    resources: [manifestworks/status]
    verbs: [update]
  # Each agent's namespace on the hub. Without bind and escalate, the hub grants only rights that it holds.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [get, list, watch, create, update, delete]
  # With OCM's token driver, the account with which an agent finishes leaving.
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [create]
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    resourceNames: [fleetward-spare]
    verbs: [create]
  # Agents' heartbeats, and leader election.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update, patch]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  # The addon manager. It reads other addons, and writes only its own.
  - apiGroups: [addon.open-cluster-management.io]
    resources: [clustermanagementaddons, managedclusteraddons, addondeploymentconfigs]
    verbs: [get, list, watch]
  - apiGroups: [addon.open-cluster-management.io]
    resources: [managedclusteraddons]
    resourceNames: [fleetward]
    verbs: [update, patch, delete]
  - apiGroups: [addon.open-cluster-management.io]
    resources: [clustermanagementaddons, clustermanagementaddons/status, managedclusteraddons/status]
    resourceNames: [fleetward]
    verbs: [update, patch]
  - apiGroups: [addon.open-cluster-management.io]
    resources: [managedclusteraddons/finalizers]
    resourceNames: [fleetward]
    verbs: [update]
  # Agents' client certificates.
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests]
    verbs: [get, list, watch]
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests/approval]
    verbs: [update]
  - apiGroups: [certificates.k8s.io]
    resources: [signers]
    resourceNames: [kubernetes.io/kube-apiserver-client]
    verbs: [approve]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fleetward:hub
  labels: {{- include "fleetward.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: fleetward:hub
subjects:
  - kind: ServiceAccount
    name: fleetward-hub
    namespace: {{ .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fleetward:hub
  namespace: {{ .Release.Namespace }}
  labels: {{- include "fleetward.labels" . | nindent 4 }}
rules:
  # Removals that a cluster has yet to confirm, and the proof that the admission policy is in force.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, update, delete]
  {{- if .Values.tenants.enabled }}
  # The credentials of Helm repositories, which the hub reads by name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fleetward:hub
  namespace: {{ .Release.Namespace }}
  labels: {{- include "fleetward.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: fleetward:hub
subjects:
  - kind: ServiceAccount
    name: fleetward-hub
    namespace: {{ .Release.Namespace }}
