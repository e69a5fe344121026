apiVersion: v2
name: fleetward
description: Delivers RBAC to the clusters of an Open Cluster Management hub, and reports whether it arrived.
type: application
# `make dist` stamps the release's version over both.
version: 0.1.0-dev
appVersion: v0.1.0-dev
home: https://github.com/fleetward/fleetward
keywords: [open-cluster-management, multicluster, rbac]
