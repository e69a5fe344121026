package cli

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/dynamic"
)

// repeated joins copies of a text, with each # replaced by the number of the copy.
func repeated(text, separator string, count int) string {
	copies := make([]string, count)
	for i := range copies {
		copies[i] = strings.ReplaceAll(text, "#", fmt.Sprint(i))
	}
	return strings.Join(copies, separator)
}

func manyItems(item string, count int) string { return repeated(item, ", ", count) }

func manyDocuments(document string, count int) string { return repeated(document, "\n---\n", count) }

func withNamespaces(name string, count int, more string) string {
	return tenantOf(name, "spec: {quota: small, namespaces: {withTenantPrefix: ["+manyItems("n#", count)+"]}, "+more+"}")
}

func kitWith(manifests string) string {
	return "{apiVersion: tenantoperator.stakater.com/v1alpha1, kind: Template, metadata: {name: kit}, " +
		"resources: {manifests: [" + manifests + "]}}"
}

func configMapWith(name, value string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}, data: {a: " + value + "}}"
}

func selecting(name, value string) string {
	return permission("east", name, binds("{namespaceSelector: {matchLabels: {team: "+value+"}}, "+
		"roleRef: {kind: ClusterRole, name: view}, subject: {kind: User, name: ana}}"))
}

const (
	kitInstance       = "{spec: {template: kit, sync: true}}"
	labelledNamespace = "{apiVersion: v1, kind: Namespace, metadata: {name: n#, labels: {team: t#}}}"
)

var oneCluster = hubWith(managedCluster("east"), addonOn("east"))

func TestNamespacesPastATenantsLimitAreOneFault(t *testing.T) {
	got := offline.run(t, "check -f a.yaml", "a.yaml", documents(smallQuota, withNamespaces("atlas", 6000, "")))
	NewWithT(t).Expect(got).To(exit(1, lines(
		"a.yaml:4: fault: Tenant/atlas: spec.namespaces.withTenantPrefix[1000]: Namespace atlas-n1000: a tenant has "+
			"at most 1000 namespaces on a cluster (the same goes for 4999 other namespaces)",
		"2 objects checked: 1 fault, 0 warnings",
	)))
}

func TestTooMuchWorkIsRefusedByEveryCommand(t *testing.T) {
	files := documents(smallQuota, kitWith(manyItems(configMapWith("m#", "b"), 100)),
		withNamespaces("atlas", 1000, "templateInstances: ["+manyItems(kitInstance, 100)+"]"))
	for command, limit := range map[string]string{"check": "50000000", "render": "20000000", "diff": "20000000"} {
		got := oneCluster.run(t, command+" -f a.yaml", "a.yaml", files)
		NewWithT(t).Expect(got).To(fail("with Tenant/atlas the files pass the limit of "+limit+" steps"), command)
	}
}

func TestWhatWouldNotFitInMemoryIsRefused(t *testing.T) {
	g, limit := NewWithT(t), "need more than the limit of 1280 MiB of memory"
	everywhere := withNamespaces("atlas", 300, "placementRefs: ["+manyItems("{name: p#}", 10_000)+"]")
	g.Expect(offline.run(t, "check -f a.yaml", "a.yaml", documents(smallQuota, everywhere))).To(fail(limit))

	role := func(count int) string {
		return fmt.Sprintf("clusterRole: {rules: [{apiGroups: [%[1]s], resources: [%[1]s], verbs: [%[1]s]}]}", manyItems("a#", count))
	}
	manyRights := permission("east", "a", "spec: {"+role(1000)+", clusterRoleBinding: {subject: {kind: User, name: ana}}}")
	g.Expect(oneCluster.run(t, "diff -f a.yaml", "a.yaml", documents(manyRights))).To(fail(limit))

	manyChanges := permission("east", "a",
		"spec: {"+role(30)+", clusterRoleBinding: {subjects: ["+manyItems("{kind: User, name: u#}", 2000)+"]}}")
	g.Expect(oneCluster.run(t, "diff -f a.yaml", "a.yaml",
		documents(manyChanges))).To(fail(limit + ": give fewer or smaller files, or choose one cluster"))
}

func TestAnObjectThatTheServerWouldNotReadHasOneFault(t *testing.T) {
	huge := tenantOf("atlas", "spec: {quota: absent, owners: {users: ["+strings.Repeat("x", 3<<20)+"]}}")
	NewWithT(t).Expect(offline.run(t, "check -f a.yaml", "a.yaml", documents(huge))).To(exit(1, lines(
		"a.yaml:2: fault: Tenant/atlas: the object is 3072 KiB as JSON, over etcd's limit of 1.5 MiB: split it",
		"1 object checked: 1 fault, 0 warnings",
	)))
}

