package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/dynamic"

	"github.com/fleetward/fleetward/test/chartrepo"
)

func TestAFlagThatCannotActIsRefused(t *testing.T) {
	g, files := NewWithT(t), []string{"a.yaml", documents(smallQuota), "config", "{apiVersion: v1, kind: Config}"}
	for command, cause := range map[string]string{
		"check -f a.yaml --as ana":                          "--as has no effect on check",
		"render -f a.yaml --hub-namespace x":                "--hub-namespace has no effect on render",
		"check -f a.yaml --kubeconfig absent":               "reading the kubeconfig",
		"check -f a.yaml --kubeconfig config --context hub": `no context "hub"`,
		"check -f a.yaml --recursive=false":                 "unknown flag",
		"version -n x":                                      "--namespace has no effect on version",
		"completion bash --context x":                       "--context has no effect",
		"status --config-namespace x":                       "--config-namespace has no effect on status",
		"status --cache-dir x":                              "unknown flag",
		"status tenant -n east":                             "a Tenant is in no namespace",
		"status tenant/east/atlas":                          "a Tenant is in no namespace",
		"status clusterpermission/east/fine -n west":        "different namespaces",
		"status quota --cluster east":                       "--cluster has no effect on the kind Quota",
		"status --cluster=":                                 "--cluster needs a name",
		"status --cluster east --cluster west":              `already has "east"`,
		"access --user ana --user ben":                      `already has "ana"`,
		"access -n shop -n tools":                           `already has "shop"`,
		"access --context a --context b":                    `already has "a"`,
		"access -o json -o csv":                             `already has "json"`,
		"status -n BAD_NS":                                  "cannot be a namespace's name",
		"status tenant/":                                    "has an empty part",
		"access --namespace=":                               "--namespace needs a name",
		"access --config-namespace BAD_NS":                  "cannot be a namespace's name",
		"access -n shop,tools":                              "cannot be a namespace's name",
		"diff --takeover -n east":                           "use --cluster",
		"diff --takeover --config-namespace x":              "--config-namespace has no effect on diff --takeover",
	} {
		g.Expect(inUse.run(t, command, files...)).To(fail(cause), command)
	}
	g.Expect(offline.run(t, "check -f a.yaml -n east --config-namespace x --kubeconfig config", files...)).To(HaveField("Code", 0))
	g.Expect(offline.run(t, "check --help").Out).To(And(ContainSubstring("--context"), Not(ContainSubstring("--token"))))
	g.Expect(offline.run(t, "access --help").Out).To(ContainSubstring("--token"))
}

const kubeconfigOfTwo = `{apiVersion: v1, kind: Config, current-context: a,
	clusters: [{name: a, cluster: {server: "https://a.invalid"}}, {name: b, cluster: {server: "https://b.invalid"}}],
	users: [{name: a, user: {token: a}}, {name: b, user: {token: b}}],
	contexts: [{name: a, context: {cluster: a, user: a, namespace: east}}, {name: b, context: {cluster: b, user: b, namespace: west}}]}`

// flagValues has a value for each flag that is not its default. A new flag needs one here.
var flagValues = map[string]string{
	"widen-editors":   "true",
	"placement":       "p",
	"addon-namespace": "atlas-dev", "all": "true", "as": "ana", "as-group": "crew", "as-uid": "1", "as-user-extra": "a=b",
	"certificate-authority": "config", "client-certificate": "config", "client-key": "config", "cluster": "local-cluster",
	"complete":         "true",
	"config-namespace": "other", "context": "b", "disable-compression": "true", "filename": "b.yaml", "group": "crew", "guard": "true",
	"hub-namespace": "atlas-dev", "insecure-skip-tls-verify": "true", "kubeconfig": "absent", "kubeconfig-cluster": "b",
	"kubeconfig-user": "b",
	"namespace":       "tools", "openshift": "true", "output": "json", "prune": "true", "request-timeout": "3s",
	"server": "https://c.invalid", "takeover": "true", "skip-charts": "true", "kube-version": "1.30", "tls-server-name": "c", "token": "c", "user": "ana",
}

