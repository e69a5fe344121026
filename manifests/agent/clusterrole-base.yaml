apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fleetward:agent:base
  labels:
    fleetward.io/aggregate-to-agent: "true"
rules:
  # bind and escalate let the agent grant rights that it does not hold itself.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, clusterroles]
    verbs: [get, list, watch, create, update, patch, delete, bind, escalate]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings, clusterrolebindings]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [""]
    resources: [namespaces, configmaps, serviceaccounts]
    verbs: [get, list, watch, create, update, patch, delete]
  # What Tenants need, and the kinds that Templates commonly hold. Secrets are left to the admin to grant.
  - apiGroups: [""]
    resources: [resourcequotas, limitranges, services, persistentvolumeclaims]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies, ingresses]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [argoproj.io]
    resources: [appprojects]
    verbs: [get, list, watch, create, patch, delete]
  # An AppProject is deleted only once no Application names it.
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [list, watch]
  - apiGroups: [user.openshift.io]
    resources: [groups]
    verbs: [list, watch]
  # For showback, and to name the pods that a pod security level would refuse.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  # The tenants' guard, which the agent itself must pass.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings, validatingwebhookconfigurations, mutatingwebhookconfigurations]
    verbs: [get, list, watch, create, patch, delete]
  # For the dry run that shows whether the API server can call the agent.
  - apiGroups: [""]
    resources: [resourcequotas/status]
    verbs: [patch]
  - apiGroups: [fleetward.io]
    resources: [guards]
    verbs: [bypass]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [fleetward.io]
    resources: [ownershiprecords]
    verbs: [get, list, watch, create, update, patch, delete]
  # To notice the arrival of a kind that a manifest waits for.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
