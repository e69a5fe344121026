package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/text"
)

// mto returns one of Multi Tenant Operator's objects. Its group is given without the domain.
func mto(groupVersion, kind, metadata, fields string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {%s}, %s}",
		strings.Replace(groupVersion, "/", ".stakater.com/", 1), kind, metadata, fields)
}

func atlasWith(fields string) string {
	return mto("tenantoperator/v1beta3", "Tenant", "name: atlas", "spec: {quota: small, namespaces: {withTenantPrefix: [dev, prod]}, "+fields+"}")
}

func annotatedAtlas(annotations, fields string) string {
	annotations = strings.ReplaceAll(annotations, "@", "argocd.tenantoperator.stakater.com/")
	return strings.Replace(atlasWith(fields), "name: atlas", "name: atlas, annotations: {"+annotations+"}", 1)
}

func extensions(name, argoCD string) string {
	return mto("tenantoperator/v1alpha1", "Extensions", "name: "+name, "spec: {tenantName: atlas, argoCD: {"+argoCD+"}}")
}

func templateInstance(namespace, fields string) string {
	return mto("templates/v1alpha1", "TemplateInstance", "name: one, namespace: "+namespace, fields)
}

func groupInstance(fields string) string {
	return mto("tenantoperator/v1alpha1", "TemplateGroupInstance", "name: all", fields)
}

func clusterSupervisor(name, fields string) string {
	return mto("hibernation/v1beta1", "ClusterResourceSupervisor", "name: "+name, "spec: {schedule: "+nightly+", "+fields+"}")
}

func exportedNamespace(name, metadata string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, uid: u, %s}}", name, metadata)
}

func v2Template(spec string) string {
	return mto("templates.v2/v2alpha1", "Template", "name: app, namespace: provider", "spec: {"+spec+"}")
}

func v2Instance(parameters string) string {
	return mto("templates.v2/v2alpha1", "TemplateInstance", "name: web, namespace: atlas-dev",
		"spec: {templateRef: {name: app, namespace: provider}, parameters: ["+parameters+"]}")
}

const (
	nightly      = "{sleepSchedule: 0 20 * * *, wakeSchedule: 0 8 * * *}"
	wholeAtlas   = "namespaces: {labelSelector: {matchLabels: {stakater.com/tenant: atlas}}}"
	ownedByAtlas = "ownerReferences: [{apiVersion: tenantoperator.stakater.com/v1beta3, kind: Tenant, name: atlas}]"
	forEverybody = "targetNamespaces: {explicit: {allow: {literal: ['*']}}}"
	v2Program    = `gotemplate: "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"`
	settings     = `{apiVersion: templates.stakater.com/v1alpha1, kind: Template, metadata: {name: settings}, parameters: [{name: A, value: a}], resources: {manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: "${A}"}}]}}`
	argoCDConfig = "spec: {integrations: {argocd: {namespace: argocd, clusterResourceWhitelist: [{group: '', kind: Namespace}], namespaceResourceBlacklist: [{group: '', kind: Secret}]}}}"
	leftOut      = "null"
	devSleeps    = "[{namespaces: [atlas-dev], annotations: {hibernation.stakater.com/exclude: 'false'}}]"
)

// convertCase is some files, and what becomes of them.
type convertCase struct {
	name  string
	files []string
	code  int
	// want has the YAML of fields of the result, under KIND/NAME and the keys of the path, with spaces between them.
	want map[string]string
	says string
}

func runConvertCases(t *testing.T, cases []convertCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			g := NewWithT(t)
			got := offline.run(t, "convert --placement east -o json -f a.yaml", "a.yaml", documents(append(c.files, smallQuota)...))
			g.Expect(got.Code).To(Equal(c.code), got.ErrOut)
			g.Expect(got.ErrOut).To(ContainSubstring(c.says))
			if c.code == exitError {
				g.Expect(got.Out).To(BeEmpty())
				return
			}
			objects := objectsIn(g, got.raw)
			for path, want := range c.want {
				value, _, _ := unstructured.NestedFieldNoCopy(objects, strings.Fields(path)...)
				g.Expect(text.JSON(value)).To(MatchYAML(want), path)
			}
			g.Expect(offline.run(t, "check --skip-charts -f b.json", "b.json", got.raw).Out).To(ContainSubstring(" 0 faults"))
		})
	}
}

