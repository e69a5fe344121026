package input

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/text"
)

const notAnObject = "skipped: not a Kubernetes object"

// readValue takes a parsed document, or an item of a list.
func (f *file) readValue(value any, root node) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		f.readObject(value, root)
	default:
		if holdsOurs(value) {
			f.report(Fault, root.line, "kubectl takes no bare list of objects: separate them with ---, or make them the items of a List")
		} else {
			f.report(Note, root.line, notAnObject)
		}
	}
}

func (f *file) readObject(object map[string]any, root node) {
	d := &Document{File: f.name, Line: root.line, Object: &unstructured.Unstructured{Object: object}, root: root}
	c := &check{Document: d}
	if k := servedKind(object); k != nil {
		c.admit(k, f.namespace)
		c.checkSpelling(&root, "", maxDepth)
		if d.Unread {
			d.root = node{line: root.line}
		}
		// Each path repeats the keys above it.
		for _, path := range d.Cleared {
			f.tally.values += len(path)
		}
		f.documents = append(f.documents, d)
	} else {
		f.readOther(c)
	}
	// The object's name is final only now that its namespace is.
	name := d.name()
	for _, finding := range c.findings {
		finding.Object = name
		f.keep(finding)
	}
}

func (f *file) readOther(c *check) {
	object, kind := c.Object.Object, c.Object.GetKind()
	items, isList := object["items"].([]any)
	mistakes := typeMistakes(object)
	switch {
	case isList && kind != "":
		f.readItems(c, items)
	case len(mistakes) > 0:
		for _, m := range mistakes {
			c.add(Fault, m.field, m.message)
		}
	case holdsOurs(object["items"]) && kind == "":
		c.add(Fault, "kind", `an object with items needs "kind: List"`)
	case strings.HasSuffix(kind, "List") && c.checkEmptyList():
	case kind == "" || c.Object.GetAPIVersion() == "":
		c.add(Note, "", notAnObject)
	default:
		c.add(Note, "", fmt.Sprintf("skipped: %s of %s is not a kind that Fleetward checks", kind, c.Object.GetAPIVersion()))
		c.findings[len(c.findings)-1].Skipped = c.Object
	}
	// A repeated kind or items may hide an object of ours.
	if isList || kind != "" {
		c.checkSpelling(&c.root, "", 1)
	}
}

func (f *file) readItems(list *check, items []any) {
	// No real type is long enough to be cut, and every item may get a copy.
	itemKind := text.Shorten(strings.TrimSuffix(list.Object.GetKind(), "List"), maxNameBytes)
	itemVersion := text.Shorten(list.Object.GetAPIVersion(), maxNameBytes)
	f.tally.objects += len(items)
	places := list.root.childOrSelf("items")
	for i, item := range items {
		if f.tally.passed() {
			return
		}
		path := fmt.Sprintf("items[%d]", i)
		object, ok := item.(map[string]any)
		if !ok {
			list.add(Fault, path, "an item of a list must be an object")
			continue
		}
		if itemKind != "" && object["kind"] == nil && object["apiVersion"] == nil {
			object["kind"], object["apiVersion"] = itemKind, itemVersion
		}
		f.readObject(object, *places.childOrSelf(fmt.Sprint(i)))
	}
}

// checkEmptyList looks at a list that has no items to read, and reports whether it is a list at all.
func (c *check) checkEmptyList() bool {
	object := c.Object.Object
	if items, present := object["items"]; present {
		if items != nil {
			c.add(Fault, "items", `must be a list: start each item with "- "`)
		}
		return true
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if resembles(key, "items") || holdsOurs(object[key]) {
			c.add(Fault, key, unknownFieldLike(key, "items"))
			return true
		}
	}
	return false
}

func holdsOurs(value any) bool {
	items, _ := value.([]any)
	return slices.ContainsFunc(items, func(item any) bool {
		object, _ := item.(map[string]any)
		return servedKind(object) != nil || len(typeMistakes(object)) > 0
	})
}
