# A team that may use only some classes, registries and hosts, and whose owners may make a few namespaces.
apiVersion: tenantoperator.stakater.com/v1beta1
kind: Quota
metadata:
  name: checkout
spec:
  resourcequota:
    hard:
      pods: 20
---
apiVersion: tenantoperator.stakater.com/v1beta3
kind: Tenant
metadata:
  name: checkout
spec:
  quota: checkout
  accessControl:
    owners:
      users: [imani@example.com]
  namespaces:
    withTenantPrefix: [prod]
  storageClasses:
    allowed: [standard, encrypted]
  ingressClasses:
    # An empty list allows every class, and lets members read them all.
    allowed: []
  podPriorityClasses:
    # "" is for pods that have no class.
    allowed: ["", batch]
  imageRegistries:
    allowed: [registry.example.com, "mirror.example.com:5000"]
  serviceAccounts:
    denied: [deployer]
  hostValidationConfig:
    allowed: [pay.example.com]
    allowedRegex: '[a-z0-9-]+\.checkout\.example\.com'
    denyWildcards: true
  namespacePolicy:
    max: 10
    requirePrefix: true
