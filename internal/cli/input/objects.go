package input

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/fleet"
	"github.com/fleetward/fleetward/internal/shared/text"
)

const notAnObject = "skipped: not a Kubernetes object"

// readValue reads the objects of a parsed document. An empty document has none.
func (f *file) readValue(value any, root node) {
	object, isMap := value.(map[string]any)
	switch {
	case isMap:
		f.readObject(object, root)
	case containsKnownKind(value):
		f.report(fleet.Fault, root.line, "kubectl takes no bare list of objects: separate them with ---, or make them the items of a List")
	case value != nil:
		f.report(fleet.Note, root.line, notAnObject)
	}
}

func (f *file) readObject(object map[string]any, root node) {
	d := &fleet.Document{File: f.name, Line: root.line, Object: &unstructured.Unstructured{Object: object}}
	d.LineOf = (&root).lineOf
	c := &check{Document: d, root: &root}
	k := servedKind(object)
	switch {
	case f.asWritten && f.keepAsWritten(c):
		// It is checked once it has been rewritten.
	case k != nil:
		c.admit(k, f.namespace)
		c.checkRawText(&root, "", maxDepth)
		if d.Unread {
			// Free the outline along with the content.
			root = node{line: root.line}
		}
		// Each path repeats the keys above it, so those count towards the limit on values.
		for _, path := range d.Cleared {
			f.counter.values += len(path)
		}
		f.documents = append(f.documents, d)
	default:
		f.readOther(c)
	}
	// The findings get the object's name last, because admit may have defaulted its namespace.
	name := d.Name()
	for _, finding := range c.findings {
		finding.Object = name
		f.keep(finding)
	}
}

// readOther reads an object that is not of a known kind: a List, a misspelling of a known kind, or something to skip.
func (f *file) readOther(c *check) {
	object, kind := c.Object.Object, c.Object.GetKind()
	items, isList := object["items"].([]any)
	mistakes := whyNotServed(object)
	switch {
	case isList && kind != "":
		f.readItems(c, items)
	case len(mistakes) > 0:
		for _, m := range mistakes {
			c.add(fleet.Fault, m.field, m.message)
		}
	case containsKnownKind(object["items"]) && kind == "":
		c.add(fleet.Fault, "kind", `an object with items needs "kind: List"`)
	default:
		isEmptyList := strings.HasSuffix(kind, "List") && c.checkEmptyList()
		if !isEmptyList {
			c.noteSkipped()
		}
	}
	// A repeated kind or items key may hide an object of a known kind.
	if isList || kind != "" {
		c.checkRawText(c.root, "", 1)
	}
}

func (c *check) noteSkipped() {
	kind, apiVersion := c.Object.GetKind(), c.Object.GetAPIVersion()
	if kind == "" || apiVersion == "" {
		c.add(fleet.Note, "", notAnObject)
		return
	}
	c.add(fleet.Note, "", fmt.Sprintf("skipped: %s of %s is not a kind that Fleetward checks", kind, apiVersion))
	c.findings[len(c.findings)-1].Skipped = c.Object
}

func (f *file) readItems(list *check, items []any) {
	// Every item may get a copy of the list's type, so its length is limited. No real type is long enough to be cut.
	itemKind := text.Shorten(strings.TrimSuffix(list.Object.GetKind(), "List"), fleet.MaxNameBytes)
	itemVersion := text.Shorten(list.Object.GetAPIVersion(), fleet.MaxNameBytes)
	f.counter.objects += len(items)
	// The list's text is not that of any item.
	f.text = nil
	places := list.root.childOrSelf("items")
	for i, item := range items {
		if f.counter.exceeded() {
			return
		}
		path := fmt.Sprintf("items[%d]", i)
		object, ok := item.(map[string]any)
		if !ok {
			list.add(fleet.Fault, path, "an item of a list must be an object")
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
			c.add(fleet.Fault, "items", `must be a list: start each item with "- "`)
		}
		return true
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if resembles(key, "items") || containsKnownKind(object[key]) {
			c.add(fleet.Fault, key, unknownFieldLike(key, "items"))
			return true
		}
	}
	return false
}

// containsKnownKind reports whether a value is a list with an object that is, or is meant to be, of a known kind.
func containsKnownKind(value any) bool {
	items, _ := value.([]any)
	return slices.ContainsFunc(items, func(item any) bool {
		object, _ := item.(map[string]any)
		return servedKind(object) != nil || len(whyNotServed(object)) > 0
	})
}
