# Generated from the Helm chart by `make manifests`. DO NOT EDIT.
# Never `kubectl delete -f` this file: deleting the CRDs revokes every permission and tenant. See docs/how-to/install.md.
apiVersion: v1
kind: Namespace
metadata:
  name: fleetward
  # The IntegrationConfig and the pending removals are kept here, and must outlast an uninstall.
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: fleetward-hub
  namespace: fleetward
  labels:
    app.kubernetes.io/name: fleetward
    app.kubernetes.io/version: "v0.1.0-dev"
spec:
  # Unlike minAvailable, this does not block a node's drain when there is a single replica.
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: fleetward
      app.kubernetes.io/component: hub
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fleetward-hub
  namespace: fleetward
  labels:
    app.kubernetes.io/name: fleetward
    app.kubernetes.io/version: "v0.1.0-dev"
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    controller-gen.kubebuilder.io/version: v0.20.1
  name: fleetpermissions.fleetward.io
spec:
  group: fleetward.io
  names:
    categories:
    - fleetward
    kind: FleetPermission
    listKind: FleetPermissionList
    plural: fleetpermissions
    singular: fleetpermission
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - description: Clusters that are ready, of all
      jsonPath: .status.summary.progress
      name: Clusters
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .spec.expiresAt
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
        description: |-
          FleetPermission declares roles and bindings for every cluster that its Placements select. The hub writes one
          ClusterPermission for each of those clusters.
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
            description: Spec says what to grant, where and for how long.
            properties:
              clusterRole:
                description: ClusterRole defines a ClusterRole with the permission's
                  name.
                properties:
                  rules:
                    description: Rules say what the role allows.
                    items:
                      description: |-
                        PolicyRule holds information that describes a policy rule, but does not contain information
                        about who the rule applies to or which namespace the rule applies to.
                      properties:
                        apiGroups:
                          description: |-
                            APIGroups is the name of the APIGroup that contains the resources.  If multiple API groups are specified, any action requested against one of
                            the enumerated resources in any API group will be allowed. "" represents the core API group and "*" represents all API groups.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        nonResourceURLs:
                          description: |-
                            NonResourceURLs is a set of partial urls that a user should have access to.  *s are allowed, but only as the full, final step in the path
                            Since non-resource URLs are not namespaced, this field is only applicable for ClusterRoles referenced from a ClusterRoleBinding.
                            Rules can either apply to API resources (such as "pods" or "secrets") or non-resource URL paths (such as "/api"),  but not both.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        resourceNames:
                          description: ResourceNames is an optional white list of
                            names that the rule applies to.  An empty set means that
                            everything is allowed.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        resources:
                          description: Resources is a list of resources this rule
                            applies to. '*' represents all resources.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        verbs:
                          description: Verbs is a list of Verbs that apply to ALL
                            the ResourceKinds contained in this rule. '*' represents
                            all verbs.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - verbs
                      type: object
                    type: array
                required:
                - rules
                type: object
              clusterRoleBinding:
                description: |-
                  ClusterRoleBinding grants one ClusterRole cluster-wide. It is ignored, with a warning,
                  when clusterRoleBindings has entries.
                properties:
                  name:
                    description: |-
                      Name is the binding's name. It defaults to the permission's name, with the role and a hash added if several
                      bindings would share that.
                    type: string
                  roleRef:
                    description: RoleRef names the ClusterRole to grant. It defaults
                      to the one that spec.clusterRole defines.
                    properties:
                      apiGroup:
                        description: APIGroup is rbac.authorization.k8s.io, which
                          is also the default.
                        type: string
                      kind:
                        description: Kind is Role or ClusterRole.
                        type: string
                      name:
                        description: Name is the role's name. It defaults to the permission's
                          own role of that kind.
                        type: string
                    required:
                    - kind
                    type: object
                    x-kubernetes-map-type: atomic
                  subject:
                    description: Subject is a single subject. It is ignored, with
                      a warning, when subjects has entries.
                    properties:
                      apiGroup:
                        description: |-
                          APIGroup holds the API group of the referenced subject.
                          Defaults to "" for ServiceAccount subjects.
                          Defaults to "rbac.authorization.k8s.io" for User and Group subjects.
                        type: string
                      kind:
                        description: |-
                          Kind of object being referenced. Values defined by this API group are "User", "Group", and "ServiceAccount".
                          If the Authorizer does not recognized the kind value, the Authorizer should report an error.
                        type: string
                      name:
                        description: Name of the object being referenced.
                        type: string
                      namespace:
                        description: |-
                          Namespace of the referenced object.  If the object kind is non-namespace, such as "User" or "Group", and this value is not empty
                          the Authorizer should report an error.
                        type: string
                    required:
                    - kind
                    - name
                    type: object
                    x-kubernetes-map-type: atomic
                  subjects:
                    description: |-
                      Subjects get the role. Each is a User, Group, ServiceAccount or ManagedServiceAccount. The last needs the
                      apiGroup authentication.open-cluster-management.io, and must be in the permission's namespace.
                    items:
                      description: |-
                        Subject contains a reference to the object or user identities a role binding applies to.  This can either hold a direct API object reference,
                        or a value for non-objects such as user and group names.
                      properties:
                        apiGroup:
                          description: |-
                            APIGroup holds the API group of the referenced subject.
                            Defaults to "" for ServiceAccount subjects.
                            Defaults to "rbac.authorization.k8s.io" for User and Group subjects.
                          type: string
                        kind:
                          description: |-
                            Kind of object being referenced. Values defined by this API group are "User", "Group", and "ServiceAccount".
                            If the Authorizer does not recognized the kind value, the Authorizer should report an error.
                          type: string
                        name:
                          description: Name of the object being referenced.
                          type: string
                        namespace:
                          description: |-
                            Namespace of the referenced object.  If the object kind is non-namespace, such as "User" or "Group", and this value is not empty
                            the Authorizer should report an error.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                      x-kubernetes-map-type: atomic
                    type: array
                type: object
                x-kubernetes-validations:
                - message: Either subject or subjects has to exist in clusterRoleBinding
                  rule: has(self.subject) || has(self.subjects)
              clusterRoleBindings:
                description: ClusterRoleBindings grant ClusterRoles cluster-wide.
                items:
                  description: ClusterRoleBinding grants a ClusterRole in every namespace.
                  properties:
                    name:
                      description: |-
                        Name is the binding's name. It defaults to the permission's name, with the role and a hash added if several
                        bindings would share that.
                      type: string
                    roleRef:
                      description: RoleRef names the ClusterRole to grant. It defaults
                        to the one that spec.clusterRole defines.
                      properties:
                        apiGroup:
                          description: APIGroup is rbac.authorization.k8s.io, which
                            is also the default.
                          type: string
                        kind:
                          description: Kind is Role or ClusterRole.
                          type: string
                        name:
                          description: Name is the role's name. It defaults to the
                            permission's own role of that kind.
                          type: string
                      required:
                      - kind
                      type: object
                      x-kubernetes-map-type: atomic
                    subject:
                      description: Subject is a single subject. It is ignored, with
                        a warning, when subjects has entries.
                      properties:
                        apiGroup:
                          description: |-
                            APIGroup holds the API group of the referenced subject.
                            Defaults to "" for ServiceAccount subjects.
                            Defaults to "rbac.authorization.k8s.io" for User and Group subjects.
                          type: string
                        kind:
                          description: |-
                            Kind of object being referenced. Values defined by this API group are "User", "Group", and "ServiceAccount".
                            If the Authorizer does not recognized the kind value, the Authorizer should report an error.
                          type: string
                        name:
                          description: Name of the object being referenced.
                          type: string
                        namespace:
                          description: |-
                            Namespace of the referenced object.  If the object kind is non-namespace, such as "User" or "Group", and this value is not empty
                            the Authorizer should report an error.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                      x-kubernetes-map-type: atomic
                    subjects:
                      description: |-
                        Subjects get the role. Each is a User, Group, ServiceAccount or ManagedServiceAccount. The last needs the
                        apiGroup authentication.open-cluster-management.io, and must be in the permission's namespace.
                      items:
                        description: |-
                          Subject contains a reference to the object or user identities a role binding applies to.  This can either hold a direct API object reference,
                          or a value for non-objects such as user and group names.
                        properties:
                          apiGroup:
                            description: |-
                              APIGroup holds the API group of the referenced subject.
                              Defaults to "" for ServiceAccount subjects.
                              Defaults to "rbac.authorization.k8s.io" for User and Group subjects.
                            type: string
                          kind:
                            description: |-
                              Kind of object being referenced. Values defined by this API group are "User", "Group", and "ServiceAccount".
                              If the Authorizer does not recognized the kind value, the Authorizer should report an error.
                            type: string
                          name:
                            description: Name of the object being referenced.
                            type: string
                          namespace:
                            description: |-
                              Namespace of the referenced object.  If the object kind is non-namespace, such as "User" or "Group", and this value is not empty
                              the Authorizer should report an error.
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                        x-kubernetes-map-type: atomic
                      type: array
                  type: object
                type: array
                x-kubernetes-validations:
                - message: Either subject or subjects has to exist in every clusterRoleBinding
                  rule: self.all(i, has(i.subject) || has(i.subjects))
              clusters:
                description: Clusters narrows what the Placements select to the clusters
                  of these names. An empty list leaves none.
                items:
                  type: string
                maxItems: 5000
                type: array
              expiresAt:
                description: ExpiresAt is when the grant ends. Without it, the grant
                  lasts until it is deleted.
                format: date-time
                type: string
              notBefore:
                description: NotBefore is when the grant starts. Without it, the grant
                  starts at once.
                format: date-time
                type: string
              placementRefs:
                description: |-
                  PlacementRefs put the permission on each cluster that any of these Placements selects. An empty list selects no
                  cluster.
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
              reason:
                description: Reason tells a reader why the grant exists.
                maxLength: 1000
                type: string
              roleBindings:
                description: RoleBindings grant a Role or ClusterRole inside namespaces.
                items:
                  description: RoleBinding grants a role in one or more namespaces.
                  properties:
                    clusterNamespaceSelector:
                      description: |-
                        ClusterNamespaceSelector picks namespaces by their labels on the managed cluster, and the binding goes to each.
                        It needs the agent. Labels that a tenant's owner can set do not count.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    name:
                      description: |-
                        Name is the binding's name. It defaults to the permission's name, with the role and a hash added if several
                        bindings in a namespace would share that.
                      type: string
                    namespace:
                      description: Namespace is a namespace on the managed cluster.
                        Set one of this, namespaceSelector and clusterNamespaceSelector.
                      type: string
                    namespaceSelector:
                      description: |-
                        NamespaceSelector picks namespaces by their labels on the hub. The binding goes to the namespaces of the same
                        names on the managed cluster.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    roleRef:
                      description: RoleRef names the role to grant.
                      properties:
                        apiGroup:
                          description: APIGroup is rbac.authorization.k8s.io, which
                            is also the default.
                          type: string
                        kind:
                          description: Kind is Role or ClusterRole.
                          type: string
                        name:
                          description: Name is the role's name. It defaults to the
                            permission's own role of that kind.
                          type: string
                      required:
                      - kind
                      type: object
                    subject:
                      description: Subject is a single subject. It is ignored, with
                        a warning, when subjects has entries.
                      properties:
                        apiGroup:
                          description: |-
                            APIGroup holds the API group of the referenced subject.
                            Defaults to "" for ServiceAccount subjects.
                            Defaults to "rbac.authorization.k8s.io" for User and Group subjects.
                          type: string
                        kind:
                          description: |-
                            Kind of object being referenced. Values defined by this API group are "User", "Group", and "ServiceAccount".
                            If the Authorizer does not recognized the kind value, the Authorizer should report an error.
                          type: string
                        name:
                          description: Name of the object being referenced.
                          type: string
                        namespace:
                          description: |-
                            Namespace of the referenced object.  If the object kind is non-namespace, such as "User" or "Group", and this value is not empty
                            the Authorizer should report an error.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                      x-kubernetes-map-type: atomic
                    subjects:
                      description: |-
                        Subjects get the role. Each is a User, Group, ServiceAccount or ManagedServiceAccount. The last needs the
                        apiGroup authentication.open-cluster-management.io, and must be in the permission's namespace.
                      items:
                        description: |-
                          Subject contains a reference to the object or user identities a role binding applies to.  This can either hold a direct API object reference,
                          or a value for non-objects such as user and group names.
                        properties:
                          apiGroup:
                            description: |-
                              APIGroup holds the API group of the referenced subject.
                              Defaults to "" for ServiceAccount subjects.
                              Defaults to "rbac.authorization.k8s.io" for User and Group subjects.
                            type: string
                          kind:
                            description: |-
                              Kind of object being referenced. Values defined by this API group are "User", "Group", and "ServiceAccount".
                              If the Authorizer does not recognized the kind value, the Authorizer should report an error.
                            type: string
                          name:
                            description: Name of the object being referenced.
                            type: string
                          namespace:
                            description: |-
                              Namespace of the referenced object.  If the object kind is non-namespace, such as "User" or "Group", and this value is not empty
                              the Authorizer should report an error.
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                        x-kubernetes-map-type: atomic
                      type: array
                  required:
                  - roleRef
                  type: object
                  x-kubernetes-validations:
                  - message: set only one of namespace, namespaceSelector and clusterNamespaceSelector
                    rule: '!has(self.clusterNamespaceSelector) || !has(self.namespaceSelector)
                      && (!has(self.__namespace__) || size(self.__namespace__) ==
                      0)'
                type: array
                x-kubernetes-validations:
                - message: Either subject or subjects has to exist in every roleBinding
                  rule: self.all(i, has(i.subject) || has(i.subjects))
              roles:
                description: Roles define Roles with the permission's name. Entries
                  for one namespace merge their rules.
                items:
                  description: Role is the permission's own role in one or more namespaces.
                  properties:
                    clusterNamespaceSelector:
                      description: |-
                        ClusterNamespaceSelector picks namespaces by their labels on the managed cluster, and the Role goes to each.
                        It needs the agent. Labels that a tenant's owner can set do not count.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    namespace:
                      description: Namespace is a namespace on the managed cluster.
                        Set one of this, namespaceSelector and clusterNamespaceSelector.
                      type: string
                    namespaceSelector:
                      description: |-
                        NamespaceSelector picks namespaces by their labels on the hub. The Role goes to the namespaces of the same names
                        on the managed cluster.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    rules:
                      description: Rules say what the role allows.
                      items:
                        description: |-
                          PolicyRule holds information that describes a policy rule, but does not contain information
                          about who the rule applies to or which namespace the rule applies to.
                        properties:
                          apiGroups:
                            description: |-
                              APIGroups is the name of the APIGroup that contains the resources.  If multiple API groups are specified, any action requested against one of
                              the enumerated resources in any API group will be allowed. "" represents the core API group and "*" represents all API groups.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          nonResourceURLs:
                            description: |-
                              NonResourceURLs is a set of partial urls that a user should have access to.  *s are allowed, but only as the full, final step in the path
                              Since non-resource URLs are not namespaced, this field is only applicable for ClusterRoles referenced from a ClusterRoleBinding.
                              Rules can either apply to API resources (such as "pods" or "secrets") or non-resource URL paths (such as "/api"),  but not both.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          resourceNames:
                            description: ResourceNames is an optional white list of
                              names that the rule applies to.  An empty set means
                              that everything is allowed.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          resources:
                            description: Resources is a list of resources this rule
                              applies to. '*' represents all resources.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          verbs:
                            description: Verbs is a list of Verbs that apply to ALL
                              the ResourceKinds contained in this rule. '*' represents
                              all verbs.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - verbs
                        type: object
                      type: array
                  required:
                  - rules
                  type: object
                  x-kubernetes-validations:
                  - message: set only one of namespace, namespaceSelector and clusterNamespaceSelector
                    rule: '!has(self.clusterNamespaceSelector) || !has(self.namespaceSelector)
                      && (!has(self.__namespace__) || size(self.__namespace__) ==
                      0)'
                type: array
              validate:
                description: |-
                  Validate turns Ready False while the cluster lacks a role that a binding refers to. By default a missing role
                  only raises a Warning. The binding is created either way.
                type: boolean
            required:
            - placementRefs
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status says whether that is in force on every cluster.
            properties:
              clusters:
                description: Clusters lists the clusters that are not ready, failing
                  ones first, up to 100.
                items:
                  description: UnreadyCluster says why a permission is not known to
                    be in force on one cluster.
                  properties:
                    message:
                      description: Message gives the details, and names the objects
                        that have failed.
                      type: string
                    name:
                      description: Name is the ManagedCluster's name.
                      type: string
                    ready:
                      description: Ready is False, or Unknown for a cluster that is
                        not reporting.
                      type: string
                    reason:
                      description: Reason says why the cluster is not ready.
                      type: string
                  required:
                  - message
                  - name
                  - ready
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              conditions:
                description: Conditions has Ready. Stalled, Warning and WithinPeriod
                  are present while they apply.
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
              summary:
                description: Summary counts all clusters, including those that the
                  list has no room for.
                properties:
                  failed:
                    description: Failed is the number of clusters on which something
                      has failed.
                    format: int32
                    type: integer
                  progress:
                    description: Progress is ready/total, for display.
                    type: string
                  ready:
                    description: Ready is the number of clusters that have confirmed
                      the current spec.
                    format: int32
                    type: integer
                  total:
                    description: Total is the number of clusters.
                    format: int32
                    type: integer
                  unknown:
                    description: Unknown is the number of clusters that are not reporting.
                      The rest are on their way.
                    format: int32
                    type: integer
                required:
                - failed
                - progress
                - ready
                - total
                - unknown
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    controller-gen.kubebuilder.io/version: v0.20.1
  name: labelrecords.fleetward.io
spec:
  group: fleetward.io
  names:
    kind: LabelRecord
    listKind: LabelRecordList
    plural: labelrecords
    singular: labelrecord
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.tenant
      name: Tenant
      type: string
    - jsonPath: .spec.day
      name: Day
      type: string
    - jsonPath: .spec.labels
      name: Labels
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          LabelRecord has the labels that a Tenant had from one UTC day until the tenant's next record, so that the cost of a
          past day is always grouped the same way. The hub writes one for each day on which the labels change. It has no owner,
          so it outlives the Tenant.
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
            description: Spec has the labels.
            properties:
              day:
                description: Day is the first day with these labels, as a date in
                  UTC.
                maxLength: 10
                type: string
                x-kubernetes-validations:
                - message: must be a day such as 2026-03-14
                  rule: timestamp(self + 'T00:00:00Z').getDate() > 0
              labels:
                additionalProperties:
                  description: LabelValue is the value of a label.
                  pattern: ^[A-Za-z0-9._-]{0,63}$
                  type: string
                description: Labels are the Tenant's labels.
                type: object
              tenant:
                description: Tenant is the Tenant's name.
                maxLength: 63
                type: string
            required:
            - day
            - tenant
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must be the tenant, a dot and the day, such as atlas.2026-03-14
          rule: self.metadata.name == self.spec.tenant + '.' + self.spec.day
    served: true
    storage: true
    subresources: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    controller-gen.kubebuilder.io/version: v0.20.1
  name: pricetables.fleetward.io
spec:
  group: fleetward.io
  names:
    kind: PriceTable
    listKind: PriceTableList
    plural: pricetables
    singular: pricetable
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.CPU
      name: CPU
      type: string
    - jsonPath: .spec.RAM
      name: RAM
      type: string
    - jsonPath: .spec.GPU
      name: GPU
      type: string
    - jsonPath: .spec.storage
      name: Storage
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          PriceTable has showback's prices from the UTC day that it is named after until the day of the next table. The hub
          writes one for each day on which the IntegrationConfig's prices change. The first one that the hub wrote also prices
          the days before all tables. A table has no owner, so it lasts as long as the UsageRecords that it prices.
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
            description: Spec has the prices.
            properties:
              CPU:
                description: CPU is the price of a core-hour.
                pattern: ^[0-9]{1,10}(\.[0-9]+)?$
                type: string
              GPU:
                description: GPU is the price of a GPU-hour.
                pattern: ^[0-9]{1,10}(\.[0-9]+)?$
                type: string
              RAM:
                description: RAM is the price of a GiB-hour of memory.
                pattern: ^[0-9]{1,10}(\.[0-9]+)?$
                type: string
              devices:
                additionalProperties:
                  description: Price is a decimal number.
                  pattern: ^[0-9]{1,10}(\.[0-9]+)?$
                  type: string
                description: Devices has the price of an hour of each other device,
                  under its name.
                type: object
              storage:
                description: Storage is the price of a GiB-hour of volumes.
                pattern: ^[0-9]{1,10}(\.[0-9]+)?$
                type: string
            required:
            - CPU
            - GPU
            - RAM
            - storage
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must be a day such as 2026-03-14
          rule: self.metadata.name.matches('^[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$')
            && timestamp(self.metadata.name + 'T00:00:00Z').getDate() > 0
    served: true
    storage: true
    subresources: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    controller-gen.kubebuilder.io/version: v0.20.1
  name: tenantreports.fleetward.io
