package protocol

import "strings"

// The manifest of a copy is a Secret or ConfigMap with no content. The agent fills that in from the original, which is
// the object of the same kind and name in another namespace of its cluster.

// CopyOfAnnotation is on the manifest of a copy, and names the namespace of the original. Such a manifest also has a
// RefusalAnnotation, which only an agent that cannot copy obeys. That agent would otherwise write an empty object.
const CopyOfAnnotation = "fleetward.io/copy-of"

// WithdrawnCopyAnnotation takes the place of CopyOfAnnotation on a copy that is to go while its tenant cannot be rendered.
// Only a render can take a manifest out of a work, so the agent acts as if this one were not there.
const WithdrawnCopyAnnotation = "fleetward.io/copy-withdrawn"

const madeAsCopy = "/copy"

// MadeForCopy returns the value of MadeForAnnotation for the copies of an instance. Copies ignore sync, so it never
// says that they are made once.
func MadeForCopy(instance string) string { return strings.TrimSuffix(instance, madeOnce) + madeAsCopy }

// IsCopy reports whether a value of MadeForAnnotation is that of a copy.
func IsCopy(madeFor string) bool { return strings.HasSuffix(madeFor, madeAsCopy) }

// Refusal returns why the hub refuses a manifest with these annotations, or "" if it does not.
func Refusal(annotations map[string]string) string {
	if annotations[CopyOfAnnotation] != "" {
		return ""
	}
	return annotations[RefusalAnnotation]
}
