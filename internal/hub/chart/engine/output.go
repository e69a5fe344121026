package engine

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetward/fleetward/internal/hub/chart"
	"github.com/fleetward/fleetward/internal/hub/gotemplate"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

const (
	hookAnnotation       = "helm.sh/hook"
	hookPolicyAnnotation = "helm.sh/hook-delete-policy"
	keepAnnotation       = "helm.sh/resource-policy"
	// maxNamed limits the objects that one warning names.
	maxNamed = 3
)

var (
	errOutputTooLarge = fmt.Errorf("its output is over %d MiB or %d objects", maxOutputBytes>>20, maxObjects)

	testHook  = regexp.MustCompile(`(?m)^\s+["']?helm\.sh/hook["']?:\s*["']?test(-success)?["']?\s*$`)
	kindField = regexp.MustCompile(`(?m)^kind:`)
)

// isOnlyATest picks a template that has nothing but tests. It is not rendered, since tests often have random names.
func isOnlyATest(file *common.File) bool {
	tests := len(testHook.FindAll(file.Data, -1))
	isPlain := !strings.HasPrefix(path.Base(file.Name), "_") && !strings.Contains(string(file.Data), "define ")
	return isPlain && path.Base(path.Dir(file.Name)) == "tests" && tests > 0 && tests == len(kindField.FindAll(file.Data, -1))
}

// collector sorts a chart's objects into those that clusters get and those that they do not.
type collector struct {
	objects []json.RawMessage
	bytes   int
	// installHooks and otherHooks name the hooks that are made and those that are left out.
	installHooks, otherHooks []string
	// kept names the objects that Helm would never delete, and that Fleetward would.
	kept []string
}

// outputOf reads the objects out of the text of a chart's templates.
func outputOf(files map[string]string, rendered *helmchart.Chart) (chart.Output, error) {
	var c collector
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if isNotes(name) {
			continue
		}
		if len(files[name]) > maxOutputBytes {
			return chart.Output{}, errOutputTooLarge
		}
		documents, err := gotemplate.ReadDocuments(files[name])
		for i := 0; i < len(documents) && err == nil; i++ {
			err = c.add(&unstructured.Unstructured{Object: documents[i]})
		}
		if err != nil {
			return chart.Output{}, fmt.Errorf("%s: %w", name, err)
		}
	}

	output := chart.Output{Objects: c.objects}
	warn := func(about []string, what string) {
		if len(about) > 0 {
			output.Warnings = append(output.Warnings, what+": "+text.Shorten(text.List(about, ", ", maxNamed), maxProblemBytes))
		}
	}
	var crds []string
	for _, crd := range rendered.CRDObjects() {
		crds = append(crds, crd.Name)
	}
	warn(crds, "the chart's CRDs are not installed, so each cluster must have them already")
	warn(c.installHooks, "the chart's install hooks are made with its other objects, in no special order, and stay")
	warn(c.otherHooks, "the chart's hooks for upgrades, rollbacks and deletions are left out")
	warn(c.kept, "the annotation "+keepAnnotation+" has no effect, so these go when they are withdrawn")
	if len(c.objects) == 0 {
		output.Warnings = append(output.Warnings, "the chart makes no objects with these values")
	}
	return output, nil
}

// add takes one document. Like Helm, it takes the items of a list one by one.
func (c *collector) add(object *unstructured.Unstructured) error {
	if strings.HasSuffix(object.GetKind(), "List") && object.IsList() {
		return object.EachListItem(func(item runtime.Object) error { return c.add(item.(*unstructured.Unstructured)) })
	}
	name := object.GetKind() + " " + object.GetName()
	events := annotationItems(object, hookAnnotation)
	isTest := func(event string) bool { return strings.HasPrefix(event, "test") }
	switch {
	case len(events) == 0:
		// It is no hook.
	case slices.Contains(events, "pre-install") || slices.Contains(events, "post-install"):
		isTemporary := slices.Contains(annotationItems(object, hookPolicyAnnotation), "hook-succeeded")
		if isTemporary && protocol.KeyOf(object).IsRBAC() {
			return fmt.Errorf("%s is a hook that gives access only while Helm installs, and here that access would stay; "+
				"turn the hook off in the values", name)
		}
		c.installHooks = append(c.installHooks, name)
	case slices.ContainsFunc(events, isTest):
		return nil
	default:
		c.otherHooks = append(c.otherHooks, name)
		return nil
	}
	if slices.Contains(annotationItems(object, keepAnnotation), "keep") && object.GetKind() != "PersistentVolumeClaim" {
		c.kept = append(c.kept, name)
	}
	encoded := text.JSON(object.Object)
	c.objects, c.bytes = append(c.objects, json.RawMessage(encoded)), c.bytes+len(encoded)
	if c.bytes > maxOutputBytes || len(c.objects) > maxObjects {
		return errOutputTooLarge
	}
	return nil
}

// annotationItems reads a list that has commas. It reads the one annotation, since another may not be text.
func annotationItems(object *unstructured.Unstructured, key string) []string {
	list, _, _ := unstructured.NestedString(object.Object, "metadata", "annotations", key)
	return strings.Fields(strings.ReplaceAll(strings.ToLower(list), ",", " "))
}
