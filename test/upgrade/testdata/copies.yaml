apiVersion: templates.stakater.com/v1alpha1
kind: Template
metadata: {name: trusted}
resources:
  resourceMappings:
    configMaps: [{name: trusted, namespace: default}]
---
apiVersion: templates.stakater.com/v1alpha1
kind: ClusterTemplateInstance
metadata: {name: trusted}
spec: {template: trusted}
