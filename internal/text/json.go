package text

import (
	"fmt"
	"regexp"
	"unicode/utf8"
)

// changedByYAML matches the characters that JSON may hold as they are, and that a YAML parser
// refuses or takes for a line break.
var changedByYAML = regexp.MustCompile(`[\x{7f}-\x{9f}\x{2028}\x{2029}\x{feff}\x{fffe}\x{ffff}]`)

// JSONForYAML returns the same JSON in a spelling that a YAML parser reads alike. The API server
// parses the body of a server-side apply as YAML, where U+0085 in a name would turn into a space.
func JSONForYAML(encoded []byte) []byte {
	return changedByYAML.ReplaceAllFunc(encoded, func(character []byte) []byte {
		code, _ := utf8.DecodeRune(character)
		return fmt.Appendf(nil, `\u%04x`, code)
	})
}
