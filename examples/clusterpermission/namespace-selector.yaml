# The selector is matched against the hub's namespaces; the binding goes to the namespaces of the
# same names on cluster1.
apiVersion: rbac.open-cluster-management.io/v1alpha1
kind: ClusterPermission
metadata:
  name: auditors
  namespace: cluster1
spec:
  roleBindings:
    - namespaceSelector:
        matchLabels: {example.com/audited: "true"}
      roleRef: {kind: ClusterRole, name: view}
      subjects:
        - {kind: Group, name: auditors}
