# Settings in v1alpha1's spelling. Needs the namespace multi-tenant-operator.
apiVersion: tenantoperator.stakater.com/v1alpha1
kind: IntegrationConfig
metadata:
  name: tenant-operator-config
  namespace: multi-tenant-operator
spec:
  tenantRoles:
    default:
      owner: {clusterRoles: [admin]}
      editor: {clusterRoles: [edit]}
      viewer: {clusterRoles: [view]}
    custom:
      # In production, each kind of member gets one role less.
      - labelSelector:
          matchLabels: {example.com/managed: "true"}
          matchExpressions:
            - {key: stakater.com/kind, operator: In, values: [prod]}
        owner: {clusterRoles: [edit]}
        editor: {clusterRoles: [view]}
        viewer: {clusterRoles: []}
  openshift:
    project:
      labels: {example.com/managed: "true"}
      annotations: {example.com/help: desk@example.com}
    sandbox:
      labels: {example.com/personal: "true"}
      annotations: {example.com/contact: "{{ TENANT.USERNAME }}"}
    privilegedNamespaces: [^velero$]
    privilegedServiceAccounts: ["^system:serviceaccount:velero:velero$"]
    clusterAdminGroups: [platform-admins]
  argocd:
    enabled: true
    namespace: argocd
    clusterResourceWhitelist:
      - {group: scheduling.k8s.io, kind: PriorityClass}
    namespaceResourceBlacklist:
      - {group: "", kind: ResourceQuota}
  provision:
    showback: true
    showbackOpts:
      retentionPeriod: 26w
      custom:
        CPU: "0.04"
        RAM: "0.005"
        GPU: "1.20"
        storage: "0.0001"
        devices:
          nvidia.com/mig-1g.5gb: "0.15"
