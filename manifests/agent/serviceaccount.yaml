apiVersion: v1
kind: ServiceAccount
metadata:
  name: fleetward-agent
