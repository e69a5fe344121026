#!/usr/bin/env bash
# Renders a chart with its default values as plain YAML.
# Usage: render-install.sh CHART OUTPUT
set -euo pipefail

chart=$1
output=$2

# kubectl would run the pre-delete hook at once, so it is left out. The version is the first that has admission policies.
rendered=$("${HELM:-helm}" template fleetward "$chart" --namespace fleetward --kube-version 1.30.0 --set uninstall.hook=false)

{
  cat <<'YAML'
# Generated from the Helm chart by `make manifests`. DO NOT EDIT.
# Never `kubectl delete -f` this file: deleting the CRDs revokes every permission and tenant. See docs/how-to/install.md.
apiVersion: v1
kind: Namespace
metadata:
  name: fleetward
  # The IntegrationConfig and the pending removals are kept here, and must outlast an uninstall.
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
YAML
  # Helm versions differ in the blank lines that they leave between documents.
  awk '
    /^# Source: / { next }
    /^$/          { blanks = blanks "\n"; next }
    /^---$/       { blanks = "" }
                  { print blanks $0; blanks = "" }
  ' <<<"$rendered"
} >"$output"
