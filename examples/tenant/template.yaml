# A NetworkPolicy in the namespaces labelled tier=backend. Needs the Quota of basic.yaml.
apiVersion: tenantoperator.stakater.com/v1alpha1
kind: Template
metadata:
  name: own-traffic-only
parameters:
  - name: PORT
    value: 8080
    validation: ^[0-9]+$
resources:
  manifests:
    - apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      metadata:
        name: from-${tenant}
      spec:
        podSelector: {}
        ingress:
          - from:
              - namespaceSelector:
                  matchLabels:
                    stakater.com/tenant: ${tenant}
            ports:
              - port: "${{PORT}}"
---
apiVersion: tenantoperator.stakater.com/v1beta2
kind: Tenant
metadata:
  name: ledger
spec:
  quota: small
  owners:
    groups: [ledger-leads]
  namespaces:
    withTenantPrefix: [web, db]
  specificMetadata:
    - namespaces: [ledger-db]
      labels:
        tier: backend
  templateInstances:
    - spec:
        template: own-traffic-only
        sync: true
        parameters:
          - name: PORT
            value: 5432
      selector:
        matchLabels:
          tier: backend