func TestPermissionsWithOtherSelectorsGetOtherNamespaces(t *testing.T) {
	got := offline.run(t, "render -f a.yaml", "a.yaml",
		documents(manyDocuments(labelledNamespace, 2), selecting("a", "t0"), selecting("b", "t1"), selecting("c", "t0")))
	g := NewWithT(t)
	g.Expect(strings.Count(got.Out, "kind: RoleBinding")).To(Equal(3))
	g.Expect(got.Out).To(And(ContainSubstring("name: a\n namespace: n0"), ContainSubstring("name: b\n namespace: n1"),
		ContainSubstring("name: c\n namespace: n0")))
}

// growingInputs makes files that grow along one dimension each.
var growingInputs = []struct {
	name string
	make func(n int) string
}{
	{"namespaces", func(n int) string { return withNamespaces("a", n, "") }},
	{"members", func(n int) string {
		return withNamespaces("a", 1, fmt.Sprintf("owners: {users: [%[1]s]}, viewers: {users: [%[1]s]}", manyItems("u#", n)))
	}},
	{"wrong types", func(n int) string { return withNamespaces("a", 1, "owners: {users: ["+manyItems("#", n)+"]}") }},
	{"unknown fields", func(n int) string { return withNamespaces("a", 1, manyItems("k#: v", n)) }},
	{"duplicate keys", func(n int) string { return tenantOf("a", manyItems("spec: {}", n)) }},
	{"labels", func(n int) string {
		return "{apiVersion: v1, kind: Namespace, metadata: {name: a, labels: {" + manyItems("k#: v", n) + "}}}"
	}},
	{"dense list", func(n int) string { return "a: [" + strings.Repeat("0,", 10*n) + "]" }},
	{"long line", func(n int) string { return kitWith(configMapWith("a", strings.Repeat("x", 50*n))) }},
	{"permissions", func(n int) string {
		return manyDocuments(permission("east", "p#", binds(entry("", "shop", "view", "ana"))), n/10)
	}},
	{"selectors", func(n int) string {
		return documents(manyDocuments(labelledNamespace, n/10), manyDocuments(selecting("p#", "t1"), n/10))
	}},
	{"conflicting tenants", func(n int) string {
		return manyDocuments(tenantOf("t#", "spec: {quota: small, namespaces: {withoutTenantPrefix: [a, b, c]}}"), n/10)
	}},
	{"conflicting bindings", func(n int) string {
		bindings := func(user string) string { return binds(manyItems(entry("b#", "shop", "view", user), n/10)) }
		return documents(permission("east", "a", bindings("ana")), permission("east", "b", bindings("ben")))
	}},
	{"members with slips", func(n int) string { return withNamespaces("a", 1, "owners: {users: ["+manyItems("u#*", n)+"]}") }},
	{"unknown names", func(n int) string {
		return withNamespaces("a", n, "specificMetadata: [{labels: {a: b}, namespaces: ["+manyItems("x#", n)+"]}]")
	}},
	{"unknown resources", func(n int) string {
		return permission("east", "a", `spec: {clusterRole: {rules: [{apiGroups: [""], verbs: [get], resources: [`+manyItems("pods#", n)+
			"]}]}, clusterRoleBinding: {subject: {kind: User, name: ana}}}")
	}},
	{"shared Template", func(n int) string {
		return documents(kitWith(manyItems(configMapWith("m#", "b"), n/20)),
			manyDocuments(tenantOf("t#", "spec: {quota: small, templateInstances: ["+kitInstance+"]}"), n/20))
	}},
}

// BenchmarkGrowth runs each command on each input at two sizes. The larger should cost at most about four times the smaller.
func BenchmarkGrowth(b *testing.B) {
	b.Setenv("KUBECONFIG", filepath.Join(b.TempDir(), "absent"))
	for _, command := range []string{"check", "render", "diff"} {
		for _, growing := range growingInputs {
			for _, size := range []int{4000, 16_000} {
				b.Run(fmt.Sprintf("%s/%s/%d", command, growing.name, size), func(b *testing.B) {
					files := documents(smallQuota, growing.make(size))
					b.ReportAllocs()
					for b.Loop() {
						a := newApp(genericiooptions.IOStreams{In: strings.NewReader(files), Out: io.Discard, ErrOut: io.Discard})
						a.connect = func() (dynamic.Interface, error) { return oneCluster, nil }
						a.run(b.Context(), []string{command, "-f", "-"})
					}
				})
			}
		}
	}
}
