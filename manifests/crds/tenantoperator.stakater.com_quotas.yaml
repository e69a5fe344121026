---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.20.1
  name: quotas.tenantoperator.stakater.com
spec:
  group: tenantoperator.stakater.com
  names:
    categories:
    - fleetward
    kind: Quota
    listKind: QuotaList
    plural: quotas
    singular: quota
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: Quota limits each Tenant that names it.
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
            description: Spec has the limits.
            properties:
              limitrange:
                description: LimitRange is the spec of the LimitRange in each of the
                  tenant's namespaces.
                properties:
                  limits:
                    description: Limits are the bounds and defaults for each type
                      of object.
                    items:
                      description: LimitRangeItem has the fields of Kubernetes' type
                        of that name.
                      properties:
                        default:
                          additionalProperties:
                            description: Scalar is text that may also be written as
                              an unquoted number or boolean.
                            x-kubernetes-preserve-unknown-fields: true
                          description: Default is the limit of a container that sets
                            none.
                          type: object
                        defaultRequest:
                          additionalProperties:
                            description: Scalar is text that may also be written as
                              an unquoted number or boolean.
                            x-kubernetes-preserve-unknown-fields: true
                          description: DefaultRequest is the request of a container
                            that sets none.
                          type: object
                        max:
                          additionalProperties:
                            description: Scalar is text that may also be written as
                              an unquoted number or boolean.
                            x-kubernetes-preserve-unknown-fields: true
                          description: Max is the most of each resource that one object
                            of the type may ask for.
                          type: object
                        maxLimitRequestRatio:
                          additionalProperties:
                            description: Scalar is text that may also be written as
                              an unquoted number or boolean.
                            x-kubernetes-preserve-unknown-fields: true
                          description: MaxLimitRequestRatio is the highest ratio of
                            limit to request for each resource.
                          type: object
                        min:
                          additionalProperties:
                            description: Scalar is text that may also be written as
                              an unquoted number or boolean.
                            x-kubernetes-preserve-unknown-fields: true
                          description: Min is the least of each resource that one
                            object of the type may ask for.
                          type: object
                        type:
                          description: Type is Container, Pod or PersistentVolumeClaim.
                          type: string
                      required:
                      - type
                      type: object
                    type: array
                type: object
              resourcequota:
                description: ResourceQuota is one budget for all of the tenant's namespaces
                  on a cluster.
                properties:
                  hard:
                    additionalProperties:
                      description: Scalar is text that may also be written as an unquoted
                        number or boolean.
                      x-kubernetes-preserve-unknown-fields: true
                    description: Hard is the limit on each resource, such as pods
                      or requests.cpu.
                    type: object
                  scopeSelector:
                    description: ScopeSelector restricts the budget to the objects
                      that it selects, as in a ResourceQuota.
                    properties:
                      matchExpressions:
                        description: A list of scope selector requirements by scope
                          of the resources.
                        items:
                          description: |-
                            A scoped-resource selector requirement is a selector that contains values, a scope name, and an operator
                            that relates the scope name and values.
                          properties:
                            operator:
                              description: |-
                                Represents a scope's relationship to a set of values.
                                Valid operators are In, NotIn, Exists, DoesNotExist.
                              type: string
                            scopeName:
                              description: The name of the scope that the selector
                                applies to.
                              type: string
                            values:
                              description: |-
                                An array of string values. If the operator is In or NotIn,
                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                the values array must be empty.
                                This array is replaced during a strategic merge patch.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - operator
                          - scopeName
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                    x-kubernetes-map-type: atomic
                  scopes:
                    description: Scopes restrict the budget to the objects that match
                      all of them, as in a ResourceQuota.
                    items:
                      description: A ResourceQuotaScope defines a filter that must
                        match each object tracked by a quota
                      type: string
                    type: array
                type: object
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status says whether they are valid.
            properties:
              conditions:
                description: Conditions are Ready, and Stalled, Warning and Unsupported
                  while they apply.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes. It is -1 before the first status.
                format: int64
                type: integer
              ready:
                description: Ready is true while the condition Ready is True. It is
                  for scripts that were written for Multi Tenant Operator.
                type: boolean
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
    served: true
    storage: true
    subresources:
      status: {}
