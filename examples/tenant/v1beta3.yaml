# A tenant in v1beta3's spelling. It uses the Quota of basic.yaml.
apiVersion: tenantoperator.stakater.com/v1beta3
kind: Tenant
metadata:
  name: quarry
spec:
  desc: Bookkeeping and invoices
  quota: small
  accessControl:
    owners:
      users: [noor@example.com]
      groups: [quarry-leads]
    editors:
      users: [felix@example.com]
      groups: [quarry-developers]
    viewers:
      users: [robin@example.com]
      groups: [finance]
  namespaces:
    withTenantPrefix: [dev, prod]
    sandboxes: {enabled: true, private: true}
    onDeletePurgeNamespaces: false
    metadata:
      common:
        labels: {example.com/cost-centre: "4711"}
        annotations: {example.com/chat: "#quarry"}
      sandbox:
        labels: {example.com/personal: "true"}
        annotations: {example.com/contact: "{{ TENANT.USERNAME }}"}
      specific:
        - namespaces: [quarry-prod]
          labels: {example.com/tier: gold}
          annotations: {example.com/pager: quarry-on-call}
