apiVersion: tenantoperator.stakater.com/v1alpha1
kind: IntegrationConfig
metadata:
  name: tenant-operator-config
  namespace: multi-tenant-operator
spec:
  tenantRoles:
    default:
      owner:
        clusterRoles: [edit]
  openshift:
    project:
      labels:
        example.com/monitored: true
    sandbox:
      annotations:
        example.com/scratch: true
    privilegedNamespaces: [-reserved$, ""]
  argocd:
    namespace: argocd
