package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/work"
)

// This file renders the NetworkPolicy that keeps other tenants out of a namespace. NetworkPolicies only add up, so
// beside a policy that already limits ingress to all pods, it could only let more in. It is left out there.

var networkPolicyKind = networkingv1.SchemeGroupVersion.WithKind("NetworkPolicy")

func isolationKey(namespace string) work.Key {
	return work.Key{Group: networkPolicyKind.Group, Kind: networkPolicyKind.Kind, Namespace: namespace, Name: protocol.IsolationPolicy}
}

func (c *Compiled) isIsolated() bool { return c.restrictions.used.Has(onIsolation) }

// isolationReport returns nil while the cluster's NetworkPolicies are not known.
func (cluster *ClusterInput) isolationReport() *fleetwardv1alpha1.IsolationReport {
	report := cluster.restrictionsReport()
	if report == nil {
		return nil
	}
	return report.Isolation
}

// addIsolation must be called once the Templates' objects have been added, since one of those may take its place.
func (c *namespaceContents) addIsolation() {
	if !c.isIsolated() {
		return
	}
	report, own := c.cluster.isolationReport(), isolationKey(c.ns.name)
	if report == nil {
		// Without the report, to add the policy could open the namespace, and so could to withdraw it.
		c.carryOver(func(key work.Key, _ string) bool { return key == own })
		return
	}
	if slices.Contains(report.Closed, c.ns.name) {
		return
	}
	closing, found := c.closingPolicy()
	if !found || slices.Contains(report.Loosened, c.ns.name) {
		c.add(isolationPolicy(c.Tenant.Name, c.ns.name))
		closing = own
	}
	c.ns.bindingNeeds = append(slices.Clip(c.ns.bindingNeeds), closing)
	for key, object := range c.objects {
		if key.IsBinding() {
			object.Needs = c.ns.bindingNeeds
			c.objects[key] = object
		}
	}
}

// closingPolicy returns the first of the Templates' NetworkPolicies that limits ingress to all pods.
func (c *namespaceContents) closingPolicy() (work.Key, bool) {
	for _, key := range slices.SortedFunc(maps.Keys(c.objects), work.Key.Compare) {
		if key.GroupKind() != networkPolicyKind.GroupKind() {
			continue
		}
		var policy networkingv1.NetworkPolicy
		err := runtime.DefaultUnstructuredConverter.FromUnstructured(c.objects[key].Manifest.Object, &policy)
		if err == nil && protocol.LimitsIngressToAllPods(&policy.Spec) {
			return key, true
		}
	}
	return work.Key{}, false
}

func isolationPolicy(tenant, namespace string) work.Object {
	policy := &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: protocol.IsolationPolicy},
		Spec:       protocol.IsolationSpec(tenant),
	}
	return work.Object{Manifest: work.ManifestOf(networkPolicyKind, policy)}
}

// warnOfWidened names the policies whose pods the isolation policy opens to more than they allow.
func (r *renderer) warnOfWidened() {
	report := r.cluster.isolationReport()
	if !r.isIsolated() || report == nil || len(report.Widened) == 0 {
		return
	}
	const maxNamed, maxNameBytes = 5, 130
	var names []string
	for _, name := range firstOf(report.Widened, maxNamed) {
		names = append(names, text.Shorten(name, maxNameBytes))
	}
	others := int(report.WidenedCount) - len(names)
	if others > 0 {
		names = append(names, fmt.Sprintf("and %d more", others))
	}
	r.out.Warnings = append(r.out.Warnings, "the NetworkPolicy "+protocol.IsolationPolicy+" also lets the tenant's namespaces, "+
		"and those of no tenant, reach the pods of these narrower policies: "+strings.Join(names, ", ")+
		"; it is left out of a namespace that has an ingress policy for all pods")
}

// warnOfClosed names the namespaces in which a policy that was made on the cluster has taken the isolation policy's place.
func (r *renderer) warnOfClosed() {
	report := r.cluster.isolationReport()
	if !r.isIsolated() || report == nil {
		return
	}
	closed := sets.New(report.Closed...)
	var names []string
	for _, ns := range r.out.namespaces {
		if closed.Has(ns.name) {
			names = append(names, ns.name)
		}
	}
	if len(names) > 0 {
		r.out.Warnf("the NetworkPolicy %s is left out of these namespaces, whose own ingress policies for all pods decide alone "+
			"who gets in, also from the tenant's own pods: %s", protocol.IsolationPolicy, text.List(names, ", ", 5))
	}
}

// predictIsolation returns the report as a current agent will give it once it is asked, if it finds no NetworkPolicy.
func predictIsolation(report *fleetwardv1alpha1.RestrictionsReport) *fleetwardv1alpha1.RestrictionsReport {
	if report == nil || report.Isolation != nil {
		return report
	}
	predicted := *report
	predicted.Isolation = &fleetwardv1alpha1.IsolationReport{}
	return &predicted
}