// objectsIn returns the items of a List by KIND/NAME, or KIND/NAMESPACE/NAME.
func objectsIn(g Gomega, list string) map[string]any {
	var decoded struct{ Items []*unstructured.Unstructured }
	g.Expect(json.Unmarshal([]byte(list), &decoded)).To(Succeed())
	objects := map[string]any{}
	for _, item := range decoded.Items {
		objects[strings.ReplaceAll(item.GetKind()+"/"+item.GetNamespace()+"/"+item.GetName(), "//", "/")] = item.Object
	}
	return objects
}

func TestConvertTenantsAndConfigs(t *testing.T) {
	runConvertCases(t, []convertCase{
		{"v1beta1", []string{mto("tenantoperator/v1beta1", "Tenant", "name: atlas",
			"spec: {quota: small, owners: {users: [ana]}, namespaces: [dev], sandbox: true, namespaceLabels: {a: b}, namespaceAnnotations: {c: d}}")}, 0,
			map[string]string{"Tenant/atlas apiVersion": "tenantoperator.stakater.com/v1beta2", "Tenant/atlas spec": `{quota: small, owners: {users: [ana]},
				namespaces: {withTenantPrefix: [dev]}, sandboxConfig: {enabled: true, private: true}, placementRefs: [{name: east}],
				commonMetadata: {labels: {a: b}, annotations: {c: d}}}`}, "a.yaml:2: warning: Tenant/atlas: spec.sandbox: each sandbox is now private"},
		{"v1alpha1", []string{settings, mto("tenantoperator/v1alpha1", "Tenant", "name: atlas", `spec: {quota: small, sandbox: false, placementRefs: [],
			users: {owner: [a], edit: [b], view: [c]}, namespacetemplate: {templateInstances: [{spec: {template: settings}, parameters: [{name: A, value: b}]}]}}`)}, 0,
			map[string]string{"Tenant/atlas spec": `{quota: small, placementRefs: [], owners: {users: [a]}, editors: {users: [b]}, viewers: {users: [c]},
				templateInstances: [{spec: {template: settings, parameters: [{name: A, value: b}]}}]}`}, "may have ignored them"},
		{"the default Quota", []string{mto("tenantoperator/v1beta1", "Tenant", "name: atlas", "spec: {}"),
			strings.Replace(smallQuota, "name: small", "name: usual, annotations: {quota.tenantoperator.stakater.com/is-default: 'true'}", 1)}, 0,
			map[string]string{"Tenant/atlas spec quota": "usual"}, "the default one"},
		{"half a schedule", []string{atlasWith("hibernation: {sleepSchedule: 0 20 * * *}")}, 1,
			map[string]string{"Tenant/atlas spec hibernation": leftOut}, "spec.hibernation: not carried over"},
		{"an export", []string{"{apiVersion: v1, kind: List, items: [" + mto("tenantoperator/v1beta3", "Tenant", `name: atlas, uid: u, resourceVersion: "1", generation: 2,
			labels: {a: b}, finalizers: [tenantoperator.stakater.com/tenant, example.com/keep], managedFields: [], creationTimestamp: "2026-01-01T00:00:00Z", `+ownedByAtlas+`,
			annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}"}`, "spec: {quota: small, hibernation: {}}, status: {sandboxState: false}") + "]}"}, 0,
			map[string]string{"Tenant/atlas metadata": "{name: atlas, labels: {a: b}}", "Tenant/atlas status": leftOut}, "example.com/keep is left out"},
		{"a Tenant that is being deleted", []string{strings.Replace(atlasWith(""), "atlas", `atlas, deletionTimestamp: "2026-01-01T00:00:00Z"`, 1)}, 0,
			map[string]string{"Tenant/atlas": leftOut}, "being deleted"},
		{"an IntegrationConfig that the hub would ignore", []string{mto("tenantoperator/v1alpha1", "IntegrationConfig", "name: config, namespace: stakater-tenant-operator",
			`spec: {tenantRoles: {default: {owner: {clusterRoles: [view]}}}, argocd: {namespace: argocd}, rhsso: {enabled: true},
			openshift: {project: {labels: {a: b}}, privilegedNamespaces: [^ops$], clusterAdminGroups: [admins]}}`)}, 0,
			map[string]string{"IntegrationConfig/multi-tenant-operator/tenant-operator-config spec": `{metadata: {namespaces: {labels: {a: b}}},
				accessControl: {rbac: {tenantRoles: {default: {owner: {clusterRoles: [view]}}}}, privileged: {namespaces: [^ops$], groups: [admins]}},
				integrations: {argocd: {namespace: argocd}, keycloak: {enabled: true}}}`}, "keycloak: it is accepted, and not acted on"},
		{"other kinds", []string{"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}", mto("telemetry.tenantoperator/v1alpha1", "Grafana", "name: g", "spec: {}"),
			"{apiVersion: cluster.open-cluster-management.io/v1beta1, kind: Placement, metadata: {name: east}, spec: {}}"}, 1,
			map[string]string{"ConfigMap/a": leftOut, "Grafana/g": leftOut, "Placement/east spec": "{}"}, "a.yaml:2: note: ConfigMap/a: left out"},
		{"access across the fleet", []string{sre("ana", "", ""), oncall(usualPolicy),
			inAccess("AccessRequest", "inc", "spec: {policy: oncall, user: kim, duration: 2h, reason: INC-1}")}, 0,
			map[string]string{"FleetPermission/access/sre spec placementRefs": "[{name: prod}]", "AccessPolicy/access/oncall spec maxDuration": "4h",
				"AccessRequest/access/inc spec user": "kim"}, "4 objects printed"},
		{"one object twice", []string{atlasWith(""), atlasWith("")}, 0, nil, "repeats a.yaml:2"},
		{"two objects of one name", []string{atlasWith(""), atlasWith("desc: other")}, 2, nil, "a.yaml:2 has another object of this name"},
		{"a misspelt field", []string{atlasWith("\n viewerz: {}")}, 2, nil, `a.yaml:3: fault: Tenant/atlas: spec.viewerz: unknown field`},
		{"a misspelt kind", []string{strings.Replace(atlasWith(""), "Tenant,", "Tennant,", 1)}, 2, nil, `did you mean "Tenant"`},
		{"a repeated key", []string{extensions("a", "appProject: {}, appProject: {}")}, 2, nil, "duplicate key"},
		{"broken YAML", []string{"a: ["}, 2, nil, "nothing is printed"},
	})
}

