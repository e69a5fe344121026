package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/internal/text"
)

// These keep a report storable, whatever is on the cluster.
const (
	maxNamespaces  = 2000
	maxLabelBytes  = 8 << 10
	allLabelsBytes = 400 << 10
	allGroupsBytes = 200 << 10
	maxUserBytes   = 256
	maxIDBytes     = 64
)

// answer builds a report's status from the namespaces that have the tenant's label, and the groups asked about.
func answer(tenant string, namespaces []*metav1.PartialObjectMetadata, groups []fleetwardv1alpha1.ReportedGroup) fleetwardv1alpha1.TenantReportStatus {
	var status fleetwardv1alpha1.TenantReportStatus
	var omitted []string

	// What the tenant already holds comes first, so that newcomers cannot crowd it out.
	newcomer := func(namespace *metav1.PartialObjectMetadata) int {
		if originOf(tenant, namespace) == "" {
			return 1
		}
		return 0
	}
	slices.SortFunc(namespaces, func(a, b *metav1.PartialObjectMetadata) int {
		return cmp.Or(newcomer(a)-newcomer(b), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	room := allLabelsBytes
	for _, namespace := range namespaces {
		if isAnothers(tenant, namespace) {
			continue
		}
		if len(status.Namespaces) == maxNamespaces {
			omitted = append(omitted, "namespace "+namespace.Name)
			continue
		}
		reported := describe(tenant, namespace)
		if size := sizeOf(reported.Labels); size > min(room, maxLabelBytes) {
			reported.Labels, reported.TooManyLabels = nil, true
		} else {
			room -= size
		}
		status.Namespaces = append(status.Namespaces, reported)
	}
	slices.SortFunc(status.Namespaces, func(a, b fleetwardv1alpha1.ReportedNamespace) int { return cmp.Compare(a.Name, b.Name) })

	room = allGroupsBytes
	for _, group := range groups {
		size := len(group.Name)
		for _, user := range group.Users {
			size += len(user) + len(`"",`)
		}
		if size > room {
			omitted = append(omitted, "group "+group.Name)
			continue
		}
		room -= size
		status.Groups = append(status.Groups, group)
	}
	status.Omitted = text.List(omitted, ", ", 5)
	return status
}

func ownerOf(namespace *metav1.PartialObjectMetadata) string {
	return protocol.MarkedOwner(namespace, protocol.NamespaceKey(namespace.Name))
}

// isAnothers reports whether another source holds a namespace. Once that lets go, the label counts.
func isAnothers(tenant string, namespace *metav1.PartialObjectMetadata) bool {
	owner := ownerOf(namespace)
	return owner != "" && protocol.TenantOf(owner) != tenant
}

func originOf(tenant string, namespace *metav1.PartialObjectMetadata) fleetwardv1alpha1.Origin {
	switch {
	case namespace.Annotations[protocol.ReleasedAnnotation] == tenant:
		return fleetwardv1alpha1.OriginReleased
	case ownerOf(namespace) == "":
		return ""
	}
	return fleetwardv1alpha1.Origin(text.Shorten(namespace.Annotations[protocol.OriginAnnotation], 16))
}

func describe(tenant string, namespace *metav1.PartialObjectMetadata) fleetwardv1alpha1.ReportedNamespace {
	labels := maps.Clone(namespace.Labels)
	// The hub knows these, and must not go by an old value of one that it has just changed.
	for _, key := range append(protocol.SplitList(namespace.Annotations[protocol.OwnLabelsAnnotation]),
		protocol.TenantLabel, protocol.ManagedLabel, "kubernetes.io/metadata.name") {
		delete(labels, key)
	}
	return fleetwardv1alpha1.ReportedNamespace{
		Name: namespace.Name, UID: namespace.UID, Origin: originOf(tenant, namespace), Labels: labels,
		User:        text.Shorten(namespace.Annotations[protocol.UserAnnotation], maxUserBytes),
		JoinedTo:    joinedTo(tenant, namespace),
		Terminating: namespace.DeletionTimestamp != nil,
	}
}

// joinedTo is empty for a namespace that an admin has labelled for another tenant since.
func joinedTo(tenant string, namespace *metav1.PartialObjectMetadata) string {
	id, sameName := strings.CutPrefix(namespace.Annotations[protocol.JoinedToAnnotation], tenant+"/")
	if !sameName {
		return ""
	}
	return text.Shorten(id, maxIDBytes)
}

func sizeOf(labels map[string]string) int {
	size := 0
	for key, value := range labels {
		size += len(key) + len(value) + len(`"":"",`)
	}
	return size
}
