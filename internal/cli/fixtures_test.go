package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"
)

// fakeHub serves the kinds that it has objects of, and no others. It can only be listed.
type fakeHub struct {
	dynamic.NamespaceableResourceInterface
	objects   []string
	resource  schema.GroupVersionResource
	namespace string
	// forbidden has the resources that the caller may not list.
	forbidden []string
}

func hubWith(objects ...string) fakeHub { return fakeHub{objects: objects} }

func (h fakeHub) with(more ...string) fakeHub {
	return hubWith(append(more, h.objects...)...)
}

func (h fakeHub) Resource(resource schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	h.resource = resource
	return h
}

func (h fakeHub) Namespace(namespace string) dynamic.ResourceInterface {
	h.namespace = namespace
	return h
}

func (h fakeHub) List(_ context.Context, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	if slices.Contains(h.forbidden, h.resource.Resource) {
		return nil, apierrors.NewForbidden(h.resource.GroupResource(), "", errors.New("no role"))
	}
	list, served := &unstructured.UnstructuredList{}, false
	selector, err := labels.Parse(options.LabelSelector)
	if err != nil {
		return nil, err
	}
	for _, flow := range h.objects {
		var object unstructured.Unstructured
		if err := yaml.Unmarshal([]byte(flow), &object); err != nil {
			return nil, fmt.Errorf("%s: %w", flow, err)
		}
		if resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind()); resource != h.resource {
			continue
		}
		served = true
		if (h.namespace == "" || h.namespace == object.GetNamespace()) && selector.Matches(labels.Set(object.GetLabels())) &&
			fields.ParseSelectorOrDie(options.FieldSelector).Matches(fields.Set{"metadata.name": object.GetName()}) {
			list.Items = append(list.Items, object)
		}
	}
	if !served {
		return nil, apierrors.NewNotFound(h.resource.GroupResource(), "")
	}
	return list, nil
}

// result has runs of spaces cut to one in Out.
type result struct {
	Code        int
	Out, ErrOut string
	raw         string
}

// run runs a command in a directory that has the files, given as name and content.
func (h fakeHub) run(t *testing.T, command string, files ...string) result {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "absent"))
	for i := 0; i < len(files); i += 2 {
		NewWithT(t).Expect(os.WriteFile(files[i], []byte(files[i+1]), 0o600)).To(Succeed())
	}
	streams, _, out, errOut := genericiooptions.NewTestIOStreams()
	a := newApp(streams)
	a.connect = func() (dynamic.Interface, error) { return h, nil }
	code := a.run(t.Context(), strings.Fields(command))
	return result{code, regexp.MustCompile(` +`).ReplaceAllString(out.String(), " "), errOut.String(), out.String()}
}

func lines(each ...string) string { return strings.Join(each, "\n") + "\n" }

func documents(each ...string) string { return "---\n" + strings.Join(each, "\n---\n") + "\n" }

func exit(code int, out string) OmegaMatcher {
	return And(HaveField("Code", code), HaveField("Out", out))
}

func fail(cause string) OmegaMatcher {
	return And(exit(2, ""), HaveField("ErrOut", ContainSubstring(cause)))
}

func managedCluster(name string) string {
	return fmt.Sprintf(`{apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster, `+
		`metadata: {name: %s}, spec: {hubAcceptsClient: true},
		status: {conditions: [{type: ManagedClusterConditionAvailable, status: "True"}]}}`, name)
}

func addonOn(cluster string) string {
	return fmt.Sprintf(`{apiVersion: addon.open-cluster-management.io/v1alpha1, kind: ManagedClusterAddOn, `+
		`metadata: {name: fleetward, namespace: %s}}`, cluster)
}

func heartbeat(cluster string, age time.Duration) string {
	return fmt.Sprintf(`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: fleetward, `+
		`namespace: fleetward-%s}, spec: {leaseDurationSeconds: 3600, renewTime: %q}}`,
		cluster, time.Now().Add(-age).UTC().Format(metav1.RFC3339Micro))
}

