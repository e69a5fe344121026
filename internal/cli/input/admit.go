package input

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// check collects the findings about one document.
type check struct {
	*Document
	findings []Finding
	// meant holds the paths of fields that are missing only because they are misspelt or misplaced.
	meant map[string]bool
	// mistyped holds the paths of values of the wrong type, about which there is no more to say.
	mistyped map[string]bool
}

func (c *check) add(severity Severity, field, message string) {
	c.findings = append(c.findings, c.Finding(severity, field, message))
}

func (c *check) addAt(severity Severity, n *node, field, message string) {
	c.findings = append(c.findings, Finding{Severity: severity, File: c.File, Line: n.line, Field: field, Message: message})
}

func (c *check) refuse(field, message string) {
	c.Refused = true
	c.add(Fault, field, message)
}

// admit takes the object through the API server's steps for a create, in their order.
func (c *check) admit(k *kind, defaultNamespace string) {
	c.meant, c.mistyped = map[string]bool{}, map[string]bool{}
	rules := k.rules()
	if err := c.transmit(); err != nil {
		c.refuse("", err.Error())
	}
	object := c.Object.Object
	clearedLabels := nullsAt(object, "metadata", "labels")

	meta, unknown := c.decodeMetadata()
	delete(object, "metadata")
	c.Cleared = slices.DeleteFunc(append(nullsAt(object), clearedLabels...), func(path []string) bool { return path[0] == "status" })
	unknown = append(unknown, pruning.PruneWithOptions(object, rules.structure, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	defaulting.PruneNonNullableNullsWithoutDefaults(object, rules.structure)
	invalid, unknownEmbedded := objectmeta.CoerceWithOptions(nil, object, rules.structure, false, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
	for _, path := range append(unknown, unknownEmbedded...) {
		message, meant := explainUnknownField(&c.root, rules.structure, path)
		if meant != "" {
			c.meant[meant] = true
		}
		c.refuse(path, message)
	}
	defaulting.Default(object, rules.structure)
	delete(object, "status")
	if k == namespaceKind {
		delete(object, "spec")
	}

	errs := c.admitMetadata(meta, k, defaultNamespace)
	if invalid != nil {
		errs = append(errs, invalid)
	}
	if c.checkSize() {
		errs = append(errs, validation.ValidateCustomResource(nil, object, rules.openAPI)...)
		errs = append(errs, objectmeta.Validate(nil, object, rules.structure, false)...)
		errs = append(errs, listtype.ValidateListSetsAndMaps(nil, rules.structure, object)...)
		errs = append(errs, c.evaluateRules(rules, errs)...)
	}
	c.refuseAll(errs)
}

// nullsAt returns the paths of the nulls at or below a path. It leaves out lists, which a patch replaces whole.
func nullsAt(object map[string]any, path ...string) (nulls [][]string) {
	value, found, _ := unstructured.NestedFieldNoCopy(object, path...) // a wrong type is reported elsewhere
	if found && value == nil {
		return [][]string{path}
	}
	fields, _ := value.(map[string]any)
	for key := range fields {
		nulls = append(nulls, nullsAt(object, append(slices.Clip(path), key)...)...)
	}
	return nulls
}

// transmit sends the object through JSON as kubectl does, which makes an integer of 1.0.
func (c *check) transmit() error {
	encoded, err := utiljson.Marshal(c.Object.Object)
	if err != nil {
		return err
	}
	var received map[string]any
	if err := utiljson.Unmarshal(encoded, &received); err != nil {
		return err
	}
	c.Object.Object = received
	return nil
}

// evaluateRules runs CEL even on a broken object, which the server would not, so that one run shows every fault.
// What merely follows from an earlier fault is left out.
func (c *check) evaluateRules(rules *rules, earlier field.ErrorList) field.ErrorList {
	errs, _ := rules.cel.Validate(context.Background(), nil, rules.structure, c.Object.Object, nil, celconfig.RuntimeCELCostBudget)
	return slices.DeleteFunc(errs, func(err *field.Error) bool {
		unevaluated := strings.Contains(err.Detail, "evaluating rule") || strings.Contains(err.Detail, "no such overload")
		if unevaluated && slices.ContainsFunc(earlier, func(cause *field.Error) bool { return within(cause.Field, err.Field) }) {
			return true
		}
		for meant := range c.meant {
			if within(meant, err.Field) && strings.Contains(err.Detail, strings.TrimPrefix(path.Ext("."+meant), ".")) {
				return true
			}
		}
		return false
	})
}

// checkSize reports whether the object can be stored at all.
func (c *check) checkSize() bool {
	encoded, err := utiljson.Marshal(c.Object.Object)
	if err != nil {
		c.refuse("", err.Error())
		return false
	}
	if len(encoded) > maxObjectBytes {
		c.refuse("", fmt.Sprintf("the object is %d KiB as JSON, over etcd's limit of 1.5 MiB: split it", len(encoded)/kib))
		return false
	}
	annotations := c.Object.GetAnnotations()
	if apivalidation.ValidateAnnotationsSize(annotations) != nil {
		return true // --server-side would not help, and the metadata's fault says so.
	}
	size := len(corev1.LastAppliedConfigAnnotation) + len(encoded)
	for key, value := range annotations {
		size += len(key) + len(value)
	}
	if size > apivalidation.TotalAnnotationSizeLimitB {
		c.add(Warning, "", fmt.Sprintf("the object is %d KiB as JSON, and kubectl apply keeps a copy in annotations limited to %d KiB: "+
			"use kubectl apply --server-side", len(encoded)/kib, apivalidation.TotalAnnotationSizeLimitB/kib))
	}
	return true
}