spec:
  group: fleetward.io
  names:
    kind: TenantReport
    listKind: TenantReportList
    plural: tenantreports
    singular: tenantreport
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          TenantReport tells the hub what only a managed cluster knows about a tenant. It is named after
          the Tenant, and lives in the agent's namespace on the hub. The hub asks; the agent answers in status.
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
              groups:
                description: Groups are the OpenShift Groups whose members the hub
                  needs to know.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              labelKeys:
                description: |-
                  LabelKeys are the label keys that selectors read. They are reported even for a namespace that has too many
                  labels.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              purge:
                description: Purge records the namespaces that the hub has chosen
                  to delete with the Tenant, so that it chooses only once.
                properties:
                  namespaces:
                    additionalProperties:
                      description: |-
                        UID is a type that holds unique ID values, including UUIDs.  Because we
                        don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                        intent and helps make sure that UIDs and names do not get conflated.
                      type: string
                    description: Namespaces maps the name of each namespace to its
                      UID. A later namespace of the same name is not deleted.
                    type: object
                  tenant:
                    description: Tenant is the UID of the Tenant that is being deleted.
                    type: string
                required:
                - tenant
                type: object
              restrictions:
                description: Restrictions says what the hub must know for the tenant's
                  restrictions.
                properties:
                  classes:
                    description: Classes are the resources, such as storageclasses,
                      of which the tenant may use every object.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  isolation:
                    description: Isolation asks about the NetworkPolicies in the tenant's
                      namespaces.
                    type: boolean
                type: object
            type: object
          status:
            description: Status is the agent's answer.
            properties:
              groups:
                description: Groups lists the OpenShift Groups that were asked about
                  and exist, sorted by name.
                items:
                  description: ReportedGroup is an OpenShift Group.
                  properties:
                    name:
                      description: Name is the group's name.
                      type: string
                    users:
                      description: Users are the group's members.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              groupsError:
                description: GroupsError says why the Groups cannot be read just now.
                  They are then listed as they were last seen.
                type: string
              hibernation:
                description: |-
                  Hibernation says whether the tenant sleeps. It is absent while the tenant has no schedule and nothing left to
                  wake.
                properties:
                  contested:
                    description: Contested names workloads that are left running,
                      since something keeps scaling them up.
                    type: string
                  excluded:
                    description: |-
                      Excluded names the namespaces and workloads that an annotation keeps awake while the tenant sleeps. It names up
                      to ten, and counts the rest.
                    type: string
                  failed:
                    description: Failed names workloads that could not be changed,
                      with the causes, and changes that are overdue.
                    type: string
                  nextChange:
                    description: NextChange is when the tenant next sleeps or wakes.
                      It is absent if that never happens.
                    format: date-time
                    type: string
                  plan:
                    description: Plan is a digest of the schedule from which the agent
                      worked out the state.
                    type: string
                  running:
                    description: Running names whatever else has pods while the tenant
                      sleeps, such as DaemonSets and Jobs.
                    type: string
                  sleeping:
                    description: Sleeping is the number of workloads that are scaled
                      down or suspended.
                    format: int32
                    type: integer
                  spared:
                    description: Spared names workloads that are left running, since
                      scaling them down could delete their PersistentVolumeClaims.
                    type: string
                  state:
                    description: State is Awake or Asleep.
                    enum:
                    - Awake
                    - Asleep
                    type: string
                  uncheckedKinds:
                    description: |-
                      UncheckedKinds names up to ten of the cluster's kinds that could sleep, but on which the agent lacks rights. The
                      tenant may have no objects of those kinds.
                    type: string
                  unwatched:
                    description: Unwatched names the kinds that can neither sleep
                      nor wake, since the cluster fails to serve them, with the causes.
                    type: string
                required:
                - plan
                - state
                type: object
              labelKeys:
                description: LabelKeys repeats spec.labelKeys of the generation that
                  was answered.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              namespaces:
                description: Namespaces lists the namespaces that have the tenant's
                  label and belong to no other source, sorted by name.
                items:
                  description: ReportedNamespace is a namespace that carries a tenant's
                    label.
                  properties:
                    deletedAt:
                      description: DeletedAt is when the deletion began.
                      format: date-time
                      type: string
                    deletionObstacle:
                      description: DeletionObstacle says what is blocking the deletion.
                        It is set for at most 20 namespaces.
                      type: string
                    joinedTo:
                      description: JoinedTo identifies the Tenant that the namespace
                        had joined, if that Tenant has since left the cluster.
                      type: string
                    labels:
                      additionalProperties:
                        type: string
                      description: Labels are the namespace's labels that Fleetward
                        did not set.
                      type: object
                    name:
                      description: Name is the namespace's name.
                      type: string
                    noLabels:
                      description: NoLabels is true if there was no room even for
                        the labels in labelKeys.
                      type: boolean
                    origin:
                      description: |-
                        Origin is listed, sandbox or joined while the namespace belongs to the tenant, and released after it has left the
                        spec.
                      type: string
                    podSecurityLevel:
                      description: PodSecurityLevel is the level that the namespace's
                        label enforces, whoever set the label.
                      type: string
                    terminating:
                      description: Terminating is true once the namespace is being
                        deleted.
                      type: boolean
                    tooManyLabels:
                      description: TooManyLabels is true if the labels were too large
                        to report, so that only those in labelKeys are listed.
                      type: boolean
                    uid:
                      description: UID distinguishes the namespace from a later one
                        of the same name.
                      type: string
                    user:
                      description: User is the user whose sandbox the namespace is
                        or was.
                      type: string
                  required:
                  - name
                  - uid
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              noGroups:
                description: NoGroups is true when groups were asked about, and the
                  cluster does not serve OpenShift Groups.
                type: boolean
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  the agent has answered. It is zero before the first answer.
                format: int64
                type: integer
              omitted:
                description: Omitted names some of what the report had no room for.
                type: string
              podSecurity:
                description: |-
                  PodSecurity names the running pods that their namespace's pod security level would refuse. It is absent if the
                  agent does not set levels.
                properties:
                  error:
                    description: Error says why pods cannot be checked just now.
                    type: string
                  refusedCount:
                    description: RefusedCount is the number of all such pods.
                    format: int32
                    type: integer
                  refusedPods:
                    description: RefusedPods lists the first ten such pods, sorted
                      by namespace and name.
                    items:
                      description: RefusedPod is a running pod that could not be created
                        again.
                      properties:
                        name:
                          description: Name is the pod's name.
                          type: string
                        namespace:
                          description: Namespace is the pod's namespace.
                          type: string
                        reason:
                          description: Reason names the level, and what in the pod
                            it forbids.
                          type: string
                      required:
                      - name
                      - namespace
                      - reason
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              quota:
                description: Quota is the tenant's budget on the cluster, and its
                  use in all namespaces together.
                properties:
                  hard:
                    additionalProperties:
                      type: string
                    description: Hard is the limit on each resource.
                    type: object
                  used:
                    additionalProperties:
                      type: string
                    description: Used is the use of each resource.
                    type: object
                type: object
              restrictions:
                description: Restrictions answers spec.restrictions. It is absent
                  if the agent cannot confirm that restrictions are in force.
                properties:
                  classes:
                    additionalProperties:
                      items:
                        type: string
                      type: array
                    description: Classes maps each resource that was asked about to
                      the names of its first 100 objects.
                    type: object
                  error:
                    description: Error says what cannot be read just now. That is
                      then reported as it was last seen.
                    type: string
                  isolation:
                    description: Isolation is absent until it has been asked for,
                      and the agent has read the NetworkPolicies.
                    properties:
                      closed:
                        description: Closed names the namespaces in which a policy
                          that Fleetward does not manage limits ingress to all pods.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      loosened:
                        description: Loosened names the namespaces in which a Template's
                          policy has been edited, and none limits ingress to all pods.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      widened:
                        description: Widened names the first ten policies, as namespace/name,
                          whose pods the isolation policy opens to more traffic.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      widenedCount:
                        description: WidenedCount is the number of all such policies.
                        format: int32
                        type: integer
                    type: object
                type: object
              webhookError:
                description: WebhookError says why the cluster's API server cannot
                  call the agent.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    controller-gen.kubebuilder.io/version: v0.20.1
  name: usagerecords.fleetward.io
spec:
  group: fleetward.io
  names:
    kind: UsageRecord
    listKind: UsageRecordList
    plural: usagerecords
    singular: usagerecord
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.cluster
      name: Cluster
      type: string
    - jsonPath: .spec.day
      name: Day
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          UsageRecord is showback's history: what tenants requested on one cluster on one day. It has no
          owner, so it outlives the addon, the cluster and the Tenants.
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
            description: Spec has the day's usage.
            properties:
              cluster:
                description: Cluster is the ManagedCluster's name.
                maxLength: 63
                type: string
              coverage:
                description: |-
                  Coverage is the part of the day that the record accounts for. Without it, as from agents of the first release,
                  that is the whole day.
                properties:
                  from:
                    description: From is when the coverage begins. That is midnight,
                      unless the agent started later and found no checkpoint.
                    format: date-time
                    type: string
                  intervalSeconds:
                    description: IntervalSeconds is how soon the next upload follows,
                      as long as a tenant has requests on the cluster.
                    format: int32
                    minimum: 0
                    type: integer
                  through:
                    description: Through is the time up to which usage is counted.
                    format: date-time
                    type: string
                required:
                - from
                - intervalSeconds
                - through
                type: object
              day:
                description: Day is the date in UTC.
                pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}$
                type: string
              epoch:
                description: |-
                  Epoch is a random name that an agent draws whenever it starts to count the day from zero. Records with different
                  epochs add up.
                pattern: ^[a-z0-9]{8}$
                type: string
              format:
                description: Format is the version of this layout and its units, which
                  is 1. Skip a record whose format you do not know.
                format: int64
                minimum: 1
                type: integer
              sequence:
                description: Sequence grows with each change within an epoch.
                format: int64
                minimum: 0
                type: integer
              tenants:
                description: Tenants lists the tenants that have usage or unmetered
                  time, sorted by name.
                items:
                  description: TenantUsage is a tenant's part of a sheet.
                  properties:
                    holding:
                      description: |-
                        Holding is true if the tenant had requests, or may have had, when the coverage ended. The time until the
                        cluster's next record is then unmetered too.
                      type: boolean
                    name:
                      description: Name is the Tenant's name, or (other).
                      maxLength: 63
                      type: string
                    namespaces:
                      description: Namespaces lists the namespaces that have usage,
                        sorted by name.
                      items:
                        description: NamespaceUsage is a namespace's part of a sheet.
                        properties:
                          cpu:
                            description: CPU is the requested processor time, in millicore-seconds.
                            format: int64
                            minimum: 0
                            type: integer
                          devices:
                            additionalProperties:
                              format: int64
                              type: integer
                            description: |-
                              Devices has the other extended resources and the claimed devices, by name. Each is in thousandths of a unit,
                              times seconds.
                            maxProperties: 233
                            type: object
                          gpu:
                            description: GPU is the requested GPU time, in GPU-seconds.
                            format: int64
                            minimum: 0
                            type: integer
                          memory:
                            description: Memory is the requested memory, in KiB-seconds.
                            format: int64
                            minimum: 0
                            type: integer
                          name:
                            description: Name is the namespace's name, or (other).
                            maxLength: 63
                            type: string
                          storage:
                            description: Storage is the requested size of volumes,
                              in KiB-seconds.
                            format: int64
                            minimum: 0
                            type: integer
                        required:
                        - name
                        type: object
                      maxItems: 3001
                      type: array
                      x-kubernetes-list-type: atomic
                    unmeteredSeconds:
                      description: UnmeteredSeconds is the time within the coverage
                        for which the agent, or its watches, were down.
                      format: int64
                      minimum: 0
                      type: integer
                  required:
                  - name
                  type: object
                maxItems: 1001
                type: array
                x-kubernetes-list-type: atomic
            required:
            - cluster
            - day
            - epoch
            - format
            - sequence
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    controller-gen.kubebuilder.io/version: v0.20.1
  name: usagereports.fleetward.io
spec:
  group: fleetward.io
  names:
    kind: UsageReport
    listKind: UsageReportList
    plural: usagereports
    singular: usagereport
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.day
      name: Day
      type: string
    - jsonPath: .status.refusal
      name: Refusal
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          UsageReport carries a sheet from an agent to the hub, which copies it into a UsageRecord. It lives
          in the agent's namespace on the hub.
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
            description: Spec is the agent's upload.
            properties:
              cluster:
                description: Cluster is the ManagedCluster's name.
                maxLength: 63
                type: string
              coverage:
                description: |-
                  Coverage is the part of the day that the record accounts for. Without it, as from agents of the first release,
                  that is the whole day.
                properties:
                  from:
                    description: From is when the coverage begins. That is midnight,
                      unless the agent started later and found no checkpoint.
                    format: date-time
                    type: string
                  intervalSeconds:
                    description: IntervalSeconds is how soon the next upload follows,
                      as long as a tenant has requests on the cluster.
                    format: int32
                    minimum: 0
                    type: integer
                  through:
                    description: Through is the time up to which usage is counted.
                    format: date-time
                    type: string
                required:
                - from
                - intervalSeconds
                - through
                type: object
              day:
                description: Day is the date in UTC.
                pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}$
                type: string
              epoch:
                description: |-
                  Epoch is a random name that an agent draws whenever it starts to count the day from zero. Records with different
                  epochs add up.
                pattern: ^[a-z0-9]{8}$
                type: string
              format:
                description: Format is the version of this layout and its units, which
                  is 1. Skip a record whose format you do not know.
                format: int64
                minimum: 1
                type: integer
              sequence:
                description: Sequence grows with each change within an epoch.
                format: int64
                minimum: 0
                type: integer
              tenants:
                description: Tenants lists the tenants that have usage or unmetered
                  time, sorted by name.
                items:
                  description: TenantUsage is a tenant's part of a sheet.
                  properties:
                    holding:
                      description: |-
                        Holding is true if the tenant had requests, or may have had, when the coverage ended. The time until the
                        cluster's next record is then unmetered too.
                      type: boolean
                    name:
                      description: Name is the Tenant's name, or (other).
                      maxLength: 63
                      type: string
                    namespaces:
                      description: Namespaces lists the namespaces that have usage,
                        sorted by name.
                      items:
                        description: NamespaceUsage is a namespace's part of a sheet.
                        properties:
                          cpu:
                            description: CPU is the requested processor time, in millicore-seconds.
                            format: int64
                            minimum: 0
                            type: integer
                          devices:
                            additionalProperties:
                              format: int64
                              type: integer
                            description: |-
                              Devices has the other extended resources and the claimed devices, by name. Each is in thousandths of a unit,
                              times seconds.
                            maxProperties: 233
                            type: object
                          gpu:
                            description: GPU is the requested GPU time, in GPU-seconds.
                            format: int64
                            minimum: 0
                            type: integer
                          memory:
                            description: Memory is the requested memory, in KiB-seconds.
                            format: int64
                            minimum: 0
                            type: integer
                          name:
                            description: Name is the namespace's name, or (other).
                            maxLength: 63
                            type: string
                          storage:
                            description: Storage is the requested size of volumes,
                              in KiB-seconds.
                            format: int64
                            minimum: 0
                            type: integer
                        required:
                        - name
                        type: object
                      maxItems: 3001
                      type: array
                      x-kubernetes-list-type: atomic
                    unmeteredSeconds:
                      description: UnmeteredSeconds is the time within the coverage
                        for which the agent, or its watches, were down.
                      format: int64
                      minimum: 0
                      type: integer
                  required:
                  - name
                  type: object
                maxItems: 1001
                type: array
                x-kubernetes-list-type: atomic
            required:
            - cluster
            - day
            - epoch
            - format
            - sequence
            type: object
          status:
            description: Status is the hub's receipt.
            properties:
              received:
                description: Received is the epoch and sequence, as epoch/sequence,
                  of the upload that the agent need not send again.
                type: string
              refusal:
                description: Refusal says why the hub did not store the upload.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    controller-gen.kubebuilder.io/version: v0.20.1
    multiclusterengine.openshift.io/ignore: "true"
  name: clusterpermissions.rbac.open-cluster-management.io
spec:
  group: rbac.open-cluster-management.io
  names:
    categories:
    - fleetward
    kind: ClusterPermission
    listKind: ClusterPermissionList
    plural: clusterpermissions
    singular: clusterpermission
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - description: Objects applied, of all that the spec asks for
      jsonPath: .status.summary.progress
      name: Applied
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.annotations.fleetward\.io/expires-at
      name: Expires
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.applier
      name: Applier
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ClusterPermission declares roles and bindings for one managed cluster: the one that its
          namespace is named after.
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
            description: Spec lists the roles and bindings that the cluster should
              have.
            properties:
              clusterRole:
                description: ClusterRole defines a ClusterRole with the permission's
                  name.
                properties:
                  rules:
                    description: Rules say what the role allows.
                    items:
                      description: |-
                        PolicyRule holds information that describes a policy rule, but does not contain information
                        about who the rule applies to or which namespace the rule applies to.
                      properties:
                        apiGroups:
                          description: |-
                            APIGroups is the name of the APIGroup that contains the resources.  If multiple API groups are specified, any action requested against one of
                            the enumerated resources in any API group will be allowed. "" represents the core API group and "*" represents all API groups.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        nonResourceURLs:
                          description: |-
                            NonResourceURLs is a set of partial urls that a user should have access to.  *s are allowed, but only as the full, final step in the path
                            Since non-resource URLs are not namespaced, this field is only applicable for ClusterRoles referenced from a ClusterRoleBinding.
                            Rules can either apply to API resources (such as "pods" or "secrets") or non-resource URL paths (such as "/api"),  but not both.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        resourceNames:
                          description: ResourceNames is an optional white list of
                            names that the rule applies to.  An empty set means that
                            everything is allowed.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        resources:
                          description: Resources is a list of resources this rule
                            applies to. '*' represents all resources.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        verbs:
                          description: Verbs is a list of Verbs that apply to ALL
                            the ResourceKinds contained in this rule. '*' represents
                            all verbs.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - verbs
                      type: object
                    type: array
                required:
                - rules
                type: object
              clusterRoleBinding:
                description: |-
                  ClusterRoleBinding grants one ClusterRole cluster-wide. It is ignored, with a warning,
                  when clusterRoleBindings has entries.
                properties:
                  name:
                    description: |-
                      Name is the binding's name. It defaults to the permission's name, with the role and a hash added if several
                      bindings would share that.
                    type: string
                  roleRef:
                    description: RoleRef names the ClusterRole to grant. It defaults
                      to the one that spec.clusterRole defines.
                    properties:
                      apiGroup:
                        description: APIGroup is rbac.authorization.k8s.io, which
                          is also the default.
                        type: string
                      kind:
                        description: Kind is Role or ClusterRole.
                        type: string
                      name:
                        description: Name is the role's name. It defaults to the permission's
                          own role of that kind.
                        type: string
                    required:
                    - kind
                    type: object
                    x-kubernetes-map-type: atomic
                  subject:
                    description: Subject is a single subject. It is ignored, with
                      a warning, when subjects has entries.
                    properties:
                      apiGroup:
                        description: |-
                          APIGroup holds the API group of the referenced subject.
                          Defaults to "" for ServiceAccount subjects.
                          Defaults to "rbac.authorization.k8s.io" for User and Group subjects.
                        type: string
                      kind:
                        description: |-
                          Kind of object being referenced. Values defined by this API group are "User", "Group", and "ServiceAccount".
                          If the Authorizer does not recognized the kind value, the Authorizer should report an error.
                        type: string
                      name:
                        description: Name of the object being referenced.
                        type: string
                      namespace:
                        description: |-
                          Namespace of the referenced object.  If the object kind is non-namespace, such as "User" or "Group", and this value is not empty
                          the Authorizer should report an error.
                        type: string
                    required:
                    - kind
                    - name
                    type: object
                    x-kubernetes-map-type: atomic
                  subjects:
                    description: |-
                      Subjects get the role. Each is a User, Group, ServiceAccount or ManagedServiceAccount. The last needs the
                      apiGroup authentication.open-cluster-management.io, and must be in the permission's namespace.
                    items:
                      description: |-
                        Subject contains a reference to the object or user identities a role binding applies to.  This can either hold a direct API object reference,
                        or a value for non-objects such as user and group names.
                      properties:
                        apiGroup:
                          description: |-
                            APIGroup holds the API group of the referenced subject.
                            Defaults to "" for ServiceAccount subjects.
                            Defaults to "rbac.authorization.k8s.io" for User and Group subjects.
                          type: string
                        kind:
                          description: |-
                            Kind of object being referenced. Values defined by this API group are "User", "Group", and "ServiceAccount".
                            If the Authorizer does not recognized the kind value, the Authorizer should report an error.
                          type: string
                        name:
                          description: Name of the object being referenced.
                          type: string
                        namespace:
                          description: |-
                            Namespace of the referenced object.  If the object kind is non-namespace, such as "User" or "Group", and this value is not empty
                            the Authorizer should report an error.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                      x-kubernetes-map-type: atomic
                    type: array
                type: object
                x-kubernetes-validations:
                - message: Either subject or subjects has to exist in clusterRoleBinding
                  rule: has(self.subject) || has(self.subjects)
              clusterRoleBindings:
                description: ClusterRoleBindings grant ClusterRoles cluster-wide.
                items:
                  description: ClusterRoleBinding grants a ClusterRole in every namespace.
                  properties:
                    name:
                      description: |-
                        Name is the binding's name. It defaults to the permission's name, with the role and a hash added if several
                        bindings would share that.
                      type: string
                    roleRef:
                      description: RoleRef names the ClusterRole to grant. It defaults
                        to the one that spec.clusterRole defines.
                      properties:
                        apiGroup:
                          description: APIGroup is rbac.authorization.k8s.io, which
                            is also the default.
                          type: string
                        kind:
                          description: Kind is Role or ClusterRole.
                          type: string
                        name:
                          description: Name is the role's name. It defaults to the
                            permission's own role of that kind.
                          type: string
                      required:
                      - kind
                      type: object
                      x-kubernetes-map-type: atomic
                    subject:
                      description: Subject is a single subject. It is ignored, with
                        a warning, when subjects has entries.
                      properties:
                        apiGroup:
                          description: |-
                            APIGroup holds the API group of the referenced subject.
                            Defaults to "" for ServiceAccount subjects.
                            Defaults to "rbac.authorization.k8s.io" for User and Group subjects.
                          type: string
                        kind:
                          description: |-
                            Kind of object being referenced. Values defined by this API group are "User", "Group", and "ServiceAccount".
                            If the Authorizer does not recognized the kind value, the Authorizer should report an error.
                          type: string
                        name:
                          description: Name of the object being referenced.
                          type: string
                        namespace:
                          description: |-
                            Namespace of the referenced object.  If the object kind is non-namespace, such as "User" or "Group", and this value is not empty
                            the Authorizer should report an error.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                      x-kubernetes-map-type: atomic
                    subjects:
                      description: |-
                        Subjects get the role. Each is a User, Group, ServiceAccount or ManagedServiceAccount. The last needs the
                        apiGroup authentication.open-cluster-management.io, and must be in the permission's namespace.
                      items:
                        description: |-
                          Subject contains a reference to the object or user identities a role binding applies to.  This can either hold a direct API object reference,
                          or a value for non-objects such as user and group names.
                        properties:
                          apiGroup:
                            description: |-
                              APIGroup holds the API group of the referenced subject.
                              Defaults to "" for ServiceAccount subjects.
                              Defaults to "rbac.authorization.k8s.io" for User and Group subjects.
                            type: string
                          kind:
                            description: |-
                              Kind of object being referenced. Values defined by this API group are "User", "Group", and "ServiceAccount".
                              If the Authorizer does not recognized the kind value, the Authorizer should report an error.
                            type: string
                          name:
                            description: Name of the object being referenced.
                            type: string
                          namespace:
                            description: |-
                              Namespace of the referenced object.  If the object kind is non-namespace, such as "User" or "Group", and this value is not empty
                              the Authorizer should report an error.
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                        x-kubernetes-map-type: atomic
                      type: array
                  type: object
                type: array
                x-kubernetes-validations:
                - message: Either subject or subjects has to exist in every clusterRoleBinding
                  rule: self.all(i, has(i.subject) || has(i.subjects))
              roleBindings:
                description: RoleBindings grant a Role or ClusterRole inside namespaces.
                items:
                  description: RoleBinding grants a role in one or more namespaces.
                  properties:
                    clusterNamespaceSelector:
                      description: |-
                        ClusterNamespaceSelector picks namespaces by their labels on the managed cluster, and the binding goes to each.
                        It needs the agent. Labels that a tenant's owner can set do not count.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    name:
                      description: |-
                        Name is the binding's name. It defaults to the permission's name, with the role and a hash added if several
                        bindings in a namespace would share that.
                      type: string
                    namespace:
                      description: Namespace is a namespace on the managed cluster.
                        Set one of this, namespaceSelector and clusterNamespaceSelector.
                      type: string
                    namespaceSelector:
                      description: |-
                        NamespaceSelector picks namespaces by their labels on the hub. The binding goes to the namespaces of the same
                        names on the managed cluster.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    roleRef:
                      description: RoleRef names the role to grant.
                      properties:
                        apiGroup:
                          description: APIGroup is rbac.authorization.k8s.io, which
                            is also the default.
                          type: string
                        kind:
                          description: Kind is Role or ClusterRole.
                          type: string
                        name:
                          description: Name is the role's name. It defaults to the
                            permission's own role of that kind.
                          type: string
                      required:
                      - kind
                      type: object
                    subject:
                      description: Subject is a single subject. It is ignored, with
                        a warning, when subjects has entries.
                      properties:
                        apiGroup:
                          description: |-
                            APIGroup holds the API group of the referenced subject.
                            Defaults to "" for ServiceAccount subjects.
                            Defaults to "rbac.authorization.k8s.io" for User and Group subjects.
                          type: string
                        kind:
                          description: |-
                            Kind of object being referenced. Values defined by this API group are "User", "Group", and "ServiceAccount".
                            If the Authorizer does not recognized the kind value, the Authorizer should report an error.
                          type: string
                        name:
                          description: Name of the object being referenced.
                          type: string
                        namespace:
                          description: |-
                            Namespace of the referenced object.  If the object kind is non-namespace, such as "User" or "Group", and this value is not empty
                            the Authorizer should report an error.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                      x-kubernetes-map-type: atomic
                    subjects:
                      description: |-
                        Subjects get the role. Each is a User, Group, ServiceAccount or ManagedServiceAccount. The last needs the
                        apiGroup authentication.open-cluster-management.io, and must be in the permission's namespace.
                      items:
                        description: |-
                          Subject contains a reference to the object or user identities a role binding applies to.  This can either hold a direct API object reference,
                          or a value for non-objects such as user and group names.
                        properties:
                          apiGroup:
                            description: |-
                              APIGroup holds the API group of the referenced subject.
                              Defaults to "" for ServiceAccount subjects.
                              Defaults to "rbac.authorization.k8s.io" for User and Group subjects.
                            type: string
                          kind:
                            description: |-
                              Kind of object being referenced. Values defined by this API group are "User", "Group", and "ServiceAccount".
                              If the Authorizer does not recognized the kind value, the Authorizer should report an error.
                            type: string
                          name:
                            description: Name of the object being referenced.
                            type: string
                          namespace:
                            description: |-
                              Namespace of the referenced object.  If the object kind is non-namespace, such as "User" or "Group", and this value is not empty
                              the Authorizer should report an error.
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                        x-kubernetes-map-type: atomic
                      type: array
                  required:
                  - roleRef
                  type: object
                  x-kubernetes-validations:
                  - message: set only one of namespace, namespaceSelector and clusterNamespaceSelector
                    rule: '!has(self.clusterNamespaceSelector) || !has(self.namespaceSelector)
                      && (!has(self.__namespace__) || size(self.__namespace__) ==
                      0)'
                type: array
                x-kubernetes-validations:
                - message: Either subject or subjects has to exist in every roleBinding
                  rule: self.all(i, has(i.subject) || has(i.subjects))
              roles:
                description: Roles define Roles with the permission's name. Entries
                  for one namespace merge their rules.
                items:
                  description: Role is the permission's own role in one or more namespaces.
                  properties:
                    clusterNamespaceSelector:
                      description: |-
                        ClusterNamespaceSelector picks namespaces by their labels on the managed cluster, and the Role goes to each.
                        It needs the agent. Labels that a tenant's owner can set do not count.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    namespace:
                      description: Namespace is a namespace on the managed cluster.
                        Set one of this, namespaceSelector and clusterNamespaceSelector.
                      type: string
                    namespaceSelector:
                      description: |-
                        NamespaceSelector picks namespaces by their labels on the hub. The Role goes to the namespaces of the same names
                        on the managed cluster.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    rules:
                      description: Rules say what the role allows.
                      items:
                        description: |-
                          PolicyRule holds information that describes a policy rule, but does not contain information
                          about who the rule applies to or which namespace the rule applies to.
                        properties:
                          apiGroups:
                            description: |-
                              APIGroups is the name of the APIGroup that contains the resources.  If multiple API groups are specified, any action requested against one of
                              the enumerated resources in any API group will be allowed. "" represents the core API group and "*" represents all API groups.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          nonResourceURLs:
                            description: |-
                              NonResourceURLs is a set of partial urls that a user should have access to.  *s are allowed, but only as the full, final step in the path
                              Since non-resource URLs are not namespaced, this field is only applicable for ClusterRoles referenced from a ClusterRoleBinding.
                              Rules can either apply to API resources (such as "pods" or "secrets") or non-resource URL paths (such as "/api"),  but not both.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          resourceNames:
                            description: ResourceNames is an optional white list of
                              names that the rule applies to.  An empty set means
                              that everything is allowed.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          resources:
                            description: Resources is a list of resources this rule
                              applies to. '*' represents all resources.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          verbs:
                            description: Verbs is a list of Verbs that apply to ALL
                              the ResourceKinds contained in this rule. '*' represents
                              all verbs.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - verbs
                        type: object
                      type: array
                  required:
                  - rules
                  type: object
                  x-kubernetes-validations:
                  - message: set only one of namespace, namespaceSelector and clusterNamespaceSelector
                    rule: '!has(self.clusterNamespaceSelector) || !has(self.namespaceSelector)
                      && (!has(self.__namespace__) || size(self.__namespace__) ==
                      0)'
                type: array
              validate:
                description: |-
                  Validate turns Ready False while the cluster lacks a role that a binding refers to. By default a missing role
                  only raises a Warning. The binding is created either way.
                type: boolean
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status says whether they are in force on the cluster.
            properties:
              applier:
                description: 'Applier says which program applies the objects on the
                  cluster: Agent or Klusterlet.'
                type: string
              conditions:
                description: |-
                  Conditions are Ready, AppliedRBACManifestWork and Validation. Stalled, Warning and WithinPeriod are present while they apply.
                  With spec.validate, there are also ValidateRolesExist and ValidateClusterRolesExist.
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
              invalidEntries:
                description: InvalidEntries lists the faults in the spec. A faulty
                  entry grants nothing, or less than it says.
                items:
                  description: InvalidEntry is one fault in the spec.
                  properties:
                    field:
                      description: Field is the path to the fault, such as spec.roleBindings[2].roleRef.kind.
                      type: string
                    message:
                      description: Message gives the cause.
                      type: string
                    reason:
                      description: Reason is the kind of fault, in CamelCase.
                      type: string
                  required:
                  - field
                  - message
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes. It is -1 before the first status.
                format: int64
                type: integer
              resourceStatus:
                description: ResourceStatus has an entry for each object, failures
                  first.
                properties:
                  clusterRoleBindings:
                    description: ClusterRoleBindings lists the permission's ClusterRoleBindings.
                    items:
                      description: ClusterObjectStatus is the state of one ClusterRole
                        or ClusterRoleBinding.
                      properties:
                        condition:
                          description: Condition is a list with the object's Applied
                            condition.
                          items:
                            description: Condition contains details for one aspect
                              of the current state of this API Resource.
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
                                description: status of the condition, one of True,
                                  False, Unknown.
                                enum:
                                - "True"
                                - "False"
                                - Unknown
                                type: string
                              type:
                                description: type of condition in CamelCase or in
                                  foo.example.com/CamelCase.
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
                        name:
                          description: Name is the object's name on the managed cluster.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                  clusterRoles:
                    description: ClusterRoles lists the permission's ClusterRoles.
                    items:
                      description: ClusterObjectStatus is the state of one ClusterRole
                        or ClusterRoleBinding.
                      properties:
                        condition:
                          description: Condition is a list with the object's Applied
                            condition.
                          items:
                            description: Condition contains details for one aspect
                              of the current state of this API Resource.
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
                                description: status of the condition, one of True,
                                  False, Unknown.
                                enum:
                                - "True"
                                - "False"
                                - Unknown
                                type: string
                              type:
                                description: type of condition in CamelCase or in
                                  foo.example.com/CamelCase.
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
                        name:
                          description: Name is the object's name on the managed cluster.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                  roleBindings:
                    description: RoleBindings lists the permission's RoleBindings.
                    items:
                      description: NamespacedObjectStatus is the state of one Role
                        or RoleBinding.
                      properties:
                        condition:
                          description: Condition is a list with the object's Applied
                            condition.
                          items:
                            description: Condition contains details for one aspect
                              of the current state of this API Resource.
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
                                description: status of the condition, one of True,
                                  False, Unknown.
                                enum:
                                - "True"
                                - "False"
                                - Unknown
                                type: string
                              type:
                                description: type of condition in CamelCase or in
                                  foo.example.com/CamelCase.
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
                        name:
                          description: Name is the object's name on the managed cluster.
                          type: string
                        namespace:
                          description: Namespace is the object's namespace on the
                            managed cluster.
                          type: string
                      required:
                      - name
                      - namespace
                      type: object
                    type: array
                  roles:
                    description: Roles lists the permission's Roles.
                    items:
                      description: NamespacedObjectStatus is the state of one Role
                        or RoleBinding.
                      properties:
                        condition:
                          description: Condition is a list with the object's Applied
                            condition.
                          items:
                            description: Condition contains details for one aspect
                              of the current state of this API Resource.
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
                                description: status of the condition, one of True,
                                  False, Unknown.
                                enum:
                                - "True"
                                - "False"
                                - Unknown
                                type: string
                              type:
                                description: type of condition in CamelCase or in
                                  foo.example.com/CamelCase.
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
                        name:
                          description: Name is the object's name on the managed cluster.
                          type: string
                        namespace:
                          description: Namespace is the object's namespace on the
                            managed cluster.
                          type: string
                      required:
                      - name
                      - namespace
                      type: object
                    type: array
                type: object
              summary:
                description: Summary counts all objects, including those that resourceStatus
                  has no room for.
                properties:
                  applied:
                    description: Applied is the number of objects that are in force
                      as the current spec describes them.
                    format: int32
                    type: integer
                  failed:
                    description: Failed is the number of objects that could not be
                      applied. Those neither applied nor failed are on their way.
                    format: int32
                    type: integer
                  note:
                    description: Note says what was left out of the status's lists
                      to limit their size.
                    type: string
                  progress:
                    description: Progress is applied/total, for display.
                    type: string
                  total:
                    description: Total is the number of objects.
                    format: int32
                    type: integer
                required:
                - applied
                - failed
                - progress
                - total
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    controller-gen.kubebuilder.io/version: v0.20.1
  name: clustertemplateinstances.templates.stakater.com
