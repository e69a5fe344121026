package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// The agent may have rights on Secrets only by name, so an ordinary sweep cannot find a copy whose record was lost.
// The namespace therefore lists their names, from before each is created until it is seen to be gone.

const copiedSecretsAnnotation = "fleetward.io/copied-secrets"

func copiedSecretsIn(namespace *unstructured.Unstructured) []string {
	isNoName := func(name string) bool { return len(validation.IsDNS1123Subdomain(name)) > 0 }
	return slices.DeleteFunc(protocol.SplitList(namespace.GetAnnotations()[copiedSecretsAnnotation]), isNoName)
}

// noteSecretAhead adds a copy to its namespace's list, if it is a Secret. The namespace has been reconciled by now.
func (s *sourceSync) noteSecretAhead(ctx context.Context, m *manifest) error {
	namespace := s.desired[protocol.NamespaceKey(m.key.Namespace)]
	names := copiedSecretsIn(namespace.live)
	if m.key.GroupKind() != secretKind || slices.Contains(names, m.key.Name) {
		return nil
	}
	listed := map[string]any{copiedSecretsAnnotation: strings.Join(append(names, m.key.Name), ",")}
	updated, err := s.handle(namespaceResource, namespace.key).annotateAnyVersion(ctx, namespace.live, listed)
	if err == nil {
		namespace.live = updated
	}
	return err
}

// sweepCopiedSecrets prunes the copies in the tenant's namespaces that neither a manifest nor a record has. That
// includes those which an earlier tenant left behind, since a copy has no data of its own.
func (s *sourceSync) sweepCopiedSecrets(ctx context.Context) {
	if s.tenant == "" || !s.complete() {
		return
	}
	for _, m := range s.ordered {
		if !m.key.IsNamespace() || m.live == nil || m.fault != nil || s.interrupted(ctx) {
			continue
		}
		updated, err := s.sweepSecretsIn(ctx, m.live, func(key protocol.Key, object metav1.Object) bool {
			// The copy may be of an instance that the hub cannot render just now.
			keepsIt := func(component string) bool {
				return protocol.StaysFor(component, key, object.GetAnnotations()[protocol.MadeForAnnotation])
			}
			isOurs := protocol.MarkedOwner(object, key) == s.source || protocol.IsKept(object, key)
			return isOurs && !slices.ContainsFunc(s.prunePolicyFor(s.inventory[m.key]).Keep, keepsIt)
		})
		if err != nil {
			s.pendingDeletion[m.key], s.retry = err.Error(), true
			continue
		}
		m.live = updated
	}
}

// sweepSecretsIn prunes the picked ones of the Secrets that a namespace lists and the inventory lacks. It sends no
// request if there are none. It takes those that are gone off the list, and returns the namespace as it then is.
func (s *sourceSync) sweepSecretsIn(
	ctx context.Context, namespace *unstructured.Unstructured, picks func(protocol.Key, metav1.Object) bool,
) (*unstructured.Unstructured, error) {
	namespaceKey := protocol.NamespaceKey(namespace.GetName())
	beside := s.inventory[namespaceKey]
	var remaining []string
	for _, name := range copiedSecretsIn(namespace) {
		key := protocol.Key{Kind: secretKind.Kind, Namespace: namespace.GetName(), Name: name}
		if s.inventory[key] != nil {
			remaining = append(remaining, name)
			continue
		}
		copied, err := s.findCopy(ctx, key)
		if copied != nil && picks(key, copied) {
			component := copied.GetAnnotations()[protocol.MadeForAnnotation]
			s.addToInventory(key, &inventoryEntry{
				workName: beside.workName, workUID: beside.workUID, uid: copied.GetUID(), component: component,
			})
			s.prune(ctx, key)
			copied, err = s.findCopy(ctx, key)
		}
		if err != nil {
			return nil, fmt.Errorf("looking for the leftover copy %s: %w", key, err)
		}
		if copied != nil {
			remaining = append(remaining, name)
		}
	}
	return s.handle(namespaceResource, namespaceKey).annotate(ctx, namespace, copiedSecretsAnnotation, strings.Join(remaining, ","))
}

// findCopy returns the object of a key if some tenant has it as a copy or has left it behind as one, and otherwise nil.
func (s *sourceSync) findCopy(ctx context.Context, key protocol.Key) (*unstructured.Unstructured, error) {
	r, f := s.resolve(key.GroupKind().WithVersion(""))
	if f != nil {
		return nil, errors.New(f.message)
	}
	live, err := s.copyHandle(r, key).get(ctx)
	if live == nil {
		return nil, err
	}
	isMarked := protocol.MarkedOwner(live, key) != "" || protocol.IsKept(live, key)
	if !isMarked || !protocol.IsCopy(live.GetAnnotations()[protocol.MadeForAnnotation]) {
		return nil, nil
	}
	return live, nil
}
