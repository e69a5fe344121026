package input

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/convert"
	"github.com/fleetward/fleetward/internal/fleet"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// ReadAsWritten is Read for a caller that rewrites the objects. It returns those of every kind, with their text, and takes
// none through the API server's steps. Admit does that afterwards.
func ReadAsWritten(paths []string, stdin io.Reader) ([]*fleet.Document, []fleet.Finding, error) {
	return readFiles(maxTotals, paths, stdin, file{asWritten: true})
}

// Admit takes rewritten objects through the API server's steps, as Read does. The findings, and the documents that it
// returns, have the files and lines of the objects that were rewritten.
func Admit(rewritten []*fleet.Document, defaultNamespace string) ([]*fleet.Document, []fleet.Finding) {
	var documents []*fleet.Document
	var findings []fleet.Finding
	for _, source := range rewritten {
		f := &file{name: source.File, namespace: defaultNamespace, counter: &counter{limits: maxTotals}}
		f.readParsed(parseJSON(span{[]byte(text.JSON(source.Object.Object)), source.Line}))
		for _, document := range f.documents {
			document.LineOf = source.LineOf
			documents = append(documents, document)
		}
		for _, finding := range f.findings {
			if finding.Skipped == nil && len(findings) <= fleet.MaxFindings {
				finding.Line = source.LineOf(finding.Field)
				findings = append(findings, finding)
			}
		}
	}
	return documents, findings
}

// keepText holds on to the text of the document that is read next. Comments that have a document to themselves, as the
// header of a file may, go with the one after them.
func (f *file) keepText(document span, isOnlyComments bool) {
	if !f.asWritten {
		return
	}
	f.text = bytes.TrimPrefix(document.text, []byte("\ufeff"))
	if len(f.comments) > 0 && !isOnlyComments {
		f.text, f.comments = slices.Concat(f.comments, f.text), nil
	}
	if isOnlyComments && bytes.HasPrefix(bytes.TrimSpace(f.text), []byte("#")) {
		f.comments = append(f.comments, f.text...)
	}
}

// keepAsWritten keeps an object as it is, and reports whether it did. It leaves a list, and a slip in the type, to readOther.
func (f *file) keepAsWritten(c *check) bool {
	object := c.Object
	isKnown := servedKind(object.Object) != nil || convert.Replaces(object.GroupVersionKind())
	if !isKnown && !isOfAnotherKind(object) {
		return false
	}
	depth := 1
	if isKnown {
		depth = maxDepth
	}
	c.checkRawText(c.root, "", depth)
	c.Text = f.text
	f.documents = append(f.documents, c.Document)
	return true
}

func isOfAnotherKind(object *unstructured.Unstructured) bool {
	hasType := object.GetKind() != "" && object.GetAPIVersion() != ""
	isList := object.IsList() || strings.HasSuffix(object.GetKind(), "List")
	return hasType && !isList && len(typeMistakes(object.Object)) == 0
}
