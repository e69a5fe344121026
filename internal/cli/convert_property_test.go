package cli

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// mtoCluster is the objects of a made-up cluster, and what Multi Tenant Operator does with them.
type mtoCluster struct {
	*rand.Rand
	objects []string
	// asleep has the namespaces that some schedule covers, and furnished those that have the ConfigMap of an instance.
	asleep, furnished sets.Set[string]
}

func (c *mtoCluster) pick(choices ...string) string { return choices[c.IntN(len(choices))] }

func (c *mtoCluster) maybe(object string) bool {
	happens := c.IntN(2) == 0
	if happens {
		c.objects = append(c.objects, object)
	}
	return happens
}

func (c *mtoCluster) addTenant(name string) {
	metadata := "name: " + name + c.pick("", ", uid: u, finalizers: [stakater.com/f]", `, annotations: {argocd.tenantoperator.stakater.com/enabled: "true"}`)
	shapes := map[string]string{
		"v1alpha1": "users: {owner: [ana]}, namespaces: [dev, prod], namespaceLabels: {a: b}",
		"v1beta1":  "owners: {users: [ana]}, namespaces: [dev, prod], sandbox: true, argocd: {sourceRepos: [r]}",
		"v1beta2":  "owners: {users: [ana]}, namespaces: {withTenantPrefix: [dev, prod]}, specificMetadata: [], sandboxConfig: {enabled: true}",
		"v1beta3":  "accessControl: {owners: {users: [ana]}}, namespaces: {withTenantPrefix: [dev, prod], onDeletePurgeNamespaces: false, metadata: {common: {}}}",
	}
	version := c.pick("v1alpha1", "v1beta1", "v1beta2", "v1beta3")
	if c.IntN(5) > 0 {
		c.objects = append(c.objects, mto("tenantoperator/"+version, "Tenant", metadata, "spec: {quota: small, "+shapes[version]+"}"))
	}
	for _, suffix := range []string{"-a", "-b"} {
		c.maybe(strings.Replace(extensions(name+suffix, c.pick("", "onDeletePurgeAppProject: true", "appProject: {sourceRepos: [r], clusterResourceWhitelist: []}")), "atlas", name, 1))
	}
	schedule := c.pick(nightly, nightly, nightly, "{}", "{sleepSchedule: '@daily', wakeSchedule: 0 6 * * *}")
	if c.IntN(3) == 0 && c.maybe(clusterSupervisor(name, strings.Replace(wholeAtlas, "atlas", name, 1))) {
		c.asleep.Insert(name+"-dev", name+"-prod", name+"-ana-sandbox")
	}
	for _, namespace := range []string{name + "-dev", name + "-prod"} {
		c.maybe(exportedNamespace(namespace, "labels: {stakater.com/tenant: "+name+"}"))
		if c.maybe(c.pick(
			mto("hibernation/v1beta1", "ResourceSupervisor", "name: a, namespace: "+namespace, "spec: {schedule: "+schedule+"}"),
			mto("tenantoperator/v1beta1", "ResourceSupervisor", "name: "+namespace, "spec: {hibernation: "+schedule+", namespaces: ["+namespace+"]}"),
			clusterSupervisor(namespace, "namespaces: {labelSelector: {}, names: ["+namespace+"]}"),
		)) {
			c.asleep.Insert(namespace)
		}
		if c.maybe(templateInstance(namespace, c.pick("spec: {template: settings}", "spec: {template: settings, sync: true}, parameters: [{name: A, value: 1}]"))) {
			c.furnished.Insert(namespace)
		}
	}
}

// file writes the objects in any order, in flow style, in block style or as a List.
func (c *mtoCluster) file(g Gomega) string {
	c.Shuffle(len(c.objects), func(i, j int) { c.objects[i], c.objects[j] = c.objects[j], c.objects[i] })
	if c.IntN(4) == 0 {
		return "{apiVersion: v1, kind: List, items: [" + strings.Join(c.objects, ",\n") + "]}"
	}
	for i, flow := range c.objects {
		block, err := yaml.JSONToYAML([]byte(flow))
		g.Expect(err).NotTo(HaveOccurred())
		c.objects[i] = c.pick(flow, "# A comment.\n"+string(block))
	}
	return documents(c.objects...)
}

func TestWhatConvertPrintsPassesCheckStaysTheSameAndDoesNoMore(t *testing.T) {
	slept, furnished := 0, 0
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			g := NewWithT(t)
			c := &mtoCluster{Rand: rand.New(rand.NewPCG(seed, 0)), objects: []string{smallQuota, settings}, asleep: sets.New[string](), furnished: sets.New[string]()}
			c.addTenant("atlas")
			c.addTenant("borealis")
			c.maybe(groupInstance("spec: {template: settings, selector: " + c.pick("{}", "{matchLabels: {unused: label}}") + "}"))
			c.maybe(v2Template(v2Program + ", " + forEverybody))
			c.maybe(v2Instance(""))
			c.maybe(mto("tenantoperator/v1alpha1", "IntegrationConfig", "name: tenant-operator-config", "spec: {argocd: {namespace: argocd}}"))

			first := offline.run(t, "convert --placement east -f a.yaml", "a.yaml", c.file(g))
			g.Expect(first.Code).To(BeElementOf(0, 1), first.ErrOut)
			g.Expect(offline.run(t, "check --complete -f b.yaml", "b.yaml", first.raw)).To(HaveField("Code", 0))
			second := offline.run(t, "convert --placement west -f b.yaml", "b.yaml", first.raw)
			g.Expect(second.Code).To(BeZero(), second.ErrOut)
			g.Expect(second.raw).To(Equal(first.raw))

			for _, rendered := range objectsIn(g, offline.run(t, "render -o json -f b.yaml", "b.yaml", first.raw).raw) {
				object := &unstructured.Unstructured{Object: rendered.(map[string]any)}
				if object.GetAnnotations()[protocol.HibernationAnnotation] != "" && !protocol.IsExcluded(object) {
					g.Expect(c.asleep).To(HaveKey(object.GetName()))
					slept++
				}
				if object.GetKind() == "ConfigMap" && object.GetName() == "settings" {
					g.Expect(c.furnished).To(HaveKey(object.GetNamespace()))
					furnished++
				}
			}
		})
	}
	NewWithT(t).Expect([]int{slept, furnished}).To(HaveEach(BeNumerically(">", 20)), "the seeds must reach what is asserted")
}
