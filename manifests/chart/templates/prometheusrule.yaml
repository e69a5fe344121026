{{- if .Values.prometheusRule.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: fleetward
  namespace: {{ .Release.Namespace }}
  labels: {{- include "fleetward.labels" . | fromYaml | merge (dict) .Values.prometheusRule.labels | toYaml | nindent 4 }}
spec: {{- .Files.Get "alerts.yaml" | trim | nindent 2 }}
{{- end }}
