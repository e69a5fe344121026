package fleet

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

// This file finds the protections and copied Secrets that a change deletes. No binding shows their loss.

// Deletion is a tenant's protection or copied Secret that goes from the same namespaces on each of some clusters.
type Deletion struct {
	Tenant     string   `json:"tenant"`
	Kind       string   `json:"kind"`
	Name       string   `json:"name"`
	Namespaces []string `json:"namespaces"`
	Clusters   []string `json:"clusters"`
}

// tenantKey is the key of one of a tenant's objects.
type tenantKey struct {
	tenant string
	work.Key
}

// holdings has the namespaces, protections and Secrets that the specs ask of one cluster for its tenants.
type holdings struct {
	keys sets.Set[tenantKey]
	// atRisk has the protections and copied Secrets among them that the cluster has been given.
	atRisk sets.Set[tenantKey]
}

func newHoldings() holdings { return holdings{sets.New[tenantKey](), sets.New[tenantKey]()} }

// add adds what one tenant asks for. Its works are nil if it has none on the cluster.
func (h holdings) add(d *desired, works *work.SourceWorks) {
	for _, object := range d.objects {
		key := object.Key()
		if key.IsNamespace() || key.IsProtection() || key.Kind == kindSecret {
			h.keys.Insert(tenantKey{d.source.Name, key})
		}
	}
	if works == nil {
		return
	}
	for _, object := range works.Delivered() {
		key := tenantKey{d.source.Name, object.Key()}
		isCopy := object.Manifest.GetAnnotations()[protocol.CopyOfAnnotation] != ""
		if h.keys.Has(key) && (key.IsProtection() || isCopy) {
			h.atRisk.Insert(key)
		}
	}
}

// deletedBy returns what a cluster loses, with no Clusters. A namespace that leaves its tenant keeps its protections.
func (h holdings) deletedBy(next holdings) []Deletion {
	namespacesOf := map[tenantKey]sets.Set[string]{}
	for key := range h.atRisk.Difference(next.keys) {
		namespace := key.Namespace
		isLeftBehind := key.IsProtection() && !next.keys.Has(tenantKey{key.tenant, protocol.NamespaceKey(namespace)})
		if !isLeftBehind {
			key.Namespace = ""
			insertAt(namespacesOf, key, namespace)
		}
	}
	var deleted []Deletion
	for key, namespaces := range namespacesOf {
		deleted = append(deleted, Deletion{Tenant: key.tenant, Kind: key.Kind, Name: key.Name, Namespaces: sets.List(namespaces)})
	}
	return deleted
}

// foldedDeletions has each deletion once, however many clusters it is the same on.
type foldedDeletions map[string]Deletion

func (f foldedDeletions) add(cluster string, deleted []Deletion, spent *budget) {
	for _, deletion := range deleted {
		id := strings.Join(append([]string{deletion.Tenant, deletion.Kind, deletion.Name}, deletion.Namespaces...), " ")
		folded, repeats := f[id]
		if !repeats {
			folded = deletion
			spent.spendOnLines([]string{id})
		}
		folded.Clusters = append(folded.Clusters, cluster)
		f[id] = folded
	}
}

func (f foldedDeletions) sorted() (deleted []Deletion) {
	for _, id := range slices.Sorted(maps.Keys(f)) {
		deleted = append(deleted, f[id])
	}
	return deleted
}
