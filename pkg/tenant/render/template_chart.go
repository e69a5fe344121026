package render

import (
	"bufio"
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/fleetward/fleetward/api/tenantoperator/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/chart"
	"github.com/fleetward/fleetward/internal/hub/lint"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// This file checks a Template's helm, and fills it in to make a release. The file template_chart_use.go puts the
// release's objects into a namespace.

const (
	chartField      = "resources.helm"
	repositoryField = chartField + ".chart.repository"

	// maxValuesBytes limits the values and setValues as they are written, and also what parameters add to them.
	maxValuesBytes      = 128 << 10
	maxReleaseNameBytes = 53
)

var (
	chartName   = regexp.MustCompile(`^\w[\w.-]{0,249}$`)
	chartDigest = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
	// fixedHost matches an address whose scheme and host have no parameter.
	fixedHost = regexp.MustCompile(`^\w+://[^/$]+(/|$)`)
	// setSyntax escapes the characters that mean something to helm's --set.
	setSyntax = strings.NewReplacer(`\`, `\\`, `,`, `\,`, `{`, `\{`, `}`, `\}`, `=`, `\=`, `.`, `\.`, `[`, `\[`)
)

// chartSpec is a Template's helm. Its text may contain parameters.
type chartSpec struct {
	source      chart.Source
	releaseName string
	values      map[string]any
	setValues   []v1alpha1.HelmSetValue
}

// checkChart reads a Template's helm, which may be nil.
func (t *Template) checkChart(templateName string, given *v1alpha1.Helm) {
	if given == nil {
		return
	}
	repository := given.Chart.Repository
	t.chart = &chartSpec{releaseName: cmp.Or(given.ReleaseName, templateName), setValues: given.SetValues, source: chart.Source{
		URL: repository.RepoURL, Name: repository.Name, Version: string(repository.Version),
		Digest: repository.Digest, CABundle: repository.CABundle,
		Username: t.checkSecretKey("username", repository.Username), Password: t.checkSecretKey("password", repository.Password),
	}}
	fault := func(field, message string) { t.Faultf(field, ReasonInvalidTemplate, "%s", message) }
	for _, problem := range chartProblems(t.chart.source, t.chart.releaseName) {
		// A field that has a parameter is checked once it is filled in.
		if !parameterReference.MatchString(problem.value) {
			fault(problem.field, problem.message)
		}
	}
	if (repository.Username == nil) != (repository.Password == nil) {
		fault(repositoryField, "it needs both a username and a password, or neither")
	}
	if repository.Password != nil && parameterReference.MatchString(repository.RepoURL) && !fixedHost.MatchString(repository.RepoURL) {
		fault(repositoryField+".repoUrl", "with credentials, its host cannot have a parameter, or an instance could choose who gets them")
	}
	if repository.CABundle != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(repository.CABundle)) {
		fault(repositoryField+".caBundle", "it has no certificate in PEM")
	}
	for i, set := range given.SetValues {
		if set.Name == "" || parameterReference.MatchString(set.Name) {
			fault(lint.Item(chartField+".setValues", i)+".name", "it must be a value's path, with no parameter")
		}
	}

	err := fmt.Errorf("with setValues, it is over %d KiB", maxValuesBytes>>10)
	if len(given.Values)+text.JSONSize(given.SetValues) <= maxValuesBytes {
		t.chart.values, err = parseValues(given.Values)
	}
	if err != nil {
		fault(chartField+".values", err.Error())
	}
}

func (t *Template) checkSecretKey(field string, given *v1alpha1.SecretKey) chart.SecretKey {
	if given == nil {
		return chart.SecretKey{}
	}
	problems := slices.Concat(validation.IsDNS1123Subdomain(given.Name), validation.IsConfigMapKey(given.Key))
	if given.Namespace != "" {
		problems = append(problems, validation.IsDNS1123Label(given.Namespace)...)
	}
	if len(problems) > 0 {
		t.Faultf(repositoryField+"."+field, ReasonInvalidTemplate, "it must name a key of a Secret, with no parameter: %s", problems[0])
	}
	return chart.SecretKey{Namespace: given.Namespace, Name: given.Name, Key: given.Key}
}

// parseValues reads one YAML document that is a map, or none. With an error it returns nil.
func parseValues(written string) (map[string]any, error) {
	values := map[string]any{}
	documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(written)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return values, nil
		}
		var parsed map[string]any
		if err == nil {
			err = yaml.UnmarshalStrict(document, &parsed)
		}
		switch {
		case err != nil:
			return nil, fmt.Errorf("it is no map in YAML: %w", err)
		case len(parsed) > 0 && len(values) > 0:
			return nil, errors.New("it has more than one document")
		case text.JSONSize(parsed) > 2*maxValuesBytes:
			return nil, fmt.Errorf("as JSON, with its aliases expanded, it is over %d KiB", 2*maxValuesBytes>>10)
		case len(parsed) > 0:
			values = parsed
		}
	}
}

// chartProblem is what is wrong with the value of one field. The message does not repeat the value, which may be secret.
type chartProblem struct{ field, value, message string }

func chartProblems(source chart.Source, releaseName string) []chartProblem {
	var problems []chartProblem
	require := func(holds bool, field, value, message string) {
		if !holds {
			problems = append(problems, chartProblem{field, value, message})
		}
	}
	addressProblem := repositoryProblem(source)
	require(addressProblem == "", repositoryField+".repoUrl", source.URL, addressProblem)
	require(chartName.MatchString(source.Name), repositoryField+".name", source.Name,
		"it must be the chart's name, of letters, digits and _ . -")
	_, err := semver.StrictNewVersion(strings.TrimPrefix(source.Version, "v"))
	require(err == nil, repositoryField+".version", source.Version,
		"it must be one exact version, such as 1.2.3, since the latest or a range would change without an edit")
	require(source.Digest == "" || chartDigest.MatchString(source.Digest), repositoryField+".digest", source.Digest,
		"it must be sha256: and 64 hexadecimal digits")
	require(len(releaseName) <= maxReleaseNameBytes && len(validation.IsDNS1123Subdomain(releaseName)) == 0,
		chartField+".releaseName", releaseName,
		fmt.Sprintf("it, or else the Template's name, must have up to %d lower-case letters, digits and . -", maxReleaseNameBytes))
	return problems
}

func repositoryProblem(source chart.Source) string {
	address, err := url.Parse(source.URL)
	switch {
	case err != nil || address.Hostname() == "" || !slices.Contains([]string{"https", "http", "oci"}, address.Scheme):
		return "it must be an address that begins with https://, http:// or oci://"
	case address.User != nil || address.RawQuery != "" || address.Fragment != "":
		return "it can have only a host and a path; put credentials into a Secret, and name that in username and password"
	case address.Scheme == "http" && source.HasCredentials() && !chart.IsLoopback(address.Hostname()):
		return "credentials are not sent over plain HTTP; use https://"
	}
	return ""
}

// release fills the parameters in for one namespace. Even with an error it returns the release, as far as it can.
func (spec *chartSpec) release(parameters map[string]string, namespace string, platform chart.Platform) (*chart.Release, error) {
	s := substitution{values: parameters, namespace: namespace, room: maxValuesBytes}
	release := &chart.Release{Source: spec.source, Name: s.text(spec.releaseName), Namespace: namespace, Platform: platform}
	for _, field := range []*string{&release.Source.URL, &release.Source.Name, &release.Source.Version, &release.Source.Digest} {
		*field = s.text(*field)
	}
	// Values that could not be parsed must not pass for empty ones.
	if spec.values != nil {
		release.Values = []byte(text.JSON(s.apply(spec.values, "", false)))
	}
	for _, set := range spec.setValues {
		written := string(set.Value)
		filled := parameterReference.ReplaceAllStringFunc(written, func(reference string) string {
			return setSyntax.Replace(s.text(reference))
		})
		// To --set, null removes a key, which a parameter must not be able to do.
		isText := set.ForceString || filled != written && strings.EqualFold(filled, "null")
		release.Settings = append(release.Settings, chart.Setting{Assignment: set.Name + "=" + filled, IsText: isText})
	}
	if s.room < 0 {
		return release, fmt.Errorf("%s: parameters add more than %d KiB to it", chartField, maxValuesBytes>>10)
	}
	if problems := chartProblems(release.Source, release.Name); len(problems) > 0 {
		return release, fmt.Errorf("%s: %s", problems[0].field, problems[0].message)
	}
	return release, nil
}

// SendsCredentials reports whether the Template has the same credentials as a source, and gives them to the same host.
// Under other authorities, another machine could pass for that host.
func (t *Template) SendsCredentials(source chart.Source) bool {
	if t == nil || t.chart == nil || len(t.Faults) > 0 {
		return false
	}
	own := t.chart.source
	hostOf := func(address string) string { return strings.TrimSuffix(fixedHost.FindString(address), "/") }
	isSameHost := hostOf(own.URL) == hostOf(source.URL) && own.CABundle == source.CABundle
	return own.Username == source.Username && own.Password == source.Password && isSameHost
}

// mistakesInChart warns of the parameters that are likely misused in the chart's settings. It also adds those that are
// used there to the set used.
func (t *Template) mistakesInChart(found *lint.Findings, used sets.Set[string]) {
	if t.chart == nil {
		return
	}
	source := t.chart.source
	written := []any{t.chart.releaseName, source.URL, source.Name, source.Version, source.Digest, t.chart.values}
	for _, set := range t.chart.setValues {
		written = append(written, string(set.Value))
	}
	undeclared := sets.New[string]()
	visitReferences(written, "", false, func(name string, inScript bool) {
		used.Insert(name)
		if !inScript && !hasBuiltInValue(name) && t.validations[name] == nil {
			undeclared.Insert(name)
		}
	})
	for _, name := range sets.List(undeclared) {
		found.LikelyMistake(chartField, "${%s} is not among the parameters, so it stays as it is written unless an instance gives it", name)
	}
	values := text.JSON(t.chart.values)
	for _, parameter := range t.parameters {
		_, isBoolean := scalarOf(string(parameter.Value)).(bool)
		if isBoolean && strings.Contains(values, `:"${`+parameter.Name+`}"`) {
			found.LikelyMistake(chartField+".values", "${%[1]s} gives text, and to a chart even the text false is true; write ${{%[1]s}}",
				parameter.Name)
		}
	}
}
