package engine

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
)

// checkSchema refuses a schema that refers to anything outside itself, before Helm can follow the reference.
func checkSchema(part *helmchart.Chart) error {
	const location = "file:///values.schema.json"
	if part.Schema == nil {
		return nil
	}
	var outside refusingLoader
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(&outside)
	schema, err := jsonschema.UnmarshalJSON(bytes.NewReader(part.Schema))
	if err == nil {
		err = compiler.AddResource(location, schema)
	}
	if err == nil {
		_, err = compiler.Compile(location)
	}
	switch {
	case outside.asked != "":
		return fmt.Errorf("the values.schema.json of %s refers to %s, and no file or address is followed", part.Name(), outside.asked)
	case err != nil:
		return fmt.Errorf("the values.schema.json of %s is not valid: %s", part.Name(), oneLine(err))
	}
	return nil
}

// refusingLoader notes what a schema asks for.
type refusingLoader struct{ asked string }

// Load implements jsonschema.URLLoader. Like Helm, it takes a URN for a schema that allows everything.
func (l *refusingLoader) Load(address string) (any, error) {
	if strings.HasPrefix(address, "urn:") {
		return true, nil
	}
	l.asked = address
	return nil, errors.ErrUnsupported
}
