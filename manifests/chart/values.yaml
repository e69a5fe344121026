# One image contains both the hub and the agent.
image:
  repository: fleetward/fleetward
  # Defaults to the chart's appVersion.
  tag: ""
  # sha256:..., which takes precedence over the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the release's namespace. Agents use the klusterlet's pull secret instead.
  pullSecrets: []

# How long Fleetward waits before it acts on something that is merely missing, as on a hub being restored.
gracePeriod: 1h
# How long a disabled addon or a deleted cluster waits for the cluster's confirmation.
leaveTimeout: 5m
# info or debug, for hub and agents.
logLevel: info

hub:
  replicas: 2
  # How long a standby waits before it replaces a leader that died.
  leaseDuration: 15s
  # Memory grows with the fleet, so there is no default limit.
  resources:
    requests:
      cpu: 50m
      memory: 128Mi
  # These three also place the uninstall hook.
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""
  podAnnotations: {}
  # More environment variables, as in a container. HTTPS_PROXY and NO_PROXY choose the way to Helm repositories.
  env: []

agent:
  # Agents on each cluster. One leads, and all serve webhooks. 1 suits small clusters.
  replicas: 2
  # How often an agent tells the hub that it is alive.
  heartbeat: 20s
  # How often an agent checkpoints and uploads usage, while showback is on.
  showbackInterval: 10m
  # How a new image, or any other change to the agents, spreads over the fleet.
  rollout:
    # A label selector, such as env=staging, for the ManagedClusters that go first. If it is empty, any one cluster does.
    canarySelector: ""
    # How many clusters are upgraded at the same time, as a number or a percentage. 0 pauses.
    maxConcurrency: 25%
    # How many clusters may fail before the rollout halts.
    maxFailures: 0
    # How long a new agent must stay healthy to count as a success.
    minSuccessTime: 1m
    # How long a new agent may take to become healthy.
    progressDeadline: 10m

tenants:
  # Off leaves out the Tenant CRDs and their controller, for a hub that runs Multi Tenant Operator itself.
  enabled: true
  # The namespace of the IntegrationConfig, and of Placements that a Tenant names without one.
  configNamespace: multi-tenant-operator

accessRequests:
  # How long a request waits for its approvals before it times out.
  pendingTimeout: 24h
  # How long a finished request, and its FleetPermission, stay as a record.
  retention: 720h

addon:
  # Manual: `clusteradm addon enable` chooses the clusters.
  # Placements: the placements below do, and OCM disables the addon on every other cluster.
  installStrategy: Manual
  # A Placement that the chart creates in its namespace, with the ManagedClusterSetBindings it needs.
  placement:
    create: true
    clusterSets: [global]
    # Selects by ManagedCluster labels. Empty selects every cluster of the sets.
    labelSelector: {}
  # Existing Placements, as {namespace, name}. They must tolerate unreachable and unavailable clusters.
  placements: []
  # The AddOnDeploymentConfig, as {namespace, name}, for clusters whose addon names none.
  deploymentConfig: {}

uninstall:
  # The pre-delete hook hands permissions back to the klusterlet. Without it, run `hub uninstall` yourself.
  hook: true
  # How long the hook may take. Keep it above leaveTimeout, and below Helm's --timeout.
  timeout: 10m

# Both need the Prometheus Operator's CRDs.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
# The alerts need the hub to be scraped, by the ServiceMonitor or otherwise. If it is not, FleetwardHubHasNoLeader fires.
prometheusRule:
  enabled: false
  labels: {}

# A ConfigMap with a dashboard of tenants' cost, quota use and readiness, for Grafana's sidecar to find.
grafanaDashboard:
  enabled: false
  # Defaults to the release's namespace.
  namespace: ""
  labels:
    grafana_dashboard: "1"
