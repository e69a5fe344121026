apiVersion: v1
kind: ServiceAccount
metadata:
  name: fleetward-uninstall
  namespace: {{ .Release.Namespace }}
  {{- include "fleetward.hookMetadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fleetward:uninstall
  {{- include "fleetward.hookMetadata" . | nindent 2 }}
rules:
  - apiGroups: [addon.open-cluster-management.io]
    resources: [clustermanagementaddons]
    resourceNames: [fleetward]
    verbs: [patch]
  - apiGroups: [addon.open-cluster-management.io]
    resources: [managedclusteraddons]
    resourceNames: [fleetward]
    verbs: [list, patch, delete]
  - apiGroups: [rbac.open-cluster-management.io]
    resources: [clusterpermissions]
    verbs: [list, patch]
  - apiGroups: [""]
    resources: [namespaces, events]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fleetward:uninstall
  namespace: {{ .Release.Namespace }}
  {{- include "fleetward.hookMetadata" . | nindent 2 }}
rules:
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [fleetward-hub]
    verbs: [get]
  - apiGroups: [apps]
    resources: [deployments/scale]
    resourceNames: [fleetward-hub]
    verbs: [update]
{{- range list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}Binding
metadata:
  name: fleetward:uninstall
  {{- if eq . "Role" }}
  namespace: {{ $.Release.Namespace }}
  {{- end }}
  {{- include "fleetward.hookMetadata" $ | nindent 2 }}
    helm.sh/hook-weight: "1"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ . }}
  name: fleetward:uninstall
subjects:
  - kind: ServiceAccount
    name: fleetward-uninstall
    namespace: {{ $.Release.Namespace }}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: fleetward-uninstall
  namespace: {{ .Release.Namespace }}
  {{- include "fleetward.hookMetadata" . | nindent 2 }}
    helm.sh/hook-weight: "2"
    # The log says what could not be confirmed.
    helm.sh/hook-output-log-policy: hook-succeeded,hook-failed
spec:
  # The command retries by itself until its timeout.
  backoffLimit: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: fleetward
        app.kubernetes.io/component: uninstall
    spec:
      serviceAccountName: fleetward-uninstall
      restartPolicy: Never
      {{- include "fleetward.pod" . | nindent 6 }}
      containers:
        - name: uninstall
          {{- include "fleetward.container" . | nindent 10 }}
          args:
            - uninstall
            - --namespace={{ .Release.Namespace }}
            - --deployment=fleetward-hub
            - --timeout={{ .Values.uninstall.timeout }}
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
