groups:
  - name: fleetward-hub
    rules:
      # Only the leader reports the hub's gauges.
      - alert: FleetwardHubHasNoLeader
        expr: absent(fleetward_silent_agents)
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: No Fleetward hub is leading, so neither grants nor revocations are delivered, or Prometheus does not scrape the hub.
      - alert: FleetwardSourcesNotReady
        expr: max by (kind) (fleetward_sources{ready="False"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} {{ $labels.kind }} objects are not ready. Their Ready condition says why."
      - alert: FleetwardManifestsFailing
        expr: max by (kind, reason) (fleetward_failed_manifests) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} manifests of {{ $labels.kind }} objects fail with {{ $labels.reason }}."
      - alert: FleetwardAgentsSilent
        expr: max(fleetward_silent_agents) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} agents are silent. Revocations may not be reaching their clusters."
      - alert: FleetwardRolloutHalted
        expr: max(fleetward_agent_rollout_clusters{reason="RolloutHalted"}) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The agents' upgrade has halted before {{ $value }} clusters. Their addons' AgentUpToDate condition says why."
      - alert: FleetwardDeliverySlow
        expr: histogram_quantile(0.9, sum by (kind, le) (rate(fleetward_delivery_duration_seconds_bucket[15m]))) > 30
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: One in ten changes to {{ $labels.kind }} objects takes more than 30 seconds to arrive.
      # A counter's increase would miss the first grant, and one that a restart of the hub follows. The range keeps
      # the alert firing while no hub is scraped.
      - alert: FleetwardBreakGlassUsed
        expr: time() - max by (policy) (max_over_time(fleetward_break_glass_timestamp_seconds[1h])) < 3600
        labels:
          severity: critical
        annotations:
          summary: "Somebody took access without approval under the AccessPolicy {{ $labels.policy }}. Its AccessRequests say who and why."
  # These fire only where the managed clusters' metrics are collected.
  - name: fleetward-agent
    rules:
      - alert: FleetwardAgentCutOff
        expr: fleetward_agent_seconds_since_hub_contact > 300
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: An agent cannot reach its hub, and enforces what it last saw.
      - alert: FleetwardDriftRecurring
        expr: increase(fleetward_agent_drift_repairs_total[15m]) > 10
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Something keeps changing {{ $labels.kind }} objects that Fleetward owns.
