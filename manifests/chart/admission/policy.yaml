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