func TestConvertProjects(t *testing.T) {
	const project, purge = "Tenant/atlas spec argocd", "Tenant/atlas spec onDelete cleanAppProject"
	shared := config("multi-tenant-operator", argoCDConfig)
	runConvertCases(t, []convertCase{
		{"Extensions keep the project by default", []string{extensions("a", "appProject: {sourceRepos: [r]}"), atlasWith(""), shared}, 0,
			map[string]string{project: "{sourceRepos: [r]}", purge: "false", "Extensions/a": leftOut}, "folded into spec.argocd of Tenant atlas"},
		{"an empty whitelist", []string{extensions("a", "onDeletePurgeAppProject: true, appProject: {clusterResourceWhitelist: []}"), atlasWith(""), shared}, 0,
			map[string]string{project: "{appProject: {clusterResourceWhitelist: []}}", purge: "true"}, ""},
		{"an empty blacklist", []string{extensions("a", "appProject: {namespaceResourceBlacklist: []}"), atlasWith(""), shared}, 1, nil, "stay denied"},
		{"two that agree", []string{extensions("a", "onDeletePurgeAppProject: true"), extensions("b", ""), atlasWith("")}, 0, map[string]string{project: "{}", purge: "false"}, ""},
		{"two that differ", []string{extensions("a", "appProject: {sourceRepos: [r]}"), extensions("b", "appProject: {sourceRepos: ['*']}"), atlasWith("")}, 1,
			map[string]string{project: leftOut}, "Extensions/b: spec.argoCD: not carried over"},
		{"the Tenant's own", []string{extensions("a", "appProject: {sourceRepos: ['*']}"), atlasWith("argocd: {sourceRepos: [r]}")}, 1,
			map[string]string{project: "{sourceRepos: [r]}", purge: "false"}, "of its own"},
		{"no Tenant", []string{extensions("a", "")}, 1, nil, `no Tenant "atlas"`},
		{"an unknown field", []string{atlasWith(""), extensions("a", "appProject: {\n blacklist: []}")}, 1,
			map[string]string{project: leftOut}, "a.yaml:5: fault: Extensions/a: spec.argoCD.appProject.blacklist"},
		{"annotations", []string{annotatedAtlas(`@enabled: "true", @source-repos: '["r"]', keep: me`, ""), shared}, 0,
			map[string]string{project: "{sourceRepos: [r], appProject: {clusterResourceWhitelist: []}}", purge: "false", "Tenant/atlas metadata annotations": "{keep: me}"},
			"the extension's chart"},
		{"annotations that are off", []string{annotatedAtlas(`@enabled: "false", @source-repos: '["r"]'`, "")}, 0, map[string]string{project: leftOut}, ""},
		{"a broken annotation", []string{annotatedAtlas(`@enabled: "true", @namespace-resource-blacklist: '[{'`, "")}, 1, map[string]string{project: leftOut}, "not the JSON"},
		{"sync windows", []string{annotatedAtlas(`@enabled: "true", @sync-windows: '[{"kind": "deny"}]'`, "")}, 1, nil, "no sync windows"},
		{"editors", []string{annotatedAtlas(`@enabled: "true"`, "editors: {groups: [devs]}")}, 1,
			map[string]string{project: leftOut, "Tenant/atlas metadata annotations": `{argocd.tenantoperator.stakater.com/enabled: "true"}`}, "also create and delete"},
	})

	g, files := NewWithT(t), documents(annotatedAtlas(`@enabled: "true", @source-repos: '["r"]'`, "editors: {groups: [devs]}"), shared, smallQuota)
	g.Expect(offline.run(t, "convert --widen-editors -f a.yaml", "a.yaml", files)).To(exitSaying(0, "folded into spec.argocd"))
}