// The flags of cost and of the commands for requests have their own tests. Nothing here connects to a hub.
func TestEveryFlagChangesWhatItsCommandDoes(t *testing.T) {
	g := NewWithT(t)
	const ocm = "{apiVersion: cluster.open-cluster-management.io/"
	atlas := func(more string) string {
		return tenantOf("atlas", "spec: {quota: small, placementRefs: [{name: p}], namespaces: {withTenantPrefix: [dev]}, "+more+"}")
	}
	// The tenant is on the hub's own cluster, where the hub's namespace is reserved.
	hub := hubWith(smallQuota, atlas("owners: {users: [ana]}"), config("multi-tenant-operator", "spec: {}"),
		managedCluster("east"), permission("east", "old", binds(entry("o", "shop", "view", "lee"))),
		agentWork("east", "ClusterPermission/old", binding{"o", "shop", "view", "lee", ""}),
		strings.Replace(managedCluster("local-cluster"), "name: local-cluster",
			"name: local-cluster, labels: {local-cluster: 'true'}", 1), addonOn("local-cluster"),
		ocm+"v1beta1, kind: Placement, metadata: {name: p, namespace: multi-tenant-operator}, "+
			"status: {numberOfSelectedClusters: 1, conditions: [{type: PlacementSatisfied, status: 'True'}]}}",
		ocm+"v1beta2, kind: ManagedClusterSet, metadata: {name: all}, spec: {clusterSelector: {selectorType: "+
			"LabelSelector, labelSelector: {}}}}",
		ocm+"v1beta2, kind: ManagedClusterSetBinding, metadata: {name: all, namespace: multi-tenant-operator}, spec: {clusterSet: all}}",
		ocm+`v1beta1, kind: PlacementDecision, status: {decisions: [{clusterName: local-cluster}]},
			metadata: {name: d, namespace: multi-tenant-operator, labels: {cluster.open-cluster-management.io/placement: p}}}`)
	// This one has no namespace, a fault, and a name that OpenShift reserves.
	nowhere := strings.Replace(permission("east", "new",
		binds(entry("admin", "shop", "view", "ben"), entry("b", "SHOP", "view", "ben"))), "namespace: east, ", "", 1)
	t.Chdir(t.TempDir())
	t.Setenv("KUBECONFIG", "config")
	for name, content := range map[string]string{
		"config": strings.ReplaceAll(kubeconfigOfTwo, "\t", " "),
		"a.yaml": documents(smallQuota, config("multi-tenant-operator", "spec: {}"), nowhere, tenantOf("unplaced", "spec: {quota: small}"),
			atlas("owners: {users: [ben]}, templateInstances: [{spec: {template: absent}}]")),
		"chart.yaml": documents(chartTemplate(chartrepo.Start(t, needsNewKubernetes).URL, "", ""),
			tenantOf("charted", "spec: {quota: small, placementRefs: [{name: p}], namespaces: {withTenantPrefix: [dev]}, "+
				"templateInstances: [{spec: {template: kit}}]}")),
		"editors.yaml": documents(tenantOf("edited, annotations: {argocd.tenantoperator.stakater.com/enabled: 'true'}",
			"spec: {quota: small, editors: {groups: [devs]}}")),
		"b.yaml": documents(permission("east", "more", binds(entry("m", "shop", "view", "zoe")))),
	} {
		g.Expect(os.WriteFile(name, []byte(content), 0o600)).To(Succeed())
	}
	connectionOf := func(a *app) string {
		config, err := a.restConfig()
		if err != nil {
			return err.Error()
		}
		return fmt.Sprint(config.Host, config.BearerToken, config.Impersonate, config.TLSClientConfig, config.Timeout,
			config.DisableCompression)
	}
	usual := connectionOf(newApp(genericiooptions.NewTestIOStreamsDiscard()))
	// observe returns a command's exit code and all that it prints. Only the usual connection reaches the hub.
	observe := func(args ...string) string {
		streams, _, out, errOut := genericiooptions.NewTestIOStreams()
		a := newApp(streams)
		a.connect = func() (dynamic.Interface, error) {
			if connectionOf(a) != usual {
				return nil, errors.New("another connection")
			}
			return hub, nil
		}
		return fmt.Sprint(a.run(t.Context(), args), out, errOut)
	}
	for _, command := range newApp(genericiooptions.NewTestIOStreamsDiscard()).rootCommand().Commands() {
		if command.Name() == "cost" || slices.Contains(requestCommands, command.Name()) {
			continue
		}
		args := []string{command.Name()}
		if command.Flags().Lookup("filename") != nil {
			args = append(args, "-f", "a.yaml")
		}
		plain := observe(args...)
		g.Expect(plain).NotTo(HavePrefix("2"), "%s fails without any flag", args)
		g.Expect(observe(args...)).To(Equal(plain), "%s is not steady", args)
		command.Flags().AddFlagSet(command.InheritedFlags())
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			given := "--" + flag.Name + "=" + flagValues[flag.Name]
			args, plain := args, plain
			// A chart takes long to render, so only these flags are tried with one.
			if flag.Name == flagSkipCharts || flag.Name == "kube-version" {
				args = slices.Concat(args, []string{"-f", "chart.yaml"})
				plain = observe(args...)
			}
			if flag.Name == "widen-editors" {
				args = slices.Concat(args, []string{"-f", "editors.yaml"})
				plain = observe(args...)
			}
			if flagValues[flag.Name] == "" || observe(append(args, given)...) == plain {
				t.Errorf("%s %s has no value to try, or makes no difference", command.Name(), given)
			}
		})
	}
}

func TestCredentialsThatWouldNotBeSentAreRefused(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "absent"))
	a := newApp(genericiooptions.NewTestIOStreamsDiscard())
	*a.kubeconfig.APIServer, *a.kubeconfig.BearerToken = "http://hub.invalid", "secret"
	NewWithT(t).Expect(a.restConfig()).Error().To(MatchError(ContainSubstring("since it does not use https")))
}

func TestAccessInANamespaceIncludesClusterWideGrants(t *testing.T) {
	hub := inUse.with(permission("east", "wide",
		"spec: {clusterRoleBinding: {roleRef: {kind: ClusterRole, name: view}, subject: {kind: User, name: ben}}}"))
	NewWithT(t).Expect(hub.run(t, "access -n tools")).To(exit(0, lines("CLUSTER NAMESPACE SUBJECT ROLE SOURCE STATE",
		"east * User/ben ClusterRole/view ClusterPermission/wide Pending the hub has yet to deliver it",
		"east tools User/ana ClusterRole/view ManifestWork/by-hand Applied")))
}
