# No rules here: the cluster's aggregation controller writes them, and the klusterlet leaves them alone.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fleetward:agent
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        fleetward.io/aggregate-to-agent: "true"
