package quota

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A namespace that is being deleted loses its ResourceQuota at once, and its pods only when they
// choose to stop. Were their share free meanwhile, an owner could spend the budget over and over.

const (
	firstDrainCheck   = 500 * time.Millisecond
	longestDrainCheck = 30 * time.Second
)

// leftover is the use of a namespace whose quota is gone.
type leftover struct {
	tenant, namespace string
	level             amounts
}

func (l *ledger) drained(left *leftover) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.leftovers.Delete(left)
	l.onUsage(left.tenant)
}

// drain counts a leftover for as long as its namespace is being deleted.
func (k *Keeper) drain(ctx context.Context, left *leftover) {
	defer k.ledger.drained(left)
	for pause := firstDrainCheck; ; pause = min(pause*3/2, longestDrainCheck) {
		namespace, err := k.client.Namespaces().Get(ctx, left.namespace, metav1.GetOptions{})
		if apierrors.IsNotFound(err) || err == nil && namespace.Status.Phase != corev1.NamespaceTerminating {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// draining returns what a tenant's leftovers use. The caller holds the lock.
func (l *ledger) draining(tenant string) amounts {
	used := amounts{}
	for left := range l.leftovers {
		if left.tenant == tenant {
			add(used, left.level)
		}
	}
	return used
}
