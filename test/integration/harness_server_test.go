// Package integration tests the hub's reconcilers and the agent against one real API server, which
// plays both the hub and a managed cluster. Both programs run inside the test's process, under their
// real RBAC and on a clock that the test advances. Within a process, tests run one after another.
// Start reading at harness_env_test.go.
package integration

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/go-logr/logr"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	templatesv1alpha1 "github.com/fleetward/fleetward/api/templates/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/hub/chart/engine"
	"github.com/fleetward/fleetward/manifests"
	"github.com/fleetward/fleetward/manifests/crds"
	"github.com/fleetward/fleetward/test/sandbox"
)

const (
	// clusterName is the one managed cluster. It lacks the label that would mark it as the hub.
	clusterName = sandbox.LocalCluster
	// worksNamespace is the agent's namespace on the hub, and agentNamespace the one in which it runs.
	worksNamespace  = "fleetward-" + clusterName
	agentNamespace  = "open-cluster-management-agent-addon"
	hubNamespace    = "fleetward"
	configNamespace = "multi-tenant-operator"
)

var (
	ctx    = context.Background()
	scheme = runtime.NewScheme()
	// cluster is the API server, with the stand-ins for OCM and its klusterlet.
	cluster *sandbox.Cluster
	// pathOfTool returns the path of kubectl or helm.
	pathOfTool func(name string) string
	// admin is an administrator's client, with no cache.
	admin client.WithWatch
	// installed is what the chart and the addon install, less the programs themselves.
	installed []*unstructured.Unstructured
)

func TestMain(m *testing.M) {
	engine.RunIfChild()
	flag.Parse()
	var err error
	switch processes := os.Getenv(processesVariable); {
	case flag.Lookup("test.list").Value.String() != "":
		m.Run()
	case processes != "" && processes != "1":
		err = runInProcesses(processes, flag.Lookup("test.run").Value.String())
	default:
		err = runWithServer(m)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// runWithServer runs the tests. Their own failures set the exit code without an error from here.
func runWithServer(m *testing.M) error {
	klog.SetLogger(logr.Discard())
	fleet, err := sandbox.Start(ctx, sandbox.Options{Clusters: []string{clusterName}, SkipInstall: true})
	if err != nil {
		return err
	}
	cluster = fleet.Cluster(clusterName)
	pathOfTool = fleet.Tool
	err = connect()
	if err == nil {
		m.Run()
	}
	return errors.Join(err, fleet.Stop())
}

func connect() error {
	kinds := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, addonv1alpha1.Install, workv1.Install,
		clusterv1.Install, clusterv1beta1.Install, clusterv1beta2.Install,
		fleetwardv1alpha1.AddToScheme, rbacv1alpha1.AddToScheme, v1alpha1.AddToScheme, v1beta1.AddToScheme, v1beta2.AddToScheme,
		templatesv1alpha1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return err
	}
	var err error
	admin, err = newClient(cluster.Config)
	if err != nil {
		return err
	}
	installed, err = readInstallation()
	return err
}

func newClient(config *rest.Config) (client.WithWatch, error) {
	config = rest.CopyConfig(config)
	config.WarningHandlerWithContext = rest.NoWarnings{}
	return client.NewWithWatch(config, client.Options{Scheme: scheme})
}

func readInstallation() ([]*unstructured.Unstructured, error) {
	chart, err := os.ReadFile(filepath.Join("..", "..", "manifests", "install.yaml"))
	if err != nil {
		return nil, err
	}
	objects, err := parseObjects(slices.Concat(chart, []byte("\n---\n"), crds.OwnershipRecord))
	if err != nil {
		return nil, err
	}
	files, err := fs.Glob(manifests.Agent, "agent/*.yaml")
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		content, readErr := manifests.Agent.ReadFile(file)
		parsed, parseErr := parseObjects(content)
		if err := errors.Join(readErr, parseErr); err != nil {
			return nil, err
		}
		objects = append(objects, inAgentNamespace(parsed[0]))
	}
	programs := []string{"Deployment", "Service", "PodDisruptionBudget", "ClusterManagementAddOn"}
	return slices.DeleteFunc(objects, func(object *unstructured.Unstructured) bool { return slices.Contains(programs, object.GetKind()) }), nil
}

// inAgentNamespace fills in the namespace of one of the agent's manifests, as the addon manager does.
func inAgentNamespace(object *unstructured.Unstructured) *unstructured.Unstructured {
	if kind := object.GetKind(); !slices.Contains([]string{"ClusterRole", "ClusterRoleBinding", "PriorityClass"}, kind) {
		object.SetNamespace(agentNamespace)
	}
	subjects, _ := object.Object["subjects"].([]any)
	for _, item := range subjects {
		if subject := item.(map[string]any); subject["kind"] == rbacv1.ServiceAccountKind {
			subject["namespace"] = agentNamespace
		}
	}
	return object
}

func parseObjects(documents []byte) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(documents))
	for {
		object := &unstructured.Unstructured{}
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil {
			return nil, err
		}
		if object != nil && object.Object != nil {
			objects = append(objects, object)
		}
	}
}