func TestConvertInstances(t *testing.T) {
	const entries, use = "Tenant/atlas spec templateInstances", "spec: {template: settings}"
	const inDev = "selector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [atlas-dev]}]}"
	copying := func(from string) string {
		return mto("templates/v1alpha1", "Template", "name: settings", "resources: {resourceMappings: {secrets: [{name: s, namespace: '"+from+"'}]}}")
	}
	none := map[string]string{entries: leftOut}
	runConvertCases(t, []convertCase{
		{"one spec in two namespaces", []string{atlasWith(""), settings, templateInstance("atlas-prod", use),
			strings.Replace(templateInstance("atlas-dev", "spec: {template: settings, tenant: atlas}"), "templates.", "tenantoperator.", 1)}, 0,
			map[string]string{entries: "[{" + use + ", " + strings.Replace(inDev, "atlas-dev", "atlas-dev, atlas-prod", 1) + "}]"}, ""},
		{"parameters in both places", []string{atlasWith(""), settings, templateInstance("atlas-dev",
			"parameters: [{name: A, value: beside}], spec: {template: settings, sync: true, parameters: [{name: A, value: inside}]}")}, 1,
			map[string]string{entries: "[{spec: {template: settings, sync: true, parameters: [{name: A, value: inside}]}, " + inDev + "}]"}, "another value for A"},
		{"a joined namespace", []string{atlasWith(""), settings, exportedNamespace("lab", "labels: {stakater.com/tenant: atlas}"), templateInstance("lab", use)}, 0,
			map[string]string{entries: "[{" + use + ", " + strings.Replace(inDev, "atlas-dev", "lab", 1) + "}]", "Namespace/lab": leftOut}, ""},
		{"a Tenant that is not in the files", []string{settings, exportedNamespace("atlas-dev", "labels: {stakater.com/tenant: atlas}"), templateInstance("atlas-dev", use)}, 0,
			map[string]string{"ClusterTemplateInstance/atlas-dev-one-" + text.Hash("atlas-dev", "one") + " spec": "{template: settings, " +
				strings.Replace(inDev, "{", "{matchLabels: {stakater.com/tenant: atlas}, ", 1) + "}"}, ""},
		{"nobody's namespace", []string{atlasWith(""), settings, templateInstance("lab", use)}, 1, none, "do not give lab to one tenant"},
		{"made by the Tenant", []string{atlasWith("templateInstances: [{" + use + "}]"), settings, templateInstance("atlas-dev, "+ownedByAtlas, use)}, 0,
			map[string]string{entries: "[{" + use + "}]"}, "that made it"},
		{"made by an entry that is hidden", []string{atlasWith(""), settings, templateInstance("atlas-dev, "+ownedByAtlas, use)}, 0,
			map[string]string{entries: "[{" + use + ", " + inDev + "}]"}, "new namespaces will not get it"},
		{"one that has failed", []string{atlasWith(""), settings, templateInstance("atlas-dev", use+", status: {status: Failed}")}, 1, none, "it has failed"},
		{"a copy of the admin's Secret", []string{atlasWith(""), copying("kube-system"), templateInstance("atlas-dev", use)}, 1, none, "copies from kube-system"},
		{"a copy within the tenant", []string{atlasWith(""), copying("${tenant}-prod"), templateInstance("atlas-dev", use)}, 0,
			map[string]string{entries: "[{" + use + ", " + inDev + "}]"}, ""},

		{"a group instance", []string{settings, groupInstance("parameters: [{name: A, value: b}], spec: {template: settings, selector: {matchLabels: {a: true}}}")}, 0,
			map[string]string{"ClusterTemplateInstance/all spec": "{template: settings, parameters: [{name: A, value: b}], selector: {matchLabels: {a: true}}}"}, "every Tenant on the hub"},
		{"an empty selector", []string{settings, groupInstance("spec: {template: settings, selector: {matchExpressions: {}}}")}, 1,
			map[string]string{"ClusterTemplateInstance/all": leftOut}, "may have picked nothing"},
		{"an empty selector that picked all", []string{atlasWith(""), settings, groupInstance(use + ", status: {deployedNamespaces: {atlas-dev: {}, ops: {}}}")}, 1,
			map[string]string{"ClusterTemplateInstance/all spec": "{template: settings}"}, "give these to no tenant: ops\n"},
		{"a label that only the operator sets", []string{settings, groupInstance("spec: {template: settings, selector: {matchLabels: {stakater.com/quota: a}}}")}, 1, nil, "does not put the label"},
		{"an upgrade's copy", []string{settings, groupInstance("spec: {template: old, selector: {matchLabels: {a: b}}}"), mto("templates/v1alpha1", "ClusterTemplateInstance", "name: all", use)}, 0,
			map[string]string{"ClusterTemplateInstance/all spec": "{template: settings}"}, "newer API group counts"},
	})
}

