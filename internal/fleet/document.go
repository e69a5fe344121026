package fleet

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/text"
)

// Severity says how much a Finding matters.
type Severity string

// A Fault must be fixed, a Warning deserves a look, and a Note says what was skipped.
const (
	Fault   Severity = "fault"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// Finding is something to tell the author of a file. Its strings may contain the file's raw text.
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

// MaxFindings is the most findings that one command collects.
const MaxFindings = 250_000

// These limit the text of a finding, since many findings may quote the same long text from a file.
const (
	MaxNameBytes    = 512
	maxMessageBytes = 1024
)

// Shortened cuts a long field or message.
func (f Finding) Shortened() Finding {
	f.Field = text.Shorten(f.Field, MaxNameBytes)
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
	// Cleared has the paths that the file sets to null, which kubectl apply removes from a stored object.
	Cleared [][]string
	// Refused is set if kubectl apply, with strict field validation, would refuse the object. Object may then have
	// values of the wrong type.
	Refused bool
	// Unread is set, along with Refused, if the object is too large for the API server to read.
	// Object then has only its type and its name.
	Unread bool
	// LineOf returns the line of the deepest part of a field's path that the file has. Without it, every finding is on Line.
	LineOf func(field string) int
	// Text is the YAML document of an object that is kept as it was written. An item of a List has none.
	Text []byte
}

// Finding returns a finding about a field, on that field's line. A map's key may be written as a.key or a[key], and
// may contain dots.
func (d *Document) Finding(severity Severity, field, message string) Finding {
	finding := Finding{Severity: severity, File: d.File, Line: d.Line, Object: d.Name(), Field: field, Message: message}
	if d.LineOf != nil {
		finding.Line = d.LineOf(field)
	}
	return finding.Shortened()
}

// Name returns KIND/NAME or KIND/NAMESPACE/NAME, or only the kind of an object that has no name.
func (d *Document) Name() string {
	if d.Object == nil {
		return ""
	}
	var parts []string
	for _, part := range []string{d.Object.GetKind(), d.Object.GetNamespace(), d.Object.GetName()} {
		if part != "" {
			parts = append(parts, text.Shorten(part, MaxNameBytes))
		}
	}
	if d.Object.GetName() == "" || d.Object.GetKind() == "" {
		return text.Shorten(d.Object.GetKind(), MaxNameBytes)
	}
	return strings.Join(parts, "/")
}
