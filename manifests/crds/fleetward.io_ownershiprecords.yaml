---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.20.1
  name: ownershiprecords.fleetward.io
spec:
  group: fleetward.io
  names:
    kind: OwnershipRecord
    listKind: OwnershipRecordList
    plural: ownershiprecords
    singular: ownershiprecord
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.source
      name: Source
      type: string
    - jsonPath: .spec.work
      name: Work
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          OwnershipRecord lists objects that the Fleetward agent manages for a source, on the managed cluster. A source owns
          all the objects that its records list. Only the agent writes records.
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
            description: Spec is the record's content.
            properties:
              endedThrough:
                description: |-
                  EndedThrough is the latest end of a grant in the work that the agent has seen pass. A grant that ends no later
                  stays ended, also if the cluster's clock is set back.
                format: date-time
                type: string
              lastSeen:
                description: |-
                  LastSeen is the work's spec as gzipped JSON, without Secrets. An agent that starts while
                  the hub is out of reach enforces it.
                format: byte
                type: string
              objects:
                description: Objects lists each object from before it is created until
                  it is gone.
                items:
                  description: OwnedObject identifies one object.
                  properties:
                    expiresAt:
                      description: ExpiresAt is when the source's grant through this
                        object ends.
                      format: date-time
                      type: string
                    group:
                      description: Group is the object's API group.
                      type: string
                    kind:
                      description: Kind is the object's kind.
                      type: string
                    madeFor:
                      description: MadeFor is the component of a Tenant that the object
                        comes from, such as quota.
                      type: string
                    name:
                      description: Name is the object's name.
                      type: string
                    namespace:
                      description: Namespace is the object's namespace. It is empty
                        for a cluster-scoped object.
                      type: string
                    orphan:
                      description: Orphan is true if the object is to be left in place
                        when it is withdrawn.
                      type: boolean
                    swept:
                      description: Swept is true for a tenant's namespace in which
                        the agent has looked for objects that no record lists.
                      type: boolean
                    uid:
                      description: UID is the object's UID. It is empty until the
                        object is known to exist.
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              source:
                description: Source is the owner of the objects, such as ClusterPermission/support-team.
                type: string
              work:
                description: Work is the name of the ManifestWork that delivered them.
                type: string
              workGeneration:
                description: WorkGeneration is the generation of the work that lastSeen
                  was taken from.
                format: int64
                type: integer
              workUID:
                description: |-
                  WorkUID is the work's UID. It distinguishes an edit of the work from a new work of the same name, as after a
                  restore of the hub.
                type: string
            required:
            - source
            - work
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
