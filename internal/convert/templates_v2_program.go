package convert

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/internal/hub/gotemplate"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// This file rewrites the gotemplate of a v2alpha1 Template. There it reads .parameters.NAME and .instance, and values have
// types. Here it reads .NAME and .namespace, and every value is text.

// instanceNameParameter stands for .instance.name, since an instance has no name here.
const instanceNameParameter = "instance_name"

// maxBodyBytes stops a rewrite that grows past what the hub takes in any case.
const maxBodyBytes = 1 << 20

const literalPattern = `"(?:[^"\\]|\\.)*"|` + "`[^`]*`"

var (
	// action matches what a Go template has between braces, and a comment.
	action = regexp.MustCompile(`(?s)\{\{-? ?/\*.*?\*/ ?-?\}\}|\{\{(?:` + literalPattern + `|.)*?\}\}`)
	// operand matches, in an action, text that is only quoted, or a chain of fields with what it begins at.
	operand = regexp.MustCompile(`(?s)/\*.*?\*/|` + literalPattern + `|(\$\w*|\))?((?:\.\w+)+)`)

	notInName = regexp.MustCompile(`\W`)
	plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// parameterName returns a parameter's name here, where it must be an identifier that is not built in.
func parameterName(name string) string {
	if plainName.MatchString(name) && name != "tenant" && name != "namespace" && name != instanceNameParameter {
		return name
	}
	return "param_" + notInName.ReplaceAllString(name, "_")
}

// decoders returns, for each parameter that is not text, the function that gives its text the type back.
func (t *v2Template) decoders() map[string]string {
	if t.decoderOf != nil {
		return t.decoderOf
	}
	t.decoderOf = map[string]string{}
	others := sets.New[string]()
	see := func(parameters []v2Parameter) {
		for _, parameter := range parameters {
			_, isText := parameter.Value.(string)
			isDeclaredOtherwise := parameter.Type != "" && parameter.Type != "string"
			if isDeclaredOtherwise || (parameter.Value != nil && !isText) {
				t.decoderOf[parameter.Name] = "fromJson"
			}
			_, isWhole := parameter.Value.(int64)
			hasOtherValue := parameter.Value != nil && !isWhole
			hasOtherType := isDeclaredOtherwise && parameter.Type != "number"
			if hasOtherValue || hasOtherType {
				others.Insert(parameter.Name)
			}
		}
	}
	see(t.spec.Parameters)
	for _, instance := range t.instances {
		see(instance.parameters)
	}
	for name := range t.decoderOf {
		// fromJson would make a float of a whole number, and a large one would then print with an exponent.
		if !others.Has(name) {
			t.decoderOf[name] = "int64"
		}
	}
	return t.decoderOf
}

// textOf returns a parameter's value as the text that its decoder takes.
func (t *v2Template) textOf(parameter v2Parameter) v1beta1.Scalar {
	written, isText := parameter.Value.(string)
	declaredType := t.declared[parameter.Name].Type
	// MTO reads the text "true" as a boolean where the parameter is declared as one.
	isDecodedAsItIs := t.spec.Helm != nil || t.decoders()[parameter.Name] == "" || (declaredType != "" && declaredType != "string")
	if parameter.Value == nil || (isText && isDecodedAsItIs) {
		return v1beta1.Scalar(written)
	}
	return v1beta1.Scalar(text.JSON(parameter.Value))
}

// convertV2Program returns the gotemplate with its references rewritten, or leaves the Template out.
func (c *conversion) convertV2Program(t *v2Template) string {
	unknown, added := sets.New[string](), 0
	program := action.ReplaceAllStringFunc(t.spec.GoTemplate, func(written string) string {
		return operand.ReplaceAllStringFunc(written, func(written string) string {
			parts := operand.FindStringSubmatch(written)
			if parts == nil || parts[2] == "" || added > maxBodyBytes {
				return written
			}
			rewritten := t.rewriteOperand(parts[1], strings.Split(parts[2], ".")[1:])
			if rewritten == "" {
				unknown.Insert(written)
			}
			added += len(rewritten)
			return rewritten
		})
	})
	if len(unknown) > 0 {
		c.loseWhole(t.object, "spec.gotemplate", "it reads what has no counterpart here: %s", listOf(sets.List(unknown)))
		return ""
	}
	_, err := gotemplate.Parse(program)
	if err != nil {
		c.loseWhole(t.object, "spec.gotemplate", "%v", err)
	}
	return program
}

// rewriteOperand rewrites a chain of fields that begins at root: nothing, a variable or a closing bracket. It returns ""
// if the chain cannot be written here.
func (t *v2Template) rewriteOperand(root string, chain []string) string {
	rest := func(from int) string { return strings.Join(append([]string{""}, chain[from:]...), ".") }
	switch {
	case root == ")" || (chain[0] != "parameters" && chain[0] != "instance"):
		return root + rest(0)
	case rest(0) == ".instance.namespace":
		return root + ".namespace"
	case rest(0) == ".instance.name":
		t.readsInstanceName = true
		return root + "." + instanceNameParameter
	case chain[0] == "instance":
		return ""
	case len(chain) == 1:
		var pairs strings.Builder
		for _, parameter := range t.spec.Parameters {
			fmt.Fprintf(&pairs, " %q %s", parameter.Name, t.readParameter(root, parameter.Name))
		}
		return "(dict" + pairs.String() + ")"
	case t.declared[chain[1]] == nil:
		return ""
	}
	return t.readParameter(root, chain[1]) + rest(2)
}

func (t *v2Template) readParameter(root, name string) string {
	reference, decoder := root+"."+parameterName(name), t.decoders()[name]
	if decoder == "" {
		return reference
	}
	return "(" + decoder + " " + reference + ")"
}
