package apply

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/protocol"
)

// During a handover the klusterlet writes our objects too, and may know of a revocation that has
// not reached us. A dead link takes a while to show, so before we touch such an object the hub
// has to confirm that our work is current.

const confirmLimit = 3 * time.Second

func (c *Controller) noteKlusterlet(key protocol.Key, live *unstructured.Unstructured) {
	if slices.ContainsFunc(live.GetOwnerReferences(), isKlusterlet) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.shared.Insert(key)
	}
}

// giveWay returns a fault if an object is to be left to the klusterlet for now.
func (p *pass) giveWay(ctx context.Context, m *manifest) *fault {
	p.mu.Lock()
	shared := p.shared.Has(m.key)
	p.shared.Delete(m.key) // the klusterlet's next write notes it again
	p.mu.Unlock()
	if !shared || p.confirm(ctx, m) {
		return nil
	}
	p.mu.Lock()
	p.shared.Insert(m.key)
	p.mu.Unlock()
	return &fault{protocol.ReasonInProgress, "it is left to the klusterlet until the hub confirms this work", true}
}

func (p *pass) confirm(ctx context.Context, m *manifest) bool {
	confirmed, asked := p.confirmed[m.work.UID]
	if !asked && p.hubWorks.Err() == nil {
		ctx, cancel := context.WithTimeout(ctx, confirmLimit)
		defer cancel()
		current, err := p.options.Works.Get(ctx, m.work.Name, metav1.GetOptions{})
		confirmed = err == nil && current.UID == m.work.UID && current.Generation == m.work.Generation
		p.confirmed[m.work.UID] = confirmed
	}
	return confirmed
}
