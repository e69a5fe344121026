package clusterpermission

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/work"
)

var noon = time.Date(2030, time.January, 2, 12, 0, 0, 0, time.UTC)

func endingAt(t *testing.T, end time.Time) Input {
	input := parseInput(t, validated)
	input.Permission.CreationTimestamp = metav1.NewTime(noon.Add(-4 * time.Hour))
	validity.Period{ExpiresAt: end}.Annotate(input.Permission)
	return input
}

func TestThePeriodIsOnEveryRoleAndBinding(t *testing.T) {
	g := NewWithT(t)
	input := parseInput(t, `clusterRole: {rules: [$pods]}, clusterRoleBinding: {$ann}`)
	input.Permission.Annotations = map[string]string{protocol.ExpiresAtAnnotation: "2030-01-02 14:00+02", "ttl": "1h"}
	rendered := Render(input)
	g.Expect(rendered.Objects).To(HaveLen(2))
	for _, object := range rendered.Objects {
		g.Expect(object.Manifest.GetAnnotations()).To(Equal(map[string]string{protocol.ExpiresAtAnnotation: "2030-01-02T12:00:00Z"}))
	}

	input.Permission.Annotations = map[string]string{"expires-at": "2030-01-02T12:00:00Z"}
	g.Expect(Render(input).Warnings).To(ConsistOf(HaveField("Field", "metadata.annotations[expires-at]")))

	input.Permission.Annotations = map[string]string{protocol.ExpiresAtAnnotation: "friday"}
	in := appliedInput(input)
	g.Expect(in.rendered.Objects).To(BeEmpty())
	g.Expect(meta.IsStatusConditionTrue(in.status().Conditions, source.ConditionStalled)).To(BeTrue())
}

func TestReadyOutsideThePeriod(t *testing.T) {
	stale := &work.Problem{Reason: work.ReasonAgentSilent, Message: "silent"}
	failure := func(reason string) []work.Problem { return []work.Problem{{Reason: reason, Message: "the cause"}} }
	ended, early := validity.Period{ExpiresAt: noon}, validity.Period{NotBefore: noon.Add(time.Hour)}
	for name, c := range map[string]struct {
		period       validity.Period
		result       work.Result
		before, want string
	}{
		"confirmed":             {ended, work.Result{Gone: true, Announced: true, Stale: stale}, "", "Expired"},
		"unconfirmed":           {ended, work.Result{Announced: true, Stale: stale}, "", "ExpiryUnconfirmed"},
		"not told":              {ended, work.Result{Failures: failure(protocol.ReasonDeliveryFailed)}, "", "RemovalBlocked"},
		"refused":               {ended, work.Result{Announced: true, Failures: failure(work.ReasonRemovalBlocked)}, "", "RemovalBlocked"},
		"given up on":           {ended, work.Result{Gone: true, Failures: failure(work.ReasonClusterDetached)}, "", "ClusterDetached"},
		"left after confirming": {ended, work.Result{Gone: true, Failures: failure(work.ReasonClusterDetached)}, "Expired", "Expired"},
		"early":                 {early, work.Result{Stale: stale}, "", "NotYetValid"},
		"early, with no agent":  {early, work.Result{Failures: failure(work.ReasonAddonNotEnabled)}, "", "AddonNotEnabled"},
		"put off":               {early, work.Result{Removing: true, Waits: failure(work.ReasonProgressing)}, "", "Progressing"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			permission := parseInput(t, twoBindings).Permission
			c.period.Annotate(permission)
			within := timingOf(permission, noon)
			permission.Status.Conditions = []metav1.Condition{{Type: "Ready", Reason: c.before}, metav1.Condition(within)}
			in := statusInput{permission: permission, within: within, rendered: Rendered{Period: c.period}, result: &c.result}
			// ACM's CRD stores no more than this.
			conditions := legacyFieldsOf(in.status()).Conditions
			g.Expect(meta.FindStatusCondition(conditions, "Ready")).To(And(HaveField("Status", metav1.ConditionFalse), HaveField("Reason", c.want)))
			g.Expect(meta.IsStatusConditionFalse(conditions, rbacv1alpha1.ConditionTypeAppliedRBACManifestWork)).To(BeTrue())
			g.Expect(meta.FindStatusCondition(conditions, source.ConditionStalled)).To(BeNil())
			g.Expect(validity.Describes(conditions, permission)).To(BeTrue())
		})
	}
}

func TestAnEarlierEndIsARevocation(t *testing.T) {
	g := NewWithT(t)
	reported := func(end time.Time) *rbacv1alpha1.ClusterPermission {
		permission := endingAt(t, end).Permission
		permission.Status = statusInput{permission: permission, within: timingOf(permission, noon), result: &work.Result{}}.status()
		return permission
	}
	edit := func(from, to time.Time) int {
		before, after := reported(from), reported(from)
		validity.Period{ExpiresAt: to}.Annotate(after)
		return priorityOfPeriod(before, after, noon)
	}
	soon, later, never := noon.Add(10*time.Hour), noon.Add(20*time.Hour), time.Time{}
	g.Expect(edit(never, later)).To(Equal(priority.Revocation))
	g.Expect(edit(later, soon)).To(Equal(priority.Revocation))
	g.Expect(edit(soon, later)).To(Equal(priority.Change))
	g.Expect(edit(soon, never)).To(Equal(priority.Change))
	g.Expect(edit(soon, soon)).To(Equal(priority.Routine))
	g.Expect(priorityOfPeriod(reported(soon), reported(soon), later)).To(Equal(priority.Revocation), "it ended while no hub ran")
}

func TestTheEndIsAnnouncedOnce(t *testing.T) {
	g := NewWithT(t)
	events := record.NewFakeRecorder(10)
	r := &reconciler{events: events}
	permission := endingAt(t, noon).Permission
	store := func(now time.Time) {
		before := permission.Status.Conditions
		permission.Status.Conditions = []metav1.Condition{metav1.Condition(timingOf(permission, now))}
		r.announceEnd(permission, before)
	}
	for _, left := range []time.Duration{2 * time.Hour, time.Hour, time.Minute, 0} {
		store(noon.Add(-left))
	}
	g.Expect(events.Events).To(Receive(Equal("Normal EndsSoon the grant ends at 2030-01-02T12:00:00Z")))
	g.Expect(events.Events).To(BeEmpty())

	permission = endingAt(t, noon).Permission
	permission.Annotations[source.AnnouncedByAnnotation] = "FleetPermission/fleetward/team"
	store(noon.Add(-time.Minute))
	g.Expect(events.Events).To(BeEmpty())
}
