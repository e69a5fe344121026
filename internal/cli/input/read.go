// Package input reads manifests as kubectl does, and says whether the API server would accept them.
package input

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const stdinName = "<stdin>"

// Read reads files, "-" for stdin, and the *.yaml, *.yml and *.json files below directories, each once.
// Findings come in the order of files and lines. It returns an error only if one of paths cannot be read at all.
func Read(paths []string, stdin io.Reader, defaultNamespace string) ([]*Document, []Finding, error) {
	r := &reader{namespace: cmp.Or(defaultNamespace, metav1.NamespaceDefault), visited: map[string]bool{}}
	for _, path := range paths {
		if err := r.readPath(path, stdin); err != nil {
			return nil, nil, err
		}
	}
	return r.documents, r.findings, nil
}

type reader struct {
	namespace string
	visited   map[string]bool
	documents []*Document
	findings  []Finding
}

func (r *reader) readPath(path string, stdin io.Reader) error {
	if path == "-" {
		if r.visited[path] {
			return nil
		}
		r.visited[path] = true
		return r.readStream(stdinName, stdin)
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !r.firstVisit(path) {
		return nil
	}
	if info.IsDir() {
		return r.readDirectory(path)
	}
	return r.readFile(path)
}

func (r *reader) firstVisit(path string) bool {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	// A pipe such as /dev/fd/63 resolves to nothing, and keeps its name.
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	first := !r.visited[path]
	r.visited[path] = true
	return first
}

func (r *reader) readDirectory(directory string) error {
	entries, err := os.ReadDir(directory)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(directory, entry.Name())
		if err := r.readEntry(path); err != nil {
			r.findings = append(r.findings, Finding{Severity: Fault, File: path, Message: "cannot be read: " + err.Error()})
		}
	}
	return nil
}

func (r *reader) readEntry(path string) error {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		if strings.HasPrefix(filepath.Base(path), ".") || !r.firstVisit(path) {
			return nil
		}
		return r.readDirectory(path)
	}
	if slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) {
		if err != nil {
			return err
		}
		if info.Mode().IsRegular() && r.firstVisit(path) {
			return r.readFile(path)
		}
	}
	return nil
}

func (r *reader) readFile(path string) error {
	stream, err := os.Open(path)
	if err != nil {
		return err
	}
	defer stream.Close()
	return r.readStream(path, stream)
}

func (r *reader) readStream(name string, stream io.Reader) error {
	limited := &io.LimitedReader{R: stream, N: maxFileBytes + 1}
	text, err := io.ReadAll(transform.NewReader(limited, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	if err != nil {
		return fmt.Errorf("reading %s: %w", name, err)
	}
	f := &file{name: name, namespace: r.namespace}
	if limited.N == 0 {
		f.report(Fault, 0, fileTooLarge)
	} else {
		f.readText(text)
	}
	if len(f.documents) == 0 && len(f.findings) == 0 {
		f.report(Note, 1, "the file holds no objects")
	}
	slices.SortStableFunc(f.findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Field, b.Field))
	})
	r.documents = append(r.documents, f.documents...)
	r.findings = append(r.findings, slices.Compact(f.findings)...)
	return nil
}

// file collects what one file yields.
type file struct {
	name      string
	namespace string
	aliased   extent
	documents []*Document
	findings  []Finding
}

func (f *file) report(severity Severity, line int, message string) {
	f.findings = append(f.findings, Finding{Severity: severity, File: f.name, Line: line, Message: message})
}
