package fleet

// warnOfUnusedInstances warns of each ClusterTemplateInstance that no tenant's render has used. One that is meant for
// other tenants is no mistake, so this needs files that are complete.
func (r *Review) warnOfUnusedInstances() {
	if !r.assumed.Complete || len(r.plan.tenantNames) == 0 {
		return
	}
	for _, ref := range r.plan.refs(KindInstance) {
		isValid := len(r.plan.tenants.Check(KindInstance, "", ref.Name).Faults) == 0
		if isValid && !r.usedInstances.Has(ref.Name) {
			r.add(ref, Warning, "spec.selector", "it picks none of the namespaces of the Tenants in the files, "+
				"so nothing is made until one matches")
		}
	}
}
