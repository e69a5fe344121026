# Settings for all tenants. Needs the namespace multi-tenant-operator.
apiVersion: tenantoperator.stakater.com/v1beta1
kind: IntegrationConfig
metadata:
  name: tenant-operator-config
  namespace: multi-tenant-operator
spec:
  accessControl:
    rbac:
      tenantRoles:
        custom:
          # Editors only look at production.
          - labelSelector:
              matchLabels:
                stakater.com/kind: prod
            editor:
              clusterRoles: [view]
    privileged:
      namespaces: [^monitoring$, ^ingress-]
  metadata:
    namespaces:
      labels:
        example.com/backup: true
  integrations:
    argocd:
      namespace: argocd
      namespaceResourceBlacklist:
        - {group: "", kind: ResourceQuota}
        - {group: "", kind: LimitRange}
        - {group: rbac.authorization.k8s.io, kind: RoleBinding}
