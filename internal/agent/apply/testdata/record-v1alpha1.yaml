# Records like this one are on users' clusters. Never edit it: add a file for a new format.
apiVersion: fleetward.io/v1alpha1
kind: OwnershipRecord
metadata:
  name: support-7e56ae645c
  resourceVersion: "12"
spec:
  source: ClusterPermission/support
  work: support
  workUID: work-uid
  workGeneration: 3
  objects:
  - {kind: Namespace, name: shop, uid: namespace-uid, orphan: true}
  - {group: rbac.authorization.k8s.io, kind: RoleBinding, namespace: shop, name: support, uid: binding-uid}
  lastSeen: H4sIAAAAAAACA3WQQU/DMAyF7/wMn6shbqhHuDNUNC6Ig9d5W2gaR3ayaVT97zilbDAJ5RLZ7728LwMcWTrPuIF6gB6D25ImhfptAIzulUQdB6jhcAcVdC6YDp6wJ43Yko16SrjBhMUebG5r3XOEcayuEmSN7QJz2rO4T0w2XHT3unB8+zu7YU8PdnVh9096jpEl2TKca/y8WYGYvaFt0c+Bjz5rIim5s6fQODoWueb1B7Uz72xYKclFiSHA+G6ngg15SrSMaeIZIApH3E0kz+xdezL5i2na5A7kT0uJewyWpNczLW6erobZZE/fBXbCOVqIeYSUs0xoZ0y9tJpw//5AaTmON19TUv2J0QEAAA==