// permission takes the fields that follow metadata.
func permission(cluster, name, fields string) string {
	return fmt.Sprintf(`{apiVersion: rbac.open-cluster-management.io/v1alpha1, kind: ClusterPermission, `+
		`metadata: {name: %s, namespace: %s, generation: 1}, %s}`, name, cluster, fields)
}

func binds(entries ...string) string {
	return "spec: {roleBindings: [" + strings.Join(entries, ", ") + "]}"
}

func entry(name, namespace, role, user string) string {
	return fmt.Sprintf(`{name: %q, namespace: %s, roleRef: {kind: ClusterRole, name: %s}, subjects: [{kind: User, name: %q}]}`,
		name, namespace, role, user)
}

func tenantOf(name, fields string) string {
	return fmt.Sprintf(`{apiVersion: tenantoperator.stakater.com/v1beta2, kind: Tenant, metadata: {name: %s, `+
		`generation: 1}, %s}`, name, fields)
}

const smallQuota = `{apiVersion: tenantoperator.stakater.com/v1beta1, kind: Quota, metadata: {name: small}, ` +
	`spec: {resourcequota: {hard: {pods: 5}}}}`

func config(namespace, fields string) string {
	return fmt.Sprintf(`{apiVersion: tenantoperator.stakater.com/v1beta1, kind: IntegrationConfig, `+
		`metadata: {name: tenant-operator-config, namespace: %s, generation: 1}, %s}`, namespace, fields)
}

func ready(status, reason, message string) string {
	return fmt.Sprintf(`conditions: [{type: Ready, status: %q, reason: %s, message: %q, observedGeneration: 1}]`, status, reason, message)
}

// binding is a RoleBinding in a work. Its refusal is "" if it is applied.
type binding struct{ name, namespace, role, user, refusal string }

// workOf returns a work that its applier has reported on.
func workOf(metadata string, bindings ...binding) string {
	var manifests, statuses []string
	for i, b := range bindings {
		manifests = append(manifests,
			fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %s, namespace: %s},
			roleRef: {kind: ClusterRole, name: %s}, subjects: [{kind: User, name: %q}]}`, b.name, b.namespace, b.role, b.user))
		condition := `status: "True"`
		if b.refusal != "" {
			condition = fmt.Sprintf(`status: "False", reason: ApplyFailed, message: %q`, b.refusal)
		}
		statuses = append(statuses, fmt.Sprintf(`{resourceMeta: {ordinal: %d, group: rbac.authorization.k8s.io, `+
			`kind: RoleBinding, name: %s, namespace: %s},
			conditions: [{type: Applied, %s}]}`, i, b.name, b.namespace, condition))
	}
	return fmt.Sprintf(`{apiVersion: work.open-cluster-management.io/v1, kind: ManifestWork, `+
		`metadata: {generation: 1, %s}, spec: {workload: {manifests: [%s]}},
		status: {conditions: [{type: Applied, status: "True", observedGeneration: 1}], resourceStatus: {manifests: [%s]}}}`,
		metadata, strings.Join(manifests, ", "), strings.Join(statuses, ", "))
}

func agentWork(cluster, source string, bindings ...binding) string {
	return workOf(fmt.Sprintf(`name: %s, namespace: fleetward-%s, labels: {fleetward.io/cluster: %[2]s}, `+
		`annotations: {fleetward.io/source: %s}`,
		strings.ToLower(strings.ReplaceAll(source, "/", "-")), cluster, source), bindings...)
}

func legacyWork(name string, bindings ...binding) string {
	const cluster = "east"
	return workOf(fmt.Sprintf(`name: %s-abcde, namespace: %s, ownerReferences: [{apiVersion: `+
		`rbac.open-cluster-management.io/v1alpha1, kind: ClusterPermission, name: %[1]s, controller: true}]`,
		name, cluster), bindings...)
}
