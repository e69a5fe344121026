apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fleetward:agent
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: fleetward:agent
subjects:
  - kind: ServiceAccount
    name: fleetward-agent
