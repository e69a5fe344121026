package gotemplate

import (
	"math"
	"strings"
	"text/template"
)

// This file has what the render of a Helm chart shares with that of a gotemplate.

// Unrepeatable returns the functions whose result does not follow from their arguments, each with what it does.
func Unrepeatable() map[string]string {
	functions := map[string]string{}
	for why, names := range refused {
		for name := range strings.FieldsSeq(names) {
			if why != tooCostly {
				functions[name] = why
			}
		}
	}
	return functions
}

// SortingFunctions returns repeatable forms of Sprig's functions that depend on the order of a map.
func SortingFunctions() template.FuncMap {
	return template.FuncMap{"keys": sortedKeys, "values": valuesByKey}
}

// ReadDocuments returns the objects in some YAML. It counts no steps, so the caller must limit its time and memory.
func ReadDocuments(printed string) ([]map[string]any, error) {
	return readDocuments(printed, true, &meter{left: math.MaxInt32})
}
