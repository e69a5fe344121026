package input

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/text"
)

// Severity says how much a Finding matters.
type Severity string

// A Fault must be fixed, a Warning deserves a look, and a Note says what was skipped.
const (
	Fault   Severity = "fault"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// Finding is something to tell the author of a file. Its strings may hold the file's raw text.
type Finding struct {
	Severity Severity `json:"severity"`
	File     string   `json:"file,omitempty"`
	Line     int      `json:"line,omitempty"`
	// Object is KIND/NAME or KIND/NAMESPACE/NAME.
	Object  string `json:"object,omitempty"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
	// Skipped is the object that a Note on an unrelated kind is about, as the file has it.
	Skipped *unstructured.Unstructured `json:"-"`
}

// A finding may quote the file, and many findings may quote the same long text.
const (
	maxNameBytes    = 512
	maxMessageBytes = 1024
)

func (f Finding) shortened() Finding {
	f.Field = text.Shorten(f.Field, maxNameBytes)
	f.Message = text.Shorten(f.Message, maxMessageBytes)
	return f
}

// Document is one object of a kind that people write for the hub, or a Namespace.
type Document struct {
	File string
	Line int
	// Object is as the API server would store it on create, without the status and the metadata that
	// servers and controllers maintain. Numbers are int64 or float64.
	Object *unstructured.Unstructured
	// Cleared holds the paths that the file sets to null, which kubectl apply removes from a stored object.
	Cleared [][]string
	// Refused is set if kubectl apply, with strict field validation, would refuse the object.
	// Object may then hold values of the wrong type.
	Refused bool
	// Unread is set, along with Refused, if the object is too large for the API server to read.
	// Object then has only its type and its name.
	Unread bool

	root node
}

// Finding returns a finding about a field, on the line of the deepest part of its path that the file has.
// A map's key may be written as a.key or a[key], and may hold dots.
func (d *Document) Finding(severity Severity, field, message string) Finding {
	finding := Finding{Severity: severity, File: d.File, Line: d.Line, Object: d.name(), Field: field, Message: message}
	if trail, _ := d.root.follow(field); len(trail) > 0 {
		finding.Line = trail[len(trail)-1].line
	}
	return finding.shortened()
}

func (d *Document) name() string {
	if d.Object == nil {
		return ""
	}
	var parts []string
	for _, part := range []string{d.Object.GetKind(), d.Object.GetNamespace(), d.Object.GetName()} {
		if part != "" {
			parts = append(parts, text.Shorten(part, maxNameBytes))
		}
	}
	if d.Object.GetName() == "" || d.Object.GetKind() == "" {
		return text.Shorten(d.Object.GetKind(), maxNameBytes)
	}
	return strings.Join(parts, "/")
}
