---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.20.1
  name: tenants.tenantoperator.stakater.com
spec:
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
