apiVersion: apps/v1
kind: Deployment
metadata:
  name: fleetward-hub
  namespace: {{ .Release.Namespace }}
  labels: {{- include "fleetward.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.hub.replicas }}
  selector:
    matchLabels: {{- include "fleetward.hubSelector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "fleetward.hubSelector" . | nindent 8 }}
      {{- with .Values.hub.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: fleetward-hub
      {{- include "fleetward.pod" . | nindent 6 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "fleetward.hubSelector" . | nindent 14 }}
      containers:
        - name: hub
          {{- include "fleetward.container" . | nindent 10 }}
          args:
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
            - --leader-election-lease-duration={{ .Values.hub.leaseDuration }}
            - --agent-image={{ include "fleetward.image" . }}
            - --agent-image-pull-policy={{ .Values.image.pullPolicy }}
            - --agent-replicas={{ .Values.agent.replicas }}
            - --agent-heartbeat={{ .Values.agent.heartbeat }}
            - --agent-showback-interval={{ .Values.agent.showbackInterval }}
            {{- with .Values.agent.rollout }}
            - {{ print "--rollout-canary-selector=" .canarySelector | quote }}
            - --rollout-max-concurrency={{ .maxConcurrency }}
            - --rollout-max-failures={{ .maxFailures }}
            - --rollout-min-success-time={{ .minSuccessTime }}
            - --rollout-progress-deadline={{ .progressDeadline }}
            {{- end }}
            - --grace-period={{ .Values.gracePeriod }}
            - --leave-timeout={{ .Values.leaveTimeout }}
            - --tenants={{ .Values.tenants.enabled }}
            - --config-namespace={{ .Values.tenants.configNamespace }}
            - --request-pending-timeout={{ .Values.accessRequests.pendingTimeout }}
            - --request-retention={{ .Values.accessRequests.retention }}
            - --log-level={{ .Values.logLevel }}
          ports:
            - name: metrics
              containerPort: 8080
            - name: health
              containerPort: 8081
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            timeoutSeconds: 5
          {{- with .Values.hub.resources }}
          resources: {{- toYaml . | nindent 12 }}
          {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: fleetward-hub
  namespace: {{ .Release.Namespace }}
  labels: {{- include "fleetward.labels" . | nindent 4 }}
spec:
  # Unlike minAvailable, this does not block a node's drain when there is a single replica.
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "fleetward.hubSelector" . | nindent 6 }}
