package protocol

// Annotations that limit a ClusterPermission to a time. Each value is an RFC 3339 time. They are not fields, since ACM
// puts its own CRD back, and a field that the API server dropped would make a grant permanent.
const (
	// NotBeforeAnnotation says when the grant starts.
	NotBeforeAnnotation = "fleetward.io/not-before"
	// ExpiresAtAnnotation says when the grant ends.
	ExpiresAtAnnotation = "fleetward.io/expires-at"
)

// The roles and bindings of such a permission carry the same annotations. An agent that does not know them would keep
// the grant for good. So in a work, a manifest that has an end is sealed: it looks empty to that agent, and waits for
// something that never comes. The agent then empties the object if it has it, and otherwise creates none.

// SealedField is the field of a sealed manifest that has its subjects or rules.
const SealedField = "grantsUntilExpiry"

// ExpiryEnforcer is among the needs of a sealed manifest. No object has this key.
var ExpiryEnforcer = Key{Kind: "Agent", Name: "that-enforces-expiry"}
