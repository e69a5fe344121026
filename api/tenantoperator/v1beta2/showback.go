package v1beta2

// ShowbackStatus is a tenant's cost on all clusters, including those that it has left.
type ShowbackStatus struct {
	// Month is the current month in UTC, as 2006-01.
	Month string `json:"month"`

	// Cost is the month's so far at today's prices, with two decimals. It is absent while the prices are unknown.
	// +optional
	Cost string `json:"cost,omitempty"`

	// Unmetered is the time, summed over clusters, that the cost leaves out because an agent was down.
	// +optional
	Unmetered string `json:"unmetered,omitempty"`

	// Message says why there is no cost.
	// +optional
	Message string `json:"message,omitempty"`
}
