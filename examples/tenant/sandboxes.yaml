# A private namespace for each owner and editor, deleted with the Tenant. Needs the Quota of basic.yaml.
apiVersion: tenantoperator.stakater.com/v1beta2
kind: Tenant
metadata:
  name: lab
spec:
  quota: small
  owners:
    users: [dana@example.com]
  editors:
    users: [sam@example.com]
  sandboxConfig:
    enabled: true
    private: true
  commonMetadata:
    annotations:
      example.com/chat: "#lab"
  sandboxMetadata:
    labels:
      example.com/personal: "true"
    annotations:
      example.com/contact: "{{ TENANT.USERNAME }}"
  onDelete:
    cleanNamespaces: true
