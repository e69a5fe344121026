# Each field of a Tenant, typed as people type it. The other spellings are in tenant-loose-forms.yaml.
apiVersion: tenantoperator.stakater.com/v1beta1
kind: Quota
metadata:
  name: harbor
spec:
  resourcequota:
    hard:
      pods: 12
      requests.cpu: 1.5
      requests.memory: 6Gi
  limitrange:
    limits:
      - type: Container
        max: {cpu: 1}
        default: {cpu: 0.5, memory: 256Mi}
        defaultRequest: {cpu: 50m, memory: 64Mi}
---
apiVersion: tenantoperator.stakater.com/v1alpha1
kind: Template
metadata:
  name: harbor-egress
parameters:
  - name: RANGE
    required: true
resources:
  manifests:
    - apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      metadata:
        name: ${tenant}-egress
      spec:
        podSelector: {}
        egress:
          - to:
              - ipBlock:
                  cidr: "${{RANGE}}"
---
apiVersion: tenantoperator.stakater.com/v1beta2
kind: Tenant
metadata:
  name: harbor
spec:
  quota: harbor
  placementRefs:
    - name: harbor
      namespace: multi-tenant-operator
  owners:
    users: [olivia@example.com]
    groups: [harbor-leads]
  editors:
    users: [eddie@example.com]
    groups: [harbor-crew]
  viewers:
    users: [vera@example.com]
    groups: [harbor-guests]
  sandboxConfig:
    enabled: true
    private: true
  onDelete:
    cleanNamespaces: false
    cleanAppProject: true
  argocd:
    sourceRepos: [https://git.example.com/Harbor/deploy]
    appProject:
      clusterResourceWhitelist:
        - {group: storage.k8s.io, kind: StorageClass}
      namespaceResourceBlacklist:
        - {group: "", kind: Secret}
  hibernation:
    sleepSchedule: 30 19 * * 1-5
    wakeSchedule: 30 7 * * 1-5
  namespaces:
    withTenantPrefix: [api, jobs]
    withoutTenantPrefix: [quayside]
  commonMetadata:
    labels:
      example.com/cost-center: 4711
    annotations:
      openshift.io/node-selector: node-role.kubernetes.io/worker=
  sandboxMetadata:
    labels:
      example.com/user: "{{ TENANT.USERNAME }}"
    annotations:
      example.com/contact: "{{ TENANT.USERNAME }}"
  specificMetadata:
    - namespaces: [harbor-olivia-example-sandbox]
      annotations:
        example.com/pinned: true
    - namespaces: [harbor-api, harbor-jobs]
      labels:
        example.com/fenced: true
  templateInstances:
    - spec:
        template: harbor-egress
        sync: true
        parameters:
          - name: RANGE
            value: 198.51.100.0/24
      selector:
        matchLabels:
          example.com/fenced: true
        matchExpressions:
          - {key: stakater.com/kind, operator: NotIn, values: [jobs]}
