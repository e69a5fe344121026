apiVersion: v1
kind: Service
metadata:
  name: fleetward-agent
spec:
  selector:
    app.kubernetes.io/name: fleetward
    app.kubernetes.io/component: agent
  # The webhooks answer before the agent is ready, and while it cannot watch all that it applies.
  publishNotReadyAddresses: true
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
