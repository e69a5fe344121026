package render

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
)

func TestRestrictionChanges(t *testing.T) {
	hosts := func(fields string) string { return "hostValidationConfig: {" + fields + "}" }
	const evicts, wildcards = `priority class "system-node-critical", whose pods evict all others`, "wildcard hosts, and rules with no host"
	for _, c := range []struct {
		before, after string
		want          []string
	}{
		{"", "storageClasses: {}, serviceAccounts: {}, podPriorityClasses: {}", nil},
		{"storageClasses: {allowed: [a, b]}", "storageClasses: {allowed: [b, a, Invalid]}", nil},
		{"", `storageClasses: {allowed: [a, ""]}`, []string{`refused every storage class but "", "a"`}},
		{"ingressClasses: {allowed: [a, b]}", "ingressClasses: {allowed: [b, c]}", []string{`refused ingress class "a"`, `allowed ingress class "c"`}},
		{"storageClasses: {allowed: [a]}", "storageClasses: {allowed: []}", []string{"unprotected every storage class"}},
		{"imageRegistries: {allowed: [a.io]}", "imageRegistries: {allowed: []}", []string{`refused registry "a.io"`}},
		{"", "imageRegistries: {}", []string{"refused every registry"}},
		{"", "podPriorityClasses: {allowed: [a, system-node-critical]}", []string{"unprotected " + evicts, `refused every ordinary priority class but "a"`}},
		{"podPriorityClasses: {allowed: [system-node-critical]}", "", []string{"refused " + evicts, "unprotected every ordinary priority class"}},
		{"serviceAccounts: {denied: [a]}", "serviceAccounts: {denied: [b]}", []string{`refused service account "b"`, `allowed service account "a"`}},
		{"serviceAccounts: {denied: [a]}", "serviceAccounts: {denied: [Invalid]}", []string{"unprotected every service account"}},
		{"", hosts("allowed: [a], allowedRegex: b+"), []string{`refused every host but "a" and those that match "b+"`}},
		{"", hosts("denyWildcards: true"), []string{"refused " + wildcards}},
		{hosts("allowed: [a]"), "", []string{"unprotected every host"}},
		{hosts("allowed: [a, b], allowedRegex: b+"), hosts("allowed: [c], allowedRegex: b+"), []string{`refused host "a"`, `allowed host "c"`}},
		{hosts("allowedRegex: a+"), hosts("allowedRegex: b+"), []string{`refused unlisted hosts that match "a+" and not "b+"`, `allowed hosts that match "b+"`}},
		{hosts("allowedRegex: a+"), hosts("allowedRegex: a("), []string{`refused unlisted hosts that match "a+"`}},
		{hosts("allowed: [a], denyWildcards: true"), hosts("denyWildcards: true"), []string{"unprotected every host that is no wildcard"}},
		{hosts(`allowed: ["*.a"], denyWildcards: true`), hosts(`allowed: ["*.a"]`), []string{`allowed host "*.a"`}},
		{hosts("allowedRegex: .*a, denyWildcards: true"), hosts("allowedRegex: .*a"), []string{"unprotected wildcard hosts that match the pattern"}},
		{"", "namespacePolicy: {max: 0, requirePrefix: true}", []string{
			"refused new namespaces without the tenant's prefix", "refused new namespaces beyond 0 on a cluster"}},
		{"namespacePolicy: {max: 2}", "namespacePolicy: {max: 1}", []string{"refused new namespaces beyond 1 on a cluster"}},
		{"namespacePolicy: {max: 1}", "namespacePolicy: {max: 2}", []string{"allowed up to 2 namespaces on a cluster, in place of 1"}},
		{"namespacePolicy: {max: 1, requirePrefix: true}", "", []string{
			"unprotected new namespaces without the tenant's prefix", "unprotected any number of namespaces"}},
	} {
		var got []string
		for _, change := range RestrictionChanges(Compile(atlas(t, c.before, "")), Compile(atlas(t, c.after, ""))) {
			got = append(got, fmt.Sprintf("%s %s", change.Effect, change.What))
		}
		NewWithT(t).Expect(got).To(Equal(c.want), "from %s to %s", c.before, c.after)
	}
}
