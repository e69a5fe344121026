package render

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleetward/fleetward/api/tenantoperator/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/hub/lint"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

// This file turns a Template's resourceMappings into manifests that name an original. The hub never sees its content.

const (
	mappingsField = "resources.resourceMappings"
	maxMappings   = 50
	// tooOldToCopy is what the status says of a copy while the cluster's agent is of an earlier release.
	tooOldToCopy = "it waits for the agent to be upgraded: this one cannot copy resourceMappings"
	// anyNamespace stands in for the namespace that gets a copy. No name can contain it.
	anyNamespace = "${" + namespaceParameter + "}"
)

// mapping is one entry of resourceMappings. Its name and namespace may contain parameters.
type mapping struct {
	field    string
	original work.Key
}

// checkMappings reads a Template's resourceMappings, which may be nil.
func (t *Template) checkMappings(given *v1alpha1.ResourceMappings) {
	if given == nil {
		return
	}
	if len(given.Secrets)+len(given.ConfigMaps) > maxMappings {
		t.Faultf(mappingsField, ReasonInvalidTemplate, "it has more than %d entries", maxMappings)
		return
	}
	t.addMappings(mappingsField+".secrets", "Secret", given.Secrets)
	t.addMappings(mappingsField+".configMaps", "ConfigMap", given.ConfigMaps)
}

func (t *Template) addMappings(list, kind string, originals []v1alpha1.Original) {
	names := sets.New[string]()
	for i, original := range originals {
		m := mapping{lint.Item(list, i), work.Key{Kind: kind, Namespace: original.Namespace, Name: original.Name}}
		// Each instance gives other values, so any value that fits a name will do here.
		sample := substitution{values: map[string]string{}, namespace: anyNamespace, room: maxObjectBytes}
		for _, parameter := range m.parameters() {
			sample.values[parameter] = "x"
		}
		_, problem := m.fill(sample)
		if problem == "" && names.Has(original.Name) {
			problem = "an earlier entry has the same name, which a copy keeps"
		}
		if problem != "" {
			t.Faultf(m.field, ReasonInvalidTemplate, "%s", problem)
		}
		names.Insert(original.Name)
		t.mappings = append(t.mappings, m)
	}
}

// parameters returns the names of the parameters that the entry uses.
func (m mapping) parameters() (names []string) {
	visitReferences(m.original.Path(), "", false, func(name string, _ bool) { names = append(names, name) })
	return names
}

// fill returns the original's key with the parameters put in, or says why no such object can be copied.
func (m mapping) fill(values substitution) (original work.Key, problem string) {
	original = work.Key{Kind: m.original.Kind, Namespace: values.text(m.original.Namespace), Name: values.text(m.original.Name)}
	switch {
	case strings.Contains(original.Path(), anyNamespace):
		return original, "it cannot use " + anyNamespace + ", since owners choose the names of namespaces, and so would choose what is copied"
	case len(validation.IsDNS1123Label(original.Namespace)) > 0:
		return original, "its namespace is not a valid name of one"
	case len(validation.IsDNS1123Subdomain(original.Name)) > 0:
		return original, "its name is not a valid name of a " + original.Kind
	case original.Kind == "ConfigMap" && original.Name == protocol.RootCertificates:
		return original, "the cluster puts " + protocol.RootCertificates + " into every namespace itself"
	}
	return original, ""
}

// copies returns the manifests of an instance's copies in the namespace.
func (c *namespaceContents) copies(in *instance) ([]work.Object, error) {
	var objects []work.Object
	for _, m := range in.template.mappings {
		original, problem := m.fill(substitution{values: in.values, namespace: anyNamespace, room: maxObjectBytes})
		if problem != "" {
			return nil, fmt.Errorf("%s: %s", m.field, problem)
		}
		if original.Namespace == c.ns.name {
			continue
		}
		annotations := map[string]string{protocol.MadeForAnnotation: protocol.MadeForCopy(in.madeFor)}
		if c.mayCopyFrom(original.Namespace) {
			annotations[protocol.CopyOfAnnotation] = original.Namespace
			annotations[protocol.RefusalAnnotation] = tooOldToCopy
		} else {
			// Only this copy is refused, since the Template's other objects may protect the namespace.
			refusal := fmt.Sprintf("%s is not copied, since a tenant's member could come to own its namespace; "+
				"add ^%s$ to the IntegrationConfig's accessControl.privileged.namespaces, or list the namespace in this Tenant",
				original, original.Namespace)
			annotations[protocol.RefusalAnnotation] = refusal
			c.faults = append(c.faults, fmt.Sprintf("%s, Template %s: %s: %s", in.field, in.name, m.field, refusal))
		}
		manifest := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": original.Kind}}
		manifest.SetNamespace(c.ns.name)
		manifest.SetName(original.Name)
		manifest.SetAnnotations(annotations)
		objects = append(objects, work.Object{Manifest: manifest})
	}
	return objects, nil
}

func isCopiedSecret(manifest *unstructured.Unstructured) bool {
	return manifest.GetKind() == "Secret" && protocol.IsCopy(madeForOf(manifest))
}

// withdrawnCopy returns a manifest that has the agent delete a copy, or nil if this one does already. Like every copy's,
// it has a refusal for an agent that cannot copy.
func withdrawnCopy(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	if manifest.GetAnnotations()[protocol.WithdrawnCopyAnnotation] != "" {
		return nil
	}
	manifest = manifest.DeepCopy()
	protocol.SetAnnotation(manifest, protocol.CopyOfAnnotation, "")
	protocol.SetAnnotation(manifest, protocol.WithdrawnCopyAnnotation, "true")
	protocol.SetAnnotation(manifest, protocol.RefusalAnnotation, "it is withdrawn")
	return manifest
}

// mayKeepCopy reports whether some instance may still ask for a delivered copy of a Secret. That is a credential, so its
// withdrawal does not wait for an unrelated mistake to be mended.
func (a *allowance) mayKeepCopy(name, madeFor string) bool {
	return slices.ContainsFunc(a.instances, func(in *instance) bool {
		isOfItsTemplate := templateIn(in.madeFor) == templateIn(madeFor)
		switch {
		case !a.labels.keepsAccess(a.labels.match(in.selector)):
			return false
		case !in.knowsManifests():
			// The instance may be the copy's own, with the Template's name mistyped.
			return isOfItsTemplate || in.template == nil && in.clusterInstance == clusterInstanceIn(madeFor)
		}
		return isOfItsTemplate && in.mayCopySecret(name)
	})
}

// mayCopySecret reports whether an instance copies a Secret of a name, or has an invalid entry that may be meant to.
func (in *instance) mayCopySecret(name string) bool {
	isOfMappings := func(fault v1beta2.InvalidEntry) bool { return strings.HasPrefix(fault.Field, mappingsField) }
	mayHaveName := func(m mapping) bool {
		original, problem := m.fill(substitution{values: in.values, namespace: anyNamespace, room: maxObjectBytes})
		return problem != "" || original.Kind == "Secret" && original.Name == name
	}
	return slices.ContainsFunc(in.template.Faults, isOfMappings) || slices.ContainsFunc(in.template.mappings, mayHaveName)
}

// mayCopyFrom reports whether the admin has said whose a namespace is: nobody's, or this tenant's. The guard reserves
// both sorts of name. Any other is free for an owner to take, who would then supply what other people's pods trust.
func (c *namespaceContents) mayCopyFrom(namespace string) bool {
	return c.config.whyPrivileged(namespace) != "" || c.listedNames.Has(namespace)
}
