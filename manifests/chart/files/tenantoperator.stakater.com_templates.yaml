---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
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
