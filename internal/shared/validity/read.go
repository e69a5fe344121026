package validity

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// maxTimeBytes is longer than any time, and keeps a value from filling a status.
const maxTimeBytes = 64

// Earlier times include Go's zero time, which stands for no limit. RFC 3339 cannot express later ones.
var (
	earliestTime = time.Unix(0, 0).UTC()
	latestTime   = time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC)
)

// Mistake is what is wrong with one annotation or label.
type Mistake struct {
	// Field is a path such as metadata.annotations[fleetward.io/expires-at].
	Field, Message string
}

// Of reads the period of an object. With any mistake the object must grant nothing, and the period is zero.
func Of(object metav1.Object) (Period, []Mistake) {
	return read(object.GetAnnotations(), misspellings(object))
}

// IsAskedFor reports whether an object's metadata sets a time, or tries to. A kind that cannot act on that must report it,
// since its author believes that the access will end.
func IsAskedFor(object metav1.Object) bool {
	period, mistakes := Of(object)
	return len(mistakes) > 0 || period != (Period{})
}

// read parses the two annotations, and adds to the mistakes that have been found so far.
func read(annotations map[string]string, mistakes []Mistake) (Period, []Mistake) {
	timeAt := func(key string) time.Time {
		value, found := annotations[key]
		if !found {
			return time.Time{}
		}
		moment, err := Parse(value)
		if err != nil {
			mistakes = append(mistakes, Mistake{annotationPath(key), err.Error()})
		}
		return moment
	}
	start, end := timeAt(protocol.NotBeforeAnnotation), timeAt(protocol.ExpiresAtAnnotation)
	// A fraction of a second is rounded so that the period only shrinks.
	period := Period{NotBefore: start.Add(time.Second - 1).Truncate(time.Second), ExpiresAt: end.Truncate(time.Second)}
	if period.Expires() && !period.ExpiresAt.After(period.NotBefore) {
		message := fmt.Sprintf("the end, %s, is not after the start, %s", Format(period.ExpiresAt), Format(period.NotBefore))
		mistakes = append(mistakes, Mistake{annotationPath(protocol.ExpiresAtAnnotation), message})
	}
	if len(mistakes) > 0 {
		return Period{}, mistakes
	}
	return period, nil
}

func annotationPath(key string) string { return "metadata.annotations[" + key + "]" }

// layouts has the ways of writing a time that leave no doubt about the moment. Of the names of zones it has only UTC,
// since one such as CST or IST stands for several.
var layouts = func() (all []string) {
	for _, separator := range []string{"T", " "} {
		for _, clock := range []string{"15:04:05", "15:04"} {
			for _, zone := range []string{"Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " +0000 UTC"} {
				all = append(all, time.DateOnly+separator+clock+zone)
			}
		}
	}
	return all
}()

// Parse reads a date with a time of day and a zone, and returns it in UTC.
func Parse(value string) (time.Time, error) {
	const advice = "write a date, a time and a zone, such as 2027-01-05T18:00:00Z"
	if len(value) > maxTimeBytes {
		return time.Time{}, fmt.Errorf("%q is too long for a time; %s", text.Shorten(value, maxTimeBytes), advice)
	}
	written := strings.ToUpper(strings.TrimSpace(value))
	for _, layout := range layouts {
		moment, err := time.Parse(layout, written)
		if err != nil {
			continue
		}
		if moment.Before(earliestTime) || moment.After(latestTime) {
			return time.Time{}, fmt.Errorf("%q is outside the years 1970 to 9999", value)
		}
		return moment.UTC(), nil
	}
	return time.Time{}, fmt.Errorf("%q %s; %s", value, flawOf(written), advice)
}

// flawOf says why a value that no layout fits is refused.
func flawOf(written string) string {
	fits := func(layout string) bool {
		_, err := time.Parse(layout, strings.Replace(written, "T", " ", 1))
		return err == nil
	}
	_, durationErr := time.ParseDuration(strings.ReplaceAll(strings.ToLower(written), "d", "h"))
	switch {
	case written == "":
		return "is empty"
	case fits(time.DateOnly):
		return "has no time of day"
	case fits(time.DateTime) || fits("2006-01-02 15:04"):
		return "has no zone"
	case durationErr == nil:
		return "is a duration, which does not say from when it counts"
	}
	return "is not a time"
}
