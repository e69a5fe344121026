{{- if .Values.grafanaDashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: fleetward-dashboard
  namespace: {{ .Values.grafanaDashboard.namespace | default .Release.Namespace }}
  labels: {{- include "fleetward.labels" . | fromYaml | merge (dict) .Values.grafanaDashboard.labels | toYaml | nindent 4 }}
data:
  fleetward.json: | {{- .Files.Get "dashboard.json" | trim | nindent 4 }}
{{- end }}
