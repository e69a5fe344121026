# The Placement that the demo's AccessPolicy names. The local fleet has no scheduler, so the demo writes the decision.
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSet
metadata: {name: prod}
spec:
  clusterSelector: {selectorType: LabelSelector, labelSelector: {}}
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata: {name: prod, namespace: fleetward}
spec: {clusterSet: prod}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: prod
  namespace: fleetward
  annotations: {cluster.open-cluster-management.io/experimental-scheduling-disable: "true"}
spec: {}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: PlacementDecision
metadata:
  name: prod
  namespace: fleetward
  labels: {cluster.open-cluster-management.io/placement: prod}
