// Package validity says when a grant that is limited in time is in force. It has no clock: every caller passes its own.
//
// Start with Period. read.go reads one from annotations, and condition.go ties a status to the times that it describes.
// manifest.go has the form in which an end travels to a cluster.
package validity

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// A grant ends soon during the last quarter of its length, and at most during its last day.
const (
	leadDivisor = 4
	longestLead = 24 * time.Hour
)

// Period is the time from NotBefore up to, and not including, ExpiresAt. A time that is zero sets no limit.
type Period struct {
	NotBefore, ExpiresAt time.Time
}

// Phase is where a moment lies in relation to a Period.
type Phase int

// The phases, in their order.
const (
	NotYetValid Phase = iota
	Valid
	Ended
)

// Between returns the period of two optional fields.
func Between(notBefore, expiresAt *metav1.Time) Period {
	return Period{NotBefore: stated(notBefore), ExpiresAt: stated(expiresAt)}
}

// stated keeps a field that is set to Go's zero time from being taken for no limit.
func stated(field *metav1.Time) time.Time {
	switch {
	case field == nil:
		return time.Time{}
	case field.Time.Before(earliestTime):
		return earliestTime
	}
	return field.UTC()
}

// Expires reports whether the period has an end.
func (p Period) Expires() bool { return !p.ExpiresAt.IsZero() }

// At returns the phase at a moment.
func (p Period) At(now time.Time) Phase {
	switch {
	case p.Expires() && !now.Before(p.ExpiresAt):
		return Ended
	case now.Before(p.NotBefore):
		return NotYetValid
	}
	return Valid
}

// NextChange returns when the phase changes next, or zero if it never does.
func (p Period) NextChange(now time.Time) time.Time {
	switch p.At(now) {
	case NotYetValid:
		return Earlier(p.NotBefore, p.ExpiresAt)
	case Valid:
		return p.ExpiresAt
	default:
		return time.Time{}
	}
}

// WarnsAt returns from when a grant that was created at a given time ends soon. It is zero if the period has no end.
func (p Period) WarnsAt(created time.Time) time.Time {
	if !p.Expires() {
		return time.Time{}
	}
	start := created
	if p.NotBefore.After(start) {
		start = p.NotBefore
	}
	lead := min(max(p.ExpiresAt.Sub(start), 0)/leadDivisor, longestLead)
	return p.ExpiresAt.Add(-lead)
}

// EndsSoon reports whether a grant that was created at a given time is in force, and near its end.
func (p Period) EndsSoon(created, now time.Time) bool {
	return p.Expires() && p.At(now) == Valid && !now.Before(p.WarnsAt(created))
}

// NextNews is like NextChange, and also counts the moment from which the grant ends soon.
func (p Period) NextNews(created, now time.Time) time.Time {
	if warning := p.WarnsAt(created); now.Before(warning) {
		return Earlier(p.NextChange(now), warning)
	}
	return p.NextChange(now)
}

// Covers reports whether the period has every moment of another.
func (p Period) Covers(other Period) bool {
	lastsAsLong := !p.Expires() || other.Expires() && !p.ExpiresAt.Before(other.ExpiresAt)
	return lastsAsLong && !p.NotBefore.After(other.NotBefore)
}

// Annotate writes the period into an object's two annotations, and removes the one for a limit that it lacks.
func (p Period) Annotate(object metav1.Object) {
	protocol.SetAnnotation(object, protocol.NotBeforeAnnotation, Format(p.NotBefore))
	protocol.SetAnnotation(object, protocol.ExpiresAtAnnotation, Format(p.ExpiresAt))
}

// Format writes a time in UTC as RFC 3339 has it, or "" for zero.
func Format(moment time.Time) string {
	if moment.IsZero() {
		return ""
	}
	return moment.UTC().Format(time.RFC3339)
}

// Earlier returns the earlier of two times, of which zero means never.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