spec:
  group: templates.stakater.com
  names:
    categories:
    - fleetward
    kind: ClusterTemplateInstance
    listKind: ClusterTemplateInstanceList
    plural: clustertemplateinstances
    shortNames:
    - cti
    singular: clustertemplateinstance
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.template
      name: Template
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.progress
      name: Clusters
      type: string
    - jsonPath: .status.namespaceCount
      name: Namespaces
      type: integer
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
        description: ClusterTemplateInstance puts a Template's objects into the namespaces
          of every tenant, on all its clusters.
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
          parameters:
            description: Parameters is another place for spec.parameters.
            items:
              description: ParameterValue sets a parameter of a Template.
              properties:
                name:
                  description: Name is the parameter's name.
                  type: string
                value:
                  description: Value is the parameter's value.
                  x-kubernetes-preserve-unknown-fields: true
              required:
              - name
              type: object
            type: array
          spec:
            description: Spec names the Template, sets its parameters, and picks the
              namespaces.
            properties:
              parameters:
                description: Parameters override the Template's defaults.
                items:
                  description: ParameterValue sets a parameter of a Template.
                  properties:
                    name:
                      description: Name is the parameter's name.
                      type: string
                    value:
                      description: Value is the parameter's value.
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - name
                  type: object
                type: array
              selector:
                description: Selector picks, among tenants' namespaces, those that
                  get the objects. By default all do.
                properties:
                  matchExpressions:
                    description: MatchExpressions are tests that a namespace's labels
                      must all pass.
                    items:
                      description: LabelRequirement is a test of one label.
                      properties:
                        key:
                          description: Key is the label's name.
                          type: string
                        operator:
                          description: Operator is In, NotIn, Exists or DoesNotExist.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: Values are what In and NotIn compare the label
                            with.
                          items:
                            description: Scalar is text that may also be written as
                              an unquoted number or boolean.
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      description: Scalar is text that may also be written as an unquoted
                        number or boolean.
                      x-kubernetes-preserve-unknown-fields: true
                    description: MatchLabels are labels that a namespace must all
                      have.
                    type: object
                type: object
              sync:
                description: Sync makes the objects follow later edits of the Template,
                  and undoes edits to them on the cluster.
                type: boolean
              template:
                description: Template is the Template's name.
                type: string
            required:
            - template
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status says whether the objects are in force, and on which
              clusters they are not.
            properties:
              clusters:
                description: Clusters lists the clusters that are not ready, failing
                  ones first, up to 100.
                items:
                  description: UnreadyCluster says why an instance is not known to
                    be in force on one cluster.
                  properties:
                    message:
                      description: Message gives the details, each after its tenant's
                        name.
                      type: string
                    name:
                      description: Name is the ManagedCluster's name.
                      type: string
                    ready:
                      description: Ready is False, or Unknown for a cluster that is
                        not reporting.
                      type: string
                    reason:
                      description: Reason says why the cluster is not ready.
                      type: string
                  required:
                  - message
                  - name
                  - ready
                  - reason
                  type: object
                type: array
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
              namespaceCount:
                description: NamespaceCount is the number of namespaces, over all
                  clusters, in which all the objects are in force.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes. It is -1 before the first status.
                format: int64
                type: integer
              progress:
                description: Progress is the number of clusters that are ready, and
                  the number that the instance concerns, as in 2/3.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    controller-gen.kubebuilder.io/version: v0.20.1
  name: templates.templates.stakater.com
spec:
  group: templates.stakater.com
  names:
    categories:
    - fleetward
    kind: Template
    listKind: TemplateList
    plural: templates
    singular: template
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
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Template is a set of objects that Tenants can put into their namespaces. It has the same fields as the Template of
          tenantoperator.stakater.com, and takes the place of one that has its name.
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
          parameters:
            description: Parameters are values that each instance can set. Manifests
              refer to one as ${NAME} or "${{NAME}}".
            items:
              description: Parameter is a value that each use of a Template may choose.
              properties:
                name:
                  description: Name is the name by which manifests refer to the parameter.
                  type: string
                required:
                  description: Required makes each instance supply a value.
                  type: boolean
                validation:
                  description: Validation is a Go regular expression that the value
                    must match. Anchor it with ^ and $.
                  type: string
                value:
                  description: Value is the parameter's default.
                  x-kubernetes-preserve-unknown-fields: true
              required:
              - name
              type: object
            type: array
          resources:
            description: Resources are the objects that the Template makes.
            properties:
              gotemplate:
                description: |-
                  GoTemplate is a Go template that prints more such objects, as YAML documents. It can call Sprig's functions, and
                  reads a parameter as .NAME.
                type: string
              helm:
                description: Helm is a chart. The hub renders it for each namespace,
                  and its objects are added to the others.
                properties:
                  chart:
                    description: Chart says where the chart is.
                    properties:
                      repository:
                        description: Repository names one version of a chart in a
                          repository.
                        properties:
                          caBundle:
                            description: CABundle has certificates in PEM. They are
                              trusted for this chart, beside the public authorities.
                            type: string
                          digest:
                            description: Digest is the SHA-256 of the chart's archive,
                              as sha256:HEX. If it is set, any other content is refused.
                            type: string
                          name:
                            description: Name is the chart's name. It must be set.
                            type: string
                          password:
                            description: Password says where the password or token
                              for the repository is.
                            properties:
                              key:
                                description: Key is the key in the Secret's data.
                                type: string
                              name:
                                description: Name is the Secret's name.
                                type: string
                              namespace:
                                description: Namespace has the Secret. It defaults
                                  to the one that Fleetward's hub runs in.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          repoUrl:
                            description: RepoURL begins with https://, http:// or
                              oci://. It must be set. An OCI address may end in the
                              chart's name.
                            type: string
                          username:
                            description: Username says where the user name for the
                              repository is.
                            properties:
                              key:
                                description: Key is the key in the Secret's data.
                                type: string
                              name:
                                description: Name is the Secret's name.
                                type: string
                              namespace:
                                description: Namespace has the Secret. It defaults
                                  to the one that Fleetward's hub runs in.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          version:
                            description: Version is the chart's exact version, such
                              as 1.2.3. It must be set.
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                    type: object
                  releaseName:
                    description: ReleaseName is what the chart reads as .Release.Name.
                      It defaults to the Template's name.
                    type: string
                  setValues:
                    description: SetValues are applied over the values, in order,
                      as with helm's --set.
                    items:
                      description: HelmSetValue sets one of a chart's values.
                      properties:
                        forceString:
                          description: ForceString keeps the value as text even if
                            it reads as a number or a boolean, as --set-string does.
                          type: boolean
                        name:
                          description: Name is the value's path, such as image.tag
                            or hosts[0].
                          type: string
                        value:
                          description: Value is read as helm's --set reads it.
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                    type: array
                  values:
                    description: Values is text in YAML, as in a file for helm's --values.
                    type: string
                type: object
              manifests:
                description: Manifests are namespaced objects. Each is made in every
                  namespace that an instance selects.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              resourceMappings:
                description: |-
                  ResourceMappings names Secrets and ConfigMaps of the managed cluster. Each is copied into every namespace that an
                  instance selects, and never reaches the hub.
                properties:
                  configMaps:
                    description: ConfigMaps are the ConfigMaps to copy.
                    items:
                      description: Original is an object that is copied.
                      properties:
                        name:
                          description: Name is the name of the original, and of its
                            copies.
                          type: string
                        namespace:
                          description: Namespace has the original. It must be privileged,
                            or listed by the Tenant that gets the copies.
                          type: string
                      required:
                      - name
                      - namespace
                      type: object
                    type: array
                  secrets:
                    description: Secrets are the Secrets to copy.
                    items:
                      description: Original is an object that is copied.
                      properties:
                        name:
                          description: Name is the name of the original, and of its
                            copies.
                          type: string
                        namespace:
                          description: Namespace has the original. It must be privileged,
                            or listed by the Tenant that gets the copies.
                          type: string
                      required:
                      - name
                      - namespace
                      type: object
                    type: array
                type: object
            type: object
          spec:
            description: Spec has no fields. Templates that are exported from Multi
              Tenant Operator have an empty one.
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status says whether the template is valid.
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
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    controller-gen.kubebuilder.io/version: v0.20.1
  name: integrationconfigs.tenantoperator.stakater.com
