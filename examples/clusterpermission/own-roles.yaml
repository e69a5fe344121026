# Roles that the permission defines itself. A binding that names no role gets the permission's own.
apiVersion: rbac.open-cluster-management.io/v1alpha1
kind: ClusterPermission
metadata:
  name: on-call
  namespace: cluster1
spec:
  validate: true # also check that `view` exists on the cluster
  clusterRole:
    rules:
      - {apiGroups: [""], resources: [nodes], verbs: [get, list]}
  clusterRoleBindings:
    - subjects:
        - {kind: Group, name: on-call}
    - name: on-call-view
      roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
      subjects:
        - {kind: Group, name: on-call}
  roles:
    - namespace: default
      rules:
        - {apiGroups: [""], resources: [pods], verbs: [delete]}
  roleBindings:
    - namespace: default
      roleRef: {kind: Role}
      subjects:
        - {kind: Group, name: on-call}
