# Every release is given these objects, so they use only what the first one understands.
apiVersion: v1
kind: Namespace
metadata: {name: multi-tenant-operator}
---
apiVersion: tenantoperator.stakater.com/v1beta1
kind: IntegrationConfig
metadata: {name: tenant-operator-config, namespace: multi-tenant-operator}
spec:
  components: {showback: true}
---
apiVersion: tenantoperator.stakater.com/v1beta1
kind: Quota
metadata: {name: small}
spec:
  resourcequota:
    hard: {pods: "20"}
  limitrange:
    limits: [{type: PersistentVolumeClaim, max: {storage: 1Gi}}]
---
apiVersion: tenantoperator.stakater.com/v1alpha1
kind: Template
metadata: {name: synced}
resources:
  manifests:
    - apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      metadata: {name: neighbours}
      spec:
        podSelector: {}
        ingress: [{from: [{podSelector: {}}]}]
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: cache}
      spec:
        replicas: 2
        selector: {matchLabels: {app: cache}}
        template:
          metadata: {labels: {app: cache}}
          spec: {containers: [{name: cache, image: cache}]}
---
apiVersion: tenantoperator.stakater.com/v1alpha1
kind: Template
metadata: {name: starter}
parameters: [{name: AUDITOR, required: true}]
resources:
  manifests:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: settings}
      data: {colour: grey}
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: RoleBinding
      metadata: {name: auditor}
      roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
      subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "${AUDITOR}"}]
---
apiVersion: tenantoperator.stakater.com/v1beta2
kind: Tenant
metadata: {name: atlas}
spec:
  quota: small
  owners: {users: [dana]}
  editors: {users: [eli, leaver]}
  viewers: {users: [vic]}
  namespaces: {withTenantPrefix: [dev, retired]}
  sandboxConfig: {enabled: true, private: true}
  templateInstances:
    - spec: {template: synced, sync: true}
    - spec: {template: starter, parameters: [{name: AUDITOR, value: aud}]}
---
apiVersion: rbac.open-cluster-management.io/v1alpha1
kind: ClusterPermission
metadata: {name: support, namespace: with-agent}
spec:
  clusterRole:
    rules: [{apiGroups: [example.com], resources: [widgets], verbs: [list]}]
  clusterRoleBindings:
    - subjects: [{kind: User, name: sam}]
  roles:
    - namespace: shop
      rules: [{apiGroups: [example.com], resources: [widgets], verbs: [get]}]
  roleBindings:
    - namespace: shop
      roleRef: {kind: ClusterRole, name: edit}
      subjects: [{kind: User, name: sam}, {kind: User, name: leaver}]
    - namespace: shop
      roleRef: {kind: Role}
      subjects: [{kind: User, name: sam}]
---
apiVersion: rbac.open-cluster-management.io/v1alpha1
kind: ClusterPermission
metadata: {name: support, namespace: without-agent}
spec:
  clusterRole:
    rules: [{apiGroups: [example.com], resources: [widgets], verbs: [list]}]
  clusterRoleBindings:
    - subjects: [{kind: User, name: sam}]
  roleBindings:
    - namespace: shop
      roleRef: {kind: ClusterRole, name: edit}
      subjects: [{kind: User, name: sam}, {kind: User, name: leaver}]
    - name: oncall
      namespace: shop
      roleRef: {kind: ClusterRole, name: view}
      subjects: [{kind: User, name: olga}]