spec:
  conversion:
    strategy: None
  group: tenantoperator.stakater.com
  names:
    categories:
    - fleetward
    kind: IntegrationConfig
    listKind: IntegrationConfigList
    plural: integrationconfigs
    singular: integrationconfig
  scope: Namespaced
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
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: IntegrationConfig is the same object as in v1beta1, with the
          same fields.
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
            description: Spec has the settings.
            properties:
              accessControl:
                description: AccessControl chooses members' roles, and says what is
                  off limits to tenants.
                properties:
                  namespaceAccessPolicy:
                    description: NamespaceAccessPolicy is accepted, and not acted
                      on, except for its field privileged.
                    properties:
                      deny:
                        description: Deny is accepted, and not acted on.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      privileged:
                        description: Privileged adds to accessControl.privileged.
                        properties:
                          groups:
                            description: Groups are the groups that the guard lets
                              through. They are exact names, not patterns.
                            items:
                              type: string
                            type: array
                          namespaces:
                            description: Namespaces are patterns for the namespaces
                              that never belong to a tenant.
                            items:
                              description: |-
                                Pattern is a Go regular expression, which matches anywhere in a name unless it has ^ and $.
                                An empty one matches nothing.
                              maxLength: 512
                              type: string
                              x-kubernetes-validations:
                              - message: must be a Go regular expression
                                rule: '''a''.matches(self) == ''a''.matches(self)'
                            maxItems: 200
                            type: array
                          serviceAccounts:
                            description: |-
                              ServiceAccounts are patterns for the service accounts that the guard lets through. They are matched against
                              system:serviceaccount:<namespace>:<name>.
                            items:
                              description: |-
                                Pattern is a Go regular expression, which matches anywhere in a name unless it has ^ and $.
                                An empty one matches nothing.
                              maxLength: 512
                              type: string
                              x-kubernetes-validations:
                              - message: must be a Go regular expression
                                rule: '''a''.matches(self) == ''a''.matches(self)'
                            maxItems: 200
                            type: array
                          users:
                            description: Users are patterns for the users that the
                              guard lets through. They never match a service account.
                            items:
                              description: |-
                                Pattern is a Go regular expression, which matches anywhere in a name unless it has ^ and $.
                                An empty one matches nothing.
                              maxLength: 512
                              type: string
                              x-kubernetes-validations:
                              - message: must be a Go regular expression
                                rule: '''a''.matches(self) == ''a''.matches(self)'
                            maxItems: 200
                            type: array
                        type: object
                    type: object
                  ownersGetNamespaces:
                    description: |-
                      OwnersGetNamespaces lets owners read any namespace whose name they know, which kubectl apply
                      needs in order to create one.
                    type: boolean
                  privileged:
                    description: |-
                      Privileged adds to the built-in namespaces that no tenant can have, and to the callers that the guard lets
                      through.
                    properties:
                      groups:
                        description: Groups are the groups that the guard lets through.
                          They are exact names, not patterns.
                        items:
                          type: string
                        type: array
                      namespaces:
                        description: Namespaces are patterns for the namespaces that
                          never belong to a tenant.
                        items:
                          description: |-
                            Pattern is a Go regular expression, which matches anywhere in a name unless it has ^ and $.
                            An empty one matches nothing.
                          maxLength: 512
                          type: string
                          x-kubernetes-validations:
                          - message: must be a Go regular expression
                            rule: '''a''.matches(self) == ''a''.matches(self)'
                        maxItems: 200
                        type: array
                      serviceAccounts:
                        description: |-
                          ServiceAccounts are patterns for the service accounts that the guard lets through. They are matched against
                          system:serviceaccount:<namespace>:<name>.
                        items:
                          description: |-
                            Pattern is a Go regular expression, which matches anywhere in a name unless it has ^ and $.
                            An empty one matches nothing.
                          maxLength: 512
                          type: string
                          x-kubernetes-validations:
                          - message: must be a Go regular expression
                            rule: '''a''.matches(self) == ''a''.matches(self)'
                        maxItems: 200
                        type: array
                      users:
                        description: Users are patterns for the users that the guard
                          lets through. They never match a service account.
                        items:
                          description: |-
                            Pattern is a Go regular expression, which matches anywhere in a name unless it has ^ and $.
                            An empty one matches nothing.
                          maxLength: 512
                          type: string
                          x-kubernetes-validations:
                          - message: must be a Go regular expression
                            rule: '''a''.matches(self) == ''a''.matches(self)'
                        maxItems: 200
                        type: array
                    type: object
                  rbac:
                    description: RBAC chooses members' roles.
                    properties:
                      tenantRoles:
                        description: TenantRoles are the ClusterRoles that members
                          are bound to in their namespaces.
                        properties:
                          custom:
                            description: |-
                              Custom entries replace the default roles in the namespaces that they select. If several match, their roles add
                              up.
                            items:
                              description: CustomRoles are the roles for some namespaces.
                              properties:
                                editor:
                                  description: Editor has the roles of a tenant's
                                    editors.
                                  properties:
                                    clusterRoles:
                                      description: ClusterRoles are names of ClusterRoles
                                        on the managed clusters. An empty list grants
                                        nothing.
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                labelSelector:
                                  description: LabelSelector picks the namespaces
                                    by their labels on the managed cluster.
                                  properties:
                                    matchExpressions:
                                      description: MatchExpressions are tests that
                                        a namespace's labels must all pass.
                                      items:
                                        description: LabelRequirement is a test of
                                          one label.
                                        properties:
                                          key:
                                            description: Key is the label's name.
                                            type: string
                                          operator:
                                            description: Operator is In, NotIn, Exists
                                              or DoesNotExist.
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                            type: string
                                          values:
                                            description: Values are what In and NotIn
                                              compare the label with.
                                            items:
                                              description: Scalar is text that may
                                                also be written as an unquoted number
                                                or boolean.
                                              x-kubernetes-preserve-unknown-fields: true
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        description: Scalar is text that may also
                                          be written as an unquoted number or boolean.
                                        x-kubernetes-preserve-unknown-fields: true
                                      description: MatchLabels are labels that a namespace
                                        must all have.
                                      type: object
                                  type: object
                                owner:
                                  description: Owner has the roles of a tenant's owners.
                                  properties:
                                    clusterRoles:
                                      description: ClusterRoles are names of ClusterRoles
                                        on the managed clusters. An empty list grants
                                        nothing.
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                viewer:
                                  description: Viewer has the roles of a tenant's
                                    viewers.
                                  properties:
                                    clusterRoles:
                                      description: ClusterRoles are names of ClusterRoles
                                        on the managed clusters. An empty list grants
                                        nothing.
                                      items:
                                        type: string
                                      type: array
                                  type: object
                              required:
                              - labelSelector
                              type: object
                            type: array
                          default:
                            description: Default applies in the namespaces that no
                              custom entry selects. Left out, the roles are admin,
                              edit and view.
                            properties:
                              editor:
                                description: Editor has the roles of a tenant's editors.
                                properties:
                                  clusterRoles:
                                    description: ClusterRoles are names of ClusterRoles
                                      on the managed clusters. An empty list grants
                                      nothing.
                                    items:
                                      type: string
                                    type: array
                                type: object
                              owner:
                                description: Owner has the roles of a tenant's owners.
                                properties:
                                  clusterRoles:
                                    description: ClusterRoles are names of ClusterRoles
                                      on the managed clusters. An empty list grants
                                      nothing.
                                    items:
                                      type: string
                                    type: array
                                type: object
                              viewer:
                                description: Viewer has the roles of a tenant's viewers.
                                properties:
                                  clusterRoles:
                                    description: ClusterRoles are names of ClusterRoles
                                      on the managed clusters. An empty list grants
                                      nothing.
                                    items:
                                      type: string
                                    type: array
                                type: object
                            type: object
                        type: object
                    type: object
                  requireTenantLabel:
                    description: |-
                      RequireTenantLabel makes everyone who is not privileged put a tenant's label on their namespaces, as Multi Tenant
                      Operator does. By default only tenants' owners must.
                    type: boolean
                type: object
              admission:
                description: Admission changes tenants' pods as they are created.
                properties:
                  enabledPlugins:
                    description: |-
                      EnabledPlugins are the plugins to run: autoscaling.openshift.io/ClusterResourceOverride,
                      autoscaling.openshift.io/RunOnceDuration, or both.
                    items:
                      enum:
                      - autoscaling.openshift.io/ClusterResourceOverride
                      - autoscaling.openshift.io/RunOnceDuration
                      type: string
                    maxItems: 16
                    type: array
                  pluginConfig:
                    additionalProperties:
                      description: PluginConfig has one plugin's settings.
                      properties:
                        configuration:
                          description: Configuration has the plugin's settings. Each
                            plugin takes only its own fields.
                          properties:
                            activeDeadlineSecondsLimit:
                              description: ActiveDeadlineSecondsLimit is the longest
                                that a pod may run if its restartPolicy is Never or
                                OnFailure.
                              format: int64
                              type: integer
                              x-kubernetes-validations:
                              - message: must be from 1 to 2147483647
                                rule: self >= 1 && self <= 2147483647
                            activeDeadlineSecondsOverride:
                              description: ActiveDeadlineSecondsOverride is another
                                spelling of activeDeadlineSecondsLimit.
                              format: int64
                              type: integer
                              x-kubernetes-validations:
                              - message: must be from 1 to 2147483647
                                rule: self >= 1 && self <= 2147483647
                            apiVersion:
                              description: APIVersion is ignored. It is accepted so
                                that OpenShift's configuration can be pasted.
                              type: string
                            cpuRequestToLimitPercent:
                              description: CPURequestToLimitPercent sets a container's
                                CPU request to this percentage of its CPU limit. Zero
                                turns that off.
                              format: int64
                              type: integer
                              x-kubernetes-validations:
                              - message: must be from 0 to 100
                                rule: self >= 0 && self <= 100
                            kind:
                              description: Kind is ignored. It is accepted so that
                                OpenShift's configuration can be pasted.
                              type: string
                            limitCPUToMemoryPercent:
                              description: |-
                                LimitCPUToMemoryPercent sets a container's CPU limit from its memory limit: 100 gives one core for each GiB. Zero
                                turns that off.
                              format: int64
                              type: integer
                              x-kubernetes-validations:
                              - message: must be from 0 to 1000000
                                rule: self >= 0 && self <= 1000000
                            memoryRequestToLimitPercent:
                              description: |-
                                MemoryRequestToLimitPercent sets a container's memory request to this percentage of its memory limit. Zero turns
                                that off.
                              format: int64
                              type: integer
                              x-kubernetes-validations:
                              - message: must be from 0 to 100
                                rule: self >= 0 && self <= 100
                          type: object
                      required:
                      - configuration
                      type: object
                    description: PluginConfig has each plugin's settings, under the
                      plugin's name.
                    maxProperties: 16
                    type: object
                    x-kubernetes-validations:
                    - message: unknown plugin; the known ones are autoscaling.openshift.io/ClusterResourceOverride
                        and autoscaling.openshift.io/RunOnceDuration
                      rule: self.all(name, name in ['autoscaling.openshift.io/ClusterResourceOverride',
                        'autoscaling.openshift.io/RunOnceDuration'])
                    - message: autoscaling.openshift.io/ClusterResourceOverride takes
                        only memoryRequestToLimitPercent, limitCPUToMemoryPercent
                        and cpuRequestToLimitPercent, of which one must be above 0
                      rule: '!(''autoscaling.openshift.io/ClusterResourceOverride''
                        in self) || [self[''autoscaling.openshift.io/ClusterResourceOverride''].configuration].all(c,
                        (has(c.memoryRequestToLimitPercent) && c.memoryRequestToLimitPercent
                        != 0 || has(c.limitCPUToMemoryPercent) && c.limitCPUToMemoryPercent
                        != 0 || has(c.cpuRequestToLimitPercent) && c.cpuRequestToLimitPercent
                        != 0) && !has(c.activeDeadlineSecondsLimit) && !has(c.activeDeadlineSecondsOverride))'
                    - message: autoscaling.openshift.io/RunOnceDuration takes only
                        activeDeadlineSecondsLimit, also spelt activeDeadlineSecondsOverride
                      rule: '!(''autoscaling.openshift.io/RunOnceDuration'' in self)
                        || [self[''autoscaling.openshift.io/RunOnceDuration''].configuration].all(c,
                        !has(c.memoryRequestToLimitPercent) && !has(c.limitCPUToMemoryPercent)
                        && !has(c.cpuRequestToLimitPercent) && (!has(c.activeDeadlineSecondsLimit)
                        || !has(c.activeDeadlineSecondsOverride) || c.activeDeadlineSecondsLimit
                        == c.activeDeadlineSecondsOverride))'
                type: object
                x-kubernetes-validations:
                - message: autoscaling.openshift.io/ClusterResourceOverride is enabled,
                    and needs an entry in pluginConfig
                  rule: '!has(self.enabledPlugins) || !(''autoscaling.openshift.io/ClusterResourceOverride''
                    in self.enabledPlugins) || has(self.pluginConfig) && ''autoscaling.openshift.io/ClusterResourceOverride''
                    in self.pluginConfig'
              argocd:
                description: ArgoCD is v1alpha1's spelling of integrations.argocd.
                properties:
                  clusterResourceWhitelist:
                    description: ClusterResourceWhitelist lists the only cluster-scoped
                      kinds that Argo CD may sync.
                    items:
                      description: GroupKind names a kind for Argo CD.
                      properties:
                        group:
                          description: 'Group is the API group: empty for the core
                            group, * for all.'
                          type: string
                        kind:
                          description: Kind is the kind's name, or * for all.
                          type: string
                      required:
                      - kind
                      type: object
                    type: array
                  enabled:
                    description: Enabled set to false turns AppProjects off.
                    type: boolean
                  namespace:
                    description: Namespace is Argo CD's namespace on the managed clusters.
                      Without it, no AppProject is made.
                    type: string
                  namespaceResourceBlacklist:
                    description: NamespaceResourceBlacklist lists the namespaced kinds
                      that Argo CD may not sync.
                    items:
                      description: GroupKind names a kind for Argo CD.
                      properties:
                        group:
                          description: 'Group is the API group: empty for the core
                            group, * for all.'
                          type: string
                        kind:
                          description: Kind is the kind's name, or * for all.
                          type: string
                      required:
                      - kind
                      type: object
                    type: array
                type: object
              components:
                description: Components switches showback on, and sets its prices.
                properties:
                  showback:
                    description: Showback meters what tenants request.
                    type: boolean
                  showbackOpts:
                    description: ShowbackOpts sets showback's prices and retention.
                    properties:
                      custom:
                        description: Custom replaces the default prices. Prices are
                          in any one currency.
                        properties:
                          CPU:
                            description: CPU is the price of a core-hour.
                            x-kubernetes-preserve-unknown-fields: true
                          GPU:
                            description: GPU is the price of a GPU-hour.
                            x-kubernetes-preserve-unknown-fields: true
                          RAM:
                            description: RAM is the price of a GiB-hour of memory.
                            x-kubernetes-preserve-unknown-fields: true
                          devices:
                            additionalProperties:
                              description: Scalar is text that may also be written
                                as an unquoted number or boolean.
                              x-kubernetes-preserve-unknown-fields: true
                            description: Devices has the price of an hour of each
                              other device, under its name, such as nvidia.com/mig-1g.5gb.
                            type: object
                          storage:
                            description: Storage is the price of a GiB-hour of volumes.
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      retentionPeriod:
                        description: RetentionPeriod is how long history is kept,
                          in days, weeks or years, such as 26w or 2y. It defaults
                          to 90d.
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              integrations:
                description: Integrations connect tenants to other software.
                properties:
                  argocd:
                    description: ArgoCD gives an AppProject to each Tenant that asks
                      for one.
                    properties:
                      clusterResourceWhitelist:
                        description: ClusterResourceWhitelist lists the only cluster-scoped
                          kinds that Argo CD may sync.
                        items:
                          description: GroupKind names a kind for Argo CD.
                          properties:
                            group:
                              description: 'Group is the API group: empty for the
                                core group, * for all.'
                              type: string
                            kind:
                              description: Kind is the kind's name, or * for all.
                              type: string
                          required:
                          - kind
                          type: object
                        type: array
                      enabled:
                        description: Enabled set to false turns AppProjects off.
                        type: boolean
                      namespace:
                        description: Namespace is Argo CD's namespace on the managed
                          clusters. Without it, no AppProject is made.
                        type: string
                      namespaceResourceBlacklist:
                        description: NamespaceResourceBlacklist lists the namespaced
                          kinds that Argo CD may not sync.
                        items:
                          description: GroupKind names a kind for Argo CD.
                          properties:
                            group:
                              description: 'Group is the API group: empty for the
                                core group, * for all.'
                              type: string
                            kind:
                              description: Kind is the kind's name, or * for all.
                              type: string
                          required:
                          - kind
                          type: object
                        type: array
                    type: object
                  keycloak:
                    description: Keycloak is accepted, and not acted on.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  vault:
                    description: Vault is accepted, and not acted on.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              metadata:
                description: Metadata is put on every tenant's namespaces.
                properties:
                  groups:
                    description: 'Groups is accepted, and not acted on: no Groups
                      are generated.'
                    properties:
                      annotations:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Annotations are put on each namespace.
                        type: object
                      labels:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Labels are put on each namespace.
                        type: object
                    type: object
                  namespaces:
                    description: Namespaces is the metadata for every namespace of
                      a tenant.
                    properties:
                      annotations:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Annotations are put on each namespace.
                        type: object
                      labels:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Labels are put on each namespace.
                        type: object
                    type: object
                  sandbox:
                    description: Sandbox is another spelling of sandboxes.
                    properties:
                      annotations:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Annotations are put on each namespace.
                        type: object
                      labels:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Labels are put on each namespace.
                        type: object
                    type: object
                  sandboxes:
                    description: Sandboxes is the metadata for sandboxes. In a value,
                      {{ TENANT.USERNAME }} becomes the user's name.
                    properties:
                      annotations:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Annotations are put on each namespace.
                        type: object
                      labels:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Labels are put on each namespace.
                        type: object
                    type: object
                type: object
              nexus:
                description: Nexus is accepted, and not acted on.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              openshift:
                description: OpenShift is v1alpha1's spelling of metadata and accessControl.privileged.
                properties:
                  clusterAdminGroups:
                    description: ClusterAdminGroups is v1alpha1's spelling of accessControl.privileged.groups.
                    items:
                      type: string
                    type: array
                  group:
                    description: Group is v1alpha1's spelling of metadata.groups.
                    properties:
                      annotations:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Annotations are put on each namespace.
                        type: object
                      labels:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Labels are put on each namespace.
                        type: object
                    type: object
                  namespaceAccessPolicy:
                    description: NamespaceAccessPolicy is accepted, and not acted
                      on.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  privilegedNamespaces:
                    description: PrivilegedNamespaces is v1alpha1's spelling of accessControl.privileged.namespaces.
                    items:
                      description: |-
                        Pattern is a Go regular expression, which matches anywhere in a name unless it has ^ and $.
                        An empty one matches nothing.
                      maxLength: 512
                      type: string
                      x-kubernetes-validations:
                      - message: must be a Go regular expression
                        rule: '''a''.matches(self) == ''a''.matches(self)'
                    maxItems: 200
                    type: array
                  privilegedServiceAccounts:
                    description: PrivilegedServiceAccounts is v1alpha1's spelling
                      of accessControl.privileged.serviceAccounts.
                    items:
                      description: |-
                        Pattern is a Go regular expression, which matches anywhere in a name unless it has ^ and $.
                        An empty one matches nothing.
                      maxLength: 512
                      type: string
                      x-kubernetes-validations:
                      - message: must be a Go regular expression
                        rule: '''a''.matches(self) == ''a''.matches(self)'
                    maxItems: 200
                    type: array
                  project:
                    description: Project is v1alpha1's spelling of metadata.namespaces.
                    properties:
                      annotations:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Annotations are put on each namespace.
                        type: object
                      labels:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Labels are put on each namespace.
                        type: object
                    type: object
                  sandbox:
                    description: Sandbox is v1alpha1's spelling of metadata.sandboxes.
                    properties:
                      annotations:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Annotations are put on each namespace.
                        type: object
                      labels:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Labels are put on each namespace.
                        type: object
                    type: object
                type: object
              provision:
                description: Provision is v1alpha1's spelling of components.
                properties:
                  showback:
                    description: Showback meters what tenants request.
                    type: boolean
                  showbackOpts:
                    description: ShowbackOpts sets showback's prices and retention.
                    properties:
                      custom:
                        description: Custom replaces the default prices. Prices are
                          in any one currency.
                        properties:
                          CPU:
                            description: CPU is the price of a core-hour.
                            x-kubernetes-preserve-unknown-fields: true
                          GPU:
                            description: GPU is the price of a GPU-hour.
                            x-kubernetes-preserve-unknown-fields: true
                          RAM:
                            description: RAM is the price of a GiB-hour of memory.
                            x-kubernetes-preserve-unknown-fields: true
                          devices:
                            additionalProperties:
                              description: Scalar is text that may also be written
                                as an unquoted number or boolean.
                              x-kubernetes-preserve-unknown-fields: true
                            description: Devices has the price of an hour of each
                              other device, under its name, such as nvidia.com/mig-1g.5gb.
                            type: object
                          storage:
                            description: Storage is the price of a GiB-hour of volumes.
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      retentionPeriod:
                        description: RetentionPeriod is how long history is kept,
                          in days, weeks or years, such as 26w or 2y. It defaults
                          to 90d.
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              rhsso:
                description: RHSSO is accepted, and not acted on.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              takeOverMTO:
                description: |-
                  TakeOverMTO adopts or replaces, on every cluster, what Multi Tenant Operator has made there for a Tenant of the same
                  name. Without it, those objects are only named in the Tenant's status.
                type: boolean
              tenantPolicies:
                description: TenantPolicies are the restrictions that apply to every
                  tenant.
                properties:
                  network:
                    description: Network limits how tenants' pods can be reached.
                    properties:
                      disableHostPorts:
                        description: DisableHostPorts refuses pods that have a host
                          port or use the host's network, in tenants' namespaces.
                        type: boolean
                      disableIntraTenantNetworking:
                        description: |-
                          DisableIntraTenantNetworking keeps each tenant's pods from being reached by those of other tenants. Despite its
                          name, it leaves traffic within a tenant open.
                        type: boolean
                      disableNodePortServices:
                        description: DisableNodePortServices refuses Services that
                          open node ports, in tenants' namespaces.
                        type: boolean
                    type: object
                type: object
              tenantRoles:
                description: TenantRoles is v1alpha1's spelling of accessControl.rbac.tenantRoles.
                properties:
                  custom:
                    description: |-
                      Custom entries replace the default roles in the namespaces that they select. If several match, their roles add
                      up.
                    items:
                      description: CustomRoles are the roles for some namespaces.
                      properties:
                        editor:
                          description: Editor has the roles of a tenant's editors.
                          properties:
                            clusterRoles:
                              description: ClusterRoles are names of ClusterRoles
                                on the managed clusters. An empty list grants nothing.
                              items:
                                type: string
                              type: array
                          type: object
                        labelSelector:
                          description: LabelSelector picks the namespaces by their
                            labels on the managed cluster.
                          properties:
                            matchExpressions:
                              description: MatchExpressions are tests that a namespace's
                                labels must all pass.
                              items:
                                description: LabelRequirement is a test of one label.
                                properties:
                                  key:
                                    description: Key is the label's name.
                                    type: string
                                  operator:
                                    description: Operator is In, NotIn, Exists or
                                      DoesNotExist.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    description: Values are what In and NotIn compare
                                      the label with.
                                    items:
                                      description: Scalar is text that may also be
                                        written as an unquoted number or boolean.
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                description: Scalar is text that may also be written
                                  as an unquoted number or boolean.
                                x-kubernetes-preserve-unknown-fields: true
                              description: MatchLabels are labels that a namespace
                                must all have.
                              type: object
                          type: object
                        owner:
                          description: Owner has the roles of a tenant's owners.
                          properties:
                            clusterRoles:
                              description: ClusterRoles are names of ClusterRoles
                                on the managed clusters. An empty list grants nothing.
                              items:
                                type: string
                              type: array
                          type: object
                        viewer:
                          description: Viewer has the roles of a tenant's viewers.
                          properties:
                            clusterRoles:
                              description: ClusterRoles are names of ClusterRoles
                                on the managed clusters. An empty list grants nothing.
                              items:
                                type: string
                              type: array
                          type: object
                      required:
                      - labelSelector
                      type: object
                    type: array
                  default:
                    description: Default applies in the namespaces that no custom
                      entry selects. Left out, the roles are admin, edit and view.
                    properties:
                      editor:
                        description: Editor has the roles of a tenant's editors.
                        properties:
                          clusterRoles:
                            description: ClusterRoles are names of ClusterRoles on
                              the managed clusters. An empty list grants nothing.
                            items:
                              type: string
                            type: array
                        type: object
                      owner:
                        description: Owner has the roles of a tenant's owners.
                        properties:
                          clusterRoles:
                            description: ClusterRoles are names of ClusterRoles on
                              the managed clusters. An empty list grants nothing.
                            items:
                              type: string
                            type: array
                        type: object
                      viewer:
                        description: Viewer has the roles of a tenant's viewers.
                        properties:
                          clusterRoles:
                            description: ClusterRoles are names of ClusterRoles on
                              the managed clusters. An empty list grants nothing.
                            items:
                              type: string
                            type: array
                        type: object
                    type: object
                type: object
              vault:
                description: Vault is accepted, and not acted on.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status says whether they are valid and in use.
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
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
    served: true
    storage: false
    subresources:
      status: {}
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
        description: |-
          IntegrationConfig has the settings that all Tenants share. Only the one named tenant-operator-config in the
          configuration namespace is used.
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
            description: Spec has the settings.
            properties:
              accessControl:
                description: AccessControl chooses members' roles, and says what is
                  off limits to tenants.
                properties:
                  namespaceAccessPolicy:
                    description: NamespaceAccessPolicy is accepted, and not acted
                      on, except for its field privileged.
                    properties:
                      deny:
                        description: Deny is accepted, and not acted on.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      privileged:
                        description: Privileged adds to accessControl.privileged.
                        properties:
                          groups:
                            description: Groups are the groups that the guard lets
                              through. They are exact names, not patterns.
                            items:
                              type: string
                            type: array
                          namespaces:
                            description: Namespaces are patterns for the namespaces
                              that never belong to a tenant.
                            items:
                              description: |-
                                Pattern is a Go regular expression, which matches anywhere in a name unless it has ^ and $.
                                An empty one matches nothing.
                              maxLength: 512
                              type: string
                              x-kubernetes-validations:
                              - message: must be a Go regular expression
                                rule: '''a''.matches(self) == ''a''.matches(self)'
                            maxItems: 200
                            type: array
                          serviceAccounts:
                            description: |-
                              ServiceAccounts are patterns for the service accounts that the guard lets through. They are matched against
                              system:serviceaccount:<namespace>:<name>.
                            items:
                              description: |-
                                Pattern is a Go regular expression, which matches anywhere in a name unless it has ^ and $.
                                An empty one matches nothing.
                              maxLength: 512
                              type: string
                              x-kubernetes-validations:
                              - message: must be a Go regular expression
                                rule: '''a''.matches(self) == ''a''.matches(self)'
                            maxItems: 200
                            type: array
                          users:
                            description: Users are patterns for the users that the
                              guard lets through. They never match a service account.
                            items:
                              description: |-
                                Pattern is a Go regular expression, which matches anywhere in a name unless it has ^ and $.
                                An empty one matches nothing.
                              maxLength: 512
                              type: string
                              x-kubernetes-validations:
                              - message: must be a Go regular expression
                                rule: '''a''.matches(self) == ''a''.matches(self)'
                            maxItems: 200
                            type: array
                        type: object
                    type: object
                  ownersGetNamespaces:
                    description: |-
                      OwnersGetNamespaces lets owners read any namespace whose name they know, which kubectl apply
                      needs in order to create one.
                    type: boolean
                  privileged:
                    description: |-
                      Privileged adds to the built-in namespaces that no tenant can have, and to the callers that the guard lets
                      through.
                    properties:
                      groups:
                        description: Groups are the groups that the guard lets through.
                          They are exact names, not patterns.
                        items:
                          type: string
                        type: array
                      namespaces:
                        description: Namespaces are patterns for the namespaces that
                          never belong to a tenant.
                        items:
                          description: |-
                            Pattern is a Go regular expression, which matches anywhere in a name unless it has ^ and $.
                            An empty one matches nothing.
                          maxLength: 512
                          type: string
                          x-kubernetes-validations:
                          - message: must be a Go regular expression
                            rule: '''a''.matches(self) == ''a''.matches(self)'
                        maxItems: 200
                        type: array
                      serviceAccounts:
                        description: |-
                          ServiceAccounts are patterns for the service accounts that the guard lets through. They are matched against
                          system:serviceaccount:<namespace>:<name>.
                        items:
                          description: |-
                            Pattern is a Go regular expression, which matches anywhere in a name unless it has ^ and $.
                            An empty one matches nothing.
                          maxLength: 512
                          type: string
                          x-kubernetes-validations:
                          - message: must be a Go regular expression
                            rule: '''a''.matches(self) == ''a''.matches(self)'
                        maxItems: 200
                        type: array
                      users:
                        description: Users are patterns for the users that the guard
                          lets through. They never match a service account.
                        items:
                          description: |-
                            Pattern is a Go regular expression, which matches anywhere in a name unless it has ^ and $.
                            An empty one matches nothing.
                          maxLength: 512
                          type: string
                          x-kubernetes-validations:
                          - message: must be a Go regular expression
                            rule: '''a''.matches(self) == ''a''.matches(self)'
                        maxItems: 200
                        type: array
                    type: object
                  rbac:
                    description: RBAC chooses members' roles.
                    properties:
                      tenantRoles:
                        description: TenantRoles are the ClusterRoles that members
                          are bound to in their namespaces.
                        properties:
                          custom:
                            description: |-
                              Custom entries replace the default roles in the namespaces that they select. If several match, their roles add
                              up.
                            items:
                              description: CustomRoles are the roles for some namespaces.
                              properties:
                                editor:
                                  description: Editor has the roles of a tenant's
                                    editors.
                                  properties:
                                    clusterRoles:
                                      description: ClusterRoles are names of ClusterRoles
                                        on the managed clusters. An empty list grants
                                        nothing.
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                labelSelector:
                                  description: LabelSelector picks the namespaces
                                    by their labels on the managed cluster.
                                  properties:
                                    matchExpressions:
                                      description: MatchExpressions are tests that
                                        a namespace's labels must all pass.
                                      items:
                                        description: LabelRequirement is a test of
                                          one label.
                                        properties:
                                          key:
                                            description: Key is the label's name.
                                            type: string
                                          operator:
                                            description: Operator is In, NotIn, Exists
                                              or DoesNotExist.
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                            type: string
                                          values:
                                            description: Values are what In and NotIn
                                              compare the label with.
                                            items:
                                              description: Scalar is text that may
                                                also be written as an unquoted number
                                                or boolean.
                                              x-kubernetes-preserve-unknown-fields: true
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        description: Scalar is text that may also
                                          be written as an unquoted number or boolean.
                                        x-kubernetes-preserve-unknown-fields: true
                                      description: MatchLabels are labels that a namespace
                                        must all have.
                                      type: object
                                  type: object
                                owner:
                                  description: Owner has the roles of a tenant's owners.
                                  properties:
                                    clusterRoles:
                                      description: ClusterRoles are names of ClusterRoles
                                        on the managed clusters. An empty list grants
                                        nothing.
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                viewer:
                                  description: Viewer has the roles of a tenant's
                                    viewers.
                                  properties:
                                    clusterRoles:
                                      description: ClusterRoles are names of ClusterRoles
                                        on the managed clusters. An empty list grants
                                        nothing.
                                      items:
                                        type: string
                                      type: array
                                  type: object
                              required:
                              - labelSelector
                              type: object
                            type: array
                          default:
                            description: Default applies in the namespaces that no
                              custom entry selects. Left out, the roles are admin,
                              edit and view.
                            properties:
                              editor:
                                description: Editor has the roles of a tenant's editors.
                                properties:
                                  clusterRoles:
                                    description: ClusterRoles are names of ClusterRoles
                                      on the managed clusters. An empty list grants
                                      nothing.
                                    items:
                                      type: string
                                    type: array
                                type: object
                              owner:
                                description: Owner has the roles of a tenant's owners.
                                properties:
                                  clusterRoles:
                                    description: ClusterRoles are names of ClusterRoles
                                      on the managed clusters. An empty list grants
                                      nothing.
                                    items:
                                      type: string
                                    type: array
                                type: object
                              viewer:
                                description: Viewer has the roles of a tenant's viewers.
                                properties:
                                  clusterRoles:
                                    description: ClusterRoles are names of ClusterRoles
                                      on the managed clusters. An empty list grants
                                      nothing.
                                    items:
                                      type: string
                                    type: array
                                type: object
                            type: object
                        type: object
                    type: object
                  requireTenantLabel:
                    description: |-
                      RequireTenantLabel makes everyone who is not privileged put a tenant's label on their namespaces, as Multi Tenant
                      Operator does. By default only tenants' owners must.
                    type: boolean
                type: object
              admission:
                description: Admission changes tenants' pods as they are created.
                properties:
                  enabledPlugins:
                    description: |-
                      EnabledPlugins are the plugins to run: autoscaling.openshift.io/ClusterResourceOverride,
                      autoscaling.openshift.io/RunOnceDuration, or both.
                    items:
                      enum:
                      - autoscaling.openshift.io/ClusterResourceOverride
                      - autoscaling.openshift.io/RunOnceDuration
                      type: string
                    maxItems: 16
                    type: array
                  pluginConfig:
                    additionalProperties:
                      description: PluginConfig has one plugin's settings.
                      properties:
                        configuration:
                          description: Configuration has the plugin's settings. Each
                            plugin takes only its own fields.
                          properties:
                            activeDeadlineSecondsLimit:
                              description: ActiveDeadlineSecondsLimit is the longest
                                that a pod may run if its restartPolicy is Never or
                                OnFailure.
                              format: int64
                              type: integer
                              x-kubernetes-validations:
                              - message: must be from 1 to 2147483647
                                rule: self >= 1 && self <= 2147483647
                            activeDeadlineSecondsOverride:
                              description: ActiveDeadlineSecondsOverride is another
                                spelling of activeDeadlineSecondsLimit.
                              format: int64
                              type: integer
                              x-kubernetes-validations:
                              - message: must be from 1 to 2147483647
                                rule: self >= 1 && self <= 2147483647
                            apiVersion:
                              description: APIVersion is ignored. It is accepted so
                                that OpenShift's configuration can be pasted.
                              type: string
                            cpuRequestToLimitPercent:
                              description: CPURequestToLimitPercent sets a container's
                                CPU request to this percentage of its CPU limit. Zero
                                turns that off.
                              format: int64
                              type: integer
                              x-kubernetes-validations:
                              - message: must be from 0 to 100
                                rule: self >= 0 && self <= 100
                            kind:
                              description: Kind is ignored. It is accepted so that
                                OpenShift's configuration can be pasted.
                              type: string
                            limitCPUToMemoryPercent:
                              description: |-
                                LimitCPUToMemoryPercent sets a container's CPU limit from its memory limit: 100 gives one core for each GiB. Zero
                                turns that off.
                              format: int64
                              type: integer
                              x-kubernetes-validations:
                              - message: must be from 0 to 1000000
                                rule: self >= 0 && self <= 1000000
                            memoryRequestToLimitPercent:
                              description: |-
                                MemoryRequestToLimitPercent sets a container's memory request to this percentage of its memory limit. Zero turns
                                that off.
                              format: int64
                              type: integer
                              x-kubernetes-validations:
                              - message: must be from 0 to 100
                                rule: self >= 0 && self <= 100
                          type: object
                      required:
                      - configuration
                      type: object
                    description: PluginConfig has each plugin's settings, under the
                      plugin's name.
                    maxProperties: 16
                    type: object
                    x-kubernetes-validations:
                    - message: unknown plugin; the known ones are autoscaling.openshift.io/ClusterResourceOverride
                        and autoscaling.openshift.io/RunOnceDuration
                      rule: self.all(name, name in ['autoscaling.openshift.io/ClusterResourceOverride',
                        'autoscaling.openshift.io/RunOnceDuration'])
                    - message: autoscaling.openshift.io/ClusterResourceOverride takes
                        only memoryRequestToLimitPercent, limitCPUToMemoryPercent
                        and cpuRequestToLimitPercent, of which one must be above 0
                      rule: '!(''autoscaling.openshift.io/ClusterResourceOverride''
                        in self) || [self[''autoscaling.openshift.io/ClusterResourceOverride''].configuration].all(c,
                        (has(c.memoryRequestToLimitPercent) && c.memoryRequestToLimitPercent
                        != 0 || has(c.limitCPUToMemoryPercent) && c.limitCPUToMemoryPercent
                        != 0 || has(c.cpuRequestToLimitPercent) && c.cpuRequestToLimitPercent
                        != 0) && !has(c.activeDeadlineSecondsLimit) && !has(c.activeDeadlineSecondsOverride))'
                    - message: autoscaling.openshift.io/RunOnceDuration takes only
                        activeDeadlineSecondsLimit, also spelt activeDeadlineSecondsOverride
                      rule: '!(''autoscaling.openshift.io/RunOnceDuration'' in self)
                        || [self[''autoscaling.openshift.io/RunOnceDuration''].configuration].all(c,
                        !has(c.memoryRequestToLimitPercent) && !has(c.limitCPUToMemoryPercent)
                        && !has(c.cpuRequestToLimitPercent) && (!has(c.activeDeadlineSecondsLimit)
                        || !has(c.activeDeadlineSecondsOverride) || c.activeDeadlineSecondsLimit
                        == c.activeDeadlineSecondsOverride))'
                type: object
                x-kubernetes-validations:
                - message: autoscaling.openshift.io/ClusterResourceOverride is enabled,
                    and needs an entry in pluginConfig
                  rule: '!has(self.enabledPlugins) || !(''autoscaling.openshift.io/ClusterResourceOverride''
                    in self.enabledPlugins) || has(self.pluginConfig) && ''autoscaling.openshift.io/ClusterResourceOverride''
                    in self.pluginConfig'
              argocd:
                description: ArgoCD is v1alpha1's spelling of integrations.argocd.
                properties:
                  clusterResourceWhitelist:
                    description: ClusterResourceWhitelist lists the only cluster-scoped
                      kinds that Argo CD may sync.
                    items:
                      description: GroupKind names a kind for Argo CD.
                      properties:
                        group:
                          description: 'Group is the API group: empty for the core
                            group, * for all.'
                          type: string
                        kind:
                          description: Kind is the kind's name, or * for all.
                          type: string
                      required:
                      - kind
                      type: object
                    type: array
                  enabled:
                    description: Enabled set to false turns AppProjects off.
                    type: boolean
                  namespace:
                    description: Namespace is Argo CD's namespace on the managed clusters.
                      Without it, no AppProject is made.
                    type: string
                  namespaceResourceBlacklist:
                    description: NamespaceResourceBlacklist lists the namespaced kinds
                      that Argo CD may not sync.
                    items:
                      description: GroupKind names a kind for Argo CD.
                      properties:
                        group:
                          description: 'Group is the API group: empty for the core
                            group, * for all.'
                          type: string
                        kind:
                          description: Kind is the kind's name, or * for all.
                          type: string
                      required:
                      - kind
                      type: object
                    type: array
                type: object
              components:
                description: Components switches showback on, and sets its prices.
                properties:
                  showback:
                    description: Showback meters what tenants request.
                    type: boolean
                  showbackOpts:
                    description: ShowbackOpts sets showback's prices and retention.
                    properties:
                      custom:
                        description: Custom replaces the default prices. Prices are
                          in any one currency.
                        properties:
                          CPU:
                            description: CPU is the price of a core-hour.
                            x-kubernetes-preserve-unknown-fields: true
                          GPU:
                            description: GPU is the price of a GPU-hour.
                            x-kubernetes-preserve-unknown-fields: true
                          RAM:
                            description: RAM is the price of a GiB-hour of memory.
                            x-kubernetes-preserve-unknown-fields: true
                          devices:
                            additionalProperties:
                              description: Scalar is text that may also be written
                                as an unquoted number or boolean.
                              x-kubernetes-preserve-unknown-fields: true
                            description: Devices has the price of an hour of each
                              other device, under its name, such as nvidia.com/mig-1g.5gb.
                            type: object
                          storage:
                            description: Storage is the price of a GiB-hour of volumes.
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      retentionPeriod:
                        description: RetentionPeriod is how long history is kept,
                          in days, weeks or years, such as 26w or 2y. It defaults
                          to 90d.
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              integrations:
                description: Integrations connect tenants to other software.
                properties:
                  argocd:
                    description: ArgoCD gives an AppProject to each Tenant that asks
                      for one.
                    properties:
                      clusterResourceWhitelist:
                        description: ClusterResourceWhitelist lists the only cluster-scoped
                          kinds that Argo CD may sync.
                        items:
                          description: GroupKind names a kind for Argo CD.
                          properties:
                            group:
                              description: 'Group is the API group: empty for the
                                core group, * for all.'
                              type: string
                            kind:
                              description: Kind is the kind's name, or * for all.
                              type: string
                          required:
                          - kind
                          type: object
                        type: array
                      enabled:
                        description: Enabled set to false turns AppProjects off.
                        type: boolean
                      namespace:
                        description: Namespace is Argo CD's namespace on the managed
                          clusters. Without it, no AppProject is made.
                        type: string
                      namespaceResourceBlacklist:
                        description: NamespaceResourceBlacklist lists the namespaced
                          kinds that Argo CD may not sync.
                        items:
                          description: GroupKind names a kind for Argo CD.
                          properties:
                            group:
                              description: 'Group is the API group: empty for the
                                core group, * for all.'
                              type: string
                            kind:
                              description: Kind is the kind's name, or * for all.
                              type: string
                          required:
                          - kind
                          type: object
                        type: array
                    type: object
                  keycloak:
                    description: Keycloak is accepted, and not acted on.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  vault:
                    description: Vault is accepted, and not acted on.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              metadata:
                description: Metadata is put on every tenant's namespaces.
                properties:
                  groups:
                    description: 'Groups is accepted, and not acted on: no Groups
                      are generated.'
                    properties:
                      annotations:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Annotations are put on each namespace.
                        type: object
                      labels:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Labels are put on each namespace.
                        type: object
                    type: object
                  namespaces:
                    description: Namespaces is the metadata for every namespace of
                      a tenant.
                    properties:
                      annotations:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Annotations are put on each namespace.
                        type: object
                      labels:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Labels are put on each namespace.
                        type: object
                    type: object
                  sandbox:
                    description: Sandbox is another spelling of sandboxes.
                    properties:
                      annotations:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Annotations are put on each namespace.
                        type: object
                      labels:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Labels are put on each namespace.
                        type: object
                    type: object
                  sandboxes:
                    description: Sandboxes is the metadata for sandboxes. In a value,
                      {{ TENANT.USERNAME }} becomes the user's name.
                    properties:
                      annotations:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Annotations are put on each namespace.
                        type: object
                      labels:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Labels are put on each namespace.
                        type: object
                    type: object
                type: object
              nexus:
                description: Nexus is accepted, and not acted on.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              openshift:
                description: OpenShift is v1alpha1's spelling of metadata and accessControl.privileged.
                properties:
                  clusterAdminGroups:
                    description: ClusterAdminGroups is v1alpha1's spelling of accessControl.privileged.groups.
                    items:
                      type: string
                    type: array
                  group:
                    description: Group is v1alpha1's spelling of metadata.groups.
                    properties:
                      annotations:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Annotations are put on each namespace.
                        type: object
                      labels:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Labels are put on each namespace.
                        type: object
                    type: object
                  namespaceAccessPolicy:
                    description: NamespaceAccessPolicy is accepted, and not acted
                      on.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  privilegedNamespaces:
                    description: PrivilegedNamespaces is v1alpha1's spelling of accessControl.privileged.namespaces.
                    items:
                      description: |-
                        Pattern is a Go regular expression, which matches anywhere in a name unless it has ^ and $.
                        An empty one matches nothing.
                      maxLength: 512
                      type: string
                      x-kubernetes-validations:
                      - message: must be a Go regular expression
                        rule: '''a''.matches(self) == ''a''.matches(self)'
                    maxItems: 200
                    type: array
                  privilegedServiceAccounts:
                    description: PrivilegedServiceAccounts is v1alpha1's spelling
                      of accessControl.privileged.serviceAccounts.
                    items:
                      description: |-
                        Pattern is a Go regular expression, which matches anywhere in a name unless it has ^ and $.
                        An empty one matches nothing.
                      maxLength: 512
                      type: string
                      x-kubernetes-validations:
                      - message: must be a Go regular expression
                        rule: '''a''.matches(self) == ''a''.matches(self)'
                    maxItems: 200
                    type: array
                  project:
                    description: Project is v1alpha1's spelling of metadata.namespaces.
                    properties:
                      annotations:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Annotations are put on each namespace.
                        type: object
                      labels:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Labels are put on each namespace.
                        type: object
                    type: object
                  sandbox:
                    description: Sandbox is v1alpha1's spelling of metadata.sandboxes.
                    properties:
                      annotations:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Annotations are put on each namespace.
                        type: object
                      labels:
                        additionalProperties:
                          description: Scalar is text that may also be written as
                            an unquoted number or boolean.
                          x-kubernetes-preserve-unknown-fields: true
                        description: Labels are put on each namespace.
                        type: object
                    type: object
                type: object
              provision:
                description: Provision is v1alpha1's spelling of components.
                properties:
                  showback:
                    description: Showback meters what tenants request.
                    type: boolean
                  showbackOpts:
                    description: ShowbackOpts sets showback's prices and retention.
                    properties:
                      custom:
                        description: Custom replaces the default prices. Prices are
                          in any one currency.
                        properties:
                          CPU:
                            description: CPU is the price of a core-hour.
                            x-kubernetes-preserve-unknown-fields: true
                          GPU:
                            description: GPU is the price of a GPU-hour.
                            x-kubernetes-preserve-unknown-fields: true
                          RAM:
                            description: RAM is the price of a GiB-hour of memory.
                            x-kubernetes-preserve-unknown-fields: true
                          devices:
                            additionalProperties:
                              description: Scalar is text that may also be written
                                as an unquoted number or boolean.
                              x-kubernetes-preserve-unknown-fields: true
                            description: Devices has the price of an hour of each
                              other device, under its name, such as nvidia.com/mig-1g.5gb.
                            type: object
                          storage:
                            description: Storage is the price of a GiB-hour of volumes.
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      retentionPeriod:
                        description: RetentionPeriod is how long history is kept,
                          in days, weeks or years, such as 26w or 2y. It defaults
                          to 90d.
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              rhsso:
                description: RHSSO is accepted, and not acted on.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              takeOverMTO:
                description: |-
                  TakeOverMTO adopts or replaces, on every cluster, what Multi Tenant Operator has made there for a Tenant of the same
                  name. Without it, those objects are only named in the Tenant's status.
                type: boolean
              tenantPolicies:
                description: TenantPolicies are the restrictions that apply to every
                  tenant.
                properties:
                  network:
                    description: Network limits how tenants' pods can be reached.
                    properties:
                      disableHostPorts:
                        description: DisableHostPorts refuses pods that have a host
                          port or use the host's network, in tenants' namespaces.
                        type: boolean
                      disableIntraTenantNetworking:
                        description: |-
                          DisableIntraTenantNetworking keeps each tenant's pods from being reached by those of other tenants. Despite its
                          name, it leaves traffic within a tenant open.
                        type: boolean
                      disableNodePortServices:
                        description: DisableNodePortServices refuses Services that
                          open node ports, in tenants' namespaces.
                        type: boolean
                    type: object
                type: object
              tenantRoles:
                description: TenantRoles is v1alpha1's spelling of accessControl.rbac.tenantRoles.
                properties:
                  custom:
                    description: |-
                      Custom entries replace the default roles in the namespaces that they select. If several match, their roles add
                      up.
                    items:
                      description: CustomRoles are the roles for some namespaces.
                      properties:
                        editor:
                          description: Editor has the roles of a tenant's editors.
                          properties:
                            clusterRoles:
                              description: ClusterRoles are names of ClusterRoles
                                on the managed clusters. An empty list grants nothing.
                              items:
                                type: string
                              type: array
                          type: object
                        labelSelector:
                          description: LabelSelector picks the namespaces by their
                            labels on the managed cluster.
                          properties:
                            matchExpressions:
                              description: MatchExpressions are tests that a namespace's
                                labels must all pass.
                              items:
                                description: LabelRequirement is a test of one label.
                                properties:
                                  key:
                                    description: Key is the label's name.
                                    type: string
                                  operator:
                                    description: Operator is In, NotIn, Exists or
                                      DoesNotExist.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    description: Values are what In and NotIn compare
                                      the label with.
                                    items:
                                      description: Scalar is text that may also be
                                        written as an unquoted number or boolean.
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                description: Scalar is text that may also be written
                                  as an unquoted number or boolean.
                                x-kubernetes-preserve-unknown-fields: true
                              description: MatchLabels are labels that a namespace
                                must all have.
                              type: object
                          type: object
                        owner:
                          description: Owner has the roles of a tenant's owners.
                          properties:
                            clusterRoles:
                              description: ClusterRoles are names of ClusterRoles
                                on the managed clusters. An empty list grants nothing.
                              items:
                                type: string
                              type: array
                          type: object
                        viewer:
                          description: Viewer has the roles of a tenant's viewers.
                          properties:
                            clusterRoles:
                              description: ClusterRoles are names of ClusterRoles
                                on the managed clusters. An empty list grants nothing.
                              items:
                                type: string
                              type: array
                          type: object
                      required:
                      - labelSelector
                      type: object
                    type: array
                  default:
                    description: Default applies in the namespaces that no custom
                      entry selects. Left out, the roles are admin, edit and view.
                    properties:
                      editor:
                        description: Editor has the roles of a tenant's editors.
                        properties:
                          clusterRoles:
                            description: ClusterRoles are names of ClusterRoles on
                              the managed clusters. An empty list grants nothing.
                            items:
                              type: string
                            type: array
                        type: object
                      owner:
                        description: Owner has the roles of a tenant's owners.
                        properties:
                          clusterRoles:
                            description: ClusterRoles are names of ClusterRoles on
                              the managed clusters. An empty list grants nothing.
                            items:
                              type: string
                            type: array
                        type: object
                      viewer:
                        description: Viewer has the roles of a tenant's viewers.
                        properties:
                          clusterRoles:
                            description: ClusterRoles are names of ClusterRoles on
                              the managed clusters. An empty list grants nothing.
                            items:
                              type: string
                            type: array
                        type: object
                    type: object
                type: object
              vault:
                description: Vault is accepted, and not acted on.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status says whether they are valid and in use.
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
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    controller-gen.kubebuilder.io/version: v0.20.1
  name: templates.tenantoperator.stakater.com
