# Whoever is on call may ask to administer one namespace of the production clusters, for up to four hours.
# The Placement prod, and the ManagedClusterSetBindings that it needs, belong in the same namespace.
apiVersion: fleetward.io/v1alpha1
kind: AccessPolicy
metadata:
  name: prod-oncall
  namespace: fleetward
spec:
  placementRefs: [{name: prod}]
  clusterRole: admin
  namespaces: [payments]
  requesters:
    groups: [oncall]
  approvers:
    users: [lee@example.com]
  approvals: 1
  maxDuration: 4h
