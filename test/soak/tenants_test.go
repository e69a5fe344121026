package soak

import (
	"slices"

	tenantv1beta2 "github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/test/replay"
)

func (p *planner) newTenant(name string) *tenantv1beta2.Tenant {
	tenant := &tenantv1beta2.Tenant{ObjectMeta: named("", name), Spec: tenantv1beta2.TenantSpec{Quota: quotaName}}
	spec := &tenant.Spec
	spec.Owners.Users = []string{userOf(name, pick(p, people...))}
	spec.Namespaces.WithTenantPrefix = []string{"dev"}
	spec.TemplateInstances = p.templateInstances(name)
	spec.PlacementRefs = p.placementRefs()
	if slices.Contains(purgingTenants, name) {
		spec.OnDelete.CleanNamespaces = p.oneIn(5)
		spec.Namespaces.WithoutTenantPrefix = pick(p, nil, nil, []string{ledger})
	}
	return tenant
}

// editTenant creates the tenant if need be.
func (p *planner) editTenant(name string, change func(*tenantv1beta2.Tenant)) {
	tenant := p.model.tenants[name].DeepCopy()
	if tenant == nil {
		tenant = p.newTenant(name)
	}
	change(tenant)
	p.model.tenants[name] = tenant
	p.put(tenant)
}

func (p *planner) changeTenant(tenant *tenantv1beta2.Tenant) {
	spec := &tenant.Spec
	switch p.IntN(14) {
	case 0, 1, 2, 3:
		members := pick(p, &spec.Owners, &spec.Editors, &spec.Viewers)
		members.Users = toggle(members.Users, userOf(tenant.Name, pick(p, people...)))
	case 4, 5:
		spec.Namespaces.WithTenantPrefix = toggle(spec.Namespaces.WithTenantPrefix, pick(p, "dev", "prod"))
	case 6:
		spec.SandboxConfig = &tenantv1beta2.SandboxConfig{Enabled: !p.oneIn(3), Private: p.oneIn(2)}
	case 7, 8:
		spec.TemplateInstances = p.templateInstances(tenant.Name)
	case 9:
		spec.Namespaces.WithoutTenantPrefix = []string{pick(p, takenNamespace, "kube-system", "Not_A_Name")}
	case 10, 11, 12:
		spec.Namespaces.WithoutTenantPrefix = nil
	case 13:
		spec.PlacementRefs = p.placementRefs()
	}
}

func (p *planner) templateInstances(tenant string) []tenantv1beta2.TemplateInstance {
	var instances []tenantv1beta2.TemplateInstance
	for _, template := range templateNames {
		used := !p.oneIn(3)
		// A tenant that is seldom Ready would seldom show a false Ready.
		if template == settingsTemplate && tenant == crowdedTenant {
			used = p.oneIn(6)
		}
		if used {
			instances = append(instances, tenantv1beta2.TemplateInstance{Spec: tenantv1beta2.TemplateInstanceSpec{Template: template, Sync: !p.oneIn(3)}})
		}
	}
	return instances
}

func (p *planner) placementRefs() []tenantv1beta2.PlacementRef {
	type refs = []tenantv1beta2.PlacementRef
	if p.oneIn(2) {
		return nil
	}
	return pick(p, refs{movingPlacement}, refs{movingPlacement}, refs{movingPlacement}, refs{fixedPlacement, movingPlacement}, refs{fixedPlacement}, refs{})
}

// rolesIn gives somebody who is in several lists the weakest role.
func rolesIn(spec *tenantv1beta2.TenantSpec) map[string]string {
	roles := map[string]string{}
	for i, list := range [][]string{spec.Owners.Users, spec.Editors.Users, spec.Viewers.Users} {
		for _, user := range list {
			roles[user] = []string{"admin", "edit", "view"}[i]
		}
	}
	return roles
}

// tenantModel works out what one tenant should have on one cluster.
type tenantModel struct {
	outlook
	*expectation
	tenant  *tenantv1beta2.Tenant
	cluster string
	roles   map[string]string
	// on is whether the tenant is on the cluster at all.
	on certainty
}

func (o outlook) expectOfTenant(tenant *tenantv1beta2.Tenant, cluster string) *expectation {
	m := tenantModel{outlook: o, expectation: newExpectation(), tenant: tenant, cluster: cluster, roles: rolesIn(&tenant.Spec), on: o.isOn(tenant, cluster)}
	if m.on == perhaps && o.atRest {
		// Under a broken Placement either may be right, but the tenant must be wholly there or wholly gone.
		m.mayBeUnready = true
		m.on = no
		if o.hub()[replay.Key{Kind: "TenantReport", Namespace: protocol.AgentNamespace(cluster), Name: tenant.Name}] != nil {
			m.on = yes
		}
	}
	if m.on == no {
		return m.expectation
	}
	for user, role := range m.roles {
		if role == "admin" {
			m.allow(m.on == yes, user, replay.ClusterWide, replay.CreateNamespaces)
		}
	}
	m.addListed()
	m.addSandboxes()
	for at, tie := range o.ties {
		if at.cluster == cluster {
			m.add(at.namespace, o.isJoined(at, tie, tenant.Name), "")
		}
	}
	o.expectTypos(m.expectation, tenant)
	return m.expectation
}

func (m tenantModel) addListed() {
	for _, entry := range m.tenant.Spec.Namespaces.WithTenantPrefix {
		m.add(m.tenant.Name+"-"+entry, yes, "")
	}
	for _, name := range m.tenant.Spec.Namespaces.WithoutTenantPrefix {
		// The first tenant to make the ledger has it. The edits list no other name here that is not refused.
		namespace := m.States[m.cluster][replay.NamespaceKey(name)]
		if name == ledger && (namespace == nil || tenantOf(namespace) == m.tenant.Name) {
			m.add(name, yes, "")
		} else if m.on == yes {
			m.faulty = true
		}
	}
}

func (m tenantModel) addSandboxes() {
	config := m.tenant.Spec.SandboxConfig
	if config == nil || !config.Enabled {
		return
	}
	for user, role := range m.roles {
		onlyFor := ""
		if config.Private {
			onlyFor = user
		}
		if role != "view" {
			m.add(m.tenant.Name+"-"+user+"-sandbox", yes, onlyFor)
		}
	}
}

// add gives the tenant a namespace, for all of its members or only for one.
func (m tenantModel) add(name string, belongs certainty, onlyFor string) {
	if belongs == no {
		return
	}
	namespace := m.States[m.cluster][replay.NamespaceKey(name)]
	mayVanish := !m.atRest && namespace != nil && m.recent.doomed.Has(namespace.GetUID())
	sure := min(m.on, belongs) == yes && !mayVanish
	for user, role := range m.roles {
		if onlyFor != "" && user != onlyFor {
			continue
		}
		m.allow(sure, user, name, replay.BuiltInRoles[role]...)
		if role == "admin" {
			// The guard, and not only RBAC, decides which namespaces an owner may delete.
			m.allow(false, user, name, replay.DeleteNamespaces)
		}
	}
	m.expectRobots(m.expectation, m.tenant, name, sure)
	m.expectAuditors(name, sure)
	if !sure {
		return
	}
	m.namespaces = append(m.namespaces, name)
	settingsTaken := name == crowded && instanceOf(m.tenant, settingsTemplate) != nil
	m.faulty = m.faulty || settingsTaken
	m.mayBeUnready = m.mayBeUnready || isFlooded(namespace)
}