spec:
  group: tenantoperator.stakater.com
  names:
    categories:
    - fleetward
    kind: Template
    listKind: TemplateList
    plural: templates
    singular: template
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
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Template is a set of objects that Tenants can put into their
          namespaces. Its fields are at the top, and not in a spec.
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
          parameters:
            description: Parameters are values that each instance can set. Manifests
              refer to one as ${NAME} or "${{NAME}}".
            items:
              description: Parameter is a value that each use of a Template may choose.
              properties:
                name:
                  description: Name is the name by which manifests refer to the parameter.
                  type: string
                required:
                  description: Required makes each instance supply a value.
                  type: boolean
                validation:
                  description: Validation is a Go regular expression that the value
                    must match. Anchor it with ^ and $.
                  type: string
                value:
                  description: Value is the parameter's default.
                  x-kubernetes-preserve-unknown-fields: true
              required:
              - name
              type: object
            type: array
          resources:
            description: Resources are the objects that the Template makes.
            properties:
              gotemplate:
                description: |-
                  GoTemplate is a Go template that prints more such objects, as YAML documents. It can call Sprig's functions, and
                  reads a parameter as .NAME.
                type: string
              helm:
                description: Helm is a chart. The hub renders it for each namespace,
                  and its objects are added to the others.
                properties:
                  chart:
                    description: Chart says where the chart is.
                    properties:
                      repository:
                        description: Repository names one version of a chart in a
                          repository.
                        properties:
                          caBundle:
                            description: CABundle has certificates in PEM. They are
                              trusted for this chart, beside the public authorities.
                            type: string
                          digest:
                            description: Digest is the SHA-256 of the chart's archive,
                              as sha256:HEX. If it is set, any other content is refused.
                            type: string
                          name:
                            description: Name is the chart's name. It must be set.
                            type: string
                          password:
                            description: Password says where the password or token
                              for the repository is.
                            properties:
                              key:
                                description: Key is the key in the Secret's data.
                                type: string
                              name:
                                description: Name is the Secret's name.
                                type: string
                              namespace:
                                description: Namespace has the Secret. It defaults
                                  to the one that Fleetward's hub runs in.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          repoUrl:
                            description: RepoURL begins with https://, http:// or
                              oci://. It must be set. An OCI address may end in the
                              chart's name.
                            type: string
                          username:
                            description: Username says where the user name for the
                              repository is.
                            properties:
                              key:
                                description: Key is the key in the Secret's data.
                                type: string
                              name:
                                description: Name is the Secret's name.
                                type: string
                              namespace:
                                description: Namespace has the Secret. It defaults
                                  to the one that Fleetward's hub runs in.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          version:
                            description: Version is the chart's exact version, such
                              as 1.2.3. It must be set.
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                    type: object
                  releaseName:
                    description: ReleaseName is what the chart reads as .Release.Name.
                      It defaults to the Template's name.
                    type: string
                  setValues:
                    description: SetValues are applied over the values, in order,
                      as with helm's --set.
                    items:
                      description: HelmSetValue sets one of a chart's values.
                      properties:
                        forceString:
                          description: ForceString keeps the value as text even if
                            it reads as a number or a boolean, as --set-string does.
                          type: boolean
                        name:
                          description: Name is the value's path, such as image.tag
                            or hosts[0].
                          type: string
                        value:
                          description: Value is read as helm's --set reads it.
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                    type: array
                  values:
                    description: Values is text in YAML, as in a file for helm's --values.
                    type: string
                type: object
              manifests:
                description: Manifests are namespaced objects. Each is made in every
                  namespace that an instance selects.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              resourceMappings:
                description: |-
                  ResourceMappings names Secrets and ConfigMaps of the managed cluster. Each is copied into every namespace that an
                  instance selects, and never reaches the hub.
                properties:
                  configMaps:
                    description: ConfigMaps are the ConfigMaps to copy.
                    items:
                      description: Original is an object that is copied.
                      properties:
                        name:
                          description: Name is the name of the original, and of its
                            copies.
                          type: string
                        namespace:
                          description: Namespace has the original. It must be privileged,
                            or listed by the Tenant that gets the copies.
                          type: string
                      required:
                      - name
                      - namespace
                      type: object
                    type: array
                  secrets:
                    description: Secrets are the Secrets to copy.
                    items:
                      description: Original is an object that is copied.
                      properties:
                        name:
                          description: Name is the name of the original, and of its
                            copies.
                          type: string
                        namespace:
                          description: Namespace has the original. It must be privileged,
                            or listed by the Tenant that gets the copies.
                          type: string
                      required:
                      - name
                      - namespace
                      type: object
                    type: array
                type: object
            type: object
          spec:
            description: Spec has no fields. Templates that are exported from Multi
              Tenant Operator have an empty one.
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status says whether the template is valid.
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
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    controller-gen.kubebuilder.io/version: v0.20.1
  name: tenants.tenantoperator.stakater.com
