# The selector is matched against cluster1's own namespaces, and the binding follows their labels.
# It needs the agent. In a tenant's namespace, the label counts only if the Tenant sets it.
apiVersion: rbac.open-cluster-management.io/v1alpha1
kind: ClusterPermission
metadata:
  name: on-call
  namespace: cluster1
spec:
  roleBindings:
    - clusterNamespaceSelector:
        matchLabels: {example.com/tier: production}
      roleRef: {kind: ClusterRole, name: view}
      subjects:
        - {kind: Group, name: on-call}
