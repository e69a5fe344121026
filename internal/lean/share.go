// Package lean keeps caches small. What it returns shares memory with other objects, and must not be changed.
package lean

import (
	"bytes"
	"hash/maphash"
	"slices"
	"sync"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"
)

// recentBytes bounds what the pool of manifests keeps alive by itself.
const recentBytes = 2 << 20

// recent holds the manifests last seen. Most of a tenant's, and of the agent's own, are the same on every cluster.
var recent = struct {
	sync.Mutex
	seed   maphash.Seed
	byHash map[uint64][]byte
	size   int
}{seed: maphash.MakeSeed(), byHash: map[uint64][]byte{}}

func shared(manifest []byte) []byte {
	hash := maphash.Bytes(recent.seed, manifest)
	recent.Lock()
	defer recent.Unlock()
	if known := recent.byHash[hash]; bytes.Equal(known, manifest) {
		return known
	}
	if recent.size += len(manifest); recent.size > recentBytes {
		recent.size = len(manifest)
		clear(recent.byHash)
	}
	recent.byHash[hash] = manifest
	return manifest
}

// Work shrinks a work in place, and drops nothing but its managed fields.
func Work(work *workv1.ManifestWork) {
	work.ManagedFields = nil
	manifests := slices.Clone(work.Spec.Workload.Manifests) // a decoder leaves room to grow
	for i := range manifests {
		manifests[i].Raw = shared(manifests[i].Raw)
	}
	entries := slices.Clone(work.Status.ResourceStatus.Manifests)
	var last []metav1.Condition
	for i := range entries {
		id := &entries[i].ResourceMeta
		intern(&id.Group, &id.Version, &id.Kind, &id.Resource, &id.Namespace)
		last = Conditions(entries[i].Conditions, last)
		entries[i].Conditions = last
	}
	work.Spec.Workload.Manifests, work.Status.ResourceStatus.Manifests = manifests, entries
	work.Status.Conditions = Conditions(work.Status.Conditions, nil)
}

// Conditions returns a list's equal in less memory. That is the neighbour's list if it says the same, as most do.
func Conditions(conditions, neighbour []metav1.Condition) []metav1.Condition {
	if len(conditions) > 0 && slices.Equal(conditions, neighbour) {
		return neighbour
	}
	conditions = slices.Clone(conditions)
	for i := range conditions {
		c := &conditions[i]
		intern(&c.Type, (*string)(&c.Status), &c.Reason, &c.Message)
	}
	return conditions
}

func intern(texts ...*string) {
	for _, text := range texts {
		*text = unique.Make(*text).Value()
	}
}