spec:
  conversion:
    strategy: None
  group: tenantoperator.stakater.com
  names:
    categories:
    - fleetward
    kind: Tenant
    listKind: TenantList
    plural: tenants
    singular: tenant
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - description: Clusters that are ready, of all that the tenant is on
      jsonPath: .status.summary.progress
      name: Clusters
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.quota
      name: Quota
      priority: 1
      type: string
    - description: Cost so far this month, on all clusters
      jsonPath: .status.showback.cost
      name: Cost
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - description: Whether a tenant with a schedule is awake or asleep
      jsonPath: .status.summary.hibernation
      name: Hibernation
      type: string
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: Tenant is a team's namespaces, members, quota and policy, on
          many clusters.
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
            description: Spec says what the team gets on each cluster.
            properties:
              accessControl:
                description: AccessControl is v1beta3's place for owners, editors
                  and viewers.
                properties:
                  editors:
                    description: Editors is v1beta3's spelling of spec.editors.
                    properties:
                      groups:
                        description: Groups are group names.
                        items:
                          type: string
                        type: array
                      users:
                        description: Users are user names.
                        items:
                          type: string
                        type: array
                    type: object
                  owners:
                    description: Owners is v1beta3's spelling of spec.owners.
                    properties:
                      groups:
                        description: Groups are group names.
                        items:
                          type: string
                        type: array
                      users:
                        description: Users are user names.
                        items:
                          type: string
                        type: array
                    type: object
                  viewers:
                    description: Viewers is v1beta3's spelling of spec.viewers.
                    properties:
                      groups:
                        description: Groups are group names.
                        items:
                          type: string
                        type: array
                      users:
                        description: Users are user names.
                        items:
                          type: string
                        type: array
                    type: object
                type: object
              argocd:
                description: ArgoCD gives the tenant an Argo CD AppProject on each
                  cluster.
                properties:
                  appProject:
                    description: AppProject limits the kinds that may be synced. Its
                      lists replace those of the IntegrationConfig.
                    properties:
                      clusterResourceWhitelist:
                        description: ClusterResourceWhitelist lists the only cluster-scoped
                          kinds that Argo CD may sync.
                        items:
                          description: GroupKind names a kind for Argo CD.
                          properties:
                            group:
                              description: 'Group is the API group: empty for the
                                core group, * for all.'
                              type: string
                            kind:
                              description: Kind is the kind's name, or * for all.
                              type: string
                          required:
                          - kind
                          type: object
                        type: array
                      namespaceResourceBlacklist:
                        description: NamespaceResourceBlacklist lists the namespaced
                          kinds that Argo CD may not sync.
                        items:
                          description: GroupKind names a kind for Argo CD.
                          properties:
                            group:
                              description: 'Group is the API group: empty for the
                                core group, * for all.'
                              type: string
                            kind:
                              description: Kind is the kind's name, or * for all.
                              type: string
                          required:
                          - kind
                          type: object
                        type: array
                    type: object
                  sourceRepos:
                    description: SourceRepos are the only repositories that the project's
                      Applications may come from.
                    items:
                      type: string
                    type: array
                type: object
              commonMetadata:
                description: CommonMetadata is put on all of the tenant's namespaces.
                properties:
                  annotations:
                    additionalProperties:
                      description: Scalar is text that may also be written as an unquoted
                        number or boolean.
                      x-kubernetes-preserve-unknown-fields: true
                    description: Annotations are put on each namespace.
                    type: object
                  labels:
                    additionalProperties:
                      description: Scalar is text that may also be written as an unquoted
                        number or boolean.
                      x-kubernetes-preserve-unknown-fields: true
                    description: Labels are put on each namespace.
                    type: object
                type: object
              desc:
                description: Desc describes the tenant to whoever reads it. It reaches
                  no cluster.
                type: string
              editors:
                description: Editors get the ClusterRole edit in the tenant's namespaces,
                  unless the IntegrationConfig names other roles.
                properties:
                  groups:
                    description: Groups are group names.
                    items:
                      type: string
                    type: array
                  users:
                    description: Users are user names.
                    items:
                      type: string
                    type: array
                type: object
              hibernation:
                description: Hibernation scales the tenant's workloads to zero and
                  back on a schedule.
                properties:
                  sleepSchedule:
                    description: SleepSchedule says when to sleep, as the five fields
                      of a crontab line or a short form such as @daily.
                    type: string
                  timeZone:
                    description: TimeZone is the time zone of both schedules, such
                      as Europe/Berlin. It defaults to UTC.
                    type: string
                  wakeSchedule:
                    description: WakeSchedule says when to wake, as the five fields
                      of a crontab line or a short form such as @daily.
                    type: string
                required:
                - sleepSchedule
                - wakeSchedule
                type: object
              hostValidationConfig:
                description: HostValidationConfig limits the hosts of Ingresses, OpenShift's
                  Routes, and the Gateway API's routes and listeners.
                properties:
                  allowed:
                    description: Allowed has exact hosts. The entry "" allows a rule,
                      route or listener that has no host, and a default backend.
                    items:
                      type: string
                    type: array
                  allowedRegex:
                    description: AllowedRegex also allows each host that it matches
                      as a whole. It has Go's syntax.
                    type: string
                  denyWildcards:
                    description: |-
                      DenyWildcards refuses wildcard hosts and rules that have no host, even if they are allowed otherwise. If it is the
                      only field, all other hosts are allowed.
                    type: boolean
                type: object
              imageRegistries:
                description: ImageRegistries limits where pods' images come from.
                properties:
                  allowed:
                    description: |-
                      Allowed has the registries' hosts, each with its port if images name one. The entry "" allows an image that names
                      no registry. An empty list allows no image.
                    items:
                      type: string
                    type: array
                type: object
              ingressClasses:
                description: IngressClasses limits the classes of Ingresses, and lets
                  members read those IngressClasses.
                properties:
                  allowed:
                    description: Allowed has the classes' names. The entry "" allows
                      an object that has no class. An empty list allows every class.
                    items:
                      type: string
                    type: array
                type: object
              integrations:
                description: Integrations is another place for argocd.
                properties:
                  argocd:
                    description: ArgoCD is used if the Tenant has no spec.argocd.
                    properties:
                      appProject:
                        description: AppProject limits the kinds that may be synced.
                          Its lists replace those of the IntegrationConfig.
                        properties:
                          clusterResourceWhitelist:
                            description: ClusterResourceWhitelist lists the only cluster-scoped
                              kinds that Argo CD may sync.
                            items:
                              description: GroupKind names a kind for Argo CD.
                              properties:
                                group:
                                  description: 'Group is the API group: empty for
                                    the core group, * for all.'
                                  type: string
                                kind:
                                  description: Kind is the kind's name, or * for all.
                                  type: string
                              required:
                              - kind
                              type: object
                            type: array
                          namespaceResourceBlacklist:
                            description: NamespaceResourceBlacklist lists the namespaced
                              kinds that Argo CD may not sync.
                            items:
                              description: GroupKind names a kind for Argo CD.
                              properties:
                                group:
                                  description: 'Group is the API group: empty for
                                    the core group, * for all.'
                                  type: string
                                kind:
                                  description: Kind is the kind's name, or * for all.
                                  type: string
                              required:
                              - kind
                              type: object
                            type: array
                        type: object
                      sourceRepos:
                        description: SourceRepos are the only repositories that the
                          project's Applications may come from.
                        items:
                          type: string
                        type: array
                    type: object
                type: object
              namespacePolicy:
                description: NamespacePolicy limits the namespaces that owners make.
                properties:
                  max:
                    description: |-
                      Max is the number of namespaces on one cluster at which owners can make no more, and no more join. Listed
                      namespaces and sandboxes count towards it, and are made even past it.
                    format: int32
                    minimum: 0
                    type: integer
                  requirePrefix:
                    description: RequirePrefix makes owners begin the name of a new
                      namespace with the tenant's name and a hyphen.
                    type: boolean
                type: object
              namespaces:
                description: Namespaces lists the namespaces to create on each cluster.
                properties:
                  metadata:
                    description: Metadata is v1beta3's place for the namespaces' labels
                      and annotations.
                    properties:
                      common:
                        description: Common is v1beta3's spelling of spec.commonMetadata.
                        properties:
                          annotations:
                            additionalProperties:
                              description: Scalar is text that may also be written
                                as an unquoted number or boolean.
                              x-kubernetes-preserve-unknown-fields: true
                            description: Annotations are put on each namespace.
                            type: object
                          labels:
                            additionalProperties:
                              description: Scalar is text that may also be written
                                as an unquoted number or boolean.
                              x-kubernetes-preserve-unknown-fields: true
                            description: Labels are put on each namespace.
                            type: object
                        type: object
                      sandbox:
                        description: Sandbox is v1beta3's spelling of spec.sandboxMetadata.
                        properties:
                          annotations:
                            additionalProperties:
                              description: Scalar is text that may also be written
                                as an unquoted number or boolean.
                              x-kubernetes-preserve-unknown-fields: true
                            description: Annotations are put on each namespace.
                            type: object
                          labels:
                            additionalProperties:
                              description: Scalar is text that may also be written
                                as an unquoted number or boolean.
                              x-kubernetes-preserve-unknown-fields: true
                            description: Labels are put on each namespace.
                            type: object
                        type: object
                      specific:
                        description: Specific is v1beta3's spelling of spec.specificMetadata.
                        items:
                          description: SpecificMetadata is labels and annotations
                            for some namespaces.
                          properties:
                            annotations:
                              additionalProperties:
                                description: Scalar is text that may also be written
                                  as an unquoted number or boolean.
                                x-kubernetes-preserve-unknown-fields: true
                              description: Annotations are put on each namespace.
                              type: object
                            labels:
                              additionalProperties:
                                description: Scalar is text that may also be written
                                  as an unquoted number or boolean.
                                x-kubernetes-preserve-unknown-fields: true
                              description: Labels are put on each namespace.
                              type: object
                            namespaces:
                              description: Namespaces are the namespaces' full names,
                                including any tenant prefix.
                              items:
                                type: string
                              type: array
                          type: object
                        type: array
                    type: object
                  onDeletePurgeNamespaces:
                    description: OnDeletePurgeNamespaces is v1beta3's spelling of
                      spec.onDelete.cleanNamespaces.
                    type: boolean
                  sandboxes:
                    description: Sandboxes is v1beta3's spelling of spec.sandboxConfig.
                    properties:
                      enabled:
                        description: Enabled turns sandboxes on.
                        type: boolean
                      private:
                        description: Private gives only a sandbox's own user access
                          to it. By default every member has access.
                        type: boolean
                    type: object
                  withTenantPrefix:
                    description: WithTenantPrefix creates the namespace <tenant>-<entry>
                      for each entry.
                    items:
                      type: string
                    type: array
                  withoutTenantPrefix:
                    description: WithoutTenantPrefix creates a namespace with exactly
                      the name of each entry.
                    items:
                      type: string
                    type: array
                type: object
              onDelete:
                description: OnDelete says what is deleted with the Tenant. Access
                  is always revoked.
                properties:
                  cleanAppProject:
                    description: CleanAppProject set to false leaves the AppProject
                      in place, without its roles. It defaults to true.
                    type: boolean
                  cleanNamespaces:
                    description: |-
                      CleanNamespaces deletes the tenant's namespaces, with everything in them, on the clusters that the spec selects.
                      It spares namespaces that another Tenant lists.
                    type: boolean
                type: object
              owners:
                description: |-
                  Owners get the ClusterRole admin in the tenant's namespaces, unless the IntegrationConfig names other roles. They
                  can also create and delete namespaces of the tenant.
                properties:
                  groups:
                    description: Groups are group names.
                    items:
                      type: string
                    type: array
                  users:
                    description: Users are user names.
                    items:
                      type: string
                    type: array
                type: object
              placementRefs:
                description: |-
                  PlacementRefs put the tenant on each cluster that any of these Placements selects. Without the field, the tenant
                  is on every cluster that has the addon, except the hub. An empty list selects no cluster.
                items:
                  description: PlacementRef names an OCM Placement.
                  properties:
                    name:
                      description: Name is the Placement's name.
                      type: string
                    namespace:
                      description: Namespace is the Placement's namespace. It defaults
                        to the namespace of the IntegrationConfig.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              podPriorityClasses:
                description: |-
                  PodPriorityClasses limits the priority classes of pods, and lets members read those PriorityClasses.
                  Kubernetes' system-node-critical and system-cluster-critical are refused unless it lists them.
                properties:
                  allowed:
                    description: Allowed has the classes' names. The entry "" allows
                      an object that has no class. An empty list allows every class.
                    items:
                      type: string
                    type: array
                type: object
              quota:
                description: Quota is the name of the Quota that limits the tenant.
                type: string
              sandbox:
                description: |-
                  Sandbox set to true is short for a sandboxConfig that is enabled and private. It is ignored if there is a
                  sandboxConfig.
                type: boolean
              sandboxConfig:
                description: SandboxConfig gives each owner and editor a namespace
                  of their own.
                properties:
                  enabled:
                    description: Enabled turns sandboxes on.
                    type: boolean
                  private:
                    description: Private gives only a sandbox's own user access to
                      it. By default every member has access.
                    type: boolean
                type: object
              sandboxMetadata:
                description: |-
                  SandboxMetadata is put on sandboxes, and overrides commonMetadata. In a value, {{ TENANT.USERNAME }} becomes the
                  user's name.
                properties:
                  annotations:
                    additionalProperties:
                      description: Scalar is text that may also be written as an unquoted
                        number or boolean.
                      x-kubernetes-preserve-unknown-fields: true
                    description: Annotations are put on each namespace.
                    type: object
                  labels:
                    additionalProperties:
                      description: Scalar is text that may also be written as an unquoted
                        number or boolean.
                      x-kubernetes-preserve-unknown-fields: true
                    description: Labels are put on each namespace.
                    type: object
                type: object
              serviceAccounts:
                description: ServiceAccounts limits the service accounts that pods
                  run as.
                properties:
                  denied:
                    description: Denied has the accounts' names. A pod that names
                      no account runs as default.
                    items:
                      type: string
                    type: array
                type: object
              specificMetadata:
                description: SpecificMetadata is put on the namespaces that each entry
                  names, and overrides all other metadata.
                items:
                  description: SpecificMetadata is labels and annotations for some
                    namespaces.
                  properties:
                    annotations:
                      additionalProperties:
                        description: Scalar is text that may also be written as an
                          unquoted number or boolean.
                        x-kubernetes-preserve-unknown-fields: true
                      description: Annotations are put on each namespace.
                      type: object
                    labels:
                      additionalProperties:
                        description: Scalar is text that may also be written as an
                          unquoted number or boolean.
                        x-kubernetes-preserve-unknown-fields: true
                      description: Labels are put on each namespace.
                      type: object
                    namespaces:
                      description: Namespaces are the namespaces' full names, including
                        any tenant prefix.
                      items:
                        type: string
                      type: array
                  type: object
                type: array
              storageClasses:
                description: StorageClasses limits the classes of volume claims, and
                  lets members read those StorageClasses.
                properties:
                  allowed:
                    description: Allowed has the classes' names. The entry "" allows
                      an object that has no class. An empty list allows every class.
                    items:
                      type: string
                    type: array
                type: object
              templateInstances:
                description: TemplateInstances put the objects of Templates into the
                  tenant's namespaces.
                items:
                  description: TemplateInstance is one use of a Template.
                  properties:
                    metadata:
                      description: 'Metadata is accepted, and not acted on: no TemplateInstance
                        object is made.'
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    parameters:
                      description: Parameters is another place for the instance's
                        spec.parameters.
                      items:
                        description: ParameterValue sets a parameter of a Template.
                        properties:
                          name:
                            description: Name is the parameter's name.
                            type: string
                          value:
                            description: Value is the parameter's value.
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                        - name
                        type: object
                      type: array
                    selector:
                      description: Selector picks the tenant's namespaces that get
                        the objects. By default all do.
                      properties:
                        matchExpressions:
                          description: MatchExpressions are tests that a namespace's
                            labels must all pass.
                          items:
                            description: LabelRequirement is a test of one label.
                            properties:
                              key:
                                description: Key is the label's name.
                                type: string
                              operator:
                                description: Operator is In, NotIn, Exists or DoesNotExist.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: Values are what In and NotIn compare
                                  the label with.
                                items:
                                  description: Scalar is text that may also be written
                                    as an unquoted number or boolean.
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            description: Scalar is text that may also be written as
                              an unquoted number or boolean.
                            x-kubernetes-preserve-unknown-fields: true
                          description: MatchLabels are labels that a namespace must
                            all have.
                          type: object
                      type: object
                    spec:
                      description: Spec names the Template, and sets its parameters.
                      properties:
                        parameters:
                          description: Parameters override the Template's defaults.
                          items:
                            description: ParameterValue sets a parameter of a Template.
                            properties:
                              name:
                                description: Name is the parameter's name.
                                type: string
                              value:
                                description: Value is the parameter's value.
                                x-kubernetes-preserve-unknown-fields: true
                            required:
                            - name
                            type: object
                          type: array
                        sync:
                          description: Sync makes the objects follow later edits of
                            the Template, and undoes edits to them on the cluster.
                          type: boolean
                        template:
                          description: Template is the Template's name.
                          type: string
                      required:
                      - template
                      type: object
                  required:
                  - spec
                  type: object
                type: array
              viewers:
                description: Viewers get the ClusterRole view in the tenant's namespaces,
                  unless the IntegrationConfig names other roles.
                properties:
                  groups:
                    description: Groups are group names.
                    items:
                      type: string
                    type: array
                  users:
                    description: Users are user names.
                    items:
                      type: string
                    type: array
                type: object
            required:
            - quota
            type: object
            x-kubernetes-validations:
            - fieldPath: .owners
              message: 'spec.accessControl.owners sets the same thing: remove spec.owners.
                If your file has only one of the two, the other is stored: patch that
                to null'
              rule: '!(has(self.owners) && has(self.accessControl) && has(self.accessControl.owners))'
            - fieldPath: .editors
              message: 'spec.accessControl.editors sets the same thing: remove spec.editors.
                If your file has only one of the two, the other is stored: patch that
                to null'
              rule: '!(has(self.editors) && has(self.accessControl) && has(self.accessControl.editors))'
            - fieldPath: .viewers
              message: 'spec.accessControl.viewers sets the same thing: remove spec.viewers.
                If your file has only one of the two, the other is stored: patch that
                to null'
              rule: '!(has(self.viewers) && has(self.accessControl) && has(self.accessControl.viewers))'
            - fieldPath: .sandboxConfig
              message: 'spec.namespaces.sandboxes sets the same thing: remove spec.sandboxConfig.
                If your file has only one of the two, the other is stored: patch that
                to null'
              rule: '!(has(self.sandboxConfig) && has(self.namespaces) && has(self.namespaces.sandboxes))'
            - fieldPath: .sandbox
              message: 'spec.namespaces.sandboxes sets the same thing: remove spec.sandbox.
                If your file has only one of the two, the other is stored: patch that
                to null'
              rule: '!(has(self.sandbox) && has(self.namespaces) && has(self.namespaces.sandboxes))'
            - fieldPath: .commonMetadata
              message: 'spec.namespaces.metadata.common sets the same thing: remove
                spec.commonMetadata. If your file has only one of the two, the other
                is stored: patch that to null'
              rule: '!(has(self.commonMetadata) && has(self.namespaces) && has(self.namespaces.metadata)
                && has(self.namespaces.metadata.common))'
            - fieldPath: .sandboxMetadata
              message: 'spec.namespaces.metadata.sandbox sets the same thing: remove
                spec.sandboxMetadata. If your file has only one of the two, the other
                is stored: patch that to null'
              rule: '!(has(self.sandboxMetadata) && has(self.namespaces) && has(self.namespaces.metadata)
                && has(self.namespaces.metadata.sandbox))'
            - fieldPath: .specificMetadata
              message: 'spec.namespaces.metadata.specific sets the same thing: remove
                spec.specificMetadata. If your file has only one of the two, the other
                is stored: patch that to null'
              rule: '!(has(self.specificMetadata) && has(self.namespaces) && has(self.namespaces.metadata)
                && has(self.namespaces.metadata.specific))'
            - fieldPath: .onDelete.cleanNamespaces
              message: 'spec.namespaces.onDeletePurgeNamespaces sets the same thing:
                remove spec.onDelete.cleanNamespaces. If your file has only one of
                the two, the other is stored: patch that to null'
              rule: '!(has(self.onDelete) && has(self.onDelete.cleanNamespaces) &&
                has(self.namespaces) && has(self.namespaces.onDeletePurgeNamespaces))'
          status:
            default:
              observedGeneration: -1
            description: Status says whether that is in force on the clusters.
            properties:
              clusters:
                description: Clusters has an entry for each cluster, failures first.
                items:
                  description: ClusterStatus is a tenant's state on one cluster.
                  properties:
                    applied:
                      description: Applied is the number of objects that are in force
                        as the current spec describes them.
                      format: int32
                      type: integer
                    failed:
                      description: Failed is the number of objects that could not
                        be applied. Those neither applied nor failed are on their
                        way.
                      format: int32
                      type: integer
                    failures:
                      description: Failures lists the first failed objects. Those
                        that cause other failures come first.
                      items:
                        description: FailedObject is an object that could not be applied.
                        properties:
                          kind:
                            description: Kind is the object's kind.
                            type: string
                          message:
                            description: Message gives the cause. If the API server
                              refused the object, it has the server's message.
                            type: string
                          name:
                            description: Name is the object's name.
                            type: string
                          namespace:
                            description: Namespace is the object's namespace. It is
                              empty for a cluster-scoped object.
                            type: string
                          reason:
                            description: Reason is the kind of fault.
                            type: string
                        required:
                        - kind
                        - name
                        - reason
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    hibernation:
                      description: |-
                        Hibernation says whether the tenant sleeps there, and until when. For a cluster that is not reporting, it is the
                        last report.
                      properties:
                        excluded:
                          description: |-
                            Excluded names the namespaces and workloads that an annotation keeps awake while the tenant sleeps. It names up
                            to ten, and counts the rest.
                          type: string
                        nextChange:
                          description: NextChange is when the tenant next sleeps or
                            wakes. It is absent if that never happens.
                          format: date-time
                          type: string
                        sleeping:
                          description: Sleeping is the number of workloads that are
                            scaled down or suspended.
                          format: int32
                          type: integer
                        state:
                          description: State is Awake or Asleep.
                          enum:
                          - Awake
                          - Asleep
                          type: string
                        uncheckedKinds:
                          description: |-
                            UncheckedKinds names up to ten of the cluster's kinds that could sleep, but on which the agent lacks rights. The
                            tenant may have no objects of those kinds.
                          type: string
                      required:
                      - state
                      type: object
                    leftovers:
                      description: Leftovers are the namespaces there that have the
                        tenant's label, and are released or being deleted.
                      properties:
                        released:
                          description: |-
                            Released names the first 20 namespaces that have left the spec. Each stays until an admin deletes it or removes
                            its label.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        releasedCount:
                          description: ReleasedCount is the number of all released
                            namespaces.
                          format: int32
                          type: integer
                        terminating:
                          description: Terminating lists up to 20 namespaces that
                            are being deleted. It prefers those whose deletion began
                            first.
                          items:
                            description: TerminatingNamespace is a namespace that
                              is being deleted.
                            properties:
                              cause:
                                description: Cause is what Kubernetes says is blocking
                                  the deletion, if anything.
                                type: string
                              name:
                                description: Name is the namespace's name.
                                type: string
                            required:
                            - name
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        terminatingCount:
                          description: TerminatingCount is the number of all namespaces
                            that are being deleted.
                          format: int32
                          type: integer
                      type: object
                    message:
                      description: Message gives the details of the reason.
                      type: string
                    name:
                      description: Name is the ManagedCluster's name.
                      type: string
                    namespaces:
                      description: Namespaces is the number of the tenant's namespaces
                        that are in force there.
                      format: int32
                      type: integer
                    objects:
                      description: Objects is the number of objects that the cluster
                        should have.
                      format: int32
                      type: integer
                    quota:
                      description: Quota is the tenant's budget on the cluster, and
                        its use in all namespaces together.
                      properties:
                        hard:
                          additionalProperties:
                            type: string
                          description: Hard is the limit on each resource.
                          type: object
                        used:
                          additionalProperties:
                            type: string
                          description: Used is the use of each resource.
                          type: object
                      type: object
                    ready:
                      description: Ready is True, False, or Unknown for a cluster
                        that is not reporting.
                      type: string
                    reason:
                      description: Reason says why the cluster is not ready.
                      type: string
                    warningCount:
                      description: WarningCount is the number of all warnings about
                        this cluster.
                      format: int32
                      type: integer
                    warnings:
                      description: Warnings lists the first warnings about this cluster.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - name
                  - ready
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              conditions:
                description: Conditions are Ready, Provisioned and QuotaReady, and
                  Stalled, Warning and Unsupported while they apply.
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
              deployedNamespaces:
                description: DeployedNamespaces names the listed namespaces that at
                  least one cluster has reported as the tenant's, sorted.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              deployedSandboxes:
                additionalProperties:
                  type: string
                description: |-
                  DeployedSandboxes has the name of each user's sandbox. It leaves out a user whose sandboxes have different names
                  on different clusters.
                type: object
              ingressClasses:
                description: IngressClasses names the IngressClasses that the tenant
                  may use.
                properties:
                  available:
                    description: |-
                      Available has the classes that the spec allows by name. If it allows all, these are the first 100 that any of the
                      tenant's clusters has.
                    items:
                      description: AvailableClass is a class that a tenant may use.
                      properties:
                        name:
                          description: Name is the class's name.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              invalidEntries:
                description: InvalidEntries lists the faults that affect every cluster.
                items:
                  description: InvalidEntry is a part of the spec, or of something
                    that it names, that cannot be used.
                  properties:
                    field:
                      description: Field is the path to the fault, such as spec.namespaces.withTenantPrefix[1].
                      type: string
                    message:
                      description: Message says what is wrong.
                      type: string
                    reason:
                      description: Reason is the kind of fault.
                      type: string
                  required:
                  - field
                  - message
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              managedNamespaces:
                description: ManagedNamespaces names the listed, sandbox, joined and
                  released namespaces of all clusters, sorted.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes. It is -1 before the first status.
                format: int64
                type: integer
              podPriorityClasses:
                description: PodPriorityClasses names the PriorityClasses that the
                  tenant may use.
                properties:
                  available:
                    description: |-
                      Available has the classes that the spec allows by name. If it allows all, these are the first 100 that any of the
                      tenant's clusters has.
                    items:
                      description: AvailableClass is a class that a tenant may use.
                      properties:
                        name:
                          description: Name is the class's name.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              quota:
                description: Quota names the tenant's Quota, while that exists and
                  is valid.
                properties:
                  available:
                    description: Available has one entry.
                    items:
                      description: AvailableQuota names a Quota.
                      properties:
                        name:
                          description: Name is the Quota's name.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              showback:
                description: Showback is the cost so far this month, while showback
                  is on.
                properties:
                  cost:
                    description: |-
                      Cost is the cost so far this month, with two decimals. Each day is priced at the prices that were in force on it.
                      The field is absent while today's prices are unknown.
                    type: string
                  message:
                    description: Message says why there is no cost.
                    type: string
                  month:
                    description: Month is the current month in UTC, such as 2026-03.
                    type: string
                  unmetered:
                    description: |-
                      Unmetered is the time, summed over clusters, that the cost leaves out because an agent was down, removed or not
                      reporting.
                    type: string
                  unpriced:
                    description: Unpriced names up to ten devices that the tenant
                      used, and that the cost leaves out for lack of a price.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - month
                type: object
              storageClasses:
                description: StorageClasses names the StorageClasses that the tenant
                  may use.
                properties:
                  available:
                    description: |-
                      Available has the classes that the spec allows by name. If it allows all, these are the first 100 that any of the
                      tenant's clusters has.
                    items:
                      description: AvailableClass is a class that a tenant may use.
                      properties:
                        name:
                          description: Name is the class's name.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              summary:
                description: Summary counts all clusters, including those that the
                  list of clusters has no room for.
                properties:
                  hibernation:
                    description: Hibernation is Awake or Asleep if all clusters agree.
                      Otherwise it has a count, as in "Asleep 1/2".
                    type: string
                  note:
                    description: Note says what was left out of the status's lists
                      to limit their size.
                    type: string
                  progress:
                    description: Progress is ready/total, for display.
                    type: string
                  ready:
                    description: Ready is the number of clusters on which all of the
                      current spec is in force.
                    format: int32
                    type: integer
                  total:
                    description: Total is the number of clusters.
                    format: int32
                    type: integer
                type: object
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - description: Clusters that are ready, of all that the tenant is on
      jsonPath: .status.summary.progress
      name: Clusters
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.quota
      name: Quota
      priority: 1
      type: string
    - description: Cost so far this month, on all clusters
      jsonPath: .status.showback.cost
      name: Cost
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - description: Whether a tenant with a schedule is awake or asleep
      jsonPath: .status.summary.hibernation
      name: Hibernation
      type: string
    name: v1beta3
    schema:
      openAPIV3Schema:
        description: Tenant is a team's namespaces, members, quota and policy, on
          many clusters.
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
            description: Spec says what the team gets on each cluster.
            properties:
              accessControl:
                description: AccessControl is v1beta3's place for owners, editors
                  and viewers.
                properties:
                  editors:
                    description: Editors is v1beta3's spelling of spec.editors.
                    properties:
                      groups:
                        description: Groups are group names.
                        items:
                          type: string
                        type: array
                      users:
                        description: Users are user names.
                        items:
                          type: string
                        type: array
                    type: object
                  owners:
                    description: Owners is v1beta3's spelling of spec.owners.
                    properties:
                      groups:
                        description: Groups are group names.
                        items:
                          type: string
                        type: array
                      users:
                        description: Users are user names.
                        items:
                          type: string
                        type: array
                    type: object
                  viewers:
                    description: Viewers is v1beta3's spelling of spec.viewers.
                    properties:
                      groups:
                        description: Groups are group names.
                        items:
                          type: string
                        type: array
                      users:
                        description: Users are user names.
                        items:
                          type: string
                        type: array
                    type: object
                type: object
              argocd:
                description: ArgoCD gives the tenant an Argo CD AppProject on each
                  cluster.
                properties:
                  appProject:
                    description: AppProject limits the kinds that may be synced. Its
                      lists replace those of the IntegrationConfig.
                    properties:
                      clusterResourceWhitelist:
                        description: ClusterResourceWhitelist lists the only cluster-scoped
                          kinds that Argo CD may sync.
                        items:
                          description: GroupKind names a kind for Argo CD.
                          properties:
                            group:
                              description: 'Group is the API group: empty for the
                                core group, * for all.'
                              type: string
                            kind:
                              description: Kind is the kind's name, or * for all.
                              type: string
                          required:
                          - kind
                          type: object
                        type: array
                      namespaceResourceBlacklist:
                        description: NamespaceResourceBlacklist lists the namespaced
                          kinds that Argo CD may not sync.
                        items:
                          description: GroupKind names a kind for Argo CD.
                          properties:
                            group:
                              description: 'Group is the API group: empty for the
                                core group, * for all.'
                              type: string
                            kind:
                              description: Kind is the kind's name, or * for all.
                              type: string
                          required:
                          - kind
                          type: object
                        type: array
                    type: object
                  sourceRepos:
                    description: SourceRepos are the only repositories that the project's
                      Applications may come from.
                    items:
                      type: string
                    type: array
                type: object
              commonMetadata:
                description: CommonMetadata is put on all of the tenant's namespaces.
                properties:
                  annotations:
                    additionalProperties:
                      description: Scalar is text that may also be written as an unquoted
                        number or boolean.
                      x-kubernetes-preserve-unknown-fields: true
                    description: Annotations are put on each namespace.
                    type: object
                  labels:
                    additionalProperties:
                      description: Scalar is text that may also be written as an unquoted
                        number or boolean.
                      x-kubernetes-preserve-unknown-fields: true
                    description: Labels are put on each namespace.
                    type: object
                type: object
              desc:
                description: Desc describes the tenant to whoever reads it. It reaches
                  no cluster.
                type: string
              editors:
                description: Editors get the ClusterRole edit in the tenant's namespaces,
                  unless the IntegrationConfig names other roles.
                properties:
                  groups:
                    description: Groups are group names.
                    items:
                      type: string
                    type: array
                  users:
                    description: Users are user names.
                    items:
                      type: string
                    type: array
                type: object
              hibernation:
                description: Hibernation scales the tenant's workloads to zero and
                  back on a schedule.
                properties:
                  sleepSchedule:
                    description: SleepSchedule says when to sleep, as the five fields
                      of a crontab line or a short form such as @daily.
                    type: string
                  timeZone:
                    description: TimeZone is the time zone of both schedules, such
                      as Europe/Berlin. It defaults to UTC.
                    type: string
                  wakeSchedule:
                    description: WakeSchedule says when to wake, as the five fields
                      of a crontab line or a short form such as @daily.
                    type: string
                required:
                - sleepSchedule
                - wakeSchedule
                type: object
              hostValidationConfig:
                description: HostValidationConfig limits the hosts of Ingresses, OpenShift's
                  Routes, and the Gateway API's routes and listeners.
                properties:
                  allowed:
                    description: Allowed has exact hosts. The entry "" allows a rule,
                      route or listener that has no host, and a default backend.
                    items:
                      type: string
                    type: array
                  allowedRegex:
                    description: AllowedRegex also allows each host that it matches
                      as a whole. It has Go's syntax.
                    type: string
                  denyWildcards:
                    description: |-
                      DenyWildcards refuses wildcard hosts and rules that have no host, even if they are allowed otherwise. If it is the
                      only field, all other hosts are allowed.
                    type: boolean
                type: object
              imageRegistries:
                description: ImageRegistries limits where pods' images come from.
                properties:
                  allowed:
                    description: |-
                      Allowed has the registries' hosts, each with its port if images name one. The entry "" allows an image that names
                      no registry. An empty list allows no image.
                    items:
                      type: string
                    type: array
                type: object
              ingressClasses:
                description: IngressClasses limits the classes of Ingresses, and lets
                  members read those IngressClasses.
                properties:
                  allowed:
                    description: Allowed has the classes' names. The entry "" allows
                      an object that has no class. An empty list allows every class.
                    items:
                      type: string
                    type: array
                type: object
              integrations:
                description: Integrations is another place for argocd.
                properties:
                  argocd:
                    description: ArgoCD is used if the Tenant has no spec.argocd.
                    properties:
                      appProject:
                        description: AppProject limits the kinds that may be synced.
                          Its lists replace those of the IntegrationConfig.
                        properties:
                          clusterResourceWhitelist:
                            description: ClusterResourceWhitelist lists the only cluster-scoped
                              kinds that Argo CD may sync.
                            items:
                              description: GroupKind names a kind for Argo CD.
                              properties:
                                group:
                                  description: 'Group is the API group: empty for
                                    the core group, * for all.'
                                  type: string
                                kind:
                                  description: Kind is the kind's name, or * for all.
                                  type: string
                              required:
                              - kind
                              type: object
                            type: array
                          namespaceResourceBlacklist:
                            description: NamespaceResourceBlacklist lists the namespaced
                              kinds that Argo CD may not sync.
                            items:
                              description: GroupKind names a kind for Argo CD.
                              properties:
                                group:
                                  description: 'Group is the API group: empty for
                                    the core group, * for all.'
                                  type: string
                                kind:
                                  description: Kind is the kind's name, or * for all.
                                  type: string
                              required:
                              - kind
                              type: object
                            type: array
                        type: object
                      sourceRepos:
                        description: SourceRepos are the only repositories that the
                          project's Applications may come from.
                        items:
                          type: string
                        type: array
                    type: object
                type: object
              namespacePolicy:
                description: NamespacePolicy limits the namespaces that owners make.
                properties:
                  max:
                    description: |-
                      Max is the number of namespaces on one cluster at which owners can make no more, and no more join. Listed
                      namespaces and sandboxes count towards it, and are made even past it.
                    format: int32
                    minimum: 0
                    type: integer
                  requirePrefix:
                    description: RequirePrefix makes owners begin the name of a new
                      namespace with the tenant's name and a hyphen.
                    type: boolean
                type: object
              namespaces:
                description: Namespaces lists the namespaces to create on each cluster.
                properties:
                  metadata:
                    description: Metadata is v1beta3's place for the namespaces' labels
                      and annotations.
                    properties:
                      common:
                        description: Common is v1beta3's spelling of spec.commonMetadata.
                        properties:
                          annotations:
                            additionalProperties:
                              description: Scalar is text that may also be written
                                as an unquoted number or boolean.
                              x-kubernetes-preserve-unknown-fields: true
                            description: Annotations are put on each namespace.
                            type: object
                          labels:
                            additionalProperties:
                              description: Scalar is text that may also be written
                                as an unquoted number or boolean.
                              x-kubernetes-preserve-unknown-fields: true
                            description: Labels are put on each namespace.
                            type: object
                        type: object
                      sandbox:
                        description: Sandbox is v1beta3's spelling of spec.sandboxMetadata.
                        properties:
                          annotations:
                            additionalProperties:
                              description: Scalar is text that may also be written
                                as an unquoted number or boolean.
                              x-kubernetes-preserve-unknown-fields: true
                            description: Annotations are put on each namespace.
                            type: object
                          labels:
                            additionalProperties:
                              description: Scalar is text that may also be written
                                as an unquoted number or boolean.
                              x-kubernetes-preserve-unknown-fields: true
                            description: Labels are put on each namespace.
                            type: object
                        type: object
                      specific:
                        description: Specific is v1beta3's spelling of spec.specificMetadata.
                        items:
                          description: SpecificMetadata is labels and annotations
                            for some namespaces.
                          properties:
                            annotations:
                              additionalProperties:
                                description: Scalar is text that may also be written
                                  as an unquoted number or boolean.
                                x-kubernetes-preserve-unknown-fields: true
                              description: Annotations are put on each namespace.
                              type: object
                            labels:
                              additionalProperties:
                                description: Scalar is text that may also be written
                                  as an unquoted number or boolean.
                                x-kubernetes-preserve-unknown-fields: true
                              description: Labels are put on each namespace.
                              type: object
                            namespaces:
                              description: Namespaces are the namespaces' full names,
                                including any tenant prefix.
                              items:
                                type: string
                              type: array
                          type: object
                        type: array
                    type: object
                  onDeletePurgeNamespaces:
                    description: OnDeletePurgeNamespaces is v1beta3's spelling of
                      spec.onDelete.cleanNamespaces.
                    type: boolean
                  sandboxes:
                    description: Sandboxes is v1beta3's spelling of spec.sandboxConfig.
                    properties:
                      enabled:
                        description: Enabled turns sandboxes on.
                        type: boolean
                      private:
                        description: Private gives only a sandbox's own user access
                          to it. By default every member has access.
                        type: boolean
                    type: object
                  withTenantPrefix:
                    description: WithTenantPrefix creates the namespace <tenant>-<entry>
                      for each entry.
                    items:
                      type: string
                    type: array
                  withoutTenantPrefix:
                    description: WithoutTenantPrefix creates a namespace with exactly
                      the name of each entry.
                    items:
                      type: string
                    type: array
                type: object
              onDelete:
                description: OnDelete says what is deleted with the Tenant. Access
                  is always revoked.
                properties:
                  cleanAppProject:
                    description: CleanAppProject set to false leaves the AppProject
                      in place, without its roles. It defaults to true.
                    type: boolean
                  cleanNamespaces:
                    description: |-
                      CleanNamespaces deletes the tenant's namespaces, with everything in them, on the clusters that the spec selects.
                      It spares namespaces that another Tenant lists.
                    type: boolean
                type: object
              owners:
                description: |-
                  Owners get the ClusterRole admin in the tenant's namespaces, unless the IntegrationConfig names other roles. They
                  can also create and delete namespaces of the tenant.
                properties:
                  groups:
                    description: Groups are group names.
                    items:
                      type: string
                    type: array
                  users:
                    description: Users are user names.
                    items:
                      type: string
                    type: array
                type: object
              placementRefs:
                description: |-
                  PlacementRefs put the tenant on each cluster that any of these Placements selects. Without the field, the tenant
                  is on every cluster that has the addon, except the hub. An empty list selects no cluster.
                items:
                  description: PlacementRef names an OCM Placement.
                  properties:
                    name:
                      description: Name is the Placement's name.
                      type: string
                    namespace:
                      description: Namespace is the Placement's namespace. It defaults
                        to the namespace of the IntegrationConfig.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              podPriorityClasses:
                description: |-
                  PodPriorityClasses limits the priority classes of pods, and lets members read those PriorityClasses.
                  Kubernetes' system-node-critical and system-cluster-critical are refused unless it lists them.
                properties:
                  allowed:
                    description: Allowed has the classes' names. The entry "" allows
                      an object that has no class. An empty list allows every class.
                    items:
                      type: string
                    type: array
                type: object
              quota:
                description: Quota is the name of the Quota that limits the tenant.
                type: string
              sandbox:
                description: |-
                  Sandbox set to true is short for a sandboxConfig that is enabled and private. It is ignored if there is a
                  sandboxConfig.
                type: boolean
              sandboxConfig:
                description: SandboxConfig gives each owner and editor a namespace
                  of their own.
                properties:
                  enabled:
                    description: Enabled turns sandboxes on.
                    type: boolean
                  private:
                    description: Private gives only a sandbox's own user access to
                      it. By default every member has access.
                    type: boolean
                type: object
              sandboxMetadata:
                description: |-
                  SandboxMetadata is put on sandboxes, and overrides commonMetadata. In a value, {{ TENANT.USERNAME }} becomes the
                  user's name.
                properties:
                  annotations:
                    additionalProperties:
                      description: Scalar is text that may also be written as an unquoted
                        number or boolean.
                      x-kubernetes-preserve-unknown-fields: true
                    description: Annotations are put on each namespace.
                    type: object
                  labels:
                    additionalProperties:
                      description: Scalar is text that may also be written as an unquoted
                        number or boolean.
                      x-kubernetes-preserve-unknown-fields: true
                    description: Labels are put on each namespace.
                    type: object
                type: object
              serviceAccounts:
                description: ServiceAccounts limits the service accounts that pods
                  run as.
                properties:
                  denied:
                    description: Denied has the accounts' names. A pod that names
                      no account runs as default.
                    items:
                      type: string
                    type: array
                type: object
              specificMetadata:
                description: SpecificMetadata is put on the namespaces that each entry
                  names, and overrides all other metadata.
                items:
                  description: SpecificMetadata is labels and annotations for some
                    namespaces.
                  properties:
                    annotations:
                      additionalProperties:
                        description: Scalar is text that may also be written as an
                          unquoted number or boolean.
                        x-kubernetes-preserve-unknown-fields: true
                      description: Annotations are put on each namespace.
                      type: object
                    labels:
                      additionalProperties:
                        description: Scalar is text that may also be written as an
                          unquoted number or boolean.
                        x-kubernetes-preserve-unknown-fields: true
                      description: Labels are put on each namespace.
                      type: object
                    namespaces:
                      description: Namespaces are the namespaces' full names, including
                        any tenant prefix.
                      items:
                        type: string
                      type: array
                  type: object
                type: array
              storageClasses:
                description: StorageClasses limits the classes of volume claims, and
                  lets members read those StorageClasses.
                properties:
                  allowed:
                    description: Allowed has the classes' names. The entry "" allows
                      an object that has no class. An empty list allows every class.
                    items:
                      type: string
                    type: array
                type: object
              templateInstances:
                description: TemplateInstances put the objects of Templates into the
                  tenant's namespaces.
                items:
                  description: TemplateInstance is one use of a Template.
                  properties:
                    metadata:
                      description: 'Metadata is accepted, and not acted on: no TemplateInstance
                        object is made.'
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    parameters:
                      description: Parameters is another place for the instance's
                        spec.parameters.
                      items:
                        description: ParameterValue sets a parameter of a Template.
                        properties:
                          name:
                            description: Name is the parameter's name.
                            type: string
                          value:
                            description: Value is the parameter's value.
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                        - name
                        type: object
                      type: array
                    selector:
                      description: Selector picks the tenant's namespaces that get
                        the objects. By default all do.
                      properties:
                        matchExpressions:
                          description: MatchExpressions are tests that a namespace's
                            labels must all pass.
                          items:
                            description: LabelRequirement is a test of one label.
                            properties:
                              key:
                                description: Key is the label's name.
                                type: string
                              operator:
                                description: Operator is In, NotIn, Exists or DoesNotExist.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: Values are what In and NotIn compare
                                  the label with.
                                items:
                                  description: Scalar is text that may also be written
                                    as an unquoted number or boolean.
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            description: Scalar is text that may also be written as
                              an unquoted number or boolean.
                            x-kubernetes-preserve-unknown-fields: true
                          description: MatchLabels are labels that a namespace must
                            all have.
                          type: object
                      type: object
                    spec:
                      description: Spec names the Template, and sets its parameters.
                      properties:
                        parameters:
                          description: Parameters override the Template's defaults.
                          items:
                            description: ParameterValue sets a parameter of a Template.
                            properties:
                              name:
                                description: Name is the parameter's name.
                                type: string
                              value:
                                description: Value is the parameter's value.
                                x-kubernetes-preserve-unknown-fields: true
                            required:
                            - name
                            type: object
                          type: array
                        sync:
                          description: Sync makes the objects follow later edits of
                            the Template, and undoes edits to them on the cluster.
                          type: boolean
                        template:
                          description: Template is the Template's name.
                          type: string
                      required:
                      - template
                      type: object
                  required:
                  - spec
                  type: object
                type: array
              viewers:
                description: Viewers get the ClusterRole view in the tenant's namespaces,
                  unless the IntegrationConfig names other roles.
                properties:
                  groups:
                    description: Groups are group names.
                    items:
                      type: string
                    type: array
                  users:
                    description: Users are user names.
                    items:
                      type: string
                    type: array
                type: object
            required:
            - quota
            type: object
            x-kubernetes-validations:
            - fieldPath: .owners
              message: 'spec.accessControl.owners sets the same thing: remove spec.owners.
                If your file has only one of the two, the other is stored: patch that
                to null'
              rule: '!(has(self.owners) && has(self.accessControl) && has(self.accessControl.owners))'
            - fieldPath: .editors
              message: 'spec.accessControl.editors sets the same thing: remove spec.editors.
                If your file has only one of the two, the other is stored: patch that
                to null'
              rule: '!(has(self.editors) && has(self.accessControl) && has(self.accessControl.editors))'
            - fieldPath: .viewers
              message: 'spec.accessControl.viewers sets the same thing: remove spec.viewers.
                If your file has only one of the two, the other is stored: patch that
                to null'
              rule: '!(has(self.viewers) && has(self.accessControl) && has(self.accessControl.viewers))'
            - fieldPath: .sandboxConfig
              message: 'spec.namespaces.sandboxes sets the same thing: remove spec.sandboxConfig.
                If your file has only one of the two, the other is stored: patch that
                to null'
              rule: '!(has(self.sandboxConfig) && has(self.namespaces) && has(self.namespaces.sandboxes))'
            - fieldPath: .sandbox
              message: 'spec.namespaces.sandboxes sets the same thing: remove spec.sandbox.
                If your file has only one of the two, the other is stored: patch that
                to null'
              rule: '!(has(self.sandbox) && has(self.namespaces) && has(self.namespaces.sandboxes))'
            - fieldPath: .commonMetadata
              message: 'spec.namespaces.metadata.common sets the same thing: remove
                spec.commonMetadata. If your file has only one of the two, the other
                is stored: patch that to null'
              rule: '!(has(self.commonMetadata) && has(self.namespaces) && has(self.namespaces.metadata)
                && has(self.namespaces.metadata.common))'
            - fieldPath: .sandboxMetadata
              message: 'spec.namespaces.metadata.sandbox sets the same thing: remove
                spec.sandboxMetadata. If your file has only one of the two, the other
                is stored: patch that to null'
              rule: '!(has(self.sandboxMetadata) && has(self.namespaces) && has(self.namespaces.metadata)
                && has(self.namespaces.metadata.sandbox))'
            - fieldPath: .specificMetadata
              message: 'spec.namespaces.metadata.specific sets the same thing: remove
                spec.specificMetadata. If your file has only one of the two, the other
                is stored: patch that to null'
              rule: '!(has(self.specificMetadata) && has(self.namespaces) && has(self.namespaces.metadata)
                && has(self.namespaces.metadata.specific))'
            - fieldPath: .onDelete.cleanNamespaces
              message: 'spec.namespaces.onDeletePurgeNamespaces sets the same thing:
                remove spec.onDelete.cleanNamespaces. If your file has only one of
                the two, the other is stored: patch that to null'
              rule: '!(has(self.onDelete) && has(self.onDelete.cleanNamespaces) &&
                has(self.namespaces) && has(self.namespaces.onDeletePurgeNamespaces))'
          status:
            default:
              observedGeneration: -1
            description: Status says whether that is in force on the clusters.
            properties:
              clusters:
                description: Clusters has an entry for each cluster, failures first.
                items:
                  description: ClusterStatus is a tenant's state on one cluster.
                  properties:
                    applied:
                      description: Applied is the number of objects that are in force
                        as the current spec describes them.
                      format: int32
                      type: integer
                    failed:
                      description: Failed is the number of objects that could not
                        be applied. Those neither applied nor failed are on their
                        way.
                      format: int32
                      type: integer
                    failures:
                      description: Failures lists the first failed objects. Those
                        that cause other failures come first.
                      items:
                        description: FailedObject is an object that could not be applied.
                        properties:
                          kind:
                            description: Kind is the object's kind.
                            type: string
                          message:
                            description: Message gives the cause. If the API server
                              refused the object, it has the server's message.
                            type: string
                          name:
                            description: Name is the object's name.
                            type: string
                          namespace:
                            description: Namespace is the object's namespace. It is
                              empty for a cluster-scoped object.
                            type: string
                          reason:
                            description: Reason is the kind of fault.
                            type: string
                        required:
                        - kind
                        - name
                        - reason
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    hibernation:
                      description: |-
                        Hibernation says whether the tenant sleeps there, and until when. For a cluster that is not reporting, it is the
                        last report.
                      properties:
                        excluded:
                          description: |-
                            Excluded names the namespaces and workloads that an annotation keeps awake while the tenant sleeps. It names up
                            to ten, and counts the rest.
                          type: string
                        nextChange:
                          description: NextChange is when the tenant next sleeps or
                            wakes. It is absent if that never happens.
                          format: date-time
                          type: string
                        sleeping:
                          description: Sleeping is the number of workloads that are
                            scaled down or suspended.
                          format: int32
                          type: integer
                        state:
                          description: State is Awake or Asleep.
                          enum:
                          - Awake
                          - Asleep
                          type: string
                        uncheckedKinds:
                          description: |-
                            UncheckedKinds names up to ten of the cluster's kinds that could sleep, but on which the agent lacks rights. The
                            tenant may have no objects of those kinds.
                          type: string
                      required:
                      - state
                      type: object
                    leftovers:
                      description: Leftovers are the namespaces there that have the
                        tenant's label, and are released or being deleted.
                      properties:
                        released:
                          description: |-
                            Released names the first 20 namespaces that have left the spec. Each stays until an admin deletes it or removes
                            its label.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        releasedCount:
                          description: ReleasedCount is the number of all released
                            namespaces.
                          format: int32
                          type: integer
                        terminating:
                          description: Terminating lists up to 20 namespaces that
                            are being deleted. It prefers those whose deletion began
                            first.
                          items:
                            description: TerminatingNamespace is a namespace that
                              is being deleted.
                            properties:
                              cause:
                                description: Cause is what Kubernetes says is blocking
                                  the deletion, if anything.
                                type: string
                              name:
                                description: Name is the namespace's name.
                                type: string
                            required:
                            - name
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        terminatingCount:
                          description: TerminatingCount is the number of all namespaces
                            that are being deleted.
                          format: int32
                          type: integer
                      type: object
                    message:
                      description: Message gives the details of the reason.
                      type: string
                    name:
                      description: Name is the ManagedCluster's name.
                      type: string
                    namespaces:
                      description: Namespaces is the number of the tenant's namespaces
                        that are in force there.
                      format: int32
                      type: integer
                    objects:
                      description: Objects is the number of objects that the cluster
                        should have.
                      format: int32
                      type: integer
                    quota:
                      description: Quota is the tenant's budget on the cluster, and
                        its use in all namespaces together.
                      properties:
                        hard:
                          additionalProperties:
                            type: string
                          description: Hard is the limit on each resource.
                          type: object
                        used:
                          additionalProperties:
                            type: string
                          description: Used is the use of each resource.
                          type: object
                      type: object
                    ready:
                      description: Ready is True, False, or Unknown for a cluster
                        that is not reporting.
                      type: string
                    reason:
                      description: Reason says why the cluster is not ready.
                      type: string
                    warningCount:
                      description: WarningCount is the number of all warnings about
                        this cluster.
                      format: int32
                      type: integer
                    warnings:
                      description: Warnings lists the first warnings about this cluster.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - name
                  - ready
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              conditions:
                description: Conditions are Ready, Provisioned and QuotaReady, and
                  Stalled, Warning and Unsupported while they apply.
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
              deployedNamespaces:
                description: DeployedNamespaces names the listed namespaces that at
                  least one cluster has reported as the tenant's, sorted.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              deployedSandboxes:
                additionalProperties:
                  type: string
                description: |-
                  DeployedSandboxes has the name of each user's sandbox. It leaves out a user whose sandboxes have different names
                  on different clusters.
                type: object
              ingressClasses:
                description: IngressClasses names the IngressClasses that the tenant
                  may use.
                properties:
                  available:
                    description: |-
                      Available has the classes that the spec allows by name. If it allows all, these are the first 100 that any of the
                      tenant's clusters has.
                    items:
                      description: AvailableClass is a class that a tenant may use.
                      properties:
                        name:
                          description: Name is the class's name.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              invalidEntries:
                description: InvalidEntries lists the faults that affect every cluster.
                items:
                  description: InvalidEntry is a part of the spec, or of something
                    that it names, that cannot be used.
                  properties:
                    field:
                      description: Field is the path to the fault, such as spec.namespaces.withTenantPrefix[1].
                      type: string
                    message:
                      description: Message says what is wrong.
                      type: string
                    reason:
                      description: Reason is the kind of fault.
                      type: string
                  required:
                  - field
                  - message
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              managedNamespaces:
                description: ManagedNamespaces names the listed, sandbox, joined and
                  released namespaces of all clusters, sorted.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes. It is -1 before the first status.
                format: int64
                type: integer
              podPriorityClasses:
                description: PodPriorityClasses names the PriorityClasses that the
                  tenant may use.
                properties:
                  available:
                    description: |-
                      Available has the classes that the spec allows by name. If it allows all, these are the first 100 that any of the
                      tenant's clusters has.
                    items:
                      description: AvailableClass is a class that a tenant may use.
                      properties:
                        name:
                          description: Name is the class's name.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              quota:
                description: Quota names the tenant's Quota, while that exists and
                  is valid.
                properties:
                  available:
                    description: Available has one entry.
                    items:
                      description: AvailableQuota names a Quota.
                      properties:
                        name:
                          description: Name is the Quota's name.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              showback:
                description: Showback is the cost so far this month, while showback
                  is on.
                properties:
                  cost:
                    description: |-
                      Cost is the cost so far this month, with two decimals. Each day is priced at the prices that were in force on it.
                      The field is absent while today's prices are unknown.
                    type: string
                  message:
                    description: Message says why there is no cost.
                    type: string
                  month:
                    description: Month is the current month in UTC, such as 2026-03.
                    type: string
                  unmetered:
                    description: |-
                      Unmetered is the time, summed over clusters, that the cost leaves out because an agent was down, removed or not
                      reporting.
                    type: string
                  unpriced:
                    description: Unpriced names up to ten devices that the tenant
                      used, and that the cost leaves out for lack of a price.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - month
                type: object
              storageClasses:
                description: StorageClasses names the StorageClasses that the tenant
                  may use.
                properties:
                  available:
                    description: |-
                      Available has the classes that the spec allows by name. If it allows all, these are the first 100 that any of the
                      tenant's clusters has.
                    items:
                      description: AvailableClass is a class that a tenant may use.
                      properties:
                        name:
                          description: Name is the class's name.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              summary:
                description: Summary counts all clusters, including those that the
                  list of clusters has no room for.
                properties:
                  hibernation:
                    description: Hibernation is Awake or Asleep if all clusters agree.
                      Otherwise it has a count, as in "Asleep 1/2".
                    type: string
                  note:
                    description: Note says what was left out of the status's lists
                      to limit their size.
                    type: string
                  progress:
                    description: Progress is ready/total, for display.
                    type: string
                  ready:
                    description: Ready is the number of clusters on which all of the
                      current spec is in force.
                    format: int32
                    type: integer
                  total:
                    description: Total is the number of clusters.
                    format: int32
                    type: integer
                type: object
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fleetward:hub
  labels:
    app.kubernetes.io/name: fleetward
    app.kubernetes.io/version: "v0.1.0-dev"
