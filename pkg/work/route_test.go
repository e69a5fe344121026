package work

import (
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestRouteFollowsIntent(t *testing.T) {
	enabled := func(namespace namespaceState) standing {
		return standing{cluster: present, addon: present, namespace: namespace}
	}
	for name, c := range map[string]struct {
		standing  standing
		usedAgent bool
		want      route
		obstacle  string
	}{
		"no addon":                   {standing: standing{cluster: present}, want: route{target: Klusterlet, open: true}},
		"addon":                      {standing: enabled(namespaceReady), want: route{target: Agent, open: true}},
		"a silent agent keeps it":    {standing: standing{cluster: present, addon: present, namespace: namespaceReady, agentSilent: true, unreachable: "x"}, want: route{target: Agent, open: true}},
		"namespace not there yet":    {standing: enabled(namespaceMissing), want: route{target: Agent}, obstacle: ReasonProgressing},
		"somebody else's namespace":  {standing: enabled(namespaceForeign), want: route{target: Agent, failure: true}, obstacle: ReasonAgentNamespaceConflict},
		"a cluster took the name":    {standing: enabled(namespaceTaken), want: route{target: Agent, evict: true, failure: true}, obstacle: ReasonAgentNamespaceConflict},
		"addon being disabled":       {standing: standing{cluster: present, addon: deleting, namespace: namespaceReady}, usedAgent: true, want: route{target: Klusterlet, open: true}},
		"addon disabled, overdue":    {standing: standing{cluster: present, addon: deleting, overdue: true}, want: route{target: Klusterlet, open: true, giveUp: true}},
		"addon seen off":             {standing: standing{cluster: present, disabled: true}, usedAgent: true, want: route{target: Klusterlet, open: true}},
		"addon not restored yet":     {standing: standing{cluster: present}, usedAgent: true, want: route{target: Agent}, obstacle: ReasonAddonMissing},
		"only the namespace is back": {standing: standing{cluster: present, namespace: namespaceReady}, want: route{target: Agent, open: true}},
		"addon never came back":      {standing: standing{cluster: present, graceOver: true}, usedAgent: true, want: route{target: Klusterlet, open: true}},
		"cluster not restored yet":   {standing: standing{addon: present}, usedAgent: true, want: route{target: Agent, failure: true}, obstacle: ReasonClusterNotFound},
		"cluster being detached":     {standing: standing{cluster: deleting, addon: deleting}, want: route{revoke: true, failure: true}, obstacle: ReasonClusterDetached},
		"addon deleted, no cluster":  {standing: standing{addon: deleting}, want: route{revoke: true, failure: true}, obstacle: ReasonClusterNotFound},
		"cluster never came back":    {standing: standing{graceOver: true, overdue: true}, want: route{revoke: true, giveUp: true, failure: true}, obstacle: ReasonClusterNotFound},
	} {
		got, obstacle := routeFor(c.standing, c.usedAgent), ""
		if got.obstacle != nil {
			obstacle, got.obstacle = got.obstacle.Reason, nil
		}
		if got != c.want || obstacle != c.obstacle {
			t.Errorf("%s: got %+v and %q, want %+v and %q", name, got, obstacle, c.want, c.obstacle)
		}
	}
}

func TestTimers(t *testing.T) {
	now := time.Unix(1e9, 0)
	ago := func(minutes time.Duration) time.Time { return now.Add(-minutes * time.Minute) }
	for name, c := range map[string]struct {
		timing timing
		want   standing
		next   time.Duration
	}{
		"heard lately":      {timing{heardUntil: ago(-1)}, standing{}, time.Minute},
		"never heard":       {timing{}, standing{agentSilent: true}, 0},
		"within the grace":  {timing{missingSince: ago(59)}, standing{agentSilent: true}, time.Minute},
		"past the grace":    {timing{missingSince: ago(61)}, standing{agentSilent: true, graceOver: true}, 4 * time.Minute},
		"and then too long": {timing{missingSince: ago(65)}, standing{agentSilent: true, graceOver: true, overdue: true}, 0},
		"leaving":           {timing{deletedAt: ago(2), heardUntil: ago(-9)}, standing{}, 3 * time.Minute},
		"leaving too long":  {timing{deletedAt: ago(5), heardUntil: ago(-9)}, standing{overdue: true}, 9 * time.Minute},
	} {
		var got standing
		if next := got.applyTimers(c.timing, Options{GracePeriod: time.Hour, LeaveTimeout: 5 * time.Minute}, now); got != c.want || next != c.next {
			t.Errorf("%s: got %+v, next in %s; want %+v, next in %s", name, got, next, c.want, c.next)
		}
	}
}

func TestAnAgentsClockDoesNotKeepItAlive(t *testing.T) {
	written := time.Unix(1e9, 0)
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{{Manager: "fleetward", Time: &metav1.Time{Time: written}}}},
		Spec:       coordinationv1.LeaseSpec{RenewTime: &metav1.MicroTime{Time: written.Add(24 * time.Hour)}, LeaseDurationSeconds: new(int32(60))},
	}
	if got := HeardUntil(lease).Sub(written); got != 61*time.Second {
		t.Errorf("heard for %s after the write, want 61s", got)
	}
}

func TestOnlyAClusterSeenDeletedIsGoneAtOnce(t *testing.T) {
	for name, c := range map[string]struct {
		history            []presence
		detaching, overdue bool
	}{
		"vanished":         {[]presence{present, missing}, false, false},
		"deleted":          {[]presence{present, deleting, missing}, true, false},
		"deleted long ago": {[]presence{deleting, missing, missing, missing}, true, true},
		"joined again":     {[]presence{deleting, missing, present, missing}, false, false},
	} {
		state, now := &clusterState{}, time.Unix(1e9, 0)
		for _, cluster := range c.history {
			current := standing{cluster: cluster, addon: present}
			state.applyHistory(&current, now, Options{GracePeriod: time.Hour, LeaveTimeout: 5 * time.Minute}, now)
			state.last, now = current, now.Add(2*time.Minute)
		}
		if state.last.detaching() != c.detaching || state.last.overdue != c.overdue {
			t.Errorf("%s: got %+v", name, state.last)
		}
	}
}
