# An AppProject on each cluster. Needs basic.yaml, integration-config.yaml, and Argo CD on the clusters.
apiVersion: tenantoperator.stakater.com/v1beta2
kind: Tenant
metadata:
  name: catalog
spec:
  quota: small
  owners:
    groups: [catalog-leads]
  viewers:
    groups: [auditors]
  namespaces:
    withTenantPrefix: [staging, prod]
  argocd:
    sourceRepos: [https://git.example.com/catalog/deploy]
    appProject:
      clusterResourceWhitelist:
        - {group: scheduling.k8s.io, kind: PriorityClass}
