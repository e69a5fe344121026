// Package input reads manifests as kubectl does, and says whether the API server would accept them.
package input

import (
	"cmp"
	"io"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Read reads files, "-" for stdin, and the *.yaml, *.yml and *.json files below directories, each once.
// Findings come in the order of files and lines. It returns an error only if one of paths cannot be
// read at all, or if the files together pass a limit.
func Read(paths []string, stdin io.Reader, defaultNamespace string) ([]*Document, []Finding, error) {
	return readWithin(maxTotals, paths, stdin, cmp.Or(defaultNamespace, metav1.NamespaceDefault))
}

func readWithin(limits totals, paths []string, stdin io.Reader, namespace string) ([]*Document, []Finding, error) {
	counted := &tally{limits: limits}
	files := &loader{tally: counted, visited: map[string]bool{}}
	for _, path := range paths {
		if err := files.loadPath(path, stdin); err != nil {
			return nil, nil, err
		}
	}
	// The loader could only estimate the objects. From here on each is counted as it is parsed.
	counted.objects = 0

	var documents []*Document
	var findings []Finding
	for i := range files.sources {
		f := &file{name: files.sources[i].name, namespace: namespace, tally: counted}
		f.read(files.sources[i])
		// What was parsed holds no part of the text, so its memory can go.
		files.sources[i].text = nil
		if err := counted.check(f.name); err != nil {
			return nil, nil, err
		}
		documents = append(documents, f.documents...)
		findings = append(findings, f.findings...)
		if counted.findings > limits.findings {
			return nil, nil, TooManyFindings(findings, limits.findings)
		}
	}
	return documents, findings, nil
}

// file collects what one file yields.
type file struct {
	name      string
	namespace string
	tally     *tally
	aliased   extent
	documents []*Document
	findings  []Finding
}

func (f *file) read(from source) {
	if from.unreadable != nil {
		f.report(Fault, 0, "cannot be read: "+from.unreadable.Error())
		return
	}
	f.readText(from.text)
	if len(f.documents) == 0 && len(f.findings) == 0 {
		f.report(Note, 1, "the file holds no objects")
	}
	slices.SortStableFunc(f.findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Field, b.Field))
	})
	f.findings = slices.Compact(f.findings)
}

func (f *file) report(severity Severity, line int, message string) {
	f.keep(Finding{Severity: severity, File: f.name, Line: line, Message: message}.shortened())
}

func (f *file) keep(finding Finding) {
	f.tally.findings++
	f.findings = append(f.findings, finding)
}
