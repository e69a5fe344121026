package apply

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// sourceSync is one attempt to bring the cluster in line with all works of one source. One goroutine uses it.
type sourceSync struct {
	*environment
	queueItem
	log          logr.Logger
	cache        *sourceCache
	subscription *subscription

	// revocationCtx is the context of the requests that take access away, which a newer work does not cancel.
	revocationCtx context.Context
	// cancelled is closed when all other requests are cancelled.
	cancelled <-chan struct{}

	works []*workv1.ManifestWork
	// offline is set when the works come from our records, because the hub has never been in reach.
	offline bool
	// connected is set when the hub was in reach as the sync began.
	connected bool

	desiredState
	// inventory is what the source owns on the cluster, or is about to create.
	inventory map[protocol.Key]*inventoryEntry
	answers
	tenantState
	periodState
	shareState
	syncResult
}

// desiredState is what the source's works ask for.
type desiredState struct {
	// manifests has every manifest, by the UID of its work.
	manifests map[types.UID][]*manifest
	// desired has the manifests that we write.
	desired map[protocol.Key]*manifest
	// ordered has the same manifests, each after those that it may depend on. byNamespace indexes them.
	ordered     []*manifest
	byNamespace map[string][]*manifest
	// probes lists the objects that read-only manifests ask about.
	probes sets.Set[protocol.Key]
	// takeOver names the klusterlet's works whose objects the hub has handed over to us.
	takeOver sets.Set[string]
}

func newDesiredState() desiredState {
	return desiredState{
		manifests: map[types.UID][]*manifest{},
		desired:   map[protocol.Key]*manifest{},
		probes:    sets.New[protocol.Key](),
		takeOver:  sets.New[string](),
	}
}

// answers has the results of the requests that a sync makes only once.
type answers struct {
	resolved map[schema.GroupVersionKind]resolution
	// discoveryTime is how long the sync has waited for the cluster to say how it serves kinds.
	discoveryTime time.Duration
	// namespaces says, for each namespace, why nothing can be created in it.
	namespaces map[string]*fault
	// confirmed says, for each work, whether the hub has confirmed that it is current.
	confirmed map[types.UID]bool
	// recorded says, for each work, how the write of its record ahead of a creation went.
	recorded map[types.UID]error
}

func newAnswers() answers {
	return answers{
		resolved:   map[schema.GroupVersionKind]resolution{},
		namespaces: map[string]*fault{},
		confirmed:  map[types.UID]bool{},
		recorded:   map[types.UID]error{},
	}
}

// syncResult is what the status and the queue need to know, beside the fault of each manifest.
type syncResult struct {
	// pendingDeletion says why each withdrawn object, or withdrawn access, is still there.
	pendingDeletion map[protocol.Key]string
	// aboutToGo lists those of them that wait only for a replacement which is on its way.
	aboutToGo sets.Set[protocol.Key]
	// unconfirmable is set when a restart could bring back what this sync removed.
	unconfirmable error
	// unreported is set when the hub still shows a status that is no longer true.
	unreported bool

	// abandoned is set when the sync has stopped early. It then reports nothing, and is queued again.
	abandoned bool
	// retry asks for another sync after a backoff, and wakeIn for one after a given time.
	retry  bool
	wakeIn time.Duration
}

func newSyncResult() syncResult {
	return syncResult{pendingDeletion: map[protocol.Key]string{}, aboutToGo: sets.New[protocol.Key]()}
}

// sourceCache is what the agent keeps about a source between syncs. Losing it costs only requests and time.
type sourceCache struct {
	// settled has, for each object, a digest of the manifest and of the object as the last write left it.
	settled map[protocol.Key]string
	// repairs limits how fast the drift of each object is repaired.
	repairs map[protocol.Key]*rate.Limiter
	// holders has, for each binding that the source shares, the permission that holds it.
	holders map[protocol.Key]string
	// missingSince is when the grace period of a missing work began.
	missingSince time.Time
	// delivered is set once the source has been seen to have a work or a record.
	delivered bool
	// endedThrough is the latest end of a grant that has been seen to pass. The records have it too.
	endedThrough time.Time

	// copies has the versions at which each of a tenant's copies last agreed with its original.
	copies map[protocol.Key]copyVersions
	// mto is what is remembered of a take-over from Multi Tenant Operator.
	mto mtoMemory
	// limitsSwept lists a tenant's namespaces that have been swept for limits alone.
	limitsSwept sets.Set[types.UID]
	// olderBindings has, for each namespace that is kept from joining a tenant, the binding that is the reason.
	olderBindings map[string]serviceAccountBinding
	// verifications has an entry for each of the guard's policy bindings that has been tried out.
	verifications map[protocol.Key]verification
}

func (s *sourceSync) work(uid types.UID) *workv1.ManifestWork {
	for _, work := range s.works {
		if work.UID == uid {
			return work
		}
	}
	return nil
}

// desiredIn returns the manifests of one namespace, in the order of their keys.
func (s *sourceSync) desiredIn(namespace string) []*manifest {
	if s.byNamespace == nil {
		s.byNamespace = map[string][]*manifest{}
		for _, m := range s.ordered {
			s.byNamespace[m.key.Namespace] = append(s.byNamespace[m.key.Namespace], m)
		}
	}
	return s.byNamespace[namespace]
}

func (s *sourceSync) fail(err error) {
	s.retry = true
	if !errors.Is(err, context.Canceled) {
		s.log.Error(err, "Will try again")
	}
}

func (s *sourceSync) wakeAfter(delay time.Duration) {
	if s.wakeIn == 0 || delay < s.wakeIn {
		s.wakeIn = delay
	}
}