func TestConvertSupervisors(t *testing.T) {
	const schedule, metadata = "Tenant/atlas spec hibernation", "Tenant/atlas spec namespaces metadata"
	whole, awake := map[string]string{schedule: nightly, metadata: leftOut}, map[string]string{schedule: leftOut}
	onlyDev := map[string]string{schedule: nightly, metadata: "{common: {annotations: {hibernation.stakater.com/exclude: 'true'}}, specific: " + devSleeps + "}"}
	older := func(metadata, fields string) string {
		return mto("tenantoperator/v1beta1", "ResourceSupervisor", metadata, "spec: {hibernation: "+nightly+", namespaces: [atlas-dev], argocd: {appProjects: []}}"+fields)
	}
	runConvertCases(t, []convertCase{
		{"by the tenant's label", []string{atlasWith(""), clusterSupervisor("a", wholeAtlas)}, 0, whole, "CronJobs"},
		{"by its project", []string{atlasWith(""), extensions("a", ""), clusterSupervisor("a", "argocd: {namespace: argocd, appProjects: [atlas]}")}, 0, whole, ""},
		{"made by the Tenant", []string{atlasWith(""), older("name: atlas, "+ownedByAtlas, "")}, 0, whole, ""},
		{"the older shape", []string{atlasWith(""), older("name: a", "")}, 0, onlyDev, "only atlas-dev will sleep"},
		{"a namespace's own", []string{atlasWith(""), mto("hibernation/v1beta1", "ResourceSupervisor", "name: a, namespace: atlas-dev", "spec: {schedule: "+nightly+"}")}, 0, onlyDev, ""},
		{"names beside an empty selector", []string{atlasWith(""), clusterSupervisor("a", "namespaces: {names: [atlas-dev], labelSelector: {matchLabels: {}, matchExpressions: {}}}")}, 0, onlyDev, "it is empty"},
		{"an excluded namespace", []string{atlasWith(""), clusterSupervisor("a", "namespaces: {names: [atlas-dev, atlas-prod]}"),
			exportedNamespace("atlas-prod", "labels: {stakater.com/tenant: atlas}, annotations: {hibernation.stakater.com/exclude: 'true'}")}, 0, onlyDev, ""},
		{"another label", []string{atlasWith(""), clusterSupervisor("a", "namespaces: {labelSelector: {matchLabels: {stakater.com/kind: dev}}}")}, 1, onlyDev, "picks in the files: atlas-dev"},
		{"a label that may be there", []string{atlasWith(""), clusterSupervisor("a", "namespaces: {labelSelector: {matchExpressions: [{key: live, operator: DoesNotExist}]}}")}, 1, awake, "none"},
		{"only an empty selector", []string{atlasWith(""), clusterSupervisor("a", "namespaces: {labelSelector: {}}")}, 1, awake, "every namespace or none"},
		{"sleep for good", []string{atlasWith(""), strings.Replace(clusterSupervisor("a", wholeAtlas), nightly, "{}", 1)}, 1, awake, "cannot sleep for good"},
		{"a bad schedule", []string{atlasWith(""), strings.Replace(clusterSupervisor("a", wholeAtlas), "20", "25", 1)}, 1, awake, "sleepSchedule"},
		{"two schedules", []string{atlasWith(""), older("name: b", ""), strings.Replace(clusterSupervisor("a", wholeAtlas), "20", "21", 1)}, 1, awake, "several"},
		{"the Tenant's own", []string{atlasWith("hibernation: " + nightly), strings.Replace(clusterSupervisor("a", wholeAtlas), "20", "19", 1)}, 1, whole, "of its own"},
		{"metadata in the way", []string{atlasWith("sandboxMetadata: {annotations: {hibernation.stakater.com/exclude: 'false'}}"), older("name: a", "")}, 1, awake, "already sets"},
		{"no Tenant", []string{clusterSupervisor("a", wholeAtlas)}, 1, nil, "no Tenant to fold it into for atlas"},
		{"saved counts", []string{atlasWith(""), older("name: a", ",\n status: {currentStatus: sleeping, sleepingNamespaces: [{Namespace: atlas-dev, sleepingApplications: [{kind: Deployment, name: web, replicas: 3}]}]}")},
			1, onlyDev, "a.yaml:5: fault: ResourceSupervisor/a: status.sleepingNamespaces[0].sleepingApplications[0]: not carried over: Deployment atlas-dev/web sleeps, and only this status has its count of 3"},
	})
}

