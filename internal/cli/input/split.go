package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"

	"github.com/fleetward/fleetward/internal/fleet"
)

// span is a piece of a file's text, with the line on which it starts.
type span struct {
	text []byte
	line int
}

func (s span) from(offset int) span {
	return span{s.text[offset:], s.line + bytes.Count(s.text[:offset], []byte("\n"))}
}

func (s span) until(offset int) span { return span{s.text[:offset], s.line} }

func (s span) trimLeft() span {
	return s.from(len(s.text) - len(bytes.TrimLeft(s.text, " \t\r\n")))
}

func (s span) lastLine() int { return s.from(max(len(s.text)-1, 0)).line }

// problem is why a document cannot be parsed.
type problem struct {
	line    int
	message string
}

var (
	startsAsJSON = regexp.MustCompile(`^\s*\{\s*["}]`)
	nextDocument = regexp.MustCompile(`\n(\{|---)`)
	separator    = []byte("---")
)

// readText splits a file into documents where kubectl does.
//
// kubectl's own YAMLOrJSONDecoder cannot do this job: it gives no lines, hides repeated keys, and cannot be kept to the
// limits. Nor can a YAML decoder read the JSON too. It refuses the escapes \/ and \ud83d\ude00, and values that follow
// one another as jq prints them.
func (f *file) readText(text []byte) {
	rest := span{text, 1}
	if startsAsJSON.Match(text) {
		rest = f.readJSONStream(rest)
	}
	for len(rest.text) > 0 && !f.counter.exceeded() {
		document, after := cutAtSeparator(rest)
		value, root, p := f.parseYAML(document)
		f.keepText(document, value == nil && p == nil)
		f.readParsed(value, root, p)
		rest = f.skipSeparator(after)
	}
}

// readParsed takes the result of parsing one document.
func (f *file) readParsed(value any, root node, p *problem) {
	if p != nil {
		f.report(fleet.Fault, p.line, p.message)
		return
	}
	f.readValue(value, root)
}

func cutAtSeparator(s span) (before, rest span) {
	end := len(s.text)
	if bytes.HasPrefix(s.text, separator) {
		end = 0
	} else if i := bytes.Index(s.text, []byte("\n---")); i >= 0 {
		end = i + 1
	}
	return s.until(end), s.from(end)
}

// skipSeparator returns the text after the line of --- that a span begins with.
func (f *file) skipSeparator(s span) span {
	line, rest, _ := bytes.Cut(s.text, []byte("\n"))
	if extra := bytes.TrimSpace(bytes.TrimPrefix(line, separator)); len(extra) > 0 && extra[0] != '#' {
		f.report(fleet.Fault, s.line,
			"kubectl allows only a comment after the separator ---: put exactly three dashes on a line of their own")
	}
	return span{rest, s.line + 1}
}

// readJSONStream reads concatenated JSON values, and returns what is left to read as YAML.
func (f *file) readJSONStream(rest span) span {
	for count := 0; ; count++ {
		rest = rest.trimLeft()
		if len(rest.text) == 0 || f.counter.exceeded() {
			return rest
		}
		var raw json.RawMessage
		err := json.NewDecoder(bytes.NewReader(rest.text)).Decode(&raw)
		if err == nil {
			f.counter.objects++
			f.readParsed(parseJSON(rest.until(len(raw))))
			rest = rest.from(len(raw))
			continue
		}
		// kubectl falls back to YAML until it has seen two JSON values.
		if count == 1 && rest.text[0] != '{' {
			return rest
		}
		if count <= 1 {
			// YAML in flow style begins as JSON does. If the text is not YAML either, the JSON error is the better one.
			document, after := cutAtSeparator(rest)
			if value, root, p := f.parseYAML(document); p == nil {
				f.readValue(value, root)
				return f.skipSeparator(after)
			}
		}
		offset := len(rest.text) - 1
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			offset = max(int(syntax.Offset)-1, 0)
		}
		f.report(fleet.Fault, rest.from(offset).line, explainJSONSyntax(err))

		// Go on at the next line that begins a document, so that one mistake hides no others.
		resume := max(bytes.LastIndexByte(rest.text[:offset], '\n'), 0)
		next := nextDocument.FindIndex(rest.text[resume:])
		if next == nil {
			return span{}
		}
		rest = rest.from(resume + next[0] + 1)
		if bytes.HasPrefix(rest.text, separator) {
			return rest
		}
	}
}
