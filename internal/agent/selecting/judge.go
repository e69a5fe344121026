// Package selecting says which of the cluster's namespaces a clusterNamespaceSelector picks. A label that a tenant's
// owner could have set or removed does not count, since owners would otherwise decide who gets a grant.
//
// Start with Judge, by which the applier checks each manifest. Answer does the same for all namespaces, for the hub.
package selecting

import (
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// Outcome is what a selector makes of a namespace.
type Outcome int

// The outcomes. With the last three, the labels match and the namespace is not picked.
const (
	NoMatch Outcome = iota
	Picked
	// OfTenant is for a tenant's namespace that matches by a label which does not count.
	OfTenant
	// Unreviewed is the same for a namespace that has left its tenant, and for an OpenShift Project.
	Unreviewed
	// System is for a namespace in which a role can be worth control of the cluster.
	System
)

// requesterAnnotation is on a namespace that was made as an OpenShift Project, which by default any user may ask for.
const requesterAnnotation = "openshift.io/requester"

// tenancyTraces are the annotations that a tenant leaves on a namespace. Earlier releases did not write the first.
var tenancyTraces = []string{
	protocol.TrustedLabelsAnnotation, protocol.OriginAnnotation, protocol.JoinedToAnnotation,
	protocol.OwnLabelsAnnotation, protocol.OwnAnnotationsAnnotation, "fleetward.io/kinds",
}

var (
	systemNames    = []string{"openshift", "multicluster-engine", protocol.AddonName}
	systemPrefixes = []string{"kube-", "openshift-", "open-cluster-management", protocol.AddonName + "-"}
	// On a hub, a role in a cluster's namespace reaches that cluster. OCM gives such a namespace one of the last two labels.
	systemLabels = []string{
		protocol.ClusterLabel, "open-cluster-management.io/cluster-name", "cluster.open-cluster-management.io/managedCluster",
	}
)

// Annotations returns those of a namespace's annotations that this package reads.
func Annotations(namespace metav1.Object) map[string]string {
	kept := map[string]string{}
	for _, name := range append([]string{requesterAnnotation}, tenancyTraces...) {
		value, found := namespace.GetAnnotations()[name]
		if found {
			kept[name] = value
		}
	}
	return kept
}

// Judge returns what a selector makes of a namespace. One that is being deleted matches nothing.
func Judge(selector labels.Selector, namespace metav1.Object, agentNamespace string) Outcome {
	if namespace.GetDeletionTimestamp() != nil || !selector.Matches(labels.Set(namespace.GetLabels())) {
		return NoMatch
	}
	if namespace.GetName() == agentNamespace || isSystem(namespace) {
		return System
	}
	requirements, _ := selector.Requirements()
	isDoubtful := func(requirement labels.Requirement) bool { return !counts(requirement, namespace) }
	switch {
	case !slices.ContainsFunc(requirements, isDoubtful):
		return Picked
	case tenantOf(namespace) != "":
		return OfTenant
	}
	return Unreviewed
}

func isSystem(namespace metav1.Object) bool {
	name := namespace.GetName()
	return slices.Contains(systemNames, name) ||
		slices.ContainsFunc(systemPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) ||
		slices.ContainsFunc(systemLabels, labels.Set(namespace.GetLabels()).Has) && !isInTenant(namespace)
}

// isInTenant reports whether a namespace has owners now. They could set one of systemLabels to be rid of a grant.
func isInTenant(namespace metav1.Object) bool {
	origin := fleetwardv1alpha1.Origin(namespace.GetAnnotations()[protocol.OriginAnnotation])
	return tenantOf(namespace) != "" && origin != "" && origin != fleetwardv1alpha1.OriginReleased
}

func tenantOf(namespace metav1.Object) string { return namespace.GetLabels()[protocol.TenantLabel] }

// counts reports whether a requirement, which a namespace meets, is met by no choice of a tenant's owner.
func counts(requirement labels.Requirement, namespace metav1.Object) bool {
	key, annotations := requirement.Key(), labels.Set(namespace.GetAnnotations())
	value, isSet := namespace.GetLabels()[key]
	trusted := annotations[protocol.TrustedLabelsAnnotation]
	switch {
	case key == corev1.LabelMetadataName && requirement.Operator() == selection.Exists:
		// Every namespace has a name.
		return true
	case tenantOf(namespace) == "" && (trusted == protocol.TrustAll || key == protocol.TenantLabel):
		return true
	case tenantOf(namespace) != "" || slices.ContainsFunc(tenancyTraces, annotations.Has):
		// A label that is absent may have been removed by an owner.
		return isSet && slices.Contains(protocol.SplitList(trusted), digestOf(key, value))
	case annotations.Has(requesterAnnotation):
		// OpenShift lets a Project's requester set no label. They do choose the name, which a template may copy into one.
		return value != namespace.GetName()
	}
	return true
}

// digestOf is long enough that an owner cannot search for a value with the digest of another label.
func digestOf(key, value string) string {
	digest := sha256.Sum256([]byte(key + "=" + value))
	return base64.RawURLEncoding.EncodeToString(digest[:12])
}

// TrustedLabels returns the value of protocol.TrustedLabelsAnnotation for the manifest of a tenant's namespace.
//
// The digests include the values. The guard learns of a Tenant's new key a moment after the namespace may have got it,
// and a value that an owner writes meanwhile must not count.
func TrustedLabels(tenant string, manifest metav1.Object) string {
	trusted := labels.Merge(manifest.GetLabels(), labels.Set{protocol.TenantLabel: tenant})
	delete(trusted, corev1.LabelMetadataName)
	if !hasJoined(manifest) {
		trusted[corev1.LabelMetadataName] = manifest.GetName()
	}
	var digests []string
	for key, value := range trusted {
		digests = append(digests, digestOf(key, value))
	}
	slices.Sort(digests)
	return strings.Join(digests, ",")
}

// hasJoined is true unless a Tenant is known to have named the namespace. An owner may then have made it.
func hasJoined(namespace metav1.Object) bool {
	origin := fleetwardv1alpha1.Origin(namespace.GetAnnotations()[protocol.OriginAnnotation])
	return origin != fleetwardv1alpha1.OriginListed && origin != fleetwardv1alpha1.OriginSandbox
}
