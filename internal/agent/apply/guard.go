package apply

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/internal/text"
)

const (
	guardSource = protocol.KindGuard + "/" + protocol.GuardName
	// probeInterval is a fraction of how often the API server takes in new policies.
	probeInterval = 200 * time.Millisecond
)

var probedBinding = protocol.Key{Group: registrationv1.GroupName, Kind: "ValidatingAdmissionPolicyBinding", Name: protocol.NamespacePolicy}

// completeGuard adds to one of the guard's manifests what only the agent knows.
func (p *pass) completeGuard(m *manifest) {
	// Should the agent be removed while it is down, no policy or webhook may outlive it.
	p.subscription.follow(protocol.RBACKey(protocol.KindClusterRole, "", protocol.AgentRole))
	if role, found := p.subscription.presence(rbacResources[0]).Get("", protocol.AgentRole); found {
		m.object.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: protocol.KindClusterRole, Name: protocol.AgentRole, UID: role.UID}})
	}
	webhooks, _ := m.object.Object["webhooks"].([]any)
	for _, item := range webhooks {
		webhook, _ := item.(map[string]any)
		path, _, _ := unstructured.NestedString(webhook, "clientConfig", "service", "path")
		config, err := p.options.Webhook(path)
		if err == nil && path != "" {
			webhook["clientConfig"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(&config)
		}
		if errors.Is(err, ErrWebhookStarting) {
			m.refusal = &fault{protocol.ReasonInProgress, err.Error(), true}
		} else if err != nil {
			m.refusal = &fault{protocol.ReasonApplyFailed, err.Error(), true}
		}
	}
	completed, _ := json.Marshal(m.object.Object) // it was decoded from JSON
	protocol.SetAnnotation(m.object, hashAnnotation, text.Hash(string(completed)))
}

// ErrWebhookStarting is what Options.Webhook returns until its first attempt to serve has ended.
var ErrWebhookStarting = errors.New("the agent's webhook is starting")

// probe returns a fault until the namespace policy has been seen to refuse a request.
func (p *pass) probe(ctx context.Context, m *manifest) *fault {
	seen := string(m.live.GetUID())
	for _, key := range m.needs {
		seen += string(p.holdings[key].uid)
	}
	if p.memory.probed == seen {
		return nil
	}
	sample := &unstructured.Unstructured{}
	sample.SetGroupVersionKind(namespaceResource.GroupVersion().WithKind(namespaceResource.kind))
	sample.SetGenerateName("fleetward-probe-")
	sample.SetLabels(map[string]string{protocol.ProbeLabel: "true"})
	_, err := p.watches.dynamic.Resource(namespaceResource.GroupVersionResource).Create(ctx, sample, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	switch {
	case err != nil && strings.Contains(err.Error(), protocol.ProbeAnswer):
		p.memory.probed, p.memory.probingSince = seen, time.Time{}
		return nil
	case p.memory.probingSince.IsZero():
		p.memory.probingSince = p.options.Clock.Now()
	}
	if p.options.Clock.Since(p.memory.probingSince) < time.Minute {
		p.wakeAfter(probeInterval)
		return faultf(protocol.ReasonInProgress, "the API server has yet to enforce the policy")
	}
	f := &fault{protocol.ReasonUnhealthy, "the API server does not enforce the policy; is the admission plugin ValidatingAdmissionPolicy enabled?", true}
	if err != nil {
		f.message = "the policy cannot be tried out: " + err.Error()
	}
	return f
}

// guardsRole reports whether an object is a policy that must outlast a role which is still there.
func (p *pass) guardsRole(key protocol.Key) bool {
	if p.source != guardSource || !strings.HasPrefix(key.Kind, "ValidatingAdmissionPolicy") {
		return false
	}
	for held := range p.holdings {
		if held.IsRole() && p.desired[held] == nil {
			return true
		}
	}
	return false
}

// guardTopic fires when the guard comes into force.
type guardTopic struct{}

// noteGuard goes by the guard's roles, which wait for all else that matters.
func (p *pass) noteGuard() {
	roles, failed := 0, false
	for key, m := range p.desired {
		if key.IsRole() {
			roles, failed = roles+1, failed || m.fault != nil
		}
	}
	if inForce := roles > 0 && !failed; !p.guarded.Swap(inForce) && inForce {
		p.watches.publish(guardTopic{})
	}
}

// awaitGuard holds back a tenant's new members, who could otherwise make bindings that outlive their own.
func (p *pass) awaitGuard() *fault {
	if p.subscription.follow(guardTopic{}); p.guarded.Load() {
		return nil
	}
	return faultf(protocol.ReasonInProgress, "it waits for the tenants' guard")
}
