package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/work"
)

// State is how far a grant or a manifest has come.
type State string

// The states.
const (
	Applied State = "Applied"
	Pending State = "Pending"
	Failed  State = "Failed"
	// Revoking is the state of something that no spec asks for any more, but that a cluster may still have.
	Revoking State = "Revoking"
	// Unknown means that the cluster's report is stale, or that a binding could not be brought up to date.
	Unknown State = "Unknown"
	// NotYetValid is the state of a grant whose start is yet to come.
	NotYetValid State = validity.ReasonNotYetValid
)

// Grant is some access, and what gives it.
type Grant struct {
	Access
	// Source is "<kind>/<name>", or "<kind>/<namespace>/<name>" for a FleetPermission or an AccessRequest.
	Source string `json:"source"`
	// Object is the binding or AppProject on the cluster, as "<kind>/<name>".
	Object string `json:"object"`
	State  State  `json:"state"`
	Cause  string `json:"cause,omitempty"`
	// NotBefore and ExpiresAt are RFC 3339 times, or empty.
	NotBefore string `json:"notBefore,omitempty"`
	ExpiresAt string `json:"expiresAt,omitempty"`
}

// Audit lists grants.
type Audit struct {
	Grants []Grant `json:"grants"`
	// Unconfirmed names each source that may still give more on a cluster than Grants shows.
	Unconfirmed []UnconfirmedSource `json:"unconfirmed,omitempty"`
	// Unreported names each permission that will give more once its cluster reports the namespaces that it selects.
	Unreported []UnconfirmedSource `json:"unreported,omitempty"`
	// Omissions say what the caller may not list, and where Multi Tenant Operator's objects may give more.
	Omissions []string `json:"omissions,omitempty"`

	readAt time.Time
	// originNamed is that of the snapshot.
	originNamed func(cluster, source string) string
}

// UnconfirmedSource is a source whose last change a cluster has not confirmed.
type UnconfirmedSource struct {
	Cluster string `json:"cluster"`
	Source  string `json:"source"`
	Cause   string `json:"cause"`
}

// Identity picks the grants of a user and of some groups. The zero value picks all grants.
type Identity struct {
	User   string
	Groups []string
}

func (id Identity) picker(knownGroups sets.Set[string]) func(Access) bool {
	if id.User == "" && len(id.Groups) == 0 {
		return func(Access) bool { return true }
	}
	groups, account := knownGroups.Union(sets.New(id.Groups...)), Subject{}
	if namespace, name, err := serviceaccount.SplitUsername(id.User); err == nil {
		account = Subject{rbacv1.ServiceAccountKind, namespace + "/" + name}
		groups.Insert(serviceaccount.MakeGroupNames(namespace)...)
	}
	if id.User == user.Anonymous {
		groups.Insert(user.AllUnauthenticated)
	} else if id.User != "" {
		groups.Insert(user.AllAuthenticated)
	}
	return func(a Access) bool {
		isUser, inGroup := id.User != "" && a.Subject.Name == id.User, groups.Has(a.Subject.Name)
		// Argo CD does not tell users from groups, so only the name counts.
		if strings.HasPrefix(a.Role, projectRoleKind+"/") {
			return isUser || inGroup
		}
		asUser := a.Subject.Kind == rbacv1.UserKind && isUser
		asGroup := a.Subject.Kind == rbacv1.GroupKind && inGroup
		return a.Subject == account || asUser || asGroup
	}
}

// groupsOf returns, by the agent's namespace, the OpenShift Groups that clusters have reported a user in.
func (s *Snapshot) groupsOf(name string) map[string]sets.Set[string] {
	groups := map[string]sets.Set[string]{}
	for _, report := range s.reports {
		for _, group := range report.Status.Groups {
			if name != "" && slices.Contains(group.Users, name) {
				insertAt(groups, report.Namespace, group.Name)
			}
		}
	}
	return groups
}

// Audit returns what the works grant, and what the specs ask for beyond that.
func (s *Snapshot) Audit(of Identity) (Audit, error) {
	p, err := s.plan()
	if err != nil {
		return Audit{}, err
	}
	audit, groups := Audit{Grants: []Grant{}, Unconfirmed: s.checkHubNamespace(), readAt: s.now}, s.groupsOf(of.User)
	audit.Omissions, audit.originNamed = s.Omissions(), s.originNamed
	for _, cluster := range s.clusterNames() {
		picks := of.picker(groups[protocol.AgentNamespace(cluster)])
		for _, grant := range p.grantsOn(cluster) {
			if picks(grant.Access) {
				grant.Source = s.originNamed(cluster, grant.Source)
				audit.Grants = append(audit.Grants, grant)
			}
		}
		audit.Unreported = append(audit.Unreported, p.unansweredOn(cluster)...)
		for _, works := range s.worksOn(cluster) {
			if cause := works.Unconfirmed(); cause != "" && works.Kind != protocol.KindGuard {
				audit.Unconfirmed = append(audit.Unconfirmed, UnconfirmedSource{cluster, s.originOf(sourceOf(works)).source(), cause})
			}
			for _, message := range works.LeftByMTO() {
				audit.Omissions = append(audit.Omissions, fmt.Sprintf("on %s, the namespaces of %s may have access "+
					"from Multi Tenant Operator, which is not listed: %s", cluster, sourceOf(works).source(), message))
			}
		}
	}
	return audit, nil
}

