---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.20.1
  name: accessrequests.fleetward.io
spec:
  group: fleetward.io
  names:
    categories:
    - fleetward
    kind: AccessRequest
    listKind: AccessRequestList
    plural: accessrequests
    singular: accessrequest
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.user
      name: User
      type: string
    - jsonPath: .spec.policy
      name: Policy
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.expiresAt
      name: Expires
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: AccessRequest asks for the role of an AccessPolicy for a time.
          It lives in that policy's namespace.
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
            description: Spec has the request, which cannot be changed, and the decisions
              on it.
            properties:
              clusters:
                description: Clusters narrows the policy's clusters to those of these
                  names. Without it, the request is for all of them.
                items:
                  maxLength: 253
                  type: string
                maxItems: 100
                minItems: 1
                type: array
              decisions:
                description: Decisions are added one at a time, each by the user whom
                  it names. None can be changed or removed.
                items:
                  description: Decision is one user's word on a request.
                  properties:
                    action:
                      description: Action is Approve, Deny or Release. A denial or
                        a release ends the request, also after it was granted.
                      enum:
                      - Approve
                      - Deny
                      - Release
                      type: string
                    grant:
                      description: Grant is the status.grant.id that an approver saw.
                        An approval counts for that grant only.
                      maxLength: 64
                      type: string
                    reason:
                      description: Reason tells the others why.
                      maxLength: 1000
                      type: string
                    user:
                      description: User is the name under which the hub knows whoever
                        adds the decision.
                      maxLength: 512
                      minLength: 1
                      type: string
                  required:
                  - action
                  - user
                  type: object
                maxItems: 50
                type: array
                x-kubernetes-list-type: atomic
              duration:
                description: Duration is how long the grant lasts from its approval,
                  such as 2h.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a second or longer, such as 30m or 2h
                  rule: duration(self) >= duration('1s')
              policy:
                description: Policy names the AccessPolicy.
                maxLength: 253
                minLength: 1
                type: string
              reason:
                description: Reason tells the approvers why the role is needed.
                maxLength: 1000
                minLength: 1
                type: string
              user:
                description: User gets the role. It must be the name under which the
                  hub knows whoever creates the request.
                maxLength: 512
                minLength: 1
                type: string
            required:
            - duration
            - policy
            - reason
            - user
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status says what the request grants, and whether that is
              in force.
            properties:
              approvedBy:
                description: ApprovedBy names the approvers whose approvals count.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              askedAs:
                description: |-
                  AskedAs records whether the policy named the user, or else which groups it named. The request ends when the
                  policy drops one of those names.
                type: string
              conditions:
                description: Conditions has Ready, which is True while the grant is
                  in force on all its clusters.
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
              expiresAt:
                description: ExpiresAt is when the grant ends. An early end moves
                  it forward.
                format: date-time
                type: string
              finishedAt:
                description: FinishedAt is when the request reached its final phase.
                format: date-time
                type: string
              fleetPermission:
                description: FleetPermission names the FleetPermission, in the same
                  namespace, that carries the grant.
                type: string
              grant:
                description: Grant is what approving the request grants.
                properties:
                  admission:
                    description: Admission identifies the unbroken time for which
                      the hub has known its admission policy to be in force.
                    type: string
                  approvals:
                    description: Approvals is the number of approvals that are needed.
                    format: int32
                    type: integer
                  clusterRole:
                    description: ClusterRole is the role.
                    type: string
                  clusterWide:
                    description: ClusterWide grants the role in all namespaces, and
                      on what is in none.
                    type: boolean
                  clusters:
                    description: Clusters are the clusters, sorted. One that the policy's
                      Placements select after an approval is not added.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  id:
                    description: ID is a digest of the request and of the other fields,
                      as they were first offered. An approval repeats it.
                    type: string
                  namespaces:
                    description: Namespaces are where the role is granted, unless
                      clusterWide is true.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  placementRefs:
                    description: PlacementRefs are the policy's. A cluster has the
                      grant only while one of these selects it.
                    items:
                      description: LocalPlacementRef names an OCM Placement in the
                        namespace of the object that refers to it.
                      properties:
                        name:
                          description: Name is the Placement's name.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  policyGeneration:
                    description: PolicyGeneration is the generation of the AccessPolicy.
                    format: int64
                    type: integer
                  policyUID:
                    description: PolicyUID is the UID of the AccessPolicy.
                    type: string
                required:
                - approvals
                - clusterRole
                - clusters
                - id
                - policyGeneration
                - policyUID
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes. It is -1 before the first status.
                format: int64
                type: integer
              outcome:
                description: Outcome says how the request ends. It is set from the
                  phase Ending on.
                properties:
                  message:
                    description: Message says who or what ended the request.
                    type: string
                  phase:
                    description: Phase is the final phase, which the request reaches
                      once every cluster has confirmed that the access is gone.
                    type: string
                  reason:
                    description: Reason is the kind of cause.
                    type: string
                required:
                - message
                - phase
                - reason
                type: object
              phase:
                description: Phase is Pending, Active or Ending, and in the end Expired,
                  Denied, Released or Refused.
                type: string
              startedAt:
                description: StartedAt is when the hub saw the last approval that
                  was needed.
                format: date-time
                type: string
              verified:
                description: Verified is a digest of the spec, less the decisions.
                  The hub sets it once it knows that the user made the request.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
