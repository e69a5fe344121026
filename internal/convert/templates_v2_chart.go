package convert

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/sets"
)

type v2Helm struct {
	Chart struct {
		Repository struct {
			URL     string `json:"url"`
			Name    string `json:"name"`
			Version string `json:"version"`
			Auth    *struct {
				SecretRef struct {
					Name string `json:"name"`
				} `json:"secretRef"`
			} `json:"auth"`
		} `json:"repository"`
	} `json:"chart"`
	ReleaseName    string `json:"releaseName"`
	Version        string `json:"version"`
	ValuesTemplate string `json:"valuesTemplate"`
}

var (
	// valueAction matches an action that only prints one value, and wholeValue a text that is only a placeholder.
	valueAction = regexp.MustCompile(`\{\{ *\.(parameters|instance)\.(\w+) *(\| *quote *)?\}\}`)
	wholeValue  = regexp.MustCompile(`^\$\{(\w+)\}$`)
)

// convertV2Chart returns a chart's settings, or leaves the Template out.
func (c *conversion) convertV2Chart(t *v2Template) fields {
	helm, repository := fields{}, t.spec.Helm.Chart.Repository
	helm.set(fields{"repoUrl": repository.URL, "name": repository.Name, "version": repository.Version}, "chart", "repository")
	if repository.Auth != nil {
		secret := repository.Auth.SecretRef.Name
		for _, key := range []string{"username", "password"} {
			helm.set(fields{"name": secret, "key": key}, "chart", "repository", key)
		}
		c.warn(t.object, "spec.helm.chart.repository.auth", "the hub needs its own Secret %s, with the keys username and password", secret)
	}
	if t.spec.Helm.Version != "v4" {
		c.note(t.object, "spec.helm", "the chart is now rendered by Helm 4")
	}

	// The release is named after the instance by default, and another name would make other objects.
	releases := sets.New[string]()
	for _, instance := range t.instances {
		releases.Insert(instance.name())
	}
	if t.spec.Helm.ReleaseName != "" {
		releases = sets.New(t.spec.Helm.ReleaseName)
	}
	if len(releases) > 1 {
		c.loseWhole(t.object, "spec.helm", "its instances name their releases differently, and a Template has one releaseName")
	} else if len(releases) == 1 {
		helm.set(sets.List(releases)[0], "releaseName")
	}

	values := valueAction.ReplaceAllStringFunc(t.spec.Helm.ValuesTemplate, t.placeholderFor)
	if strings.Contains(values, "{{") || strings.Contains(t.spec.Helm.ValuesTemplate, "${") {
		c.loseWhole(t.object, "spec.helm.valuesTemplate", "a chart's values can only have parameters put in, and this does more")
	} else if values != "" {
		helm.set(withTypedPlaceholders(values), "values")
	}
	return helm
}

// withTypedPlaceholders doubles the braces of each placeholder that is a whole value and has no quotes. Such a value could
// be a number or a boolean, and only so does it stay one. A placeholder inside a longer text stays as it is.
func withTypedPlaceholders(values string) string {
	var root yaml.Node
	_ = yaml.Unmarshal([]byte(values), &root) // The check of the result names values that cannot be parsed.
	lines := strings.Split(values, "\n")
	var visit func(node *yaml.Node)
	visit = func(node *yaml.Node) {
		isPlain := node.Kind == yaml.ScalarNode && node.Style == 0
		if isPlain && wholeValue.MatchString(node.Value) && node.Line <= len(lines) {
			line := []rune(lines[node.Line-1])
			start := min(node.Column-1, len(line))
			typed := wholeValue.ReplaceAllString(node.Value, `"$${{$1}}"`)
			lines[node.Line-1] = string(line[:start]) + strings.Replace(string(line[start:]), node.Value, typed, 1)
		}
		for i, child := range node.Content {
			isKey := node.Kind == yaml.MappingNode && i%2 == 0
			if !isKey {
				visit(child)
			}
		}
	}
	visit(&root)
	return strings.Join(lines, "\n")
}

// placeholderFor turns a match of valueAction into a parameter's placeholder, or returns it as it is.
func (t *v2Template) placeholderFor(written string) string {
	parts := valueAction.FindStringSubmatch(written)
	source, name, isQuoted := parts[1], parts[2], parts[3] != ""
	switch {
	case source == "parameters" && t.declared[name] != nil:
		name = parameterName(name)
	case source == "instance" && name == "name":
		name, t.readsInstanceName = instanceNameParameter, true
	case source != "instance" || name != "namespace":
		return written
	}
	if isQuoted {
		return `"${` + name + `}"`
	}
	return "${" + name + "}"
}
