package apply

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/agent/selecting"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// tenantState is the part of a sync that only a Tenant uses.
type tenantState struct {
	// tenant is the source's name if it is a Tenant, and otherwise empty.
	tenant string
	// prunePolicies has the prune policy of each work that has been read.
	prunePolicies map[types.UID]protocol.PrunePolicy
	// rechecked has the result of recheckNamespace for each namespace.
	rechecked map[string]*fault
	// serviceAccountBindings is the result of listServiceAccountBindings. It is nil until a namespace is about to join.
	serviceAccountBindings map[string][]serviceAccountBinding
	// labelled says which of the namespaces with restored copies have a tenant's label.
	labelled map[string]bool
	// restored has the copies of the tenant's roles and bindings that count as its own.
	restored map[protocol.Key]types.UID
	// originals has what has been read to make copies from.
	originals originals
	mto       mtoState
}

func newTenantState(source string) tenantState {
	return tenantState{
		tenant:        protocol.TenantOf(source),
		prunePolicies: map[types.UID]protocol.PrunePolicy{},
		rechecked:     map[string]*fault{},
		labelled:      map[string]bool{},
		restored:      map[protocol.Key]types.UID{},
		originals:     newOriginals(),
	}
}

// completeForTenant reads what the hub has noted on a tenant's manifest, and adds what the agent notes.
func (m *manifest) completeForTenant(tenant string) {
	if m.key.IsNamespace() {
		protocol.SetAnnotation(m.object, protocol.TrustedLabelsAnnotation, selecting.TrustedLabels(tenant, m.object))
	}
	m.component, m.joinedUID = m.object.GetAnnotations()[protocol.MadeForAnnotation], m.object.GetUID()
	protocol.SetAnnotation(m.object, protocol.MadeInAnnotation, m.key.Namespace)
	if protocol.IsCopy(m.component) {
		protocol.SetAnnotation(m.object, protocol.RefusalAnnotation, "")
	}
	if m.component != "" && m.key.GroupKind() == secretKind {
		encodeStringData(m.object)
	}
	if m.hasPullSecrets() {
		protocol.SetAnnotation(m.object, pullSecretsAnnotation, encodeNames(pullSecretsOf(m.object)))
	}
}

// refusalFromHub returns the fault that the hub has found in a tenant's manifest, or nil.
func (s *sourceSync) refusalFromHub(m *manifest) *fault {
	refusal := protocol.Refusal(m.object.GetAnnotations())
	if s.tenant == "" || refusal == "" {
		return nil
	}
	return faultf(protocol.ReasonInvalid, "%s", refusal)
}

func tenantPolicy(m *manifest) policy {
	result := plainPolicy(m.key)
	isProject := m.component == protocol.MadeForProject
	// Only the AppProject goes into a namespace that is not the tenant's.
	result.needsOwnNamespace = m.key.Namespace != "" && !isProject
	switch {
	case m.key.IsNamespace():
		result.write = asTenantNamespace
	case m.key.IsRBAC():
		result.write = asTenantRBAC
	case protocol.IsCopy(m.component):
		result.write = asCopy
	case isProject:
		result.write, result.narrow, result.checksDestinations = asTenantObject, byProjectRoles, true
	default:
		// This is one of the tenant's limits, or an object of a Template.
		result.write, result.removesAdditions, result.matchesNewObject = asTenantObject, true, true
		result.runsOnce = strings.HasPrefix(m.component, protocol.MadeForTemplate) && isMeantToFinish(m.object)
	}
	return result
}

func (s *sourceSync) tenantRemoval(key protocol.Key, entry *inventoryEntry) removal {
	if key.IsRBAC() {
		return removal{}
	}
	keepsNamespace := slices.Contains(s.prunePolicyFor(entry).Namespaces, key.Namespace)
	mayReplace := func(m *manifest) bool { return m.mayReplace(key) }
	mayBeReplaced := key.IsProtection() || slices.ContainsFunc(s.desiredIn(key.Namespace), mayReplace)
	return removal{byPrunePolicy: true, awaitsReplacement: keepsNamespace && mayBeReplaced}
}

