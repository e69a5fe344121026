{{- if and (eq .Values.addon.installStrategy "Placements") .Values.addon.placement.create }}
{{- range .Values.addon.placement.clusterSets }}
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata:
  name: {{ quote . }}
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "fleetward.labels" $ | nindent 4 }}
spec:
  clusterSet: {{ quote . }}
{{- end }}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: fleetward
  namespace: {{ .Release.Namespace }}
  labels: {{- include "fleetward.labels" . | nindent 4 }}
spec:
  clusterSets: {{- toYaml .Values.addon.placement.clusterSets | nindent 4 }}
  {{- with .Values.addon.placement.labelSelector }}
  predicates:
    - requiredClusterSelector:
        labelSelector: {{- toYaml . | nindent 10 }}
  {{- end }}
  # Without these, an outage of a cluster would uninstall its agent.
  tolerations:
    - key: cluster.open-cluster-management.io/unreachable
      operator: Exists
    - key: cluster.open-cluster-management.io/unavailable
      operator: Exists
{{- end }}
