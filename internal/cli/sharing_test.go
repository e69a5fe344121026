package cli

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func asksForTeam(name, user string) string {
	return permission("east", name, binds(entry("team", "shop", "view", user)))
}

func TestFilesMayAskForTheIdenticalBinding(t *testing.T) {
	g, files := NewWithT(t), documents(asksForTeam("a", "ana"), asksForTeam("b", "ana"))
	g.Expect(twoClusters.run(t, "check -f a.yaml", "a.yaml", files)).To(HaveField("Code", 0))
	g.Expect(strings.Count(twoClusters.run(t, "render -f a.yaml", "a.yaml", files).Out, "kind: RoleBinding")).To(Equal(1))
}

func TestASharedBindingIsNoConflictAndNoLoss(t *testing.T) {
	g, team := NewWithT(t), binding{"team", "shop", "view", "ana", ""}
	one := twoClusters.with(asksForTeam("a", "ana"), agentWork("east", "ClusterPermission/a", team))
	both := one.with(asksForTeam("b", "ana"), agentWork("east", "ClusterPermission/b", team))

	added := one.run(t, "diff -f b.yaml", "b.yaml", documents(asksForTeam("b", "ana")))
	g.Expect(added.Code).To(BeZero())
	g.Expect(added.Out + added.ErrOut).NotTo(ContainSubstring("held by"))
	g.Expect(one.with(asksForTeam("b", "ana")).run(t, "access").Out).To(ContainSubstring("ClusterPermission/b Pending"))
	g.Expect(both.run(t, "access").Out).To(And(
		ContainSubstring("ClusterPermission/a Applied"), ContainSubstring("ClusterPermission/b Applied")))

	for name, other := range map[string]string{"a": "b", "b": "a"} {
		g.Expect(both.run(t, "diff -f a.yaml", "a.yaml", documents(permission("east", name, binds())))).To(HaveField("Code", 0))
		edited := both.run(t, "diff -f a.yaml", "a.yaml", documents(asksForTeam(name, "ben")))
		g.Expect(edited.Out + edited.ErrOut).To(ContainSubstring("held by ClusterPermission/" + other))
		g.Expect(edited.Out).NotTo(ContainSubstring("User/"))
	}
}
