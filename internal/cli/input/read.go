package input

import (
	"cmp"
	"io"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetward/fleetward/internal/fleet"
)

// Read reads files, "-" for stdin, and the *.yaml, *.yml and *.json files below directories, each once.
// Findings come in the order of files and lines. It returns an error only if one of paths cannot be
// read at all, or if the files together pass a limit.
func Read(paths []string, stdin io.Reader, defaultNamespace string) ([]*fleet.Document, []fleet.Finding, error) {
	return readWithin(maxTotals, paths, stdin, cmp.Or(defaultNamespace, metav1.NamespaceDefault))
}

func readWithin(limits totals, paths []string, stdin io.Reader, namespace string) ([]*fleet.Document, []fleet.Finding, error) {
	return readFiles(limits, paths, stdin, file{namespace: namespace})
}

// readFiles reads each file with a copy of blank, which has the settings that all of them share.
func readFiles(limits totals, paths []string, stdin io.Reader, blank file) ([]*fleet.Document, []fleet.Finding, error) {
	total := &counter{limits: limits}
	files := &loader{counter: total, visited: map[string]bool{}}
	for _, path := range paths {
		if err := files.loadPath(path, stdin); err != nil {
			return nil, nil, err
		}
	}
	// The loader could only estimate the objects. From here on each is counted as it is parsed.
	total.objects = 0

	var documents []*fleet.Document
	var findings []fleet.Finding
	for i := range files.loaded {
		f := blank
		f.name, f.counter = files.loaded[i].name, total
		f.read(files.loaded[i])
		// Unless they are kept as written, the documents do not refer to the text, so it can be freed.
		files.loaded[i].text = nil
		if err := total.check(f.name); err != nil {
			return nil, nil, err
		}
		documents = append(documents, f.documents...)
		findings = append(findings, f.findings...)
		if total.findings > limits.findings {
			return nil, nil, TooManyFindings(findings, limits.findings)
		}
	}
	return documents, findings, nil
}

// file collects the documents and findings of one file.
type file struct {
	name      string
	namespace string
	counter   *counter
	aliased   extent
	documents []*fleet.Document
	findings  []fleet.Finding

	// asWritten is set for ReadAsWritten. Then text is that of the YAML document that is being read, and comments wait
	// for the next one.
	asWritten      bool
	text, comments []byte
}

func (f *file) read(from loadedFile) {
	if from.unreadable != nil {
		f.report(fleet.Fault, 0, "cannot be read: "+from.unreadable.Error())
		return
	}
	f.readText(from.text)
	if len(f.documents) == 0 && len(f.findings) == 0 {
		f.report(fleet.Note, 1, "the file holds no objects")
	}
	slices.SortStableFunc(f.findings, func(a, b fleet.Finding) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Field, b.Field))
	})
	f.findings = slices.Compact(f.findings)
}

func (f *file) report(severity fleet.Severity, line int, message string) {
	f.keep(fleet.Finding{Severity: severity, File: f.name, Line: line, Message: message}.Shortened())
}

func (f *file) keep(finding fleet.Finding) {
	f.counter.findings++
	f.findings = append(f.findings, finding)
}