rules:
  # Sources, and what rendering them depends on.
  - apiGroups: [fleetward.io]
    resources: [fleetpermissions]
    verbs: [list, watch, patch]
  - apiGroups: [fleetward.io]
    resources: [fleetpermissions/status]
    verbs: [patch]
  # The hub creates and deletes the ClusterPermissions of FleetPermissions.
  - apiGroups: [rbac.open-cluster-management.io]
    resources: [clusterpermissions]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [rbac.open-cluster-management.io]
    resources: [clusterpermissions/status, clusterpermissions/finalizers]
    verbs: [update]
  - apiGroups: [tenantoperator.stakater.com]
    resources: [tenants, quotas, templates, integrationconfigs]
    verbs: [get, list, watch, patch]
  - apiGroups: [tenantoperator.stakater.com]
    resources: [tenants/status, quotas/status, templates/status, integrationconfigs/status]
    verbs: [patch]
  - apiGroups: [templates.stakater.com]
    resources: [templates, clustertemplateinstances]
    verbs: [get, list, watch, patch]
  - apiGroups: [templates.stakater.com]
    resources: [templates/status, clustertemplateinstances/status]
    verbs: [patch]
  - apiGroups: [fleetward.io]
    resources: [tenantreports, namespacereports]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [fleetward.io]
    resources: [tenantreports/status, namespacereports/status]
    verbs: [update]
  # Access requests. The hub must hold request and approve to hand them out, and its admission policy knows it by administer.
  - apiGroups: [fleetward.io]
    resources: [accesspolicies]
    verbs: [get, list, watch, patch, request, approve]
  - apiGroups: [fleetward.io]
    resources: [accessrequests]
    verbs: [get, list, watch, create, update, patch, delete, administer]
  - apiGroups: [fleetward.io]
    resources: [accesspolicies/status, accessrequests/status]
    verbs: [patch]
  - apiGroups: [fleetward.io]
    resources: [fleetpermissions]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [fleetward-access-requests]
    verbs: [get, list, watch]
  # Showback: agents' uploads, and the history.
  - apiGroups: [fleetward.io]
    resources: [usagereports]
    verbs: [list, watch, create, patch]
  - apiGroups: [fleetward.io]
    resources: [usagereports/status]
    verbs: [patch]
  - apiGroups: [fleetward.io]
    resources: [usagerecords, labelrecords]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [fleetward.io]
    resources: [pricetables]
    verbs: [list, watch, create, patch]
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [managedclusters, managedclustersets, managedclustersetbindings, placements, placementdecisions]
    verbs: [get, list, watch]
  - apiGroups: [authentication.open-cluster-management.io]
    resources: [managedserviceaccounts]
    verbs: [get, list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  # Delivery.
  - apiGroups: [work.open-cluster-management.io]
    resources: [manifestworks]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [work.open-cluster-management.io]
    resources: [manifestworks/status]
    verbs: [update]
  # Each agent's namespace on the hub. Without bind and escalate, the hub grants only rights that it holds.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [get, list, watch, create, update, delete]
  # With OCM's token driver, the account with which an agent finishes leaving.
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [create]
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    resourceNames: [fleetward-spare]
    verbs: [create]
  # Agents' heartbeats, and leader election.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update, patch]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  # The addon manager. It reads other addons, and writes only its own.
  - apiGroups: [addon.open-cluster-management.io]
    resources: [clustermanagementaddons, managedclusteraddons, addondeploymentconfigs]
    verbs: [get, list, watch]
  - apiGroups: [addon.open-cluster-management.io]
    resources: [managedclusteraddons]
    resourceNames: [fleetward]
    verbs: [update, patch, delete]
  - apiGroups: [addon.open-cluster-management.io]
    resources: [clustermanagementaddons, clustermanagementaddons/status, managedclusteraddons/status]
    resourceNames: [fleetward]
    verbs: [update, patch]
  - apiGroups: [addon.open-cluster-management.io]
    resources: [managedclusteraddons/finalizers]
    resourceNames: [fleetward]
    verbs: [update]
  # Agents' client certificates.
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests]
    verbs: [get, list, watch]
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests/approval]
    verbs: [update]
  - apiGroups: [certificates.k8s.io]
    resources: [signers]
    resourceNames: [kubernetes.io/kube-apiserver-client]
    verbs: [approve]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fleetward:hub
  labels:
    app.kubernetes.io/name: fleetward
    app.kubernetes.io/version: "v0.1.0-dev"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: fleetward:hub
