package v1beta2

// Restrictions limit what may be made in a tenant's namespaces, whoever makes it.
type Restrictions struct {
	// StorageClasses limits the classes of volume claims, and lets members read those StorageClasses.
	// +optional
	StorageClasses *AllowedClasses `json:"storageClasses,omitempty"`

	// IngressClasses limits the classes of Ingresses, and lets members read those IngressClasses.
	// +optional
	IngressClasses *AllowedClasses `json:"ingressClasses,omitempty"`

	// PodPriorityClasses limits the priority classes of pods, and lets members read those PriorityClasses.
	// Kubernetes' system-node-critical and system-cluster-critical are refused unless it lists them.
	// +optional
	PodPriorityClasses *AllowedClasses `json:"podPriorityClasses,omitempty"`

	// ImageRegistries limits where pods' images come from.
	// +optional
	ImageRegistries *AllowedRegistries `json:"imageRegistries,omitempty"`

	// ServiceAccounts limits the service accounts that pods run as.
	// +optional
	ServiceAccounts *DeniedAccounts `json:"serviceAccounts,omitempty"`

	// HostValidationConfig limits the hosts of Ingresses, OpenShift's Routes, and the Gateway API's routes and listeners.
	// +optional
	HostValidationConfig *AllowedHosts `json:"hostValidationConfig,omitempty"`

	// NamespacePolicy limits the namespaces that owners make.
	// +optional
	NamespacePolicy NamespacePolicy `json:"namespacePolicy,omitzero"`
}

// AllowedClasses lists the classes of one kind that a tenant may use.
type AllowedClasses struct {
	// Allowed has the classes' names. The entry "" allows an object that has no class. An empty list allows every class.
	// +optional
	Allowed []string `json:"allowed,omitempty"`
}

// AllowedRegistries lists the registries that a tenant's images may come from.
type AllowedRegistries struct {
	// Allowed has the registries' hosts, each with its port if images name one. The entry "" allows an image that names
	// no registry. An empty list allows no image.
	// +optional
	Allowed []string `json:"allowed,omitempty"`
}

// DeniedAccounts lists the service accounts that a tenant's pods may not run as.
type DeniedAccounts struct {
	// Denied has the accounts' names. A pod that names no account runs as default.
	// +optional
	Denied []string `json:"denied,omitempty"`
}

// AllowedHosts says which hosts a tenant may serve.
type AllowedHosts struct {
	// Allowed has exact hosts. The entry "" allows a rule, route or listener that has no host, and a default backend.
	// +optional
	Allowed []string `json:"allowed,omitzero"`

	// AllowedRegex also allows each host that it matches as a whole. It has Go's syntax.
	// +optional
	AllowedRegex string `json:"allowedRegex,omitempty"`

	// DenyWildcards refuses wildcard hosts and rules that have no host, even if they are allowed otherwise. If it is the
	// only field, all other hosts are allowed.
	// +optional
	DenyWildcards bool `json:"denyWildcards,omitempty"`
}

// NamespacePolicy limits the namespaces that a tenant's owners make.
type NamespacePolicy struct {
	// Max is the number of namespaces on one cluster at which owners can make no more, and no more join. Listed
	// namespaces and sandboxes count towards it, and are made even past it.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Max *int32 `json:"max,omitempty"`

	// RequirePrefix makes owners begin the name of a new namespace with the tenant's name and a hyphen.
	// +optional
	RequirePrefix bool `json:"requirePrefix,omitempty"`
}

// ClassesStatus names the classes that a tenant may use, of each kind that its spec mentions.
type ClassesStatus struct {
	// StorageClasses names the StorageClasses that the tenant may use.
	// +optional
	StorageClasses *AvailableClasses `json:"storageClasses,omitempty"`

	// IngressClasses names the IngressClasses that the tenant may use.
	// +optional
	IngressClasses *AvailableClasses `json:"ingressClasses,omitempty"`

	// PodPriorityClasses names the PriorityClasses that the tenant may use.
	// +optional
	PodPriorityClasses *AvailableClasses `json:"podPriorityClasses,omitempty"`
}

// AvailableClasses names the classes of one kind that a tenant may use.
type AvailableClasses struct {
	// Available has the classes that the spec allows by name. If it allows all, these are the first 100 that any of the
	// tenant's clusters has.
	// +optional
	// +listType=atomic
	Available []AvailableClass `json:"available,omitempty"`
}

// AvailableClass is a class that a tenant may use.
type AvailableClass struct {
	// Name is the class's name.
	Name string `json:"name"`
}
