package cli

import (
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"
)

func TestEachCommandSaysTheSameInJSONAndYAML(t *testing.T) {
	g := NewWithT(t)
	hub := inUse.with(usage(1, "east", "2026-02-27", "atlas", "dev", 100, 0))
	file := permission("east", "new", binds(entry("a-new-binding", "shop", "view", "zoe")))
	for command, want := range map[string]string{
		"render -f a.yaml":                     `"name": "a-new-binding"`,
		"diff -f a.yaml":                       `"name": "zoe"`,
		"access --user ana":                    `"source": "ClusterPermission/fine"`,
		"cost --since 2026-02 --until 2026-02": `"cpuCoreHours": 100`,
		"version":                              `"version": `,
	} {
		inJSON, inYAML := hub.run(t, command+" -o json", "a.yaml", file), hub.run(t, command+" -o yaml", "a.yaml", file)
		g.Expect(inJSON.raw).To(ContainSubstring(want), command)
		if command != "render -f a.yaml" { // its YAML is a stream of documents
			g.Expect(yaml.YAMLToJSON([]byte(inYAML.raw))).To(MatchJSON(inJSON.raw), command)
		}
	}
}
