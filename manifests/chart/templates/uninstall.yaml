{{- if .Values.uninstall.hook }}
{{- /*
The hook's rights are ordinary objects of the release. As hooks, Helm would delete them when its own
timeout ends, and a Job that is still running could then neither finish nor restart the hub.
*/}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fleetward-uninstall
  namespace: {{ .Release.Namespace }}
  labels: {{- include "fleetward.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fleetward:uninstall
  labels: {{- include "fleetward.labels" . | nindent 4 }}
rules:
  - apiGroups: [addon.open-cluster-management.io]
    resources: [clustermanagementaddons]
    resourceNames: [fleetward]
    verbs: [patch]
  - apiGroups: [addon.open-cluster-management.io]
    resources: [managedclusteraddons]
    resourceNames: [fleetward]
    verbs: [list, patch, delete]
  - apiGroups: [fleetward.io]
    resources: [fleetpermissions]
    verbs: [list, patch]
  - apiGroups: [fleetward.io]
    resources: [fleetpermissions/status]
    verbs: [patch]
  - apiGroups: [rbac.open-cluster-management.io]
    resources: [clusterpermissions]
    verbs: [list, patch, delete]
  - apiGroups: [rbac.open-cluster-management.io]
    resources: [clusterpermissions/status]
    verbs: [update]
  - apiGroups: [rbac.open-cluster-management.io]
    resources: [clusterpermissions/finalizers]
    verbs: [update]
  # The admission policy of requests lets only a holder of administer write their status and finalizers.
  - apiGroups: [fleetward.io]
    resources: [accesspolicies, accessrequests]
    verbs: [list, patch, administer]
  - apiGroups: [fleetward.io]
    resources: [accesspolicies/status, accessrequests/status]
    verbs: [patch]
  {{- if .Values.tenants.enabled }}
  - apiGroups: [tenantoperator.stakater.com]
    resources: [tenants, quotas, templates, integrationconfigs]
    verbs: [list, patch]
  - apiGroups: [tenantoperator.stakater.com]
    resources: [tenants/status, quotas/status, templates/status, integrationconfigs/status]
    verbs: [patch]
  - apiGroups: [templates.stakater.com]
    resources: [templates, clustertemplateinstances]
    verbs: [list, patch]
  - apiGroups: [templates.stakater.com]
    resources: [templates/status, clustertemplateinstances/status]
    verbs: [patch]
  {{- end }}
  # Where owner references are guarded, as on OpenShift, setting one takes delete.
  - apiGroups: [work.open-cluster-management.io]
    resources: [manifestworks]
    verbs: [list, patch, delete]
  - apiGroups: [""]
    resources: [namespaces, events]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fleetward:uninstall
  namespace: {{ .Release.Namespace }}
  labels: {{- include "fleetward.labels" . | nindent 4 }}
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
  labels: {{- include "fleetward.labels" $ | nindent 4 }}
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
  labels: {{- include "fleetward.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-delete
    # The log says what could not be revoked. Helm prints it only from 3.18, so the Job outlasts the release by a week.
    helm.sh/hook-delete-policy: before-hook-creation
    helm.sh/hook-output-log-policy: hook-succeeded,hook-failed
spec:
  # The command retries by itself until its timeout.
  backoffLimit: 0
  ttlSecondsAfterFinished: 604800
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
            - --tenants={{ .Values.tenants.enabled }}
            - --timeout={{ .Values.uninstall.timeout }}
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
{{- end }}
