package render

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
)

// expectWarnings checks each input. It must have no fault. Where the wanted text is empty it must have no
// warning, and otherwise one, which with its reason in front begins with that text.
func expectWarnings(t *testing.T, check func(string) Diagnostics, cases map[string]string) {
	t.Helper()
	for input, want := range cases {
		t.Run(input, func(t *testing.T) {
			g, found := NewWithT(t), check(input)
			g.Expect(found.Faults).To(BeEmpty())
			if want == "" {
				g.Expect(found.Warnings).To(BeEmpty())
				return
			}
			g.Expect(found.Warnings).To(HaveLen(1))
			g.Expect(found.WarningReason() + " " + found.Warnings[0]).To(HavePrefix(want))
		})
	}
}

func TestMistakesInATenant(t *testing.T) {
	const ann = "owners: {users: [ann]}, "
	config := "integrations: {argocd: {namespace: argocd, namespaceResourceBlacklist: [{kind: Secret}]}}"
	expectWarnings(t, func(spec string) Diagnostics { return Compile(atlas(t, spec, config)).Diagnostics }, map[string]string{
		dev + ann + "sandbox: true, sandboxMetadata: {annotations: {a: '{{ TENANT.USERNAME }}'}}, onDelete: {cleanAppProject: true}":      "",
		"commonMetadata: {labels: {pod-security.kubernetes.io/warn: restricted}, annotations: {hibernation.stakater.com/exclude: false}}": "",

		"viewers: {groups: [a, 'system:authenticated']}":                                    "LikelyMistake spec.viewers.groups[1]: system:authenticated is everybody",
		"editors: {users: ['system:serviceaccounts:ci']}":                                   "NoEffect spec.editors.users[0]",
		"placementRefs: [{name: fleet/prod}]":                                               "LikelyMistake spec.placementRefs[0].name",
		"namespaces: {withTenantPrefix: [atlas-dev]}":                                       "LikelyMistake spec.namespaces.withTenantPrefix[0]: the prefix is added to it, so the namespace is atlas-atlas-dev",
		ann + "sandboxConfig: {private: true}":                                              "NoEffect spec.sandboxConfig.private",
		ann + "sandbox: true, sandboxConfig: {enabled: true}":                               "NoEffect spec.sandbox: ",
		"viewers: {users: [ann]}, sandbox: true":                                            "NoEffect spec.sandbox: only owners and editors",
		"sandboxMetadata: {labels: {a: b}}":                                                 "NoEffect spec.sandboxMetadata",
		"specificMetadata: [{labels: {a: b}}]":                                              "NoEffect spec.specificMetadata[0]: it names no namespaces",
		dev + "specificMetadata: [{namespaces: [atlas-dev]}]":                               "NoEffect spec.specificMetadata[0]: it has no labels",
		"specificMetadata: [{namespaces: ['atlas-*'], labels: {a: b}}]":                     "NoEffect spec.specificMetadata[0].namespaces[0]",
		"commonMetadata: {labels: {pod-security.kubernetes.io/enforced: restricted}}":       "NoEffect spec.commonMetadata.labels.pod-security.kubernetes.io/enforced",
		"commonMetadata: {labels: {pod-security.k8s.io/enforce: restricted}}":               `NoEffect spec.commonMetadata.labels.pod-security.k8s.io/enforce: pod security has no such label: did you mean "pod-security.kubernetes.io/enforce"?`,
		"commonMetadata: {annotations: {pod-security.kubernetes.io/enforce: restricted}}":   "NoEffect spec.commonMetadata.annotations.pod-security.kubernetes.io/enforce: it counts only as a label",
		"commonMetadata: {labels: {hibernation.stakater.com/exclude: true}}":                "NoEffect spec.commonMetadata.labels.hibernation",
		"commonMetadata: {annotations: {hibernation.stakater.com/exclude: 'flase'}}":        "LikelyMistake spec.commonMetadata.annotations.hibernation",
		"commonMetadata: {labels: {stakater.com/kind: prod}}":                               "NoEffect spec.commonMetadata.labels.stakater.com/kind",
		"commonMetadata: {annotations: {a: '{{ TENANT.USERNAME }}'}}":                       "LikelyMistake spec.commonMetadata.annotations.a",
		ann + "sandbox: true, sandboxMetadata: {annotations: {a: '{{ TENANT.USER }}'}}":     "LikelyMistake spec.sandboxMetadata.annotations.a",
		"onDelete: {cleanAppProject: false}":                                                "NoEffect spec.onDelete.cleanAppProject",
		"integrations: {argocd: {}}":                                                        "LikelyMistake spec.integrations.argocd.sourceRepos",
		"argocd: {sourceRepos: [a], appProject: {namespaceResourceBlacklist: []}}":          "NoEffect spec.argocd.appProject.namespaceResourceBlacklist",
		"argocd: {sourceRepos: [a], appProject: {clusterResourceWhitelist: [{kind: Pod}]}}": "NoEffect spec.argocd.appProject.clusterResourceWhitelist[0].kind",
	})
}