subjects:
  - kind: ServiceAccount
    name: fleetward-hub
    namespace: fleetward
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fleetward:hub
  namespace: fleetward
  labels:
    app.kubernetes.io/name: fleetward
    app.kubernetes.io/version: "v0.1.0-dev"
rules:
  # Removals that a cluster has yet to confirm, and the proof that the admission policy is in force.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, update, delete]
  # The credentials of Helm repositories, which the hub reads by name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fleetward:hub
  namespace: fleetward
  labels:
    app.kubernetes.io/name: fleetward
    app.kubernetes.io/version: "v0.1.0-dev"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: fleetward:hub
subjects:
  - kind: ServiceAccount
    name: fleetward-hub
    namespace: fleetward
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fleetward-hub
  namespace: fleetward
  labels:
    app.kubernetes.io/name: fleetward
    app.kubernetes.io/version: "v0.1.0-dev"
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: fleetward
      app.kubernetes.io/component: hub
  template:
    metadata:
      labels:
        app.kubernetes.io/name: fleetward
        app.kubernetes.io/component: hub
    spec:
      serviceAccountName: fleetward-hub
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: fleetward
              app.kubernetes.io/component: hub
      containers:
        - name: hub
          image: "fleetward/fleetward:v0.1.0-dev"
          imagePullPolicy: IfNotPresent
          command: [/hub]
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          args:
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
            - --leader-election-lease-duration=15s
            - --agent-image=fleetward/fleetward:v0.1.0-dev
            - --agent-image-pull-policy=IfNotPresent
            - --agent-replicas=2
            - --agent-heartbeat=20s
            - --agent-showback-interval=10m
            - "--rollout-canary-selector="
            - --rollout-max-concurrency=25%
            - --rollout-max-failures=0
            - --rollout-min-success-time=1m
            - --rollout-progress-deadline=10m
            - --grace-period=1h
            - --leave-timeout=5m
            - --tenants=true
            - --config-namespace=multi-tenant-operator
            - --request-pending-timeout=24h
            - --request-retention=720h
            - --log-level=info
          ports:
            - name: metrics
              containerPort: 8080
            - name: health
              containerPort: 8081
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
---
# v1alpha1 is the stored version, so this needs no conversion webhook.
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ClusterManagementAddOn
metadata:
  name: fleetward
  labels:
    app.kubernetes.io/name: fleetward
    app.kubernetes.io/version: "v0.1.0-dev"
spec:
  addOnMeta:
    displayName: Fleetward
    description: Applies RBAC on the cluster, repairs drift and reports the result of each object.
  supportedConfigs:
    - group: addon.open-cluster-management.io
      resource: addondeploymentconfigs
  installStrategy:
    type: Manual
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fleetward-access-requests
  labels:
    app.kubernetes.io/name: fleetward
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
# Every default is written out, since the hub compares this spec with the stored one.
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [fleetward.io]
        apiVersions: ["*"]
        resources: [accessrequests, accessrequests/status]
        operations: [CREATE, UPDATE, DELETE]
        scope: "*"
  # A variable is worked out only if it is used. Each check of a right takes a third of what one expression may cost, so
  # each has a variable of its own.
  variables:
    - name: caller
      expression: request.userInfo.username
    - name: creates
      expression: request.operation == 'CREATE'
    - name: updates
      expression: request.operation == 'UPDATE'
    - name: mayRequest
      expression: >-
        authorizer.group('fleetward.io').resource('accesspolicies').namespace(request.namespace).name(object.spec.policy)
        .check('request').allowed()
    - name: mayApprove
      expression: >-
        authorizer.group('fleetward.io').resource('accesspolicies').namespace(request.namespace).name(oldObject.spec.policy)
        .check('approve').allowed()
    # The hub has this right, and so has a cluster-admin, who could write any FleetPermission anyway. It excuses nobody
    # from the rules about the spec.
    - name: mayAdminister
      expression: authorizer.group('fleetward.io').resource('accessrequests').check('administer').allowed()
    # The field manager proves nothing. It keeps a cluster-admin's kubectl from changing the record by accident.
    - name: isHub
      expression: request.options.?fieldManager.orValue('') == 'fleetward' && variables.mayAdminister
    - name: decisions
      expression: object.spec.?decisions.orValue([])
    - name: oldDecisions
      expression: oldObject.spec.?decisions.orValue([])
    - name: decides
      expression: variables.updates && size(variables.decisions) > size(variables.oldDecisions)
    - name: decision
      expression: variables.decisions[size(variables.decisions) - 1]
    - name: approves
      expression: variables.decides && variables.decision.action == 'Approve'
    - name: isRequester
      expression: variables.caller == oldObject.spec.user
    - name: annotations
      expression: object.metadata.?annotations.orValue({})
    - name: oldAnnotations
      expression: oldObject.metadata.?annotations.orValue({})
    - name: finalizers
      expression: object.metadata.?finalizers.orValue([])
    - name: oldFinalizers
      expression: oldObject.metadata.?finalizers.orValue([])
  validations:
    # The hub looks for this first refusal when it tries the policy out.
    - expression: "!variables.creates || object.spec.user == variables.caller"
      messageExpression: "'spec.user must be your own name, which is ' + variables.caller"
      message: spec.user must be your own name
      reason: Forbidden
    - expression: "!variables.creates || variables.mayRequest"
      messageExpression: "'you are not a requester of the AccessPolicy ' + object.spec.policy"
      message: you are not a requester of the AccessPolicy
      reason: Forbidden
    - expression: >-
        !variables.creates ||
        size(variables.decisions) + size(variables.finalizers) + size(object.metadata.?ownerReferences.orValue([])) == 0
      message: a new request can have no decisions, finalizers or owner references
      reason: Forbidden
    - expression: "!variables.creates || size(variables.annotations) + size(object.metadata.?labels.orValue({})) <= 50"
      message: a request can have at most 50 labels and annotations
      reason: Forbidden

    # Durations are compared by value, since a Go client writes 2h back as 2h0m0s.
    - expression: >-
        !variables.updates ||
        object.spec.policy == oldObject.spec.policy && object.spec.user == oldObject.spec.user &&
        object.spec.reason == oldObject.spec.reason && duration(object.spec.duration) == duration(oldObject.spec.duration) &&
        object.spec.?clusters.orValue([]) == oldObject.spec.?clusters.orValue([])
      message: a request cannot be changed; release it, and make another
      reason: Forbidden
    - expression: >-
        !variables.updates ||
        variables.decisions == (variables.decides ? variables.oldDecisions + [variables.decision] : variables.oldDecisions)
      message: decisions are added at the end, one at a time, and cannot be changed or removed
      reason: Forbidden
    - expression: "!variables.decides || variables.decision.user == variables.caller"
      messageExpression: "'the user of a decision must be your own name, which is ' + variables.caller"
      message: the user of a decision must be your own name
      reason: Forbidden
    - expression: "!variables.decides || !variables.isRequester || variables.decision.action == 'Release'"
      message: you cannot approve or deny your own request, only release it
      reason: Forbidden
    - expression: "!variables.decides || variables.isRequester || variables.mayApprove"
      messageExpression: "'you are not an approver of the AccessPolicy ' + oldObject.spec.policy"
      message: you are not an approver of the AccessPolicy
      reason: Forbidden
    - expression: >-
        !variables.decides ||
        !oldObject.?status.?finishedAt.hasValue() && variables.oldDecisions.all(earlier, earlier.action == 'Approve')
      message: the request has already ended
      reason: Forbidden
    - expression: >-
        !variables.approves ||
        oldObject.?status.?phase.orValue('') == 'Pending' && oldObject.?status.?grant.hasValue()
      message: the request is not waiting for approval; its Ready condition says why
      reason: Forbidden
    - expression: >-
        !variables.approves || variables.decision.?grant.orValue('') == oldObject.?status.?grant.?id.orValue('')
      message: an approval must repeat status.grant.id, which changes with the grant; read the request again
      reason: Forbidden
    - expression: >-
        !variables.approves || !variables.oldDecisions.exists(earlier,
        earlier.user == variables.caller && earlier.?grant.orValue('') == variables.decision.?grant.orValue(''))
      message: you have already approved this request
      reason: Forbidden
    # The last place in the list is kept for the decision that ends the request.
    - expression: "!variables.approves || size(variables.decisions) < 50"
      message: the request has no room for another approval; release it, and make another
      reason: Forbidden

    - expression: request.?subResource.orValue('') != 'status' || variables.isHub
      message: only the hub writes the status of a request
      reason: Forbidden
    # kubectl rewrites its own annotation when it adds a decision by apply or edit.
    - expression: >-
        !variables.updates ||
        object.metadata.?labels.orValue({}) == oldObject.metadata.?labels.orValue({}) &&
        object.metadata.?ownerReferences.orValue([]) == oldObject.metadata.?ownerReferences.orValue([]) &&
        object.metadata.?generateName.orValue('') == oldObject.metadata.?generateName.orValue('') &&
        [variables.annotations, variables.oldAnnotations].all(some, some.all(key,
        variables.decides && key == 'kubectl.kubernetes.io/last-applied-configuration' ||
        key in variables.annotations && key in variables.oldAnnotations && variables.annotations[key] == variables.oldAnnotations[key])) ||
        variables.isHub
      message: the metadata of a request cannot be changed
      reason: Forbidden
    # The garbage collector removes its own two finalizers.
    - expression: >-
        !variables.updates || variables.finalizers == variables.oldFinalizers ||
        has(oldObject.metadata.deletionTimestamp) &&
        variables.oldFinalizers.all(name, name in variables.finalizers || name in ['foregroundDeletion', 'orphan']) ||
        variables.mayAdminister
      message: the finalizers of a request cannot be changed
      reason: Forbidden
    # The rules above let through a write that means nothing new, such as another spelling of the duration. A stream of
    # those would make every approval fail with a conflict. The garbage collector writes to a request that is being deleted.
    - expression: >-
        !variables.updates || variables.isRequester || variables.mayApprove || variables.mayAdminister ||
        has(oldObject.metadata.deletionTimestamp)
      message: only its user and its approvers can write to a request
      reason: Forbidden

    - expression: >-
        request.operation != 'DELETE' || has(oldObject.metadata.deletionTimestamp) ||
        namespaceObject.status.phase == 'Terminating' || variables.mayAdminister
      message: a request stays as a record until the hub prunes it; release or deny it instead
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fleetward-access-requests
  labels:
    app.kubernetes.io/name: fleetward
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  policyName: fleetward-access-requests
  validationActions: [Deny]
