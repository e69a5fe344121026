{{- $addon := .Values.addon -}}
# v1alpha1 is the stored version, so this needs no conversion webhook.
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ClusterManagementAddOn
metadata:
  name: fleetward
  labels: {{- include "fleetward.labels" . | nindent 4 }}
spec:
  addOnMeta:
    displayName: Fleetward
    description: Applies RBAC on the cluster, repairs drift and reports the result of each object.
  supportedConfigs:
    - group: addon.open-cluster-management.io
      resource: addondeploymentconfigs
      {{- with $addon.deploymentConfig }}
      defaultConfig: {{- toYaml . | nindent 8 }}
      {{- end }}
  installStrategy:
    type: {{ $addon.installStrategy }}
    {{- if eq $addon.installStrategy "Placements" }}
    {{- $placements := $addon.placements | default list }}
    {{- if $addon.placement.create }}
    {{- $placements = prepend $placements (dict "namespace" .Release.Namespace "name" "fleetward") }}
    {{- end }}
    {{- if not $placements }}
    {{- fail "addon.installStrategy=Placements needs addon.placement.create or addon.placements: with neither, OCM disables the addon everywhere" }}
    {{- end }}
    placements: {{- toYaml $placements | nindent 6 }}
    {{- end }}
