package charts

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetward/fleetward/internal/hub/chart"
	"github.com/fleetward/fleetward/internal/shared/backup"
)

const (
	// shelfLabel marks the ConfigMaps that have the parts of an archive. Its value is the archive's shelfKey.
	shelfLabel = "fleetward.io/chart-archive"

	// partBytes stays under the 1 MiB that a ConfigMap can have.
	partBytes = 900 << 10
	// maxUnusedArchives limits the archives that stay although nothing uses them, so that a rollback needs no repository.
	maxUnusedArchives = 20
)

// Shelf keeps the archives that the hub has fetched, in ConfigMaps of its own namespace. So a restart changes nothing,
// even if the repository is down by then, or has other content under the same version.
type Shelf struct {
	// Client must not read from a cache.
	Client       client.Client
	HubNamespace string

	// writing lets one worker write at a time, since those whose sources differ only in credentials share an archive.
	writing sync.Mutex
}

// shelfKey names a source's archive. It leaves out how to get at the repository, since a new password asks for no new content.
func shelfKey(source chart.Source) string {
	content := chart.Release{Source: chart.Source{URL: source.URL, Name: source.Name, Version: source.Version, Digest: source.Digest}}
	return content.Digest()
}

func (s *Shelf) nameOf(key string, part int) client.ObjectKey {
	return client.ObjectKey{Namespace: s.HubNamespace, Name: fmt.Sprintf("chart-%s-%d", key, part)}
}

// load returns a source's archive, or nil unless the shelf has it complete and unchanged.
func (s *Shelf) load(ctx context.Context, source chart.Source) ([]byte, error) {
	var archive []byte
	for number := 0; ; number++ {
		var part corev1.ConfigMap
		err := s.Client.Get(ctx, s.nameOf(shelfKey(source), number), &part)
		if apierrors.IsNotFound(err) {
			return nil, nil
		}
		if err != nil {
			return nil, fmt.Errorf("reading the hub's copy of it: %w", err)
		}
		archive = append(archive, part.BinaryData["archive"]...)
		if chart.DigestOf(archive) == part.Data["digest"] {
			return archive, nil
		}
	}
}

// keep stores an archive, and returns it. If the shelf has one for the source by now, it returns that one instead.
func (s *Shelf) keep(ctx context.Context, source chart.Source, archive []byte) ([]byte, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	kept, err := s.load(ctx, source)
	if kept != nil || err != nil {
		return kept, err
	}
	key, digest := shelfKey(source), chart.DigestOf(archive)
	for number, content := range slices.Collect(slices.Chunk(archive, partBytes)) {
		name := s.nameOf(key, number)
		part := &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name, Labels: map[string]string{shelfLabel: key}},
			// All but the digest is there for people to read.
			Data: map[string]string{
				"repoUrl": source.URL, "name": source.Name, "version": source.Version, "part": strconv.Itoa(number), "digest": digest,
			},
			BinaryData: map[string][]byte{"archive": content},
		}
		backup.Include(part)
		err = s.Client.Create(ctx, part)
		if apierrors.IsAlreadyExists(err) {
			err = s.Client.Update(ctx, part)
		}
		if err != nil {
			return nil, fmt.Errorf("storing a copy of it on the hub: %w", err)
		}
	}
	return archive, nil
}

// tidy deletes the oldest archives that are not in use, until maxUnusedArchives of those are left.
func (s *Shelf) tidy(ctx context.Context, keysInUse func() sets.Set[string]) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	var parts metav1.PartialObjectMetadataList
	parts.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("ConfigMapList"))
	if err := s.Client.List(ctx, &parts, client.InNamespace(s.HubNamespace), client.HasLabels{shelfLabel}); err != nil {
		return err
	}
	slices.SortStableFunc(parts.Items, func(a, b metav1.PartialObjectMetadata) int {
		return b.CreationTimestamp.Compare(a.CreationTimestamp.Time)
	})
	inUse, spared := keysInUse(), sets.New[string]()
	for _, part := range parts.Items {
		key := part.Labels[shelfLabel]
		if !inUse.Has(key) && spared.Len() < maxUnusedArchives {
			spared.Insert(key)
		}
		if inUse.Has(key) || spared.Has(key) {
			continue
		}
		err := s.Client.Delete(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: part.Namespace, Name: part.Name}})
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
