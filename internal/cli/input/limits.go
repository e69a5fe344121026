package input

import "fmt"

const (
	kib = 1 << 10
	mib = 1 << 20

	maxFileBytes = 128 * mib
	maxDepth     = 100
	// maxDelimiters bounds the parser's memory, which grows with a document's values rather than its bytes.
	maxDelimiters = 10_000_000
	// What aliases may add to one file.
	maxAliasValues = 1_000_000
	maxAliasBytes  = 32 * mib

	// maxObjectBytes is etcd's default limit on a request.
	maxObjectBytes = 1536 * kib
)

var (
	fileTooLarge     = fmt.Sprintf("the file is larger than the limit of %d MiB: split it", maxFileBytes/mib)
	tooDeep          = fmt.Sprintf("values are nested deeper than the limit of %d levels", maxDepth)
	documentTooLarge = fmt.Sprintf("the document has more than the limit of %d lines, commas and opening brackets: split it", maxDelimiters)
	tooManyAliases   = fmt.Sprintf("aliases expand past the limit of %d values or %d MiB for each file", maxAliasValues, maxAliasBytes/mib)
)

func hasTooManyDelimiters(text []byte) bool {
	count := 0
	for _, b := range text {
		switch b {
		case '\n', '\r', ',', '[', '{':
			count++
		}
	}
	return count > maxDelimiters
}
