# Binds the ServiceAccount behind the ManagedServiceAccount `deployer`, once that exists in the
# hub's namespace cluster1.
apiVersion: rbac.open-cluster-management.io/v1alpha1
kind: ClusterPermission
metadata:
  name: deployer
  namespace: cluster1
spec:
  roleBindings:
    - namespace: default
      roleRef: {kind: ClusterRole, name: edit}
      subjects:
        - apiGroup: authentication.open-cluster-management.io
          kind: ManagedServiceAccount
          name: deployer
