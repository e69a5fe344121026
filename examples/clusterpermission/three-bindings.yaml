# Three bindings in one namespace, none of them named. Each gets a name of its own.
apiVersion: rbac.open-cluster-management.io/v1alpha1
kind: ClusterPermission
metadata:
  name: support-team
  namespace: cluster1
spec:
  roleBindings:
    - namespace: storefront
      roleRef: {kind: ClusterRole, name: view}
      subjects:
        - {kind: User, name: dana@example.com}
    - namespace: storefront
      roleRef: {kind: ClusterRole, name: edit}
      subjects:
        - {kind: Group, name: release-managers}
    - namespace: storefront
      roleRef: {kind: ClusterRole, name: admin}
      subjects:
        - {kind: User, name: sam@example.com}