func TestConvertLimitsTheWorkOfSelectors(t *testing.T) {
	var files []string
	for i := range 1001 {
		files = append(files, exportedNamespace(fmt.Sprint("n", i), ""), clusterSupervisor(fmt.Sprint("s", i), wholeAtlas))
	}
	NewWithT(t).Expect(offline.run(t, "convert -f a.yaml", "a.yaml", documents(files...))).To(fail("pass the limit of 1000000"))
}

func TestConvertV2Templates(t *testing.T) {
	none := map[string]string{"Tenant/atlas spec templateInstances": leftOut}
	with := func(spec, parameters string) []string {
		return []string{atlasWith(""), v2Template(spec), v2Instance(parameters)}
	}
	runConvertCases(t, []convertCase{
		{"a namespace that may not use it", with(v2Program, ""), 1, none, "targetNamespaces let atlas-dev use it"},
		{"a namespace that is denied", with(v2Program+", targetNamespaces: {explicit: {deny: {literal: [atlas-dev]}}}", ""), 1, none, "targetNamespaces"},
		{"a fixed parameter", with(v2Program+", "+forEverybody+", parameters: [{name: a, disableOverride: true}]", "{name: a, value: b}"), 1, none, "does not let it set a"},
		{"a live object", with(v2Program+", "+forEverybody+", parameters: [{name: a}]", "{name: a, valueFrom: {}}"), 1, none, "cannot read a cluster's objects"},
		{"the instance's labels", with(`gotemplate: "{{ .instance.labels.a }}", `+forEverybody, ""), 1, none, "no counterpart here: .instance.labels.a"},
		{"outputs", with(v2Program+", "+forEverybody+", outputs: [{name: a}], sync: {mode: off}", ""), 1, nil, "spec.outputs: not carried over"},
		{"a name that is taken", append(with(v2Program+", "+forEverybody, ""), strings.Replace(settings, "name: settings", "name: app", 1)), 0,
			map[string]string{"Template/provider.app metadata": "{name: provider.app}"}, ""},
		{"a chart", with(forEverybody+`, parameters: [{name: size, value: 2}], helm: {chart: {repository: {url: "https://charts.example.com", name: c, version: 1.0.0}},
			valuesTemplate: "a: {{ .parameters.size }}\nb: {{ .parameters.size | quote }}\nc: x-{{ .instance.namespace }}\n"}`, ""), 0,
			map[string]string{"Template/app resources helm": `{releaseName: web, chart: {repository: {repoUrl: "https://charts.example.com", name: c, version: 1.0.0}},
				values: "a: \"${{size}}\"\nb: \"${size}\"\nc: x-${namespace}\n"}`}, ""},
	})
}

