# Argo CD's health checks for Fleetward's kinds, as a merge patch for the ConfigMap argocd-cm.
# See docs/how-to/gitops.md.
data:
  resource.customizations.health.rbac.open-cluster-management.io_ClusterPermission: &check |
    local ready, period = nil, nil
    if obj.status ~= nil and obj.status.conditions ~= nil then
      for _, condition in ipairs(obj.status.conditions) do
        if condition.type == "Ready" then
          ready = condition
        elseif condition.type == "WithinPeriod" then
          period = condition
        end
      end
    end
    if ready == nil or ready.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Fleetward has yet to report on this spec"}
    end

    -- An annotation changes no generation, so a condition repeats the times that the status describes.
    if obj.kind == "ClusterPermission" and (period == nil or period.reason ~= "InvalidPeriod") then
      local annotations = obj.metadata.annotations or {}
      local from, to = annotations["fleetward.io/not-before"], annotations["fleetward.io/expires-at"]
      local times = (from and "from " .. from or "") .. (from and to and " " or "") .. (to and "until " .. to or "")
      if times ~= (period and period.message or "") and ready.reason ~= "Uninstalled" then
        return {status = "Progressing", message = "Fleetward has yet to report on these times"}
      end
    end

    local underWay = {Progressing = true, HandingOver = true, Deleting = true, ExpiryUnconfirmed = true}
    local atRest = {NotYetValid = true, Expired = true}
    local health = "Degraded"
    if ready.status == "True" or atRest[ready.reason] then
      health = "Healthy"
    elseif ready.status == "Unknown" then
      health = "Unknown"
    elseif underWay[ready.reason] then
      health = "Progressing"
    end
    return {status = health, message = ready.reason .. ": " .. ready.message}
  resource.customizations.health.fleetward.io_FleetPermission: *check
  resource.customizations.health.tenantoperator.stakater.com_Tenant: *check
  resource.customizations.health.tenantoperator.stakater.com_Quota: *check
  resource.customizations.health.tenantoperator.stakater.com_Template: *check
  resource.customizations.health.tenantoperator.stakater.com_IntegrationConfig: *check
  resource.customizations.health.templates.stakater.com_Template: *check
  resource.customizations.health.templates.stakater.com_ClusterTemplateInstance: *check
  resource.customizations.health.fleetward.io_AccessPolicy: *check
  resource.customizations.health.fleetward.io_AccessRequest: |
    local status = obj.status or {}
    local ready = (status.conditions or {})[1]
    if ready == nil or ready.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Fleetward has yet to report on this spec"}
    end

    local finished = {Expired = true, Denied = true, Released = true}
    local underWay = {Progressing = true, AwaitingApproval = true, ExpiryUnconfirmed = true, Deleting = true}
    local health = "Degraded"
    if ready.status == "True" or finished[status.phase] then
      health = "Healthy"
    elseif ready.status == "Unknown" then
      health = "Unknown"
    elseif underWay[ready.reason] then
      health = "Progressing"
    end
    return {status = health, message = ready.reason .. ": " .. ready.message}
