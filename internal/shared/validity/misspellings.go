package validity

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// No schema checks the key of an annotation, and an end under a wrong key would leave a grant permanent.

// otherWords has, for each annotation, what people write in place of its name, in lower case and without separators.
var otherWords = map[string][]string{
	protocol.ExpiresAtAnnotation: {"notafter", "validuntil", "validto", "until", "end", "ends", "endsat", "endtime", "ttl", "duration"},
	protocol.NotBeforeAnnotation: {"validfrom", "validafter", "from", "start", "starts", "startsat", "starttime"},
}

var separators = strings.NewReplacer("-", "", "_", "", ".", "")

// meantBy returns the annotation that the part of a key after its prefix resembles, or "".
func meantBy(name string) string {
	word := separators.Replace(strings.ToLower(name))
	switch {
	case strings.HasPrefix(word, "expir") || resembles(word, "expiresat"):
		return protocol.ExpiresAtAnnotation
	case resembles(word, "notbefore"):
		return protocol.NotBeforeAnnotation
	}
	for key, words := range otherWords {
		if slices.Contains(words, word) {
			return key
		}
	}
	return ""
}

func resembles(written, word string) bool {
	const typos = 2
	return text.Closest(written, []string{word}, func(string) int { return typos }) != ""
}

// meantByOurs is meantBy for a whole key. It returns "" unless the prefix is Fleetward's, or nearly so.
func meantByOurs(key string) string {
	const ours = protocol.AddonName
	prefix, name, found := strings.Cut(key, "/")
	if !found {
		// The slash itself may be the slip.
		name, found = strings.CutPrefix(separators.Replace(strings.ToLower(key)), ours)
		prefix, name = ours, strings.TrimPrefix(name, "io")
	}
	isOurs := slices.ContainsFunc(strings.Split(prefix, "."), func(part string) bool { return resembles(part, ours) })
	if !found || !isOurs {
		return ""
	}
	return meantBy(name)
}

// misspellings returns the annotations and labels that were most likely meant to limit the object in time, and do not.
func misspellings(object metav1.Object) []Mistake {
	var mistakes []Mistake
	for key := range object.GetAnnotations() {
		if meant := meantByOurs(key); meant != "" && meant != key {
			mistakes = append(mistakes, Mistake{annotationPath(key), "there is no such annotation; write " + meant + ", or remove it"})
		}
	}
	for key := range object.GetLabels() {
		if meant := meantByOurs(key); meant != "" {
			mistakes = append(mistakes, Mistake{"metadata.labels[" + key + "]", "a label sets no time; write the annotation " + meant})
		}
	}
	return sorted(mistakes)
}

// Doubts returns the annotations that look like a limit in time and have no prefix. They may be another tool's, so they
// are worth a warning and no more.
func Doubts(object metav1.Object) []Mistake {
	var doubts []Mistake
	annotations := object.GetAnnotations()
	for key := range annotations {
		if strings.Contains(key, "/") {
			continue
		}
		if meant := meantBy(key); meant != "" && annotations[meant] == "" {
			doubts = append(doubts, Mistake{annotationPath(key), "it does not limit the grant; the annotation for that is " + meant})
		}
	}
	return sorted(doubts)
}

func sorted(mistakes []Mistake) []Mistake {
	slices.SortFunc(mistakes, func(a, b Mistake) int { return cmp.Compare(a.Field, b.Field) })
	return mistakes
}
