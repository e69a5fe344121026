# A team with two namespaces, on every cluster that has the addon.
apiVersion: tenantoperator.stakater.com/v1beta1
kind: Quota
metadata:
  name: small
spec:
  resourcequota:
    hard:
      pods: 20
      requests.cpu: 4
      requests.memory: 16Gi
  limitrange:
    limits:
      - type: Container
        default: {memory: 256Mi}
        defaultRequest: {cpu: 50m, memory: 64Mi}
---
apiVersion: tenantoperator.stakater.com/v1beta2
kind: Tenant
metadata:
  name: atlas
spec:
  quota: small
  owners:
    users: [dana@example.com]
  editors:
    groups: [atlas-developers]
  viewers:
    users: [robin@example.com]
  namespaces:
    withTenantPrefix: [dev, prod]
  commonMetadata:
    labels:
      # Pods must meet the level baseline by default. This also warns of those that restricted would refuse.
      pod-security.kubernetes.io/warn: restricted
