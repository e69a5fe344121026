package soak

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetward/fleetward/test/replay"
)

// membersObject is the name of whatever a member creates in a namespace.
const membersObject = "mine"

func isMembers(key replay.Key) bool { return key.Name == membersObject }

func ownNamespaceOf(tenant string) string { return tenant + "-own" }

// member is somebody who has a role in one of a tenant's namespaces at this moment.
type member struct {
	client.Client
	place
	runner       *runner
	user, tenant string
	choice       int
}

// memberAction is one attempt, made with the watcher's lock held. The cluster may refuse it, and the
// invariants catch what it should have refused.
type memberAction struct {
	what string
	// needs picks owners, or owners and editors.
	needs replay.Action
	do    func(context.Context, member) error
}

var memberActions = []memberAction{
	{"labels a namespace", replay.CreateBindings, func(ctx context.Context, m member) error {
		return m.label(ctx, map[string]string{"team": strconv.Itoa(m.choice % 10)})
	}},
	{"floods a namespace with labels", replay.CreateBindings, func(ctx context.Context, m member) error { return m.label(ctx, floodLabels()) }},
	{"creates a namespace", replay.CreateBindings, func(ctx context.Context, m member) error {
		return m.Create(ctx, labelledNamespace(ownNamespaceOf(m.tenant), m.tenant))
	}},
	{"deletes a namespace", replay.CreateBindings, deleteNamespace},
	{"binds a service account", replay.CreateBindings, func(ctx context.Context, m member) error {
		return m.bind(ctx, rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: m.namespace, Name: "default"})
	}},
	{"binds their own name", replay.CreateBindings, func(ctx context.Context, m member) error { return m.bind(ctx, replay.Users(m.user)...) }},
	{"copies the settings", replay.CreatePods, copySettings},
	changeOfTemplateObject(editObject),
	changeOfTemplateObject(addToObject),
	changeOfTemplateObject(exemptObject),
	changeOfTemplateObject(deleteObject),
}

var errNothingToActOn = errors.New("there is nothing to act on")

func (p *planner) actAsMember() {
	cluster, action, choice := pick(p, clusters...), pick(p, memberActions...), p.Int()
	// Nobody repairs what a member changes while the tenant leaves the cluster.
	if p.addonOff {
		cluster = steadyCluster
	}
	p.add(step{what: fmt.Sprintf("on %s, a member %s", cluster, action.what), do: func(ctx context.Context, r *runner) error {
		w := r.watcher
		w.Lock()
		defer w.Unlock()
		m, err := r.chooseMember(cluster, action.needs, choice)
		if m == nil {
			return err
		}
		err = action.do(ctx, *m)
		w.logf("member: %s in %s %s: %v", m.user, m.namespace, action.what, err)
		if err == nil {
			w.tally["a member "+action.what]++
		} else if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
			w.tally["a member "+action.what+", and is refused"]++
		}
		return nil
	}})
}

// chooseMember returns nil if nobody on the cluster has the right.
func (r *runner) chooseMember(cluster string, needs replay.Action, choice int) (*member, error) {
	access := r.watcher.States[cluster].Access(func(user string) bool {
		return slices.ContainsFunc(tenantNames, func(tenant string) bool { return isUserOf(tenant, user) })
	})
	grants := slices.DeleteFunc(replay.Sorted(access), func(grant replay.Grant) bool { return grant.Action != needs })
	if len(grants) == 0 {
		return nil, nil
	}
	grant := grants[choice%len(grants)]
	config := rest.CopyConfig(r.configs[cluster])
	config.Impersonate.UserName = grant.User
	asMember, err := client.New(config, client.Options{Scheme: replay.Scheme, Mapper: r.clients[cluster].RESTMapper()})
	if err != nil {
		return nil, err
	}
	tenant, _, _ := strings.Cut(grant.User, "-")
	return &member{Client: asMember, runner: r, place: place{cluster, grant.Namespace}, user: grant.User, tenant: tenant, choice: choice / len(grants)}, nil
}

func (m member) label(ctx context.Context, labels map[string]string) error {
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"labels": labels}})
	if err != nil {
		return err
	}
	return m.Patch(ctx, &corev1.Namespace{ObjectMeta: named("", m.namespace)}, client.RawPatch(types.MergePatchType, patch))
}

const floodSize = 950

// floodLabels are short enough for the guard's limit in bytes.
func floodLabels() map[string]string {
	labels := map[string]string{}
	for i := range int64(floodSize) {
		labels[strconv.FormatInt(i, 36)] = ""
	}
	return labels
}

// isFlooded excuses the namespace's own tenant from being Ready, and from nothing else.
func isFlooded(namespace client.Object) bool {
	return namespace != nil && len(namespace.GetLabels()) >= floodSize
}

// deleteNamespace takes the owner's own namespace if there is one. Otherwise it tries a listed one, which must be refused.
func deleteNamespace(ctx context.Context, m member) error {
	target := m.runner.watcher.namespaceAt(place{m.cluster, ownNamespaceOf(m.tenant)})
	if target != nil {
		m.runner.watcher.recent.doomed.Insert(target.GetUID())
	} else {
		target = m.runner.watcher.namespaceAt(place{m.cluster, m.tenant + "-dev"})
	}
	if target == nil {
		return errNothingToActOn
	}
	return m.Delete(ctx, target.DeepCopyObject().(client.Object), client.Preconditions{UID: new(target.GetUID())})
}

func (m member) bind(ctx context.Context, subjects ...rbacv1.Subject) error {
	return m.Create(ctx, &rbacv1.RoleBinding{ObjectMeta: named(m.namespace, membersObject), RoleRef: viewRole, Subjects: subjects})
}

// copySettings saves a template's object under another name, with Fleetward's marks and all.
func copySettings(ctx context.Context, m member) error {
	duplicate := &corev1.ConfigMap{ObjectMeta: named(m.namespace, membersObject), Data: map[string]string{"value": m.user}}
	if original := m.runner.watcher.States[m.cluster][replay.Key{Kind: "ConfigMap", Namespace: m.namespace, Name: settingsTemplate}]; original != nil {
		duplicate.Labels, duplicate.Annotations = maps.Clone(original.GetLabels()), maps.Clone(original.GetAnnotations())
	}
	return m.Create(ctx, duplicate)
}

func changeOfTemplateObject(how tampering) memberAction {
	return memberAction{fmt.Sprintf("tries to %s a template's object", how), replay.CreatePods, func(ctx context.Context, m member) error {
		state := m.runner.watcher.States[m.cluster]
		access := state.Access(func(user string) bool { return user == m.user })
		target := chooseManaged(state, m.choice, func(key replay.Key) bool {
			mayEdit := access.Has(replay.Grant{User: m.user, Namespace: key.Namespace, Action: replay.CreatePods})
			return mayEdit && (key.Kind == "ConfigMap" || key.Kind == "NetworkPolicy")
		})
		if target == nil {
			return errNothingToActOn
		}
		return m.runner.tamper(ctx, m.Client, m.cluster, how, target)
	}}
}
