# Tenants with a scoped quota, a copied ConfigMap, and the other places that some fields have. Each cluster needs the
# ConfigMap default/proxy. With integration-config.yaml and Argo CD, they get AppProjects.
apiVersion: tenantoperator.stakater.com/v1beta1
kind: Quota
metadata:
  name: long-running
spec:
  resourcequota:
    hard:
      pods: 10
    # Pods that have a deadline, or the priority class batch, do not count.
    scopes: [NotTerminating]
    scopeSelector:
      matchExpressions:
        - {scopeName: PriorityClass, operator: NotIn, values: [batch]}
  limitrange:
    limits:
      - type: Container
        min: {memory: 16Mi}
        max: {memory: 2Gi}
        default: {memory: 256Mi}
        defaultRequest: {memory: 128Mi}
        maxLimitRequestRatio: {memory: 4}
---
apiVersion: templates.stakater.com/v1alpha1
kind: Template
metadata:
  name: contact
# Templates that are exported from Multi Tenant Operator have an empty spec.
spec: {}
parameters:
  - name: TOPIC
    required: true
resources:
  manifests:
    - apiVersion: v1
      kind: ConfigMap
      metadata:
        name: contact-${TOPIC}
      data:
        address: ${TOPIC}@example.com
---
apiVersion: templates.stakater.com/v1alpha1
kind: Template
metadata:
  name: proxy
resources:
  resourceMappings:
    configMaps:
      - {name: proxy, namespace: default}
---
apiVersion: templates.stakater.com/v1alpha1
kind: ClusterTemplateInstance
metadata:
  name: security-contact
spec:
  template: contact
  selector:
    matchExpressions:
      - {key: stakater.com/tenant, operator: In, values: [mill]}
# The same as spec.parameters.
parameters:
  - {name: TOPIC, value: security}
---
apiVersion: tenantoperator.stakater.com/v1beta2
kind: Tenant
metadata:
  name: mill
spec:
  quota: long-running
  owners:
    users: [kai@example.com]
  editors:
    groups: [mill-developers]
  namespaces:
    withTenantPrefix: [dev, prod]
  # Short for a sandboxConfig that is enabled and private.
  sandbox: true
  templateInstances:
    - spec:
        template: proxy
    - spec:
        template: contact
      # The same as the instance's spec.parameters.
      parameters:
        - {name: TOPIC, value: on-call}
      selector:
        matchExpressions:
          - {key: stakater.com/kind, operator: In, values: [prod]}
  # The same as spec.argocd.
  integrations:
    argocd:
      sourceRepos: [https://git.example.com/mill/deploy]
      appProject:
        clusterResourceWhitelist:
          - {group: storage.k8s.io, kind: StorageClass}
        namespaceResourceBlacklist:
          - {group: "", kind: Secret}
---
apiVersion: tenantoperator.stakater.com/v1beta2
kind: Tenant
metadata:
  name: kiln
spec:
  quota: long-running
  namespaces:
    withTenantPrefix: [dev]
  argocd:
    sourceRepos: [https://git.example.com/kiln/deploy]
    appProject:
      # This replaces the IntegrationConfig's list.
      namespaceResourceBlacklist:
        - {group: "", kind: Secret}
  onDelete:
    # The AppProject outlasts the Tenant, without its roles.
    cleanAppProject: false
