// Package text has the string helpers that the hub, the agent and the kubectl plugin share: names and messages of
// bounded length, JSON encoding, and suggestions for a misspelt word.
package text

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// Hash returns ten hex digits that depend on each part and on where the parts divide.
// Stored names and ownership marks contain it, so it must never change.
func Hash(parts ...string) string {
	digest := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(digest, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(digest.Sum(nil)[:5])
}

// Digest returns 32 hex digits that depend on a value's JSON. Unlike Hash, it is long enough that nobody can find a
// second value for it. Stored annotations contain it, so it must never change.
func Digest(value any) string {
	sum := sha256.Sum256([]byte(JSON(value)))
	return hex.EncodeToString(sum[:16])
}

// Name returns "<readable>-<hash>", with the readable part cut so that the whole fits in limit.
func Name(readable, hash string, limit int) string {
	if room := limit - len(hash) - 1; len(readable) > room {
		readable = readable[:room]
	}
	return strings.TrimRight(readable, "-.") + "-" + hash
}

var unreadable = regexp.MustCompile(`[^a-z0-9]+`)

// Readable returns a name in lower case, with a dash for each run of characters that a DNS label may not contain.
// Stored names are built from it, so it must never change.
func Readable(name string) string {
	return strings.Trim(unreadable.ReplaceAllString(strings.ToLower(name), "-"), "-")
}

// Shorten cuts a message to limit bytes. It drops the middle, since API errors name the object
// first and the cause last.
func Shorten(message string, limit int) string {
	const gap = " ... "
	if len(message) <= limit {
		return message
	}
	keep := max(limit-len(gap), 0) / 2
	head, tail := keep, len(message)-keep
	for head > 0 && !utf8.RuneStart(message[head]) {
		head--
	}
	for tail < len(message) && !utf8.RuneStart(message[tail]) {
		tail++
	}
	return message[:head] + gap + message[tail:]
}

// List joins up to limit items, and counts the rest.
func List(items []string, separator string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %d more", strings.Join(items[:limit], separator), separator, len(items)-limit)
}

// Count returns "1 object" or "2 objects".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
