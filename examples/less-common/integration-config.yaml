# The settings that tenant/integration-config.yaml leaves out. Needs the namespace multi-tenant-operator.
apiVersion: tenantoperator.stakater.com/v1beta1
kind: IntegrationConfig
metadata:
  name: tenant-operator-config
  namespace: multi-tenant-operator
spec:
  accessControl:
    rbac:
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
    privileged:
      serviceAccounts: ["^system:serviceaccount:velero:velero$"]
      users: ['^break-glass@example\.com$']
      groups: [platform-admins]
    # This adds to privileged.
    namespaceAccessPolicy:
      privileged:
        namespaces: [^velero$]
        serviceAccounts: ["^system:serviceaccount:velero:node-agent$"]
        users: ['^recovery@example\.com$']
        groups: [platform-on-call]
    ownersGetNamespaces: true
    requireTenantLabel: true
  metadata:
    namespaces:
      labels: {example.com/managed: "true"}
      annotations: {example.com/help: help@example.com}
    sandboxes:
      labels: {example.com/personal: "true"}
      annotations: {example.com/contact: "{{ TENANT.USERNAME }}"}
  admission:
    enabledPlugins: [autoscaling.openshift.io/RunOnceDuration]
    pluginConfig:
      # As it is pasted from OpenShift's configuration.
      autoscaling.openshift.io/RunOnceDuration:
        configuration:
          apiVersion: autoscaling.openshift.io/v1
          kind: RunOnceDurationConfig
          activeDeadlineSecondsOverride: 3600
  integrations:
    argocd:
      enabled: true
      namespace: argocd
      clusterResourceWhitelist:
        - {group: scheduling.k8s.io, kind: PriorityClass}
      namespaceResourceBlacklist:
        - {group: "", kind: ResourceQuota}
