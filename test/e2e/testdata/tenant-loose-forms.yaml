# Forms from MTO's documentation that a strict schema would refuse.
apiVersion: tenantoperator.stakater.com/v1beta1
kind: Quota
metadata:
  name: loose
spec:
  resourcequota:
    hard:
      pods: 5
---
apiVersion: tenantoperator.stakater.com/v1alpha1
kind: Template
metadata:
  name: loose
parameters:
  - name: RETRIES
    value: 3
  - name: DEBUG
    value: false
resources:
  manifests:
    - apiVersion: v1
      kind: ConfigMap
      metadata:
        name: settings
      data:
        retries: ${RETRIES}
        debug: ${DEBUG}
---
apiVersion: tenantoperator.stakater.com/v1beta2
kind: Tenant
metadata:
  name: loose
spec:
  quota: loose
  sandbox: true
  owners:
    users: [olivia@example.com]
  viewers:
    users: [vera@example.com]
  namespaces:
    withTenantPrefix: [dev]
  commonMetadata:
    labels:
      audited: true
      tier: 2
    annotations:
      weight: 0.5
      paged: false
  integrations:
    argocd:
      sourceRepos: [https://git.example.com/loose/deploy]
  templateInstances:
    - spec:
        template: loose
      parameters:
        - name: DEBUG
          value: true
      selector:
        matchLabels:
          audited: true
        matchExpressions:
          - {key: tier, operator: In, values: [1, 2]}
---
apiVersion: tenantoperator.stakater.com/v1beta2
kind: Tenant
metadata:
  name: bare
spec:
  quota: loose
