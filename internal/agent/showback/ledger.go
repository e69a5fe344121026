package showback

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/sets"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/protocol"
)

// Times are Unix seconds, and a day is the time at which it starts in UTC.
const daySeconds = 24 * 60 * 60

func dayOf(second int64) int64 { return second - second%daySeconds }

func dateOf(day int64) string { return time.Unix(day, 0).UTC().Format(time.DateOnly) }

// ledger integrates rates over time. It is told the time, and is not safe for concurrent use.
type ledger struct {
	cluster string
	days    map[int64]*tally
	spaces  map[string]*space

	// While blind, time is unmetered. That has been recorded up to blindSince.
	blind      bool
	blindSince int64
	// inherited are the tenants that were metered when the last agent stopped.
	inherited []string
}

// space is a metered namespace, whose usage has been recorded up to since.
type space struct {
	tenant string
	rate   usage
	since  int64
}

// tally is a sheet in the making.
type tally struct {
	epoch    string
	sequence int64
	tenants  map[string]*account
	named    int
	// changed is true when sequence is behind the content, and unsaved when the checkpoint is.
	changed, unsaved bool
	// received is the last revision that the hub confirmed.
	received string
}

type account struct {
	unmetered  int64
	namespaces map[string]usage
}

func newLedger(cluster string, now int64) *ledger {
	return &ledger{cluster: cluster, days: map[int64]*tally{}, spaces: map[string]*space{}, blind: true, blindSince: now}
}

func (l *ledger) tallyOf(day int64) *tally {
	if l.days[day] == nil {
		l.days[day] = &tally{epoch: rand.String(8), tenants: map[string]*account{}}
	}
	return l.days[day]
}

func (t *tally) accountOf(tenant string) *account {
	room := fleetwardv1alpha1.MaxUsageTenants
	if t.tenants[fleetwardv1alpha1.UsageOther] != nil {
		room++
	}
	if t.tenants[tenant] == nil && len(t.tenants) >= room {
		tenant = fleetwardv1alpha1.UsageOther
	}
	if t.tenants[tenant] == nil {
		t.tenants[tenant] = &account{namespaces: map[string]usage{}}
	}
	t.changed = true
	return t.tenants[tenant]
}

func (t *tally) add(tenant, namespace string, rate usage, seconds int64) {
	a := t.accountOf(tenant)
	if _, known := a.namespaces[namespace]; !known && namespace != fleetwardv1alpha1.UsageOther {
		if t.named < fleetwardv1alpha1.MaxUsageNamespaces {
			t.named++
		} else {
			namespace = fleetwardv1alpha1.UsageOther
		}
	}
	a.namespaces[namespace] = plus(a.namespaces[namespace], rate, seconds)
}

// spread cuts a span at each midnight. A clock that was set back yields nothing.
func (l *ledger) spread(from, to int64, record func(t *tally, seconds int64)) {
	for from = max(from, to-protocol.UsageBacklogDays*daySeconds); from < to; {
		end := min(to, dayOf(from)+daySeconds)
		record(l.tallyOf(dayOf(from)), end-from)
		from = end
	}
}

func (l *ledger) settleSpace(now int64, name string, s *space) {
	if !l.blind && s.rate != (usage{}) {
		l.spread(s.since, now, func(t *tally, seconds int64) { t.add(s.tenant, name, s.rate, seconds) })
	}
	s.since = now
}

func (l *ledger) settleBlindness(now int64) {
	if l.blind && now > l.blindSince {
		for _, tenant := range l.metering() {
			l.spread(l.blindSince, now, func(t *tally, seconds int64) { t.accountOf(tenant).unmetered += seconds })
		}
	}
	l.blindSince = now
}

// settle records everything up to now.
func (l *ledger) settle(now int64) {
	l.settleBlindness(now)
	for name, s := range l.spaces {
		l.settleSpace(now, name, s)
	}
}

// metering returns the tenants that are metered, or should be, sorted.
func (l *ledger) metering() []string {
	tenants := sets.New(l.inherited...)
	for _, s := range l.spaces {
		tenants.Insert(s.tenant)
	}
	return sets.List(tenants)
}

// set says what a namespace requests from now on. With no tenant it is no longer metered.
func (l *ledger) set(now int64, namespace, tenant string, rate usage) {
	l.settleBlindness(now)
	if s := l.spaces[namespace]; s != nil {
		l.settleSpace(now, namespace, s)
	}
	if delete(l.spaces, namespace); tenant != "" {
		l.spaces[namespace] = &space{tenant, rate, now}
	}
}

// setBlind says whether the rates can be believed from now on.
func (l *ledger) setBlind(now int64, blind bool) {
	if blind == l.blind {
		return
	}
	l.settle(now)
	if l.blind = blind; !blind {
		l.inherited = nil
	}
}

// sheet returns a day as it stands, under a new sequence if it has changed.
func (l *ledger) sheet(day int64) fleetwardv1alpha1.UsageSheet {
	t := l.days[day]
	if t.changed {
		t.sequence++
		t.changed = false
	}
	sheet := fleetwardv1alpha1.UsageSheet{Format: fleetwardv1alpha1.UsageFormat, Cluster: l.cluster, Day: dateOf(day), Epoch: t.epoch, Sequence: t.sequence}
	for _, name := range slices.Sorted(maps.Keys(t.tenants)) {
		a := t.tenants[name]
		tenant := fleetwardv1alpha1.TenantUsage{Name: name, UnmeteredSeconds: a.unmetered}
		for _, namespace := range slices.Sorted(maps.Keys(a.namespaces)) {
			tenant.Namespaces = append(tenant.Namespaces, fleetwardv1alpha1.NamespaceUsage{Name: namespace, Usage: a.namespaces[namespace]})
		}
		sheet.Tenants = append(sheet.Tenants, tenant)
	}
	return sheet
}

// restore takes a day up where a checkpoint left it. Days must come oldest first.
func (l *ledger) restore(day int64, saved *checkpoint) {
	t := l.tallyOf(day)
	for _, tenant := range saved.Sheet.Tenants {
		t.accountOf(tenant.Name).unmetered += tenant.UnmeteredSeconds
		for _, namespace := range tenant.Namespaces {
			t.add(tenant.Name, namespace.Name, namespace.Usage, 1)
		}
	}
	t.epoch, t.sequence, t.received, t.changed = saved.Sheet.Epoch, saved.Sheet.Sequence, saved.Received, false
	l.blindSince, l.inherited = saved.Through, saved.Metering
}
