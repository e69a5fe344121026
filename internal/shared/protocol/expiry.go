package protocol

// Annotations that limit a ClusterPermission to a time. Each value is an RFC 3339 time. They are not fields, since ACM
// puts its own CRD back, and a field that the API server dropped would make a grant permanent.
const (
	// NotBeforeAnnotation says when the grant starts.
	NotBeforeAnnotation = "fleetward.io/not-before"
	// ExpiresAtAnnotation says when the grant ends.
	ExpiresAtAnnotation = "fleetward.io/expires-at"
)
