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

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/internal/text"
)

type record = fleetwardv1alpha1.OwnershipRecord

// maxLastSeenBytes keeps a record storable. A work that compresses no smaller is not remembered.
const maxLastSeenBytes = 512 << 10

// holding is the source's claim on one object.
type holding struct {
	workName string
	// workUID is empty for an object known by its marks alone.
	workUID types.UID
	uid     types.UID
	orphan  bool
	madeFor string
}

// loadHoldings gathers the source's claims from its records, its marks and its manifests.
func (p *pass) loadHoldings() {
	for _, stored := range p.records.Group(p.source) {
		for _, object := range stored.Spec.Objects {
			key := protocol.Key{Group: object.Group, Kind: object.Kind, Namespace: object.Namespace, Name: object.Name}
			// A crash can leave an object in two records; the one with a work at hand is the newer.
			if held := p.holdings[key]; held == nil || p.work(held.workUID) == nil {
				p.holdings[key] = &holding{workName: stored.Spec.Work, workUID: stored.Spec.WorkUID, uid: object.UID, orphan: object.Orphan, madeFor: object.MadeFor}
			}
		}
	}
	// Access must not outlive a lost record. For other kinds, a lost record errs toward keeping data.
	for _, r := range rbacResources {
		for _, live := range p.subscription.owned(r).Group(p.source) {
			if key := r.keyOf(live); p.holdings[key] == nil {
				p.holdings[key] = &holding{orphan: slices.ContainsFunc(p.works, func(work *workv1.ManifestWork) bool {
					return orphans(work, r.Resource, key)
				})}
			}
		}
	}
	for key, m := range p.desired {
		if p.holdings[key] == nil {
			p.holdings[key] = &holding{}
		}
		held := p.holdings[key]
		held.workName, held.workUID, held.madeFor = m.work.Name, m.work.UID, m.madeFor
		if m.resource.Resource != "" {
			held.orphan = orphans(m.work, m.resource.Resource, key)
		}
	}
}

// saveHoldings makes the source's records say what it holds now.
func (p *pass) saveHoldings(ctx context.Context) error {
	if err := p.records.Err(); err != nil {
		return fmt.Errorf("watching OwnershipRecords: %w", err)
	}
	wanted := map[string]*record{}
	for _, key := range slices.SortedFunc(maps.Keys(p.holdings), protocol.Key.Compare) {
		held := p.holdings[key]
		if held.workUID == "" {
			continue
		}
		name := text.Name(held.workName, text.Hash(p.source, string(held.workUID)), 253)
		if wanted[name] == nil {
			wanted[name] = &record{
				ObjectMeta: metav1.ObjectMeta{Name: name},
				Spec:       fleetwardv1alpha1.OwnershipRecordSpec{Source: p.source, Work: held.workName, WorkUID: held.workUID},
			}
		}
		wanted[name].Spec.Objects = append(wanted[name].Spec.Objects, fleetwardv1alpha1.OwnedObject{
			Group: key.Group, Kind: key.Kind, Namespace: key.Namespace, Name: key.Name, UID: held.uid, Orphan: held.orphan, MadeFor: held.madeFor,
		})
	}
	var errs []error
	for _, want := range wanted {
		errs = append(errs, p.saveRecord(ctx, want))
	}
	if err := errors.Join(errs...); err != nil {
		return err // old records may hold the only claim on what the new ones failed to list
	}
	for _, stored := range p.records.Group(p.source) {
		if wanted[stored.Name] != nil {
			continue
		}
		if err := p.options.Records.Delete(ctx, stored); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		p.records.Removed(stored)
	}
	return nil
}

func (p *pass) saveRecord(ctx context.Context, want *record) error {
	stored, exists := p.records.Get("", want.Name)
	if work := p.work(want.Spec.WorkUID); work != nil && work.DeletionTimestamp == nil {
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
		err = p.options.Records.Create(ctx, want)
	case equality.Semantic.DeepEqual(stored.Spec, want.Spec):
		return nil
	default:
		want.ObjectMeta = *stored.ObjectMeta.DeepCopy()
		err = p.options.Records.Update(ctx, want)
	}
	if err == nil {
		want.ManagedFields = nil
		p.records.Wrote(want)
	}
	return err
}

// A gzip writer allocates about a megabyte, so they are shared.
var compressors = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func rememberWork(into *record, work *workv1.ManifestWork) error {
	spec := work.Spec
	spec.Workload.Manifests = slices.DeleteFunc(slices.Clone(spec.Workload.Manifests), func(m workv1.Manifest) bool {
		var kind metav1.TypeMeta
		return json.Unmarshal(m.Raw, &kind) != nil || kind.Kind == "Secret" || strings.HasSuffix(kind.Kind, "List")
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

// recallWorks rebuilds the works that the source's records last saw.
func (p *pass) recallWorks() []*workv1.ManifestWork {
	var works []*workv1.ManifestWork
	for _, stored := range p.records.Group(p.source) {
		if len(stored.Spec.LastSeen) == 0 {
			continue
		}
		work := &workv1.ManifestWork{
			ObjectMeta: metav1.ObjectMeta{Name: stored.Spec.Work, UID: stored.Spec.WorkUID, Generation: stored.Spec.WorkGeneration},
		}
		unpacked, err := gzip.NewReader(bytes.NewReader(stored.Spec.LastSeen))
		if err == nil {
			err = json.NewDecoder(unpacked).Decode(&work.Spec)
		}
		if err != nil {
			p.log.Error(err, "Cannot read what was last seen; waiting for the hub", "record", stored.Name)
			continue
		}
		works = append(works, work)
	}
	return works
}
