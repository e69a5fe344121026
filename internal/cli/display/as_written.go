package display

import (
	"maps"
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/fleetward/fleetward/internal/shared/text"
)

// YAMLLike writes a value that was read from a YAML document, and may have been edited since. It keeps as much of that
// document as it can: all of it if the value is the same, and otherwise its comments, order and quotes.
func (w *Writer) YAMLLike(value any, source []byte) {
	document := strings.ReplaceAll(string(source), "\r\n", "\n")
	if !strings.HasSuffix(document, "\n") {
		document += "\n"
	}
	old := readBack(document)
	if old != nil && !sameValue(old, value) {
		document = rewrite(document, old, value)
		// An edit to an anchor also changes its aliases, so only reading the result shows that it is right.
		old = readBack(document)
	}
	isUnsafe := strings.ContainsFunc(document, func(r rune) bool { return r != '\t' && needsEscape(r) })
	if old == nil || isUnsafe || !sameValue(old, value) {
		w.YAML(value)
		return
	}
	w.write(document)
}

// readBack returns the value that kubectl would read from a document, or nil.
func readBack(document string) any {
	var value any
	encoded, err := yaml.YAMLToJSON([]byte(document))
	if err != nil || utiljson.Unmarshal(encoded, &value) != nil {
		return nil
	}
	return value
}

func sameValue(a, b any) bool { return text.JSON(a) == text.JSON(b) }

// rewrite edits a document that has one value so that it has another. It returns "" if it cannot.
func rewrite(document string, old, value any) string {
	var tree yamlv3.Node
	err := yamlv3.Unmarshal([]byte(document), &tree)
	if err != nil || len(tree.Content) != 1 {
		return ""
	}
	e := editor{displaced: map[string]entry{}}
	e.findDisplaced(entry{value: tree.Content[0]}, old, value)
	tree.Content[0] = e.edit(tree.Content[0], old, value)

	var encoded strings.Builder
	encoder := yamlv3.NewEncoder(&encoded)
	encoder.SetIndent(2)
	if encoder.Encode(&tree) != nil {
		return ""
	}
	return encoded.String()
}

// entry is a field of a map.
type entry struct{ key, value *yamlv3.Node }

// editor edits the nodes of a document.
type editor struct {
	// displaced has the maps and lists that lose their place, by their JSON. One that has moved takes its comments along.
	displaced map[string]entry
}

func entriesOf(node *yamlv3.Node) []entry {
	var entries []entry
	for i := 0; node.Kind == yamlv3.MappingNode && i+1 < len(node.Content); i += 2 {
		entries = append(entries, entry{node.Content[i], node.Content[i+1]})
	}
	return entries
}

func (e editor) findDisplaced(at entry, old, value any) {
	oldFields, _ := old.(map[string]any)
	fields, isMap := value.(map[string]any)
	_, isList := value.([]any)
	losesPlace := (at.value.Kind == yamlv3.MappingNode && !isMap) || (at.value.Kind == yamlv3.SequenceNode && !isList)
	if losesPlace {
		e.displaced[text.JSON(old)] = at
	}
	for _, field := range entriesOf(at.value) {
		e.findDisplaced(field, oldFields[field.key.Value], fields[field.key.Value])
	}
}

// edit returns a node for a value, given the node that had its old value.
func (e editor) edit(node *yamlv3.Node, old, value any) *yamlv3.Node {
	if sameValue(old, value) {
		return node
	}
	oldFields, _ := old.(map[string]any)
	oldItems, _ := old.([]any)
	fields, isMap := value.(map[string]any)
	items, isList := value.([]any)
	switch {
	case isMap && node.Kind == yamlv3.MappingNode:
		added := maps.Clone(fields)
		entries := entriesOf(node)
		node.Content = nil
		for _, field := range entries {
			name := field.key.Value
			if _, stays := added[name]; stays {
				node.Content = append(node.Content, field.key, e.edit(field.value, oldFields[name], fields[name]))
				delete(added, name)
			}
		}
		e.addFields(node, added)
		return node
	case isList && node.Kind == yamlv3.SequenceNode && len(items) >= len(oldItems) && len(oldItems) == len(node.Content):
		for i, item := range items {
			if i < len(oldItems) {
				node.Content[i] = e.edit(node.Content[i], oldItems[i], item)
			} else {
				node.Content = append(node.Content, e.build(item).value)
			}
		}
		return node
	}
	built := e.build(value).value
	if node.Kind == yamlv3.ScalarNode && built.Kind == yamlv3.ScalarNode {
		built.LineComment = node.LineComment
	}
	return built
}

func (e editor) addFields(node *yamlv3.Node, fields map[string]any) {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		field, key := e.build(fields[name]), e.build(name).value
		if field.key != nil {
			key.HeadComment, key.LineComment = field.key.HeadComment, field.key.LineComment
		}
		node.Content = append(node.Content, key, field.value)
	}
}

// build returns a node for a value that is new in its place. If the value has moved, the result also has its old key.
func (e editor) build(value any) entry {
	moved, hasMoved := e.displaced[text.JSON(value)]
	if hasMoved {
		delete(e.displaced, text.JSON(value))
		return moved
	}
	node := &yamlv3.Node{}
	fields, isMap := value.(map[string]any)
	if isMap {
		node.Kind = yamlv3.MappingNode
		e.addFields(node, fields)
	} else {
		_ = node.Encode(value) // The document is read back, which shows a failure.
	}
	return entry{value: node}
}