func TestAConvertedV2TemplateMakesWhatItDid(t *testing.T) {
	const program = `apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .instance.name }}, namespace: {{ .instance.namespace }}}
data:
  text: .parameters.size {{ ".parameters.size" }} {{ .parameters.tenant }}
  size: "{{ .parameters.size }} {{ if eq .parameters.size 20000000 }}large{{ end }}"
  flag: "{{ if .parameters.flag }}set{{ else }}unset{{ end }}"
  list: "{{ range .parameters.list }}{{ . }}{{ $.parameters.map.key }}{{ end }}"
  index: {{ index .parameters "a-b" }}
`
	template := v2Template(fmt.Sprintf(`gotemplate: %q, %s, sync: {mode: revert}, parameters: [{name: size, value: 1}, {name: flag, type: bool, value: "false"},
		{name: list, value: [a, b]}, {name: map, value: {key: "!"}}, {name: tenant, value: mine}, {name: a-b, value: dash}]`, program, forEverybody))
	g := NewWithT(t)
	converted := offline.run(t, "convert -f a.yaml", "a.yaml", documents(smallQuota, atlasWith(""), template, v2Instance("{name: size, value: 20000000}")))
	g.Expect(converted).To(And(HaveField("Code", 0), HaveField("Out", ContainSubstring("sync: true"))))
	objects := objectsIn(g, offline.run(t, "render -o json -f b.yaml", "b.yaml", converted.raw).raw)
	g.Expect(objects).NotTo(HaveKey("ConfigMap/atlas-prod/web"))
	g.Expect(objects).To(HaveKeyWithValue("ConfigMap/atlas-dev/web", HaveKeyWithValue("data", map[string]any{
		"text": ".parameters.size .parameters.size mine", "size": "20000000 large", "flag": "unset", "list": "a!b!", "index": "dash",
	})))
}

