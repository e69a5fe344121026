apiVersion: apps/v1
kind: Deployment
metadata:
  name: fleetward-agent
spec:
  # The agent elects no leader, so two must never run at once.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: fleetward
      app.kubernetes.io/component: agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: fleetward
        app.kubernetes.io/component: agent
    spec:
      serviceAccountName: fleetward-agent
      # The klusterlet operator copies its own pull secret to addon namespaces under this name.
      imagePullSecrets:
        - name: open-cluster-management-image-pull-credentials
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: agent
          command: [/agent]
          args:
            - --hub-kubeconfig=/var/run/hub/kubeconfig
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
            - --webhook-bind-address=:9443
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
          ports:
            - name: metrics
              containerPort: 8080
            - name: health
              containerPort: 8081
            - name: webhook
              containerPort: 9443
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
          resources:
            requests:
              cpu: 20m
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: hub-kubeconfig
              mountPath: /var/run/hub
              readOnly: true
      volumes:
        - name: hub-kubeconfig
          secret:
            secretName: fleetward-hub-kubeconfig
