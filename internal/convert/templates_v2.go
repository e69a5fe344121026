package convert

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/api/tenantoperator/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
)

// The Templates of v2alpha1 are another API: they have a namespace, typed parameters, and the sync setting of their
// instances. This file turns them into Templates of v1alpha1, and folds their instances like any others.

type v2TemplateSpec struct {
	GoTemplate string        `json:"gotemplate"`
	Helm       *v2Helm       `json:"helm"`
	Parameters []v2Parameter `json:"parameters"`
	Targets    *v2Targets    `json:"targetNamespaces"`
	Outputs    []any         `json:"outputs"`
	Sync       struct {
		// Mode may be false, since that is how YAML reads an unquoted off.
		Mode         v1beta1.Scalar `json:"mode"`
		IgnoreFields []string       `json:"ignoreFields"`
	} `json:"sync"`
}

type v2Parameter struct {
	Name            string `json:"name"`
	Value           any    `json:"value"`
	ValueFrom       any    `json:"valueFrom"`
	Type            string `json:"type"`
	Required        bool   `json:"required"`
	DisableOverride bool   `json:"disableOverride"`
	ExposeInStatus  bool   `json:"exposeInStatus"`
}

// v2Targets says which namespaces may use a Template.
type v2Targets struct {
	Explicit *struct {
		Allow *v2Names `json:"allow"`
		Deny  v2Names  `json:"deny"`
	} `json:"explicit"`
	Selector *v1beta1.LabelSelector `json:"selector"`
}

type v2Names struct {
	Literal []string `json:"literal"`
}

