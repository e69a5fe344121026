package apply

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/internal/shared/watchcache"
)

// An OwnershipRecord stores, on the managed cluster, the part of a source's inventory that came from one work.

type (
	record       = fleetwardv1alpha1.OwnershipRecord
	recordClient = watchcache.Typed[fleetwardv1alpha1.OwnershipRecordList, *fleetwardv1alpha1.OwnershipRecordList]
)

// maxLastSeenBytes keeps a record storable. A work that compresses no smaller is not remembered.
const maxLastSeenBytes = 512 << 10

// wantedRecords returns, by name, the records of the picked entries of the inventory.
func (s *sourceSync) wantedRecords(picks func(*inventoryEntry) bool) map[string]*record {
	var keys []protocol.Key
	for key, entry := range s.inventory {
		if entry.workUID != "" && picks(entry) {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, protocol.Key.Compare)
	wanted := map[string]*record{}
	for _, key := range keys {
		entry := s.inventory[key]
		want := s.recordFor(wanted, entry.workName, entry.workUID)
		want.Spec.Objects = append(want.Spec.Objects, fleetwardv1alpha1.OwnedObject{
			Group: key.Group, Kind: key.Kind, Namespace: key.Namespace, Name: key.Name,
			UID: entry.uid, Orphan: entry.orphan, MadeFor: entry.component, Swept: entry.swept, ExpiresAt: timeField(entry.expiresAt),
		})
	}
	return wanted
}

// recordFor returns a work's record among the wanted ones, to which it adds an empty one if need be.
func (s *sourceSync) recordFor(wanted map[string]*record, workName string, workUID types.UID) *record {
	name := text.Name(workName, text.Hash(s.source, string(workUID)), 253)
	if wanted[name] == nil {
		wanted[name] = &record{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       fleetwardv1alpha1.OwnershipRecordSpec{Source: s.source, Work: workName, WorkUID: workUID},
		}
	}
	return wanted[name]
}

// recordAhead writes the record of a manifest's work before the first of its objects is created, so that a crash
// leaves no object unrecorded. It writes once in a sync.
func (s *sourceSync) recordAhead(ctx context.Context, m *manifest) error {
	err, written := s.recorded[m.work.UID]
	if !written {
		err = s.writeRecords(ctx, s.wantedRecords(func(entry *inventoryEntry) bool { return entry.workUID == m.work.UID }), nil)
		s.recorded[m.work.UID] = err
	}
	return err
}

// saveRecords makes the source's records match its inventory. If it cannot, it notes that they are out of date.
func (s *sourceSync) saveRecords(ctx context.Context) {
	if s.interrupted(ctx) {
		return
	}
	wanted := s.wantedRecords(func(*inventoryEntry) bool { return true })
	s.recordEnds(wanted)
	stored := s.records.Group(s.source)
	err := s.writeRecords(ctx, wanted, slices.DeleteFunc(slices.Clone(stored), func(r *record) bool { return wanted[r.Name] != nil }))
	if s.interrupted(ctx) {
		return
	}
	if err != nil {
		s.fail(err)
	}
	// With no hub, a write that succeeds has not made the records any newer.
	if s.offline {
		return
	}
	outdated := err != nil && len(stored) > 0
	if noteErr := s.outdated.set(ctx, s.source, outdated); noteErr != nil {
		s.fail(noteErr)
		if outdated {
			s.unconfirmable = err
		}
	}
}

// writeRecords stops as soon as a newer work arrives, which may contain a revocation.
func (s *sourceSync) writeRecords(ctx context.Context, wanted map[string]*record, obsolete []*record) error {
	if apierrors.IsNotFound(s.records.Err()) && !s.offline && len(s.works) > 0 {
		if err := s.options.InstallRecordCRD(ctx); err != nil {
			return fmt.Errorf("putting the OwnershipRecord CRD back: %w", err)
		}
	}
	if err := s.records.Err(); err != nil {
		return fmt.Errorf("watching OwnershipRecords: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if s.interrupted(ctx) {
			return context.Canceled
		}
		// After a failure the obsolete records stay, since they may be the only ones that list an object.
		if err := s.saveRecord(ctx, wanted[name]); err != nil {
			return err
		}
	}
	for _, stored := range obsolete {
		if err := s.options.Records.Delete(ctx, stored); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		s.records.Removed(stored)
	}
	return nil
}

func (s *sourceSync) saveRecord(ctx context.Context, want *record) error {
	stored, exists := s.records.Get("", want.Name)
	if work := s.work(want.Spec.WorkUID); work != nil && work.DeletionTimestamp == nil {
		want.Spec.WorkGeneration = work.Generation
		if exists && stored.Spec.WorkGeneration == work.Generation {
			want.Spec.LastSeen = stored.Spec.LastSeen
		} else if err := rememberWork(want, work); err != nil {
			return err
		}
	}
	var err error
	switch {
	case !exists:
		err = s.options.Records.Create(ctx, want)
	case equality.Semantic.DeepEqual(stored.Spec, want.Spec):
		return nil
	default:
		want.ObjectMeta = *stored.ObjectMeta.DeepCopy()
		err = s.options.Records.Update(ctx, want)
	}
	if err == nil {
		want.ManagedFields = nil
		s.records.Wrote(want)
	}
	return err
}

// A gzip writer allocates about a megabyte, so they are shared.
var compressors = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func rememberWork(into *record, work *workv1.ManifestWork) error {
	spec := work.Spec
	spec.Workload.Manifests = slices.DeleteFunc(slices.Clone(spec.Workload.Manifests), func(m workv1.Manifest) bool {
		var kind metav1.TypeMeta
		if json.Unmarshal(m.Raw, &kind) != nil {
			return true
		}
		return kind.Kind == "Secret" && !namesOnlyAnOriginal(m) || strings.HasSuffix(kind.Kind, "List")
	})
	var packed bytes.Buffer
	compressor := compressors.Get().(*gzip.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(&packed)
	if err := errors.Join(json.NewEncoder(compressor).Encode(spec), compressor.Close()); err != nil {
		return fmt.Errorf("encoding work %s: %w", work.Name, err)
	}
	if packed.Len() <= maxLastSeenBytes {
		into.Spec.LastSeen = packed.Bytes()
	}
	return nil
}

// namesOnlyAnOriginal reports whether a manifest is that of a copy, and has no content that a record must not keep.
func namesOnlyAnOriginal(m workv1.Manifest) bool {
	var secret corev1.Secret
	if json.Unmarshal(m.Raw, &secret) != nil {
		return false
	}
	return protocol.IsCopy(secret.Annotations[protocol.MadeForAnnotation]) && len(secret.Data)+len(secret.StringData) == 0
}

// recallWorks rebuilds the works that the source's records last saw.
func (s *sourceSync) recallWorks() []*workv1.ManifestWork {
	var works []*workv1.ManifestWork
	for _, stored := range s.records.Group(s.source) {
		if len(stored.Spec.LastSeen) == 0 {
			continue
		}
		work, err := recallWork(stored)
		if err != nil {
			s.log.Error(err, "Cannot read what was last seen; waiting for the hub", "record", stored.Name)
			continue
		}
		works = append(works, work)
	}
	return works
}

func recallWork(stored *record) (*workv1.ManifestWork, error) {
	work := &workv1.ManifestWork{
		ObjectMeta: metav1.ObjectMeta{Name: stored.Spec.Work, UID: stored.Spec.WorkUID, Generation: stored.Spec.WorkGeneration},
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(stored.Spec.LastSeen))
	if err != nil {
		return nil, err
	}
	return work, json.NewDecoder(unpacked).Decode(&work.Spec)
}
