package apply

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/fleetward/fleetward/internal/protocol"
)

// An apply leaves alone the fields that somebody else added, and one added rule can open a
// NetworkPolicy. The object's managedFields say which fields those are. We make them ours, and apply
// again: the API server then removes them, as it does any field that we have stopped declaring.

var serviceAccountKind = schema.GroupKind{Kind: "ServiceAccount"}

// othersFields lists, for any kind, the fields that others rightly set: an autoscaler's count, and
// the annotation with which Reloader restarts a workload.
var othersFields = []fieldpath.Path{
	field("metadata"),
	field("status"),
	field("spec", "replicas"),
	field("spec", "template", "metadata", "annotations", "reloader.stakater.com/last-reloaded-from"),
}

// othersFieldsByKind adds what Kubernetes and OpenShift fill in, or never let anyone change.
var othersFieldsByKind = map[schema.GroupKind][]fieldpath.Path{
	claimKind:                     {field("spec")},
	serviceAccountKind:            {field("secrets"), field("imagePullSecrets")},
	{Kind: "Pod"}:                 {field("spec")},
	{Kind: "ResourceQuota"}:       {field("spec", "hard", protocol.RecountKey)},
	{Kind: "Service"}:             {field("spec", "clusterIP"), field("spec", "clusterIPs"), field("spec", "ipFamilies")},
	{Group: "batch", Kind: "Job"}: {field("spec", "selector"), field("spec", "template")},
}

func field(names ...any) fieldpath.Path { return fieldpath.MakePathOrDie(names...) }

// removesAdditions reports whether a field that the manifest lacks counts as drift. An AppProject is
// left out, since only an admin can add to it.
func (p *pass) removesAdditions(m *manifest) bool {
	return !m.key.IsRBAC() && (p.source == guardSource || p.tenant != "" && m.madeFor != protocol.MadeForProject)
}

// removeAdditions takes out of an object, which has just been applied, the fields that others added.
func (p *pass) removeAdditions(ctx context.Context, h handle, m *manifest, live *unstructured.Unstructured, managers []metav1.ManagedFieldsEntry) (*unstructured.Unstructured, error) {
	// A member can write under any manager's name, so no name is trusted with a protection.
	trustController := isCustom(m.key) && !m.key.IsProtection()
	managers, found, err := takeOverAdditions(managers, m.fieldsLeftToOthers(live), trustController)
	if err != nil || !found {
		return live, err
	}
	live, err = h.patch(ctx, live, nil, map[string]any{"managedFields": managers})
	if err != nil {
		return nil, err
	}
	live, _, err = h.update(ctx, p.toApply(m, live), live)
	return live, err
}

func (m *manifest) fieldsLeftToOthers(live *unstructured.Unstructured) []fieldpath.Path {
	paths := slices.Concat(othersFields, othersFieldsByKind[m.key.GroupKind()])
	if m.sleepField != nil && protocol.IsAsleep(live, m.key) {
		paths = append(paths, m.sleepField.Managed())
	}
	// kubectl, OpenShift's console and others each restart a workload with an annotation in their own domain.
	podAnnotations, _, _ := unstructured.NestedStringMap(live.Object, "spec", "template", "metadata", "annotations")
	for key := range podAnnotations {
		if strings.HasSuffix(key, "/restartedAt") {
			paths = append(paths, field("spec", "template", "metadata", "annotations", key))
		}
	}
	if asksForData(m.object) {
		paths = append(paths, field("data"))
	}
	return paths
}

// frozenByOthers reports whether somebody has made a synced ConfigMap or Secret immutable. No edit can
// undo that, and the manifest holds all of the object's data.
func (m *manifest) frozenByOthers(live *unstructured.Unstructured) bool {
	isSynced := strings.HasPrefix(m.madeFor, protocol.MadeForTemplate) && m.strategy != workv1.UpdateStrategyTypeCreateOnly
	holdsData := m.key.Group == "" && (m.key.Kind == "ConfigMap" || m.key.Kind == "Secret")
	return isSynced && holdsData && live.Object["immutable"] == true && m.object.Object["immutable"] != true
}

