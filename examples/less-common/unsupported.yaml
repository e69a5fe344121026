# Multi Tenant Operator's fields that Fleetward accepts and does not act on. The condition Unsupported names each.
# Needs tenant.yaml, and the namespace multi-tenant-operator.
apiVersion: tenantoperator.stakater.com/v1beta1
kind: IntegrationConfig
metadata:
  name: tenant-operator-config
  namespace: multi-tenant-operator
spec:
  accessControl:
    namespaceAccessPolicy:
      deny:
        privilegedNamespaces: {groups: [contractors]}
  metadata:
    groups:
      labels: {example.com/generated: "true"}
      annotations: {example.com/help: help@example.com}
    # This one is acted on: it is another spelling of sandboxes.
    sandbox:
      labels: {example.com/personal: "true"}
      annotations: {example.com/contact: "{{ TENANT.USERNAME }}"}
  components:
    console: true
  integrations:
    vault: {enabled: true}
    keycloak: {realm: tenants}
  # The rest are v1alpha1's.
  openshift:
    group:
      labels: {example.com/generated: "true"}
      annotations: {example.com/help: help@example.com}
    namespaceAccessPolicy:
      deny:
        privilegedNamespaces: {groups: [contractors]}
  vault: {enabled: true}
  rhsso: {enabled: true}
  nexus: {enabled: true}
---
apiVersion: tenantoperator.stakater.com/v1beta2
kind: Tenant
metadata:
  name: forge
spec:
  quota: long-running
  namespaces:
    withTenantPrefix: [dev]
  templateInstances:
    - spec:
        template: contact
        parameters:
          - {name: TOPIC, value: forge}
      # No TemplateInstance object is made, so nothing gets this.
      metadata:
        labels: {example.com/team: forge}