// prunePolicyFor returns the prune policy of the work that had an object. If no work is left, it returns a policy that
// takes away only access.
func (s *sourceSync) prunePolicyFor(entry *inventoryEntry) protocol.PrunePolicy {
	work := s.work(entry.workUID)
	if work == nil {
		work = s.fallbackWork()
	}
	if work == nil {
		return protocol.PrunePolicy{KeepProject: true}.OnLeaving()
	}
	prunePolicy, known := s.prunePolicies[work.UID]
	if !known {
		prunePolicy = prunePolicyOf(work)
		s.prunePolicies[work.UID] = prunePolicy
	}
	return prunePolicy
}

// fallbackWork returns the work whose prune policy applies to objects whose own work is gone. It prefers one that is
// not being deleted.
func (s *sourceSync) fallbackWork() *workv1.ManifestWork {
	if len(s.works) == 0 {
		return nil
	}
	return s.works[max(0, slices.IndexFunc(s.works, func(work *workv1.ManifestWork) bool { return work.DeletionTimestamp == nil }))]
}

func prunePolicyOf(work *workv1.ManifestWork) protocol.PrunePolicy {
	manifests := work.Spec.Workload.Manifests
	for _, manifest := range manifests {
		placeholder := &unstructured.Unstructured{}
		if placeholder.UnmarshalJSON(manifest.Raw) != nil || protocol.KeyOf(placeholder) != protocol.Placeholder {
			continue
		}
		prunePolicy, err := protocol.PrunePolicyOf(placeholder)
		if err != nil {
			continue
		}
		// If the hub means to prune, it empties a work before it deletes it.
		if work.DeletionTimestamp != nil && len(manifests) > 1 {
			return prunePolicy.OnLeaving()
		}
		return prunePolicy
	}
	return protocol.PrunePolicy{KeepProject: true}.OnLeaving()
}

// isStillWanted reports whether the hub would still deliver an object if it had not lost track of it. That is so when
// the object's work was lost while its Quota or Template cannot be rendered, and when a Template has dropped an object
// that an instance with sync off has already made.
func (s *sourceSync) isStillWanted(key protocol.Key, entry *inventoryEntry) bool {
	if entry.component == "" {
		return false
	}
	prunePolicy := s.prunePolicyFor(entry)
	if !slices.Contains(prunePolicy.Namespaces, key.Namespace) {
		return false
	}
	keepsIt := func(component string) bool { return protocol.StaysFor(component, key, entry.component) }
	if s.work(entry.workUID) == nil && slices.ContainsFunc(prunePolicy.Keep, keepsIt) {
		return true
	}
	if !protocol.IsMadeOnce(entry.component) || key.IsRBAC() || key.IsOpenShiftRBAC() {
		return false
	}
	// The instance is still there, so only its Template has dropped the object.
	for _, m := range s.desired {
		if m.component == entry.component && m.key.Namespace == key.Namespace {
			return true
		}
	}
	return false
}

func (s *sourceSync) componentOf(key protocol.Key, live *unstructured.Unstructured) string {
	component := live.GetAnnotations()[protocol.MadeForAnnotation]
	if component == "" && key.IsProject() && key.Name == s.tenant {
		return protocol.MadeForProject // format 1 did not write the annotation
	}
	return component
}

// followTenantKinds starts the watches that find what an earlier agent left behind for a tenant that has gone since.
func (s *subscription) followTenantKinds() {
	s.released()
	for _, r := range s.tenantResources() {
		s.owned(r)
	}
}

// tenantResources returns the kinds, beside RBAC, whose objects are a tenant's by their marks alone.
func (s *subscription) tenantResources() []resource {
	if s.serves(projectResource) {
		return []resource{namespaceResource, projectResource}
	}
	return []resource{namespaceResource}
}