func TestMistakesInAnIntegrationConfig(t *testing.T) {
	privileged := func(fields string) string { return "accessControl: {privileged: {" + fields + "}}" }
	custom := func(fields string) string { return "tenantRoles: {custom: [{" + fields + "}]}" }
	const field, noRole = "spec.accessControl.privileged.", ", editor: {clusterRoles: []}"
	expectWarnings(t, func(spec string) Diagnostics { return configFrom(t, spec).Diagnostics }, map[string]string{
		privileged(`namespaces: [^kube-*, -system$, "(?i)^Infra", "^a_?b"], users: ["@ops\\.example\\.com$"], groups: [ops, "system:serviceaccounts:ci"],
			serviceAccounts: ["^system:serviceaccount:argocd:", ":flux-system:", "^system:", "^a|:ci:", "^.*:ci:"]`): "",
		custom("labelSelector: {matchLabels: {stakater.com/kind: prod, team: a}}" + noRole): "",

		privileged("namespaces: ['']"):                                            "NoEffect " + field + "namespaces[0]: an empty pattern",
		privileged("namespaces: [a, 'b|']"):                                       "LikelyMistake " + field + "namespaces[1]",
		privileged("namespaces: ['infra, tools']"):                                "NoEffect " + field + "namespaces[0]",
		privileged("users: ['.*']"):                                               "LikelyMistake " + field + "users[0]",
		privileged("users: ['^system:serviceaccount:ci:.*']"):                     "NoEffect " + field + "users[0]",
		privileged("serviceAccounts: ['^argocd:.*']"):                             "NoEffect " + field + "serviceAccounts[0]",
		privileged("serviceAccounts: [argocd/controller]"):                        "NoEffect " + field + "serviceAccounts[0]",
		privileged("groups: [^admins$]"):                                          "NoEffect " + field + "groups[0]",
		"openshift: {clusterAdminGroups: ['system:authenticated']}":               "LikelyMistake spec.openshift.clusterAdminGroups[0]",
		"tenantRoles: {default: {owner: {}}}":                                     "LikelyMistake spec.tenantRoles.default.owner",
		custom("labelSelector: {matchLabels: {a: b}}"):                            "NoEffect spec.tenantRoles.custom[0]: it sets no roles",
		custom("labelSelector: {matchLabels: {stakater.com/knd: prod}}" + noRole): "LikelyMistake spec.tenantRoles.custom[0].labelSelector",
		custom("labelSelector: {matchLabels: {a: b}, matchExpressions: [{key: a, operator: DoesNotExist}]}" + noRole): "NoEffect spec.tenantRoles.custom[0].labelSelector",
		"metadata: {namespaces: {annotations: {pod-security.kubernetes.io/enforce: restricted}}}":                     "NoEffect spec.metadata.namespaces.annotations",
		"integrations: {argocd: {enabled: true}}":                                                                     "NoEffect spec.integrations.argocd: no AppProject",
		"argocd: {namespace: a, namespaceResourceBlacklist: [{kind: NetworkPolicy}]}":                                 "NoEffect spec.argocd.namespaceResourceBlacklist[0].group",
		"components: {showbackOpts: {custom: {CPU: 1}}}, provision: {showbackOpts: {custom: {CPU: 2}}}":               "NoEffect spec.provision.showbackOpts.custom.CPU",
	})
}

func settingsWith(fields string) string {
	return "resources: {manifests: [{apiVersion: v1, kind: ConfigMap, " + fields + "}]}"
}

func TestMistakesInATemplate(t *testing.T) {
	usesSize := settingsWith("metadata: {name: a}, data: {'${SIZE}': 'echo ${HOME}'}")
	expectWarnings(t, func(fields string) Diagnostics { return templateFrom(t, fields).Diagnostics }, map[string]string{
		"parameters: [{name: SIZE, value: 1, validation: '^[0-9]$'}], " + usesSize:                                        "",
		"resources: {manifests: [{apiVersion: example.com/v1, kind: Board, metadata: {name: a}, spec: {json: '${ds}'}}]}": "",

		"resources: {}": "NoEffect resources.manifests",
		"parameters: [{name: SIZES}], " + usesSize:                                   "NoEffect parameters[0].name: no manifest uses ${SIZES}",
		"parameters: [{name: SIZE, required: true, value: 1}], " + usesSize:          "NoEffect parameters[0].value",
		"parameters: [{name: SIZE, value: big, validation: '^[0-9]$'}], " + usesSize: "LikelyMistake parameters[0].value",
		settingsWith("metadata: {name: '${Tenant}'}"):                                "LikelyMistake resources.manifests[0]: ${Tenant} is not among the parameters",
	})
}

func TestAManifestThatClustersRefuseBlocksNoOther(t *testing.T) {
	g, from := NewWithT(t), atlas(t, dev+"templateInstances: [{spec: {template: kit}}]", "")
	kit := templateFrom(t, `resources: {manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: Not_Valid}},
		{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: {podSelector: {}}}]}`)
	from.Templates["kit"] = kit
	tenant := Compile(from)
	g.Expect(reasonsOf(kit.OwnDiagnostics())).To(ConsistOf("InvalidTemplate"))
	g.Expect(tenant.Faults).To(BeEmpty())
	g.Expect(tenant.Warnings).To(ConsistOf(HavePrefix("Template kit resources.manifests[0].metadata.name: ")))
	g.Expect(pathsOf(tenant.Render(ClusterInput{}), "NetworkPolicy")).To(ConsistOf("atlas-dev/deny"))
}

func TestAQuotaThatClustersRefuseLiftsNoLimitAndBlocksNoRevocation(t *testing.T) {
	g := NewWithT(t)
	before := Compile(atlas(t, dev+"viewers: {users: [ann, bob]}", "")).Render(ClusterInput{})
	from := atlas(t, dev+"viewers: {users: [bob]}", "")
	from.Quota = CheckQuota(flow[v1beta1.QuotaSpec](t, "resourcequota: {hard: {pod: 5}}"))
	tenant := Compile(from)
	after := tenant.Render(withDelivered(before, false))
	g.Expect(tenant.Faults).To(ConsistOf(And(HaveField("Field", "Quota small spec.resourcequota.hard.pod"), HaveField("Reason", "InvalidQuota"))))
	g.Expect(ofKind(after, "ResourceQuota")).To(Equal(ofKind(before, "ResourceQuota")))
	g.Expect(accessIn(after)).To(ConsistOf("atlas-dev view bob"))
}
