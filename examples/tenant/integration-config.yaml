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
  admission:
    enabledPlugins:
      - autoscaling.openshift.io/ClusterResourceOverride
      - autoscaling.openshift.io/RunOnceDuration
    pluginConfig:
      # Containers reserve three quarters of their memory limit, and a tenth of a core for each GiB of it.
      autoscaling.openshift.io/ClusterResourceOverride:
        configuration:
          memoryRequestToLimitPercent: 75
          limitCPUToMemoryPercent: 100
          cpuRequestToLimitPercent: 10
      # No pod of a Job runs for more than six hours.
      autoscaling.openshift.io/RunOnceDuration:
        configuration:
          activeDeadlineSecondsLimit: 21600
  integrations:
    argocd:
      namespace: argocd
      namespaceResourceBlacklist:
        - {group: "", kind: ResourceQuota}
        - {group: "", kind: LimitRange}
        - {group: rbac.authorization.k8s.io, kind: RoleBinding}
