package v1alpha1

import "github.com/fleetward/fleetward/api/tenantoperator/v1beta1"

// Helm is a chart, and the values to render it with.
type Helm struct {
	// ReleaseName is what the chart reads as .Release.Name. It defaults to the Template's name.
	// +optional
	ReleaseName string `json:"releaseName,omitempty"`

	// Chart says where the chart is.
	// +optional
	Chart HelmChart `json:"chart,omitzero"`

	// Values is text in YAML, as in a file for helm's --values.
	// +optional
	Values string `json:"values,omitempty"`

	// SetValues are applied over the values, in order, as with helm's --set.
	// +optional
	SetValues []HelmSetValue `json:"setValues,omitempty"`
}

// HelmChart says where a chart is.
type HelmChart struct {
	// Repository names one version of a chart in a repository.
	// +optional
	Repository HelmRepository `json:"repository,omitzero"`
}

// HelmRepository names one version of a chart in a repository.
type HelmRepository struct {
	// Name is the chart's name. It must be set.
	// +optional
	Name string `json:"name,omitempty"`

	// RepoURL begins with https://, http:// or oci://. It must be set. An OCI address may end in the chart's name.
	// +optional
	RepoURL string `json:"repoUrl,omitempty"`

	// Version is the chart's exact version, such as 1.2.3. It must be set.
	// +optional
	Version v1beta1.Scalar `json:"version,omitempty"`

	// Digest is the SHA-256 of the chart's archive, as sha256:HEX. If it is set, any other content is refused.
	// +optional
	Digest string `json:"digest,omitempty"`

	// CABundle has certificates in PEM. They are trusted for this chart, beside the public authorities.
	// +optional
	CABundle string `json:"caBundle,omitempty"`

	// Username says where the user name for the repository is.
	// +optional
	Username *SecretKey `json:"username,omitempty"`

	// Password says where the password or token for the repository is.
	// +optional
	Password *SecretKey `json:"password,omitempty"`
}

// SecretKey names one value of a Secret on the hub.
type SecretKey struct {
	// Name is the Secret's name.
	Name string `json:"name"`

	// Namespace has the Secret. It defaults to the one that Fleetward's hub runs in.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Key is the key in the Secret's data.
	Key string `json:"key"`
}

// HelmSetValue sets one of a chart's values.
type HelmSetValue struct {
	// Name is the value's path, such as image.tag or hosts[0].
	Name string `json:"name"`

	// Value is read as helm's --set reads it.
	// +optional
	Value v1beta1.Scalar `json:"value,omitempty"`

	// ForceString keeps the value as text even if it reads as a number or a boolean, as --set-string does.
	// +optional
	ForceString bool `json:"forceString,omitempty"`
}
