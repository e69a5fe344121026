package tenant

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleetward/fleetward/api/tenantoperator/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/internal/text"
	"github.com/fleetward/fleetward/pkg/work"
)

// instance is a valid use of a Template.
type instance struct {
	field, madeFor string
	template       *template
	selector       labels.Selector
	values         map[string]string
	// revision is set when sync is off, and changes only with what the Tenant says.
	revision string
}

// checkInstances keeps the instances that can be rendered. The objects of the others stay as they are.
func (b *blueprint) checkInstances(templates map[string]*template) {
	noted := map[string]bool{}
	for i, spec := range b.tenant.Spec.TemplateInstances {
		name, faults := spec.Spec.Template, len(b.faults)
		in := &instance{field: fmt.Sprintf("spec.templateInstances[%d]", i), madeFor: protocol.MadeForTemplate + name, template: templates[name]}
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
		if usable && len(b.faults) == faults {
			b.instances = append(b.instances, in)
		} else {
			b.keep = append(b.keep, in.madeFor)
		}
	}
}

func (b *blueprint) fillParameters(in *instance, spec *v1beta2.TemplateInstance) {
	given := map[string]string{}
	for _, parameter := range slices.Concat(spec.Spec.Parameters, spec.Parameters) {
		earlier, repeated := given[parameter.Name]
		switch given[parameter.Name] = string(parameter.Value); {
		case isBuiltIn(parameter.Name):
			b.fault(in.field, ReasonInvalidTemplate, "the parameter %s is built in", parameter.Name)
		case repeated && earlier != string(parameter.Value):
			b.fault(in.field, ReasonInvalidTemplate, "the parameter %s has two values", parameter.Name)
		case !slices.ContainsFunc(in.template.parameters, func(p v1alpha1.Parameter) bool { return p.Name == parameter.Name }):
			b.warn("%s: Template %s declares no parameter %s", in.field, spec.Spec.Template, parameter.Name)
		}
	}
	if !spec.Spec.Sync {
		in.revision = text.Hash(spec.Spec.Template, encode(given))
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

// pin identifies what an instance with sync off has made in one namespace.
type pin struct{ namespace, revision string }

// pinsOf returns the objects of each instance that has been applied whole. One that has not follows
// its Template, so that a mistake there can be corrected.
func pinsOf(delivered []work.Delivered) map[pin][]work.Object {
	pins, failing := map[pin][]work.Object{}, map[pin]bool{}
	for _, object := range delivered {
		at := pin{object.Manifest.GetNamespace(), object.Manifest.GetAnnotations()[protocol.RevisionAnnotation]}
		if at.revision != "" {
			pins[at], failing[at] = append(pins[at], object.Object), failing[at] || !object.Applied
		}
	}
	maps.DeleteFunc(pins, func(at pin, _ []work.Object) bool { return failing[at] })
	return pins
}

func (b *blueprint) hasUnsynced() bool {
	return slices.ContainsFunc(b.instances, func(in *instance) bool { return in.revision != "" })
}

var errTooManyObjects = fmt.Errorf("a tenant has at most %d objects on a cluster", maxObjects)

// instantiate adds an instance's objects to a namespace: all of them, or none.
func (r *renderer) instantiate(in *instance, namespace string) {
	objects, pinned := r.site.pins[pin{namespace, in.revision}]
	var err error
	if !pinned {
		objects, err = in.objects(namespace)
	}
	added := map[work.Key]work.Object{}
	for _, object := range objects {
		key := object.Key()
		other, taken := r.objects[key]
		if twin, repeated := added[key]; repeated {
			other, taken = twin, true
		}
		if taken && encode(other.Manifest) != encode(object.Manifest) || r.isReservedName(key) {
			err = fmt.Errorf("the name %s is taken by another of the tenant's objects", key)
		}
		added[key] = object
	}
	if err == nil && len(r.objects)+len(added) > maxObjects {
		err = errTooManyObjects
	}
	if err == nil {
		maps.Copy(r.objects, added)
		return
	}
	reason := ReasonInvalidTemplate
	if errors.Is(err, errTooManyObjects) {
		reason = ReasonTooLarge
	}
	r.refuse(protocol.NamespaceKey(namespace), reason, "%s, %s: %v", in.field, in.madeFor, err)
	r.out.terms.Keep = append(r.out.terms.Keep, in.madeFor)
}

// isReservedName keeps a template from standing in for limits that are missing just now.
func (r *renderer) isReservedName(key work.Key) bool {
	return key.Group == "" && key.Name == limitsName && (key.Kind == "ResourceQuota" || key.Kind == "LimitRange")
}
