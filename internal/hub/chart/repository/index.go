package repository

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// A large public index takes hundreds of megabytes once it is parsed. So this file cuts out the entries that may be the
// wanted one while the index streams past, and parses only those.

const (
	maxIndexBytes     = 128 << 20
	maxJSONIndexBytes = 16 << 20
	// maxParsedBytes limits the YAML that is parsed. An index that is no larger is parsed whole, and may have any layout.
	maxParsedBytes = 512 << 10
)

var (
	errIndexTooLarge = fmt.Errorf("the repository's index is over %d MiB, or over %d MiB of JSON", maxIndexBytes>>20, maxJSONIndexBytes>>20)
	errNoIndex       = errors.New("the repository's index.yaml cannot be read as an index of charts")

	// parsing keeps the memory of many parses from adding up. Nobody waits for the network while holding it.
	parsing sync.Mutex
)

type indexEntry struct {
	Version string   `json:"version" yaml:"version"`
	Digest  string   `json:"digest"  yaml:"digest"`
	URLs    []string `json:"urls"    yaml:"urls"`
}

type index struct {
	Entries map[string][]indexEntry `json:"entries" yaml:"entries"`
}

// findInIndex returns the entry of a chart's version, which has at least one address. As in Helm, a version matches
// with or without a leading v.
func findInIndex(body io.Reader, name, version string) (indexEntry, error) {
	version = strings.TrimPrefix(version, "v")
	entries, err := readEntries(&limitedReader{Reader: body, left: maxIndexBytes, tooMuch: errIndexTooLarge}, name, version)
	if err != nil {
		return indexEntry{}, err
	}
	for _, entry := range entries {
		if strings.TrimPrefix(entry.Version, "v") == version && len(entry.URLs) > 0 {
			return entry, nil
		}
	}
	return indexEntry{}, errors.New("the repository's index does not list it")
}

// readEntries returns some of a chart's entries, among them that of the version if there is one.
func readEntries(body io.Reader, name, version string) ([]indexEntry, error) {
	content, err := io.ReadAll(io.LimitReader(body, maxParsedBytes))
	if err != nil {
		return nil, err
	}
	whole := io.MultiReader(bytes.NewReader(content), body)
	unmarshal := yaml.Unmarshal
	switch {
	case len(content) < maxParsedBytes:
		// That was all of it.
	case bytes.HasPrefix(bytes.TrimSpace(content), []byte("{")):
		unmarshal = json.Unmarshal
		content, err = io.ReadAll(&limitedReader{Reader: whole, left: maxJSONIndexBytes, tooMuch: errIndexTooLarge})
	default:
		content, err = excerpt(whole, name, version)
	}
	if err != nil {
		return nil, err
	}
	parsing.Lock()
	defer parsing.Unlock()
	var parsed index
	if unmarshal(content, &parsed) != nil || parsed.Entries == nil {
		return nil, errNoIndex
	}
	return parsed.Entries[name], nil
}

// excerpt reads an index in YAML's block style, as all tools write it. It returns a smaller index, which has only those
// entries of one chart that mention a version.
func excerpt(body io.Reader, name, version string) ([]byte, error) {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxParsedBytes)
	kept := fmt.Appendf(nil, "entries:\n %q:\n", name)
	var entry []byte
	endEntry := func() {
		if bytes.Contains(entry, []byte(version)) {
			kept = append(kept, entry...)
		}
		entry = entry[:0]
	}
	nameIndent, entryIndent := 0, 0
	inEntries, inChart := false, false
	for lines.Scan() {
		content := strings.TrimLeft(lines.Text(), " ")
		indent := len(lines.Bytes()) - len(content)
		beginsItem := strings.HasPrefix(content+" ", "- ")
		isAtNames := nameIndent == 0 || indent == nameIndent
		isAtEntries := entryIndent == 0 || indent == entryIndent
		switch {
		case content == "" || strings.HasPrefix(content, "#"):
			continue
		case indent == 0:
			inEntries, inChart = keyOf(content) == "entries", false
		case inEntries && !beginsItem && isAtNames:
			nameIndent, inChart = indent, keyOf(content) == name
		case inChart:
			if beginsItem && isAtEntries {
				entryIndent = indent
				endEntry()
			}
			entry = append(append(entry, lines.Bytes()...), '\n')
		}
		if len(kept)+len(entry) > maxParsedBytes {
			return nil, fmt.Errorf("its entry in the repository's index is over %d KiB", maxParsedBytes>>10)
		}
	}
	endEntry()
	return kept, lines.Err()
}

// keyOf returns the key of a line that has nothing else.
func keyOf(line string) string {
	return strings.Trim(strings.TrimSuffix(strings.TrimSpace(line), ":"), `"'`)
}
