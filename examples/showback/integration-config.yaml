# Meters every tenant, with prices of your own. Needs the namespace multi-tenant-operator.
apiVersion: tenantoperator.stakater.com/v1beta1
kind: IntegrationConfig
metadata:
  name: tenant-operator-config
  namespace: multi-tenant-operator
spec:
  components:
    showback: true
    showbackOpts:
      retentionPeriod: 180d
      custom:
        CPU: "0.04" # a core-hour
        RAM: "0.005" # a GiB-hour
        GPU: "1.20" # a GPU-hour
        storage: 0.0001 # a GiB-hour
        devices:
          nvidia.com/mig-1g.5gb: "0.15" # an hour of one slice
