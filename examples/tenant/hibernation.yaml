# A tenant that sleeps at night and over the weekend. Needs the Quota of basic.yaml.
apiVersion: tenantoperator.stakater.com/v1beta2
kind: Tenant
metadata:
  name: previews
spec:
  quota: small
  editors:
    groups: [web-developers]
  namespaces:
    withTenantPrefix: [branches, demo]
  hibernation:
    sleepSchedule: 0 20 * * 1-5
    wakeSchedule: 0 8 * * 1-5
    timeZone: Europe/Berlin
  specificMetadata:
    - namespaces: [previews-demo]
      annotations:
        hibernation.stakater.com/exclude: true
