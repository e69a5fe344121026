package cli

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/fleetward/fleetward/internal/shared/validity"
)

const (
	longAgo = "2001-01-01T00:00:00Z"
	farOff  = "2999-01-01T00:00:00Z"
)

// timed returns a permission that lets the user of its own name view a namespace. The status may be empty.
func timed(name, annotations, status string) string {
	flow := permission("east", name, binds(entry(name, "shop", "view", name))+", status: {"+status+"}")
	return strings.Replace(flow, "generation: 1}", "generation: 1, annotations: {"+annotations+"}}", 1)
}

func until(end string) string { return fmt.Sprintf("fleetward.io/expires-at: %q", end) }

// timedWork returns the work of such a permission, sealed as the hub writes it.
func timedWork(name, end string) string {
	flow := agentWork("east", "ClusterPermission/"+name, binding{name: name, namespace: "shop", role: "view", user: name})
	subjects := fmt.Sprintf("subjects: [{kind: User, name: %q}]", name)
	return strings.NewReplacer("namespace: shop},\n\t\t\troleRef", "namespace: shop, annotations: {"+until(end)+"}}, roleRef",
		subjects, "grantsUntilExpiry: {"+subjects+"}").Replace(flow)
}

func reportedFor(times, status, reason string) string {
	return strings.Replace(ready(status, reason, "why"), "[", fmt.Sprintf("[{type: WithinPeriod, message: %q}, ", times), 1)
}

var withAgent = hubWith(managedCluster("east"), addonOn("east"), heartbeat("east", 0))

func TestAccessShowsWhatIsLeft(t *testing.T) {
	end := validity.Format(time.Now().Add(20*time.Hour + 30*time.Minute))
	confirmed := strings.NewReplacer(
		`conditions: [{type: Applied, status: "True"}]`, `conditions: [{type: Applied, status: "False", reason: Ended}]`,
		`observedGeneration: 1}]`, `observedGeneration: 1}, {type: Pruned, status: "True", observedGeneration: 1}]`)
	hub := withAgent.with(
		timed("a-running", until(end), ""), timedWork("a-running", end),
		timed("b-extended", until(farOff), ""), timedWork("b-extended", end),
		timed("c-unconfirmed", until(longAgo), ""), timedWork("c-unconfirmed", longAgo),
		timed("d-early", "fleetward.io/not-before: "+farOff, ""),
		timed("removed-by-the-agent", until(longAgo), ""), confirmed.Replace(timedWork("removed-by-the-agent", longAgo)),
		timed("record", until(longAgo), ""))
	row := func(name, rest string) string {
		return "east shop User/" + name + " ClusterRole/view ClusterPermission/" + name + " " + rest
	}
	g := NewWithT(t)
	g.Expect(hub.run(t, "access")).To(exit(0, lines("CLUSTER NAMESPACE SUBJECT ROLE SOURCE LEFT STATE",
		row("a-running", "20h Applied"),
		row("b-extended", "20h Pending the hub has yet to deliver the change of its end"),
		row("c-unconfirmed", "0s Revoking it ended at "+longAgo+", and the cluster has yet to confirm that it is gone"),
		row("d-early", "- NotYetValid it starts at "+farOff))))
	g.Expect(hub.run(t, "access --user a-running -o csv").Out).To(HaveSuffix(",Applied,,," + end + "\n"))
	g.Expect(hubWith(managedCluster("east"), timed("a", until(end), "")).run(t, "access").Out).
		To(ContainSubstring("Failed only the agent can enforce an end"))
}

func TestDiffShowsAChangeOfTheEnd(t *testing.T) {
	const sooner = "2998-01-01T00:00:00Z"
	for _, c := range []struct{ before, after, want string }{
		{"", until(farOff), "~ east shop User/a ClusterRole/view ClusterPermission/a until " + farOff + " (was without end)"},
		{until(sooner), until(farOff), "until " + farOff + " (was until " + sooner + ")"},
		{until(longAgo), until(farOff), "+ east shop User/a ClusterRole/view ClusterPermission/a until " + farOff},
		{until(farOff), until(longAgo), "- east shop User/a"},
		{until(farOff), until("friday"), "- east shop User/a"},
	} {
		got := withAgent.with(timed("a", c.before, "")).run(t, "diff -f a.yaml", "a.yaml", documents(timed("a", c.after, "")))
		NewWithT(t).Expect(got).To(And(HaveField("Code", 1), HaveField("Out", ContainSubstring(c.want))))
	}
	started := until(farOff) + `, fleetward.io/not-before: "` + longAgo + `"`
	got := withAgent.with(timed("a", until(farOff), "")).run(t, "diff -f a.yaml", "a.yaml", documents(timed("a", started, "")))
	NewWithT(t).Expect(got).To(exit(0, ""))
}

func TestCheckAndRenderKnowTheAnnotations(t *testing.T) {
	g := NewWithT(t)
	run := func(command, annotations string) result {
		return hubWith().run(t, command+" -f a.yaml", "a.yaml", documents(timed("a", annotations, "")))
	}
	g.Expect(run("check", until("2999-01-01"))).To(And(HaveField("Code", 1), HaveField("Out", ContainSubstring("has no time of day"))))
	g.Expect(run("check", `fleetward.io/expiry: "x"`)).To(And(HaveField("Code", 1), HaveField("Out", ContainSubstring("no such annotation"))))
	g.Expect(run("check", until(longAgo))).To(And(HaveField("Code", 0), HaveField("Out", ContainSubstring("it ended at"))))
	g.Expect(run("render", until(longAgo))).To(exit(0, ""))
	g.Expect(run("render", until(farOff)).Out).To(And(ContainSubstring(until(farOff)), ContainSubstring("subjects:")))
}

func TestStatusTakesAnExpiredRecordForNoFailure(t *testing.T) {
	g := NewWithT(t)
	record := timed("a", until(longAgo), reportedFor("until "+longAgo, "False", "Expired"))
	g.Expect(withAgent.with(record).run(t, "status")).
		To(exit(0, lines("ClusterPermission/east/a Expired why", "0 of 1 source ready, 1 expired or yet to start")))
	for _, outdated := range []string{
		timed("a", until(farOff), reportedFor("until "+longAgo, "False", "Expired")),
		timed("a", until(farOff), ready("True", "Applied", "")),
		timed("a", until(longAgo), reportedFor("until "+longAgo, "True", "Applied")),
	} {
		g.Expect(withAgent.with(outdated).run(t, "status")).To(And(HaveField("Code", 1), HaveField("Out", ContainSubstring("NotObserved"))))
	}
}
