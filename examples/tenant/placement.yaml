# A tenant on the clusters labelled environment=production. Needs the Quota of basic.yaml, and the
# namespace multi-tenant-operator.
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata:
  name: global
  namespace: multi-tenant-operator
spec:
  clusterSet: global
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: production
  namespace: multi-tenant-operator
spec:
  predicates:
    - requiredClusterSelector:
        labelSelector:
          matchLabels:
            environment: production
---
apiVersion: tenantoperator.stakater.com/v1beta2
kind: Tenant
metadata:
  name: payments
spec:
  quota: small
  placementRefs:
    - name: production
      namespace: multi-tenant-operator
  viewers:
    groups: [payments-on-call]
  namespaces:
    withoutTenantPrefix: [payments]
