---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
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