type v2InstanceSpec struct {
	TemplateRef struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"templateRef"`
	Parameters []v2Parameter `json:"parameters"`
}

type v2Template struct {
	*object
	spec      v2TemplateSpec
	declared  map[string]*v2Parameter
	instances []v2Instance
	// decoderOf caches the result of decoders.
	decoderOf map[string]string
	// readsInstanceName is set once the body has been found to need instanceNameParameter.
	readsInstanceName bool
}

type v2Instance struct {
	*object
	parameters []v2Parameter
}

func (c *conversion) convertV2Templates() {
	var all []*v2Template
	byName, namesakes := map[[2]string]*v2Template{}, map[string]int{}
	for _, o := range c.each(roleV2Template) {
		namesakes[o.name()]++
		spec, ok := decodeSpec[v2TemplateSpec](c, o)
		if !ok {
			continue
		}
		t := &v2Template{object: o, spec: spec, declared: map[string]*v2Parameter{}}
		for i := range spec.Parameters {
			t.declared[spec.Parameters[i].Name] = &spec.Parameters[i]
		}
		all, byName[[2]string{o.namespace, o.name()}] = append(all, t), t
	}
	for _, o := range c.each(roleV2Instance) {
		spec, ok := decodeSpec[v2InstanceSpec](c, o)
		t := byName[[2]string{cmp.Or(spec.TemplateRef.Namespace, o.namespace), spec.TemplateRef.Name}]
		instance := v2Instance{o, spec.Parameters}
		if ok && c.admitV2Instance(instance, t) {
			t.instances = append(t.instances, instance)
		}
	}
	for _, t := range all {
		name := t.name()
		if namesakes[name] > 1 || c.templates[name] != nil {
			name = t.namespace + "." + name
		}
		c.convertV2Template(t, name)
		for _, instance := range t.instances {
			c.foldV2Instance(instance, t, name)
		}
	}
}

// admitV2Instance leaves out an instance that MTO would refuse, or that the hub cannot express.
func (c *conversion) admitV2Instance(instance v2Instance, t *v2Template) bool {
	o := instance.object
	if t == nil {
		c.loseWhole(o, "spec.templateRef", "its Template is not in the files, or is not carried over")
		return false
	}
	if o.written().text("status", "phase") == "Failed" {
		c.loseWhole(o, "status.phase", hasFailed)
	}
	for i, parameter := range instance.parameters {
		field, declared := itemOf("spec.parameters", i), t.declared[parameter.Name]
		switch {
		case parameter.ValueFrom != nil:
			c.loseWhole(o, field, "a parameter cannot read a cluster's objects here")
		case declared == nil || declared.DisableOverride:
			c.loseWhole(o, field, "its Template does not let it set %s", parameter.Name)
		}
	}
	if !o.leftOut && !c.mayUse(o.namespace, t) {
		c.loseWhole(o, "spec.templateRef", "the files do not show that its Template's targetNamespaces let %s use it", o.namespace)
	}
	return !o.leftOut && c.hasTenant(o)
}

func (c *conversion) mayUse(namespace string, t *v2Template) bool {
	targets := t.spec.Targets
	if targets == nil {
		return namespace == t.namespace
	}
	lists := func(names v2Names) bool {
		return slices.Contains(names.Literal, namespace) || slices.Contains(names.Literal, "*")
	}
	if targets.Explicit != nil && lists(targets.Explicit.Deny) {
		return false
	}
	if targets.Explicit != nil && (targets.Explicit.Allow == nil || lists(*targets.Explicit.Allow)) {
		return true
	}
	if targets.Selector == nil {
		return false
	}
	selector, err := compileSelector(*targets.Selector)
	return err == nil && c.surelyPicks(selector, namespace)
}

func (c *conversion) convertV2Template(t *v2Template, name string) {
	var resources fields
	readsCluster := slices.IndexFunc(t.spec.Parameters, func(parameter v2Parameter) bool { return parameter.ValueFrom != nil })
	switch {
	case c.templates[name] != nil:
		c.loseWhole(t.object, "metadata.name", "Templates have no namespace here, and the name %s is taken", name)
	case readsCluster >= 0:
		c.loseWhole(t.object, itemOf("spec.parameters", readsCluster), "a parameter cannot read a cluster's objects here")
	case (t.spec.Helm == nil) == (t.spec.GoTemplate == ""):
		c.loseWhole(t.object, "spec", "it must have either a gotemplate or a chart")
	case t.spec.Helm != nil:
		resources = fields{"helm": c.convertV2Chart(t)}
	default:
		resources = fields{"gotemplate": c.convertV2Program(t)}
	}
	if t.leftOut {
		return
	}
	t.role, c.templates[name] = roleTemplate, t.object
	t.set(templateGroup+"/v1alpha1", "apiVersion")
	t.set(name, "metadata", "name")
	t.remove("metadata", "namespace")
	t.remove("spec")
	t.set(resources, "resources")
	for _, parameter := range t.spec.Parameters {
		t.add(v1alpha1.Parameter{Name: parameterName(parameter.Name), Value: t.textOf(parameter), Required: parameter.Required}, "parameters")
	}
	if t.readsInstanceName {
		t.add(v1alpha1.Parameter{Name: instanceNameParameter, Required: true}, "parameters")
	}
	c.reportV2Differences(t, name)
}

func (c *conversion) reportV2Differences(t *v2Template, name string) {
	c.note(t.object, "", "it is now the cluster-scoped Template %s, which only the hub's admins can use: "+
		"its targetNamespaces, sync and parameters' rules were applied to the instances in the files, and are left out", name)
	if len(t.spec.Outputs) > 0 {
		c.lose(t.object, "spec.outputs", "an instance has no outputs here")
	}
	if len(t.spec.Sync.IgnoreFields) > 0 {
		c.lose(t.object, "spec.sync.ignoreFields", "sync cannot spare single fields, so it is off for the instances")
	} else if t.spec.Sync.Mode == "strict" {
		c.lose(t.object, "spec.sync.mode", "an edit to one of its objects is undone here, and not refused")
	}
}

func (c *conversion) foldV2Instance(instance v2Instance, t *v2Template, templateName string) {
	if t.leftOut {
		c.loseWhole(instance.object, "spec.templateRef", "neither is its Template")
		return
	}
	syncs := sets.New[v1beta1.Scalar]("revert", "strict").Has(t.spec.Sync.Mode) && len(t.spec.Sync.IgnoreFields) == 0
	spec := v1beta2.TemplateInstanceSpec{Template: templateName, Sync: syncs}
	for _, parameter := range instance.parameters {
		spec.Parameters = append(spec.Parameters, v1beta2.ParameterValue{Name: parameterName(parameter.Name), Value: t.textOf(parameter)})
	}
	if t.readsInstanceName {
		spec.Parameters = append(spec.Parameters, v1beta2.ParameterValue{Name: instanceNameParameter, Value: v1beta1.Scalar(instance.name())})
	}
	c.foldInstance(instance.object, spec)
}

func itemOf(field string, i int) string { return fmt.Sprintf("%s[%d]", field, i) }
