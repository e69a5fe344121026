package render

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/hub/lint"
	"github.com/fleetward/fleetward/internal/shared/grants"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/work"
)

// instance is one entry of a Tenant's templateInstances, or a ClusterTemplateInstance.
type instance struct {
	field, name, madeFor string
	// usable is false if the instance or its Template has a fault. Its objects then stay, and can only lose access.
	usable   bool
	template *Template
	// selector has only the valid requirements. faultySelector is set if there were others.
	selector       labels.Selector
	faultySelector bool
	// values has each parameter's value. It is filled in as far as possible even if the instance is not usable.
	values map[string]string
	// revision is set when sync is off. It changes with the Tenant's entry, and not with the Template.
	revision string
	// printed has those of the Template's manifests that its gotemplate or its chart has printed, and chart is nil if it
	// has no chart. Both are set only in an expansion.
	printed sets.Set[*unstructured.Unstructured]
	chart   *chartUse

	// clusterInstance is the name of the ClusterTemplateInstance, and faults are its faults. Both are empty for a
	// Tenant's own instance.
	clusterInstance string
	faults          []v1beta2.InvalidEntry
	// isStandIn is set for a ClusterTemplateInstance that is missing or cannot be read.
	isStandIn bool
}

// checkInstances checks each of the Tenant's instances against its Template, and keeps it whether or not it is usable.
func (c *Compiled) checkInstances(templates map[string]*Template) {
	noted := map[string]bool{}
	for i, spec := range c.Tenant.Spec.TemplateInstances {
		name, faults := spec.Spec.Template, len(c.Faults)
		digest := text.Hash(text.JSON(givenValues(&spec)))
		in := &instance{
			field: fmt.Sprintf("spec.templateInstances[%d]", i), name: name, template: templates[name],
			madeFor: protocol.MadeForInstance(text.Shorten(name, validation.DNS1123SubdomainMaxLength), digest, spec.Spec.Sync),
		}
		if !spec.Spec.Sync {
			in.revision = text.Hash(name, digest)
		}
		if in.template == nil {
			c.Faultf(in.field+".spec.template", ReasonTemplateNotFound, "there is no Template %s", name)
		} else if !noted[name] {
			noted[name] = true
			c.include("Template "+name, in.template.Diagnostics)
		}
		in.selector = validPartOf(spec.Selector)
		if _, err := selectorOf(spec.Selector); err != nil {
			in.faultySelector = true
			c.Faultf(in.field+".selector", ReasonInvalidTemplate, "%v", err)
		}
		if in.template != nil {
			in.values = withTenant(valuesOf(in.template, &spec), c.Tenant.Name)
		}
		usable := in.template != nil && len(in.template.Faults) == 0
		if usable {
			c.checkParameters(in, &spec)
		}
		in.usable = usable && len(c.Faults) == faults
		c.instances = append(c.instances, in)
	}
}

func givenValues(spec *v1beta2.TemplateInstance) map[string]string {
	given := map[string]string{}
	for _, parameter := range slices.Concat(spec.Spec.Parameters, spec.Parameters) {
		given[parameter.Name] = string(parameter.Value)
	}
	return given
}

// valuesOf returns the value of each parameter: the instance's, or else the Template's default.
func valuesOf(source *Template, spec *v1beta2.TemplateInstance) map[string]string {
	values := map[string]string{}
	for _, parameter := range source.parameters {
		values[parameter.Name] = string(parameter.Value)
	}
	maps.Copy(values, givenValues(spec))
	return values
}

// withTenant returns an instance's values together with the built-in parameters that name the tenant.
func withTenant(values map[string]string, tenant string) map[string]string {
	all := map[string]string{upperTenantParameter: tenant}
	maps.Copy(all, values)
	all[tenantParameter] = tenant
	return all
}

func (d *Diagnostics) checkParameters(in *instance, spec *v1beta2.TemplateInstance) {
	given := givenValues(spec)
	for _, parameter := range slices.Concat(spec.Spec.Parameters, spec.Parameters) {
		switch {
		case isBuiltInParameter(parameter.Name):
			d.Faultf(in.field, ReasonInvalidTemplate, "the parameter %s is built in", parameter.Name)
		case given[parameter.Name] != string(parameter.Value):
			d.Faultf(in.field, ReasonInvalidTemplate, "the parameter %s has two values", parameter.Name)
		case in.template.validations[parameter.Name] == nil:
			d.warnAs(lint.ReasonLikelyMistake, "%s: Template %s declares no parameter %s", in.field, spec.Spec.Template,
				parameter.Name)
		}
	}
	for _, parameter := range in.template.parameters {
		_, isGiven := given[parameter.Name]
		// The value is not repeated in a message, since it may be a secret.
		switch value := in.values[parameter.Name]; {
		case parameter.Required && given[parameter.Name] == "":
			d.Faultf(in.field, ReasonInvalidTemplate, "Template %s requires the parameter %s", spec.Spec.Template,
				parameter.Name)
		case (isGiven || value != "") && !in.template.validations[parameter.Name].MatchString(value):
			d.Faultf(in.field, ReasonInvalidTemplate, "the parameter %s does not match %s", parameter.Name,
				parameter.Validation)
		}
	}
}

