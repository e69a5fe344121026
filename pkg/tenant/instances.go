package tenant

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleetward/fleetward/api/tenantoperator/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/internal/text"
	"github.com/fleetward/fleetward/pkg/work"
)

// instance is one use of a Template.
type instance struct {
	field, name, madeFor string
	// usable is false if it, or its Template, is at fault. Its objects then stay as they are.
	usable   bool
	template *template
	// selector is nil if it is invalid.
	selector labels.Selector
	values   map[string]string
	// revision is set when sync is off, and changes only with what the Tenant says.
	revision string
}

func (b *blueprint) checkInstances(templates map[string]*template) {
	noted := map[string]bool{}
	for i, spec := range b.tenant.Spec.TemplateInstances {
		name, faults := spec.Spec.Template, len(b.faults)
		digest := text.Hash(encode(givenValues(&spec)))
		in := &instance{
			field: fmt.Sprintf("spec.templateInstances[%d]", i), name: name, template: templates[name],
			madeFor: protocol.MadeForInstance(text.Shorten(name, validation.DNS1123SubdomainMaxLength), digest, spec.Spec.Sync),
		}
		if !spec.Spec.Sync {
			in.revision = text.Hash(name, digest)
		}
		if in.template == nil {
			b.fault(in.field+".spec.template", ReasonTemplateNotFound, "there is no Template %s", name)
		} else if !noted[name] {
			noted[name] = true
			b.include("Template "+name, in.template.notes)
		}
		var err error
		if in.selector, err = selectorOf(spec.Selector); err != nil {
			b.fault(in.field+".selector", ReasonInvalidTemplate, "%v", err)
		}
		usable := in.template != nil && len(in.template.faults) == 0
		if usable {
			b.fillParameters(in, &spec)
		}
		in.usable = usable && len(b.faults) == faults
		b.instances = append(b.instances, in)
	}
}

func givenValues(spec *v1beta2.TemplateInstance) map[string]string {
	given := map[string]string{}
	for _, parameter := range slices.Concat(spec.Spec.Parameters, spec.Parameters) {
		given[parameter.Name] = string(parameter.Value)
	}
	return given
}

func (b *blueprint) fillParameters(in *instance, spec *v1beta2.TemplateInstance) {
	given := givenValues(spec)
	for _, parameter := range slices.Concat(spec.Spec.Parameters, spec.Parameters) {
		switch {
		case isBuiltIn(parameter.Name):
			b.fault(in.field, ReasonInvalidTemplate, "the parameter %s is built in", parameter.Name)
		case given[parameter.Name] != string(parameter.Value):
			b.fault(in.field, ReasonInvalidTemplate, "the parameter %s has two values", parameter.Name)
		case !slices.ContainsFunc(in.template.parameters, func(p v1alpha1.Parameter) bool { return p.Name == parameter.Name }):
			b.warn("%s: Template %s declares no parameter %s", in.field, spec.Spec.Template, parameter.Name)
		}
	}
	in.values = maps.Clone(given)
	in.values[tenantParameter] = b.tenant.Name
	for _, parameter := range in.template.parameters {
		value, isGiven := given[parameter.Name]
		if !isGiven {
			value = string(parameter.Value)
		}
		// The value is not repeated in a message, since it may be a secret.
		switch in.values[parameter.Name] = value; {
		case parameter.Required && given[parameter.Name] == "":
			b.fault(in.field, ReasonInvalidTemplate, "Template %s requires the parameter %s", spec.Spec.Template, parameter.Name)
		case (isGiven || value != "") && !in.template.validations[parameter.Name].MatchString(value):
			b.fault(in.field, ReasonInvalidTemplate, "the parameter %s does not match %s", parameter.Name, parameter.Validation)
		}
	}
}