// KeepNamespace drops the grants that do not apply in a namespace. A cluster-wide grant applies in every namespace.
func (a *Audit) KeepNamespace(namespace string) {
	a.Grants = slices.DeleteFunc(a.Grants, func(grant Grant) bool { return grant.Namespace != "" && grant.Namespace != namespace })
}

func grantOf(access Access, source Ref, key work.Key) Grant {
	return Grant{Access: access, Source: source.source(), Object: key.Kind + "/" + key.Name}
}

// grantState is a grant's State and Cause.
type grantState struct {
	state State
	cause string
}

// grantsOn returns a cluster's grants. What the works say of a grant overrides what the specs predict.
func (p *plan) grantsOn(cluster string) []Grant {
	wanted, periods := map[Grant]grantState{}, map[Grant]validity.Period{}
	for _, d := range p.desiredOn(cluster) {
		var skipped map[work.Key]work.Problem
		if works := p.works[cluster][d.source]; works != nil {
			skipped = works.Skipped()
		}
		for _, object := range d.objects {
			period := periodOf(object.Manifest)
			current := p.expectedState(period)
			why := cmp.Or(d.undeliverable, d.blocked[object.Key()], d.unmetNeed(object), skipped[object.Key()].Message)
			if why != "" {
				current = grantState{Failed, why}
			}
			for _, access := range accessIn(cluster, object.Manifest) {
				grant := grantOf(access, d.source, object.Key())
				wanted[grant], periods[grant] = current, period
			}
		}
	}
	delivered, deliveredPeriods := map[Grant]grantState{}, map[Grant]validity.Period{}
	for _, works := range p.worksOn(cluster) {
		source, stale := sourceOf(works), p.stalenessOf(works)
		missingRoles := works.MissingRoles()
		for _, object := range works.Objects() {
			period := periodOf(object.Manifest)
			for _, access := range accessIn(cluster, object.Manifest) {
				grant := grantOf(access, source, object.Key)
				// During a handover both appliers have the object, and it is in force if either has applied it.
				if delivered[grant].state == Applied {
					continue
				}
				expected, isWanted := wanted[grant]
				current := p.stateOfGrant(object, source, isWanted && expected.state != NotYetValid, stale)
				if !isWanted {
					periods[grant] = period
				}
				current = p.withPeriod(current, period, periods[grant])
				if current.state == Applied && missingRoles.Has(access.roleKey()) {
					current.cause = strings.TrimSuffix("it grants nothing until the cluster has that role; "+current.cause, "; ")
				}
				delivered[grant], deliveredPeriods[grant] = current, period
			}
		}
	}
	maps.Copy(wanted, delivered)
	maps.Copy(periods, deliveredPeriods)
	grants := make([]Grant, 0, len(wanted))
	for grant, current := range wanted {
		period := periods[grant]
		grant.NotBefore, grant.ExpiresAt = validity.Format(period.NotBefore), validity.Format(period.ExpiresAt)
		grant.State, grant.Cause = current.state, current.cause
		grants = append(grants, grant)
	}
	slices.SortFunc(grants, func(a, b Grant) int {
		return cmp.Or(a.compare(b.Access), cmp.Compare(a.Source, b.Source), cmp.Compare(a.Object, b.Object))
	})
	return grants
}

func (p *plan) stateOfGrant(object work.ReportedObject, source Ref, wanted bool, stale *work.Problem) grantState {
	exists := p.objects[source] != nil
	switch {
	case object.Leaving && !wanted:
		return grantState{Revoking, "the cluster has yet to confirm that it is gone"}
	case exists && !wanted:
		return grantState{Revoking, "the spec no longer has it, and the hub has yet to withdraw it"}
	case object.Outdated && !object.OtherRole:
		return grantState{Unknown, "whoever had it keeps it, and nobody is added: " + object.Message}
	}
	current := stateOfObject(object, stale)
	if current.cause == "" && !exists && isSource(source.Kind) {
		current.cause = fmt.Sprintf("there is no such %s; its access stays for the grace period", source.Kind)
	}
	return current
}

func stateOfObject(object work.ReportedObject, stale *work.Problem) grantState {
	switch {
	case object.State == work.Failed:
		return grantState{Failed, object.Message}
	case stale != nil:
		return grantState{Unknown, stale.Message}
	case object.State == work.Applied:
		return grantState{state: Applied}
	}
	return grantState{Pending, cmp.Or(object.Message, "the cluster has yet to confirm it")}
}
