package v1beta2

// ShowbackStatus is a tenant's cost on all clusters, including those that it has left.
type ShowbackStatus struct {
	// Month is the current month in UTC, as 2006-01.
	Month string `json:"month"`

	// Cost is the month's so far, with two decimals. Each day has the prices that were in force on it. It is absent while today's are unknown.
	// +optional
	Cost string `json:"cost,omitempty"`

	// Unmetered is the time, summed over clusters, that the cost leaves out because an agent was down, removed or silent.
	// +optional
	Unmetered string `json:"unmetered,omitempty"`

	// Unpriced names up to ten devices that the tenant used, and that the cost leaves out for lack of a price.
	// +optional
	// +listType=atomic
	Unpriced []string `json:"unpriced,omitempty"`

	// Message says why there is no cost.
	// +optional
	Message string `json:"message,omitempty"`
}
