package render

import (
	"errors"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// copying is a tenant with the namespaces dev and ops, whose one instance has sync off.
func copying(t *testing.T, template, config string) *Compiled {
	t.Helper()
	from := atlas(t, "namespaces: {withTenantPrefix: [dev, ops]}, templateInstances: [{spec: {template: kit}}]", config)
	from.Templates["kit"] = templateFrom(t, template)
	return Compile(from)
}

func mappingSecret(entry string) string {
	return "resources: {resourceMappings: {secrets: [" + entry + "]}, " +
		"manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}]}"
}

func TestACopyNamesItsOriginalAndIsRefusedByAnOlderAgent(t *testing.T) {
	g := NewWithT(t)
	compiled := copying(t, `parameters: [{name: FROM, value: default}],
		resources: {resourceMappings: {secrets: [{name: "pull-${tenant}", namespace: "${FROM}"}]}}`, "")
	g.Expect(compiled.Diagnostics).To(And(HaveField("Faults", BeEmpty()), HaveField("Warnings", BeEmpty()), HaveField("Unsupported", BeEmpty())))
	out := compiled.Render(ClusterInput{})
	g.Expect(pathsOf(out, "Secret")).To(ConsistOf("atlas-dev/pull-atlas", "atlas-ops/pull-atlas"))
	annotations := ofKind(out, "Secret")[0].GetAnnotations()
	g.Expect(annotations).To(HaveKeyWithValue(protocol.CopyOfAnnotation, "default"))
	g.Expect(annotations).To(HaveKeyWithValue("fleetward.io/refusal", ContainSubstring("waits for the agent to be upgraded")))
	g.Expect(protocol.Refusal(annotations)).To(BeEmpty())
}

func TestAnOriginalMustBeWhereNoOtherTenantCanPutOne(t *testing.T) {
	g := NewWithT(t)
	render := func(namespace, config string) Rendered {
		return copying(t, mappingSecret("{name: pull, namespace: "+namespace+"}"), config).Render(ClusterInput{})
	}
	own := render("atlas-ops", "")
	g.Expect(own.Refused).To(BeEmpty())
	g.Expect(pathsOf(own, "Secret")).To(ConsistOf("atlas-dev/pull"), "the original is no copy of itself")
	g.Expect(render("shared", "accessControl: {privileged: {namespaces: ['^shared$']}}").Refused).To(BeEmpty())

	free := render("shared", "")
	g.Expect(free.Refused).To(ContainElement(HaveField("Problem.Message", ContainSubstring("add ^shared$ to"))))
	g.Expect(ofKind(free, "Secret")[0].GetAnnotations()).NotTo(HaveKey(protocol.CopyOfAnnotation))
	g.Expect(protocol.Refusal(ofKind(free, "Secret")[0].GetAnnotations())).NotTo(BeEmpty())
	g.Expect(pathsOf(free, "ConfigMap")).To(HaveLen(2), "the Template's other objects still land")
}

func TestMistakesInResourceMappingsAreFaults(t *testing.T) {
	for entries, message := range map[string]string{
		`{name: "${namespace}", namespace: default}`:                                      "owners choose",
		`{name: pull, namespace: "of-${{namespace}}"}`:                                    "owners choose",
		`{name: Pull, namespace: default}`:                                                "its name",
		`{name: pull}`:                                                                    "its namespace",
		`{name: pull, namespace: default}, {name: pull, namespace: openshift}`:            "same name",
		strings.Join(numbered("{name: pull-%d, namespace: default}", maxMappings+1), ","): "more than 50",
	} {
		NewWithT(t).Expect(templateFrom(t, mappingSecret(entries)).Faults).To(ConsistOf(HaveField("Message", ContainSubstring(message))), entries)
	}
}

func TestAParameterCannotBringInTheNamespace(t *testing.T) {
	g := NewWithT(t)
	out := copying(t, `parameters: [{name: NAME, value: "${namespace}"}], `+mappingSecret(`{name: "${NAME}", namespace: default}`), "").
		Render(ClusterInput{})
	g.Expect(pathsOf(out, "Secret")).To(BeEmpty())
	g.Expect(refusalsOf(out)).To(ContainElement("atlas-dev InvalidTemplate"))
}

func TestCopiesFollowTheTemplateWithSyncOffAndStayWhileItIsInvalid(t *testing.T) {
	g := NewWithT(t)
	cluster := withDelivered(copying(t, mappingSecret("{name: old, namespace: default}"), "").Render(ClusterInput{}), false)
	edited := copying(t, mappingSecret("{name: new, namespace: default}"), "").Render(cluster)
	g.Expect(pathsOf(edited, "Secret")).To(ConsistOf("atlas-dev/new", "atlas-ops/new"))
	invalid := copying(t, mappingSecret("{name: New, namespace: default}"), "").Render(cluster)
	g.Expect(pathsOf(invalid, "Secret")).To(ConsistOf("atlas-dev/old", "atlas-ops/old"))
}

func TestAWithdrawnSecretDoesNotWaitForAnUnrelatedMistake(t *testing.T) {
	g := NewWithT(t)
	const pull, both = "{name: pull, namespace: default}", "{name: pull, namespace: default}, {name: old, namespace: default}"
	base := clusterInstanceFrom(t, "base", "", mappingSecret(both))
	cluster := withDelivered(withClusterInstances(t, base).Render(ClusterInput{}), false)
	secretsWith := func(instances ...*ClusterInstance) []string {
		return pathsOf(withClusterInstances(t, instances...).Render(cluster), "Secret")
	}
	mistyped := strings.Replace(mappingSecret(pull), "name: other", "nme: other", 1)
	g.Expect(secretsWith(clusterInstanceFrom(t, "base", "", mistyped))).To(ConsistOf("atlas-dev/pull"))
	g.Expect(secretsWith(clusterInstanceFrom(t, "lacks-template", "", ""))).To(BeEmpty())
	g.Expect(secretsWith(clusterInstanceFrom(t, "base", "", ""))).To(HaveLen(2), "a missing Template withdraws nothing")
	g.Expect(secretsWith(UnknownClusterInstance(base.Entry(), ReasonInstanceNotFound, "missing"))).To(HaveLen(2))
}

func TestASecretIsWithdrawnFromATenantThatCannotBeRendered(t *testing.T) {
	const pull, old = "{name: pull, namespace: default}", "{name: old, namespace: default}"
	before := settled(usingKit(t, syncedKit, mappingSecret(pull+", "+old), ""))
	unreadable := usingKit(t, "", "", "")
	unreadable.Unreadable = errors.New("it is no Tenant")
	released := atlas(t, "templateInstances: ["+syncedKit+"]", unusableConfig)
	for name, c := range map[string]struct {
		from  Input
		stays []string
	}{
		"an entry is removed":     {usingKit(t, syncedKit, mappingSecret(pull), unusableConfig), []string{"pull"}},
		"the instance is removed": {usingKit(t, "", "", unusableConfig), nil},
		"the namespace leaves":    {released, nil},
		"the Template is missing": {usingKit(t, syncedKit, "", unusableConfig), []string{"pull", "old"}},
		"nothing can be read":     {unreadable, []string{"pull", "old"}},
	} {
		g, tenant := NewWithT(t), Compile(c.from)
		g.Expect(tenant.Renderable()).To(BeFalse(), name)
		for _, secret := range ofKind(narrowedBy(tenant, before, nil), "Secret") {
			isWithdrawn := secret.GetAnnotations()[protocol.WithdrawnCopyAnnotation] != ""
			g.Expect(isWithdrawn).NotTo(Equal(slices.Contains(c.stays, secret.GetName())), "%s: %s", name, secret.GetName())
			g.Expect(tenant.NarrowFunc(nil, deliveredOf(before))(secret)).To(BeNil(), "%s: narrowing again changes nothing", name)
		}
	}
}
