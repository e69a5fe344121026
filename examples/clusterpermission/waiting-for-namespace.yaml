# Until cluster1 has the namespace `billing`, Ready is False and says so. Then it heals unaided.
apiVersion: rbac.open-cluster-management.io/v1alpha1
kind: ClusterPermission
metadata:
  name: billing-readers
  namespace: cluster1
spec:
  roleBindings:
    - namespace: billing
      roleRef: {kind: ClusterRole, name: view}
      subjects:
        - {kind: User, name: dana@example.com}
