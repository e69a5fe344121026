# Installs a chart in the namespaces that a Tenant chooses, with an entry such as this in its templateInstances:
#
#   - spec:
#       template: cache
#       sync: true
#       parameters: [{name: VERSION, value: 1.4.2}, {name: REPLICAS, value: 2}]
#
# The credentials are in the hub's namespace:
#
#   kubectl -n fleetward create secret generic charts --from-literal=username=NAME --from-file=password=FILE
apiVersion: templates.stakater.com/v1alpha1
kind: Template
metadata:
  name: cache
parameters:
  - name: VERSION
    required: true
    validation: ^1\.[0-9]+\.[0-9]+$
  - name: REPLICAS
    value: 1
    validation: ^[1-5]$
resources:
  helm:
    releaseName: cache
    chart:
      repository:
        name: cache
        repoUrl: oci://registry.example.com/charts
        version: ${VERSION}
        username: {name: charts, key: username}
        password: {name: charts, key: password}
    values: |
      replicaCount: ${{REPLICAS}}
      podLabels:
        example.com/team: ${tenant}
    setValues:
      - name: ingress.host
        value: cache.${namespace}.example.com
