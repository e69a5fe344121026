# Read access for the group sre on every cluster that is labelled env=prod.
apiVersion: fleetward.io/v1alpha1
kind: FleetPermission
metadata:
  name: sre-read
  namespace: fleetward
spec:
  placementRefs:
    - name: prod
  reason: The SRE team looks after production.
  clusterRoleBindings:
    - roleRef: {kind: ClusterRole, name: view}
      subjects:
        - {kind: Group, name: sre}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: prod
  namespace: fleetward
spec:
  predicates:
    - requiredClusterSelector:
        labelSelector:
          matchLabels: {env: prod}
---
# A Placement selects only from the sets that are bound in its namespace.
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata:
  name: global
  namespace: fleetward
spec:
  clusterSet: global
