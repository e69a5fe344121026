---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.20.1
  name: accesspolicies.fleetward.io
spec:
  group: fleetward.io
  names:
    categories:
    - fleetward
    kind: AccessPolicy
    listKind: AccessPolicyList
    plural: accesspolicies
    singular: accesspolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .spec.clusterRole
      name: Role
      type: string
    - jsonPath: .spec.approvals
      name: Approvals
      type: integer
    - jsonPath: .spec.maxDuration
      name: Max
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: AccessPolicy says who may ask for a role for a time, on which
          clusters, and who must agree.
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
            description: Spec says what may be asked for, and by whom.
            properties:
              approvals:
                default: 1
                description: |-
                  Approvals is the number of approvers who must agree. Zero is break-glass: a request is granted at once, and raises
                  an alert.
                format: int32
                maximum: 10
                minimum: 0
                type: integer
              approvers:
                description: Approvers may approve and deny other people's requests.
                properties:
                  groups:
                    description: Groups are group names.
                    items:
                      maxLength: 512
                      type: string
                    maxItems: 1000
                    type: array
                  users:
                    description: Users are user names.
                    items:
                      maxLength: 512
                      type: string
                    maxItems: 1000
                    type: array
                type: object
              clusterRole:
                description: ClusterRole is the role that a request is granted.
                maxLength: 253
                minLength: 1
                type: string
              clusterWide:
                description: ClusterWide grants the role in all namespaces, and on
                  what is in none.
                type: boolean
              maxDuration:
                description: MaxDuration is the longest time that a request may ask
                  for, such as 4h.
                type: string
                x-kubernetes-validations:
                - message: must be a second or longer, such as 30m or 4h
                  rule: duration(self) >= duration('1s')
              namespaces:
                description: Namespaces are where the role is granted, on each cluster.
                  Set either this or clusterWide.
                items:
                  maxLength: 63
                  type: string
                maxItems: 100
                type: array
              placementRefs:
                description: PlacementRefs select the clusters that a request may
                  ask for.
                items:
                  description: LocalPlacementRef names an OCM Placement in the namespace
                    of the object that refers to it.
                  properties:
                    name:
                      description: Name is the Placement's name.
                      maxLength: 253
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 100
                type: array
              requesters:
                description: Requesters may ask for the role.
                properties:
                  groups:
                    description: Groups are group names.
                    items:
                      maxLength: 512
                      type: string
                    maxItems: 1000
                    type: array
                  users:
                    description: Users are user names.
                    items:
                      maxLength: 512
                      type: string
                    maxItems: 1000
                    type: array
                type: object
            required:
            - clusterRole
            - maxDuration
            - placementRefs
            - requesters
            type: object
            x-kubernetes-validations:
            - message: 'set either namespaces or clusterWide: true'
              rule: (has(self.namespaces) && size(self.namespaces) > 0) != (has(self.clusterWide)
                && self.clusterWide)
          status:
            default:
              observedGeneration: -1
            description: Status says whether requests can be made and granted.
            properties:
              conditions:
                description: Conditions has Ready and AcceptsRequests. Stalled and
                  Warning are present while they apply.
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
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes. It is -1 before the first status.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