// asksForData reports whether a Secret or ConfigMap is written for the cluster to fill with a token or certificates.
func asksForData(object *unstructured.Unstructured) bool {
	return object.Object["type"] == string(corev1.SecretTypeServiceAccountToken) ||
		object.GetAnnotations()["service.beta.openshift.io/inject-cabundle"] == "true" ||
		object.GetLabels()["config.openshift.io/inject-trusted-cabundle"] == "true"
}

func isCustom(key protocol.Key) bool {
	return strings.Contains(key.Group, ".") && !strings.HasSuffix(key.Group, ".k8s.io")
}

// takeOverAdditions moves the fields that others added into our own entry, and reports whether there
// were any. With trustController, whoever writes the object's status may also fill in its spec.
func takeOverAdditions(managers []metav1.ManagedFieldsEntry, leftToOthers []fieldpath.Path, trustController bool) ([]metav1.ManagedFieldsEntry, bool, error) {
	own := slices.IndexFunc(managers, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == protocol.FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
	})
	if own < 0 {
		return managers, false, nil
	}
	sets, err := fieldSets(managers)
	if err != nil {
		return nil, false, err
	}
	declared, found := sets[own], false
	for i, entry := range managers {
		if i == own || trustController && writesStatus(managers, entry.Manager) {
			continue
		}
		added := fieldpath.NewSet()
		sets[i].Difference(declared).Iterate(func(path fieldpath.Path) {
			if !slices.ContainsFunc(leftToOthers, func(other fieldpath.Path) bool { return overlap(path, other) }) {
				added.Insert(path)
			}
		})
		found = found || !added.Empty()
		sets[i] = sets[i].Difference(added)
		sets[own] = sets[own].Union(added)
	}
	var rewritten []metav1.ManagedFieldsEntry
	for i, entry := range managers {
		encoded, err := sets[i].ToJSON()
		if err != nil {
			return nil, false, err
		}
		entry.FieldsV1 = &metav1.FieldsV1{Raw: encoded}
		if !sets[i].Empty() {
			rewritten = append(rewritten, entry)
		}
	}
	return rewritten, found, nil
}

func fieldSets(managers []metav1.ManagedFieldsEntry) ([]*fieldpath.Set, error) {
	sets := make([]*fieldpath.Set, len(managers))
	for i, entry := range managers {
		sets[i] = fieldpath.NewSet()
		if entry.FieldsV1 == nil {
			continue
		}
		if err := sets[i].FromJSON(bytes.NewReader(entry.FieldsV1.Raw)); err != nil {
			return nil, fmt.Errorf("reading the managedFields of %q: %w", entry.Manager, err)
		}
	}
	return sets, nil
}

func writesStatus(managers []metav1.ManagedFieldsEntry, manager string) bool {
	return slices.ContainsFunc(managers, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == manager && entry.Subresource == "status"
	})
}

// overlap reports whether one path is, or lies within, the other.
func overlap(a, b fieldpath.Path) bool {
	shared := min(len(a), len(b))
	return a[:shared].Equals(b[:shared])
}

// sparingPullSecrets leaves a ServiceAccount's pull secrets out of its manifest once somebody has
// added to them, as OpenShift does. An apply would replace the whole list.
func (m *manifest) sparingPullSecrets(object, live *unstructured.Unstructured) *unstructured.Unstructured {
	if m.key.GroupKind() != serviceAccountKind || m.madeFor == "" || live.GetAnnotations()[hashAnnotation] != m.hash() {
		return object
	}
	declared, present := pullSecretsOf(object), pullSecretsOf(live)
	lost := slices.ContainsFunc(declared, func(name string) bool { return !slices.Contains(present, name) })
	if lost || len(present) == len(declared) {
		return object
	}
	object = object.DeepCopy()
	delete(object.Object, "imagePullSecrets")
	return object
}

func pullSecretsOf(account *unstructured.Unstructured) (names []string) {
	secrets, _ := account.Object["imagePullSecrets"].([]any)
	for _, item := range secrets {
		secret, _ := item.(map[string]any)
		name, _ := secret["name"].(string)
		names = append(names, name)
	}
	return names
}