// knowsManifests is false if the Template is missing, or its manifests cannot be read.
func (in *instance) knowsManifests() bool { return in.template != nil && !in.template.manifestsUnknown }

// keptPart returns the name under which the prune policy lists an instance that cannot be used. The agent then keeps
// the instance's objects even if their works were lost. Only the hub can tell which access a Template still grants,
// so the name covers roles and bindings only if the Template's manifests are unknown.
func (in *instance) keptPart() string {
	if in.knowsManifests() {
		return protocol.MadeForInstance(templateIn(in.madeFor), "", true)
	}
	return in.madeFor
}

// fill puts the parameters into one manifest, and reports whether there was room for all of them.
func (in *instance) fill(source *unstructured.Unstructured, namespace string) (*unstructured.Unstructured, bool) {
	// A gotemplate or a chart has put the parameters in already.
	if in.printed.Has(source) {
		return source.DeepCopy(), true
	}
	s := substitution{values: in.values, namespace: namespace, room: maxObjectBytes}
	manifest := &unstructured.Unstructured{Object: s.apply(source.Object, "", false).(map[string]any)}
	return manifest, s.room >= 0
}

// objects fills the Template in for one namespace. It stops with errOverLimit as
// soon as the objects together are too large.
func (in *instance) objects(namespace string) ([]work.Object, error) {
	var objects []work.Object
	var total size
	for i, source := range in.template.manifests {
		manifest, complete := in.fill(source, namespace)
		taken := sizeOf(work.Object{Manifest: manifest})
		problem := manifestProblem(manifest)
		stated := manifest.GetNamespace()
		if problem == "" && stated != "" && stated != namespace {
			problem = fmt.Sprintf("it names the namespace %s, and a template cannot reach outside its own", stated)
		}
		tooLarge := !complete || taken.bytes > maxObjectBytes
		if problem == "" && tooLarge {
			problem = fmt.Sprintf("it is over %d KiB", maxObjectBytes>>10)
		}
		if problem != "" {
			return nil, fmt.Errorf("%s: %s", in.fieldOfManifest(i), problem)
		}
		total = total.plus(taken)
		if total.overLimit() {
			return nil, errOverLimit
		}
		quoteMetadata(manifest)
		manifest.SetNamespace(namespace)
		revision := in.revision
		// Kubernetes and OpenShift add secrets to a ServiceAccount, so it is written again only when its manifest changes.
		key := protocol.KeyOf(manifest)
		isAccount := key == work.Key{Kind: "ServiceAccount", Namespace: namespace, Name: manifest.GetName()}
		if revision == "" && isAccount {
			revision = text.Hash(text.JSON(manifest.Object))
		}
		protocol.SetAnnotation(manifest, protocol.RevisionAnnotation, revision)
		protocol.SetAnnotation(manifest, protocol.MadeForAnnotation, in.madeFor)
		if in.chart.made(source) {
			protocol.SetAnnotation(manifest, protocol.ChartAnnotation, in.chart.mark.String())
		}
		objects = append(objects, work.Object{Manifest: manifest})
	}
	return objects, nil
}

// withheldAccess warns of each role and binding that grants more in the Template than in what an instance with sync
// off has made. Such an instance follows removals of access but not additions, so the effect of a typo would
// otherwise outlast its correction unnoticed.
func (in *instance) withheldAccess(namespace string, made []work.Object) (warnings []string) {
	for _, source := range in.template.manifests {
		if !protocol.KeyOf(source).IsRBAC() {
			continue
		}
		stated, _ := in.fill(source, namespace)
		stated.SetNamespace(namespace)
		key := protocol.KeyOf(stated)
		at := slices.IndexFunc(made, func(object work.Object) bool { return object.Key() == key })
		if at < 0 || grants.Within(key, made[at].Manifest, stated) != nil {
			warning := fmt.Sprintf("%s has sync off, so existing namespaces lack access that %s %s gives in Template %s; "+
				"set sync to true to give it", in.field, key.Kind, source.GetName(), in.name)
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

// sameContent reports whether two manifests differ only in Fleetward's marks. Two instances may then share the object.
func sameContent(a, b *unstructured.Unstructured) bool {
	content := func(manifest *unstructured.Unstructured) string {
		manifest = manifest.DeepCopy()
		protocol.SetAnnotation(manifest, protocol.MadeForAnnotation, "")
		protocol.SetAnnotation(manifest, protocol.RevisionAnnotation, "")
		protocol.SetAnnotation(manifest, protocol.ChartAnnotation, "")
		return text.JSON(manifest.Object)
	}
	return content(a) == content(b)
}

// madeForOf returns the part of the tenant that an object was made for: the quota, the AppProject or an instance. It
// is "" for a namespace and for the members' roles and bindings.
func madeForOf(manifest *unstructured.Unstructured) string {
	return manifest.GetAnnotations()[protocol.MadeForAnnotation]
}
