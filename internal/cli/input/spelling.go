package input

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/fleetward/fleetward/internal/text"
)

// checkSpelling reports what is lost before the API server sees the object: repeated keys and undecodable bytes.
// kubectl accepts both, so neither makes a document Refused.
func (c *check) checkSpelling(n *node, path string, depth int) {
	if depth == 0 || c.full() {
		return
	}
	if strings.ContainsRune(n.text, utf8.RuneError) {
		c.addAt(Warning, n, path, "holds bytes that are not UTF-8, which kubectl replaces with U+FFFD: save the file as UTF-8")
	}
	// Every value below repeats this path.
	path = text.Shorten(path, maxNameBytes)
	ranTogether := path == "" && repeats(n, "kind")
	var written *node
	for i := range n.children {
		child := &n.children[i]
		if written != nil && written.key != child.key {
			written = nil
		}
		switch {
		case written == nil:
		case child.merged:
			c.addAt(Warning, written, n.pathTo(path, child), "kubectl lets the merge key (<<) below override this value: move << above it")
		case ranTogether:
			// Two objects have run together, which is one mistake.
			if child.key == "kind" {
				c.addAt(Fault, child, "kind", duplicateKey(written, child)+"is a --- missing between two objects?")
			}
		default:
			c.addAt(Fault, child, n.pathTo(path, child), duplicateKey(written, child)+"kubectl keeps only the last, so remove one or join them")
		}
		if !child.merged {
			written = child
		}
		if len(child.children) > 0 || strings.ContainsRune(child.text, utf8.RuneError) {
			c.checkSpelling(child, n.pathTo(path, child), depth-1)
		}
	}
}

func duplicateKey(first, second *node) string {
	return fmt.Sprintf("duplicate key %q, on lines %d and %d: ", first.key, first.line, second.line)
}

func repeats(n *node, key string) bool {
	last := n.child(key)
	if last == nil {
		return false
	}
	for i := range n.children {
		if child := &n.children[i]; child.key == key && child != last && !child.merged {
			return true
		}
	}
	return false
}