func TestConvertKeepsCommentsAndLayout(t *testing.T) {
	const quota = "# Sizes.\napiVersion:   tenantoperator.stakater.com/v1beta1\nkind: Quota\n\nmetadata: {name: small}\nspec:\n    resourcequota: {hard: {pods: '5'}}  # Few.\n"
	const older = `# The team.
kind: Tenant
apiVersion: tenantoperator.stakater.com/v1beta1 # Old.
metadata: {name: atlas}
spec:
  quota: "small"
  # For the bill.
  namespaceLabels:
    paid: "no" # Yet.
  namespaces:
    - dev # First.
`
	const newer = `# The team.
kind: Tenant
apiVersion: tenantoperator.stakater.com/v1beta2 # Old.
metadata: {name: atlas}
spec:
  quota: "small"
  namespaces:
    withTenantPrefix:
      - dev # First.
  commonMetadata:
    # For the bill.
    labels:
      paid: "no" # Yet.
`
	g, file := NewWithT(t), "# A header.\n---\n"+quota+"---\n"+older
	for _, written := range []string{file, "\ufeff" + strings.ReplaceAll(file, "\n", "\r\n")} {
		got := offline.run(t, "convert -f a.yaml", "a.yaml", written)
		g.Expect(got.raw).To(Equal("---\n# A header.\n" + quota + "---\n" + newer))
		g.Expect(got.ErrOut).To(ContainSubstring("on every cluster that has the addon: choose clusters with --placement"))
	}

	// The anchor moves to after its alias, and a comment must not reach the terminal with an escape in it.
	got := offline.run(t, "convert -f a.yaml", "a.yaml", documents(smallQuota+" # \u202e",
		mto("tenantoperator/v1beta1", "Tenant", "name: atlas", "spec: {quota: small, namespaceLabels: &a {b: c}, sandboxMetadata: {labels: *a}}")))
	g.Expect(got.raw).NotTo(ContainSubstring("\u202e"))
	g.Expect(strings.Count(got.raw, "b: c")).To(Equal(2))
}

func TestConvertsFlags(t *testing.T) {
	g := NewWithT(t)
	run := func(flags string) result {
		return offline.run(t, "convert -o json -f a.yaml "+flags, "a.yaml", documents(atlasWith(""), config("old", "spec: {}"), templateInstance("''", "spec: {template: t}")))
	}
	objects := objectsIn(g, run("--placement a --placement ops/b -n atlas-dev --config-namespace ops").raw)
	g.Expect(objects).To(HaveKey("IntegrationConfig/ops/tenant-operator-config"))
	g.Expect(text.JSON(objects["Tenant/atlas"])).To(And(
		ContainSubstring(`"placementRefs":[{"name":"a"},{"name":"b","namespace":"ops"}]`), ContainSubstring(`"values":["atlas-dev"]`)))
	g.Expect(run("--placement=")).To(fail("is not a Placement's"))
	g.Expect(run("--token a")).To(fail("has no effect on convert"))
	g.Expect(offline.run(t, "convert -f a.yaml", "a.yaml", "a: b")).To(fail("there is nothing for the hub in a.yaml"))
}
