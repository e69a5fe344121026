package protocol

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// KindTenant is the kind of a source that is a Tenant.
const KindTenant = "Tenant"

// TenantOf returns the tenant's name in a source of the form "Tenant/<name>", and "" for any other source.
func TenantOf(source string) string {
	if name, isTenant := strings.CutPrefix(source, KindTenant+"/"); isTenant {
		return name
	}
	return ""
}

// Marks on a tenant's namespaces.
const (
	// TenantLabel names the tenant.
	TenantLabel = "stakater.com/tenant"
	// OriginAnnotation says how the tenant got the namespace: "listed", "sandbox" or "joined".
	OriginAnnotation = "fleetward.io/origin"
	// UserAnnotation is the exact name of a sandbox's user.
	UserAnnotation = "fleetward.io/user"
	// ReleasedAnnotation names the tenant that has released the namespace.
	ReleasedAnnotation = "fleetward.io/released"
	// JoinedToAnnotation is on a joined namespace whose tenant has left the cluster. Its value is
	// "<tenant>/<PrunePolicy.TenantID>", so that a later Tenant of the same name does not get the namespace.
	JoinedToAnnotation = "fleetward.io/joined-to"
	// PodSecurityFloorAnnotation is the least strict level that PodSecurityLabel may have. A stricter one stays.
	PodSecurityFloorAnnotation = "fleetward.io/pod-security-floor"
	// PodSecurityLabel sets the pod security level that Kubernetes enforces.
	PodSecurityLabel = "pod-security.kubernetes.io/enforce"
	// OwnLabelsAnnotation and OwnAnnotationsAnnotation list the keys that the tenant sets, so that
	// one that it stops setting can be told from somebody else's.
	OwnLabelsAnnotation      = "fleetward.io/labels"
	OwnAnnotationsAnnotation = "fleetward.io/annotations"
)

// Annotations on a tenant's manifests.
const (
	// MadeForAnnotation names the component of the tenant that a manifest comes from: its quota, its Argo CD project,
	// or an instance of a Template.
	MadeForAnnotation = "fleetward.io/made-for"
	// MadeInAnnotation is added by the agent, and names the object's namespace. It lets the agent recognise a copy
	// that was restored into another namespace.
	MadeInAnnotation = "fleetward.io/made-in"
	// ChartAnnotation is the hub's note of the Helm release that a manifest comes from. It changes even if the object
	// does not, so the agent leaves it out.
	ChartAnnotation = "fleetward.io/chart"
	// RevisionAnnotation makes the agent write an object only when this value changes, and leave it alone in between.
	RevisionAnnotation = "fleetward.io/revision"
	// RefusalAnnotation says why a manifest must not be applied. Its object stays as it is.
	RefusalAnnotation = "fleetward.io/refusal"
)

// Values of MadeForAnnotation.
const (
	MadeForQuota   = "quota"
	MadeForProject = "argocd"
	// MadeForTemplate begins the values of MadeForInstance.
	MadeForTemplate = "template/"
)

const madeOnce = "/once"

// MadeForInstance names one use of a Template, by a digest of its parameters.
func MadeForInstance(template, parameters string, sync bool) string {
	madeFor := MadeForTemplate + template + "/" + parameters
	if !sync {
		madeFor += madeOnce
	}
	return madeFor
}

// IsMadeOnce reports whether a value of MadeForAnnotation is that of an instance with sync off.
func IsMadeOnce(madeFor string) bool { return strings.HasSuffix(madeFor, madeOnce) }

// StaysFor reports whether an object, whose MadeForAnnotation is madeFor, must be kept while the given component of
// its tenant cannot be rendered.
//
// The component's own objects are kept. So are those that the same Template made with other parameters, because a
// mistake in the parameters must not delete data. Roles and bindings are the exception, because a change of parameters
// may be a revocation.
func StaysFor(component string, key Key, madeFor string) bool {
	template := func(madeFor string) string {
		name, _, _ := strings.Cut(strings.TrimPrefix(madeFor, MadeForTemplate), "/")
		return name
	}
	bothFromTemplates := strings.HasPrefix(component, MadeForTemplate) && strings.HasPrefix(madeFor, MadeForTemplate)
	sameTemplate := bothFromTemplates && template(madeFor) == template(component)
	mayContainData := sameTemplate && !key.IsRBAC()
	return madeFor == component || mayContainData
}

// IgnoreUpdatesLabel on a Template's object tells the agent not to undo edits to it.
const IgnoreUpdatesLabel = "multi-tenant-operator/ignore-resource-updates"

// KeptAnnotation is on an object that a tenant orphaned, and allows a tenant to manage it again.
const KeptAnnotation = "fleetward.io/kept"

// KeptByAnnotation names the tenant that orphaned the object.
const KeptByAnnotation = "fleetward.io/kept-by"

// IsKept reports whether a tenant orphaned this object. It is false for a copy of such an object.
func IsKept(object metav1.Object, key Key) bool {
	return object.GetAnnotations()[KeptAnnotation] == KeptMark(key)
}

// KeptMark returns an object's value of KeptAnnotation. It depends on the key, so that a copy does not match.
func KeptMark(key Key) string { return seal(key, KeptAnnotation) }
