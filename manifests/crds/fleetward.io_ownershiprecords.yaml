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
          OwnershipRecord lists, on a managed cluster, objects that the Fleetward agent holds for a source.
          A source owns what all its records list together. Only the agent writes them.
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
              lastSeen:
                description: |-
                  LastSeen is the work's spec as gzipped JSON, without Secrets. An agent that starts while
                  the hub is out of reach enforces it.
                format: byte
                type: string
              objects:
                description: Objects are listed before they are created, and until
                  they are gone.
                items:
                  description: OwnedObject identifies one object.
                  properties:
                    group:
                      description: Group is the object's API group.
                      type: string
                    kind:
                      description: Kind is the object's kind.
                      type: string
                    madeFor:
                      description: MadeFor is the part of a Tenant that the object
                        comes from, such as quota.
                      type: string
                    name:
                      description: Name is the object's name.
                      type: string
                    namespace:
                      description: Namespace is empty for a cluster-scoped object.
                      type: string
                    orphan:
                      description: Orphan is true when the object is to be left in
                        place once its manifest goes.
                      type: boolean
                    swept:
                      description: Swept is true for a tenant's namespace in which
                        the agent has looked for objects that no record lists.
                      type: boolean
                    uid:
                      description: UID is empty until the object is known to exist.
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              source:
                description: Source owns the objects, such as ClusterPermission/support-team.
                type: string
              work:
                description: Work is the name of the ManifestWork that delivered them.
                type: string
              workGeneration:
                description: WorkGeneration is the generation that LastSeen was taken
                  from.
                format: int64
                type: integer
              workUID:
                description: WorkUID tells an edit of that work from a new work with
                  its name, as after a hub restore.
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