// objects fills the template in for one namespace.
func (in *instance) objects(namespace string) ([]work.Object, error) {
	values := maps.Clone(in.values)
	values[namespaceParameter] = namespace
	var objects []work.Object
	for i, source := range in.template.manifests {
		s := substitution{values: values, room: maxObjectBytes}
		manifest := &unstructured.Unstructured{Object: s.apply(source.Object, "", false).(map[string]any)}
		problem := manifestProblem(manifest)
		switch stated := manifest.GetNamespace(); {
		case problem != "":
		case stated != "" && stated != namespace:
			problem = fmt.Sprintf("it names the namespace %s, and a template cannot reach outside its own", stated)
		case s.room < 0 || encodedSize(manifest.Object) > maxObjectBytes:
			problem = fmt.Sprintf("it is over %d KiB", maxObjectBytes>>10)
		}
		if problem != "" {
			return nil, fmt.Errorf("resources.manifests[%d]: %s", i, problem)
		}
		quoteMetadata(manifest)
		manifest.SetNamespace(namespace)
		revision := in.revision
		if revision == "" && protocol.KeyOf(manifest) == (work.Key{Kind: "ServiceAccount", Namespace: namespace, Name: manifest.GetName()}) {
			revision = text.Hash(encode(manifest.Object)) // Kubernetes and OpenShift add secrets to it
		}
		protocol.SetAnnotation(manifest, protocol.RevisionAnnotation, revision)
		protocol.SetAnnotation(manifest, protocol.MadeForAnnotation, in.madeFor)
		objects = append(objects, work.Object{Manifest: manifest})
	}
	return objects, nil
}

// pinned returns what an instance with sync off has made in a namespace. If the cluster refuses any of
// it, the instance follows its Template, so that a mistake there can be corrected.
func (r *renderer) pinned(in *instance, namespace string) []work.Object {
	if in.revision == "" {
		return nil
	}
	var objects []work.Object
	for _, object := range r.site.deliveredIn(namespace) {
		if madeForOf(object.Manifest) != in.madeFor {
			continue
		}
		if object.Refused {
			return nil
		}
		objects = append(objects, object.Object)
	}
	return objects
}

var errTooManyObjects = fmt.Errorf("a tenant has at most %d objects on a cluster", maxObjects)

// useInstance gives a namespace an instance's objects if it is picked, or else has it keep what
// it has if that cannot be told.
func (r *renderer) useInstance(in *instance, ns *namespace) (keep bool) {
	switch {
	case in.selector == nil || !in.selector.Empty() && !ns.labelsKnown():
		return true
	case !in.selector.Matches(ns.labels):
		return false
	case !in.usable:
		return true
	}
	err := r.instantiate(in, ns)
	if err == nil {
		return false
	}
	reason := ReasonInvalidTemplate
	if errors.Is(err, errTooManyObjects) {
		reason = ReasonTooLarge
	}
	r.refuse(protocol.NamespaceKey(ns.name), reason, "%s, Template %s: %v", in.field, in.name, err)
	return true
}

// instantiate adds all of an instance's objects, or none.
func (r *renderer) instantiate(in *instance, ns *namespace) error {
	objects := r.pinned(in, ns.name)
	if objects == nil {
		var err error
		if objects, err = in.objects(ns.name); err != nil {
			return err
		}
	}
	added := map[work.Key]work.Object{}
	for _, object := range objects {
		key := object.Key()
		other, taken := r.objects[key]
		if twin, repeated := added[key]; repeated {
			other, taken = twin, true
		}
		switch {
		case taken && !sameContent(other.Manifest, object.Manifest) || isLimits(key):
			return fmt.Errorf("the name %s is taken by another of the tenant's objects", key)
		case taken:
			continue
		case key.IsBinding():
			object.Needs = ns.limits
		}
		added[key] = object
	}
	if len(r.objects)+len(added) > maxObjects {
		return errTooManyObjects
	}
	maps.Copy(r.objects, added)
	return nil
}

// sameContent lets two instances share an object.
func sameContent(a, b *unstructured.Unstructured) bool {
	content := func(manifest *unstructured.Unstructured) string {
		manifest = manifest.DeepCopy()
		protocol.SetAnnotation(manifest, protocol.MadeForAnnotation, "")
		protocol.SetAnnotation(manifest, protocol.RevisionAnnotation, "")
		return encode(manifest.Object)
	}
	return content(a) == content(b)
}

func madeForOf(manifest *unstructured.Unstructured) string {
	return manifest.GetAnnotations()[protocol.MadeForAnnotation]
}
