{{- if .Values.serviceMonitor.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: fleetward-hub-metrics
  namespace: {{ .Release.Namespace }}
  labels: {{- include "fleetward.hubSelector" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "fleetward.hubSelector" . | nindent 4 }}
  ports:
    - name: metrics
      port: 8080
      targetPort: metrics
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: fleetward-hub
  namespace: {{ .Release.Namespace }}
  labels: {{- include "fleetward.labels" . | fromYaml | merge (dict) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "fleetward.hubSelector" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
{{- end }}
