---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.20.1
  name: namespacereports.fleetward.io
spec:
  group: fleetward.io
  names:
    kind: NamespaceReport
    listKind: NamespaceReportList
    plural: namespacereports
    singular: namespacereport
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          NamespaceReport tells the hub which of a managed cluster's namespaces a ClusterPermission's selectors pick. It is
          named after the permission, and lives in the agent's namespace on the hub. The hub asks; the agent answers in status.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec says what the hub wants to know.
            properties:
              selectors:
                description: Selectors are label selectors, written as for kubectl's
                  flag --selector.
                items:
                  type: string
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
            type: object
          status:
            description: Status is the agent's answer.
            properties:
              answers:
                description: Answers has an entry for each selector.
                items:
                  description: SelectorAnswer says which namespaces one selector picks.
                  properties:
                    namespaces:
                      description: Namespaces are those that the selector picks, in
                        the order in which they get room.
                      items:
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      maxItems: 5000
                      type: array
                      x-kubernetes-list-type: atomic
                    ofTenants:
                      description: OfTenants are the tenants' namespaces that match
                        only by labels which an owner could have set or removed.
                      properties:
                        count:
                          description: Count is the number of all such namespaces.
                          format: int32
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        names:
                          description: Names has the first five.
                          items:
                            maxLength: 63
                            type: string
                          maxItems: 5
                          type: array
                          x-kubernetes-list-type: atomic
                      type: object
                    omitted:
                      description: Omitted are the namespaces that the selector would
                        pick, if there were room.
                      properties:
                        count:
                          description: Count is the number of all such namespaces.
                          format: int32
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        names:
                          description: Names has the first five.
                          items:
                            maxLength: 63
                            type: string
                          maxItems: 5
                          type: array
                          x-kubernetes-list-type: atomic
                      type: object
                    selector:
                      description: Selector repeats an entry of spec.selectors.
                      type: string
                    system:
                      description: System are the namespaces that match, and that
                        no selector picks since the cluster or Fleetward runs in them.
                      properties:
                        count:
                          description: Count is the number of all such namespaces.
                          format: int32
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        names:
                          description: Names has the first five.
                          items:
                            maxLength: 63
                            type: string
                          maxItems: 5
                          type: array
                          x-kubernetes-list-type: atomic
                      type: object
                    unreviewed:
                      description: Unreviewed are the former tenants' namespaces,
                        and the OpenShift Projects, that match only by such labels.
                      properties:
                        count:
                          description: Count is the number of all such namespaces.
                          format: int32
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        names:
                          description: Names has the first five.
                          items:
                            maxLength: 63
                            type: string
                          maxItems: 5
                          type: array
                          x-kubernetes-list-type: atomic
                      type: object
                  required:
                  - selector
                  type: object
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  the agent has answered. It is zero before the first answer.
                format: int64
                type: integer
              observedUID:
                description: ObservedUID is the UID of the report that the agent has
                  answered, so that an answer from a backup does not count.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
