package input

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/unicode/norm"
)

type mistake struct{ field, message string }

// typeMistakes says what is wrong with the apiVersion and kind of an object that is plainly meant to be of a known
// kind.
func typeMistakes(object map[string]any) []mistake {
	versionKey, apiVersion := looseField(object, "apiVersion")
	kindKey, kindName := looseField(object, "kind")
	meant := intendedKind(object, strings.TrimSpace(apiVersion), strings.TrimSpace(kindName))
	if meant == nil {
		return nil
	}
	var mistakes []mistake
	add := func(field, format string, args ...any) {
		mistakes = append(mistakes, mistake{field, fmt.Sprintf(format, args...)})
	}

	if versionKey != "apiVersion" {
		add(versionKey, "%s", unknownFieldLike(versionKey, "apiVersion"))
	}
	version, inGroup := strings.CutPrefix(apiVersion, meant.Group+"/")
	switch {
	case apiVersion == "":
		add(versionKey, `apiVersion is missing: add "apiVersion: %s"`, meant.apiVersion())
	case inGroup && apiVersion != meant.apiVersion():
		add(versionKey, "version %q of %s is not served: did you mean %q?", version, meant.Kind, meant.apiVersion())
	case apiVersion != meant.apiVersion():
		add(versionKey, "there is no %s in %q: did you mean %q?", meant.Kind, apiVersion, meant.apiVersion())
	}

	if kindKey != "kind" {
		add(kindKey, "%s", unknownFieldLike(kindKey, "kind"))
	}
	if kindName == "" {
		add(kindKey, `kind is missing: add one, such as "kind: %s"`, meant.Kind)
	} else if kindName != meant.Kind {
		add(kindKey, "unknown kind %q: %s", kindName, didYouMean(kindName, meant.Kind))
	}
	return mistakes
}

// looseField finds a string under a key that may be misspelt.
func looseField(object map[string]any, name string) (key, value string) {
	key = name
	if _, exact := object[name]; !exact {
		for _, candidate := range slices.Sorted(maps.Keys(object)) {
			if resembles(candidate, name) {
				key = candidate
				break
			}
		}
	}
	value, _ = object[key].(string)
	return key, value
}

// intendedKind returns the known kind that was probably meant, or nil. It prefers the version that was written, and
// then the stored one.
func intendedKind(object map[string]any, apiVersion, kindName string) *kind {
	var meant *kind
	best := -1
	for _, k := range kinds() {
		var plausible bool
		switch {
		case kindName == "":
			plausible = k.Group != "" && resemblesGroup(groupOf(apiVersion), k.Group)
		case resembles(kindName, k.Kind):
			plausible = couldMean(object, apiVersion, kindName, k)
		}
		if !plausible {
			continue
		}
		score := 0
		if k.storage {
			score++
		}
		if strings.HasSuffix(apiVersion, k.Version) {
			score += 2
		}
		// Of two groups that have the kind, the one that was written, or nearly so, is meant.
		if k.Group != "" && resemblesGroup(groupOf(apiVersion), k.Group) {
			score += 4
		}
		if score > best {
			meant, best = k, score
		}
	}
	return meant
}

// couldMean tells a slip in apiVersion from another project's kind of the same name.
func couldMean(object map[string]any, apiVersion, kindName string, k *kind) bool {
	group := groupOf(apiVersion)
	isOCMOrRBAC := strings.HasSuffix(group, "open-cluster-management.io") || group == "rbac.authorization.k8s.io"
	switch {
	case group == "":
		// OpenShift's Template was once in the core group.
		if k.Kind == "Template" && object["objects"] != nil {
			return false
		}
		return strings.EqualFold(kindName, k.Kind) || object["metadata"] != nil
	case k.Group == "":
		return group == "core"
	case k.Kind == "ClusterPermission" && isOCMOrRBAC:
		return true
	}
	return slices.ContainsFunc(kinds(), func(other *kind) bool {
		return other.Group != "" && resemblesGroup(group, other.Group)
	})
}

// groupOf returns the group of an apiVersion, even if the version was left out.
func groupOf(apiVersion string) string {
	group, _, hasVersion := strings.Cut(strings.ToLower(norm.NFKC.String(apiVersion)), "/")
	if !hasVersion && !strings.Contains(group, ".") {
		return ""
	}
	return group
}

// resemblesGroup reports whether a group looks like a slip for another. It is strict enough to keep
// work.open-cluster-management.io apart from rbac.open-cluster-management.io.
func resemblesGroup(written, group string) bool {
	if written == "" || len(written) > 2*len(group) {
		return false
	}
	firstLabel, domain, _ := strings.Cut(group, ".")
	misspelt := levenshtein.ComputeDistance(written, group) <= 2
	wrongEnding := strings.HasPrefix(written, group) || strings.HasPrefix(written, firstLabel+"."+domain[:min(len(domain), 4)])
	// A bare "rbac" is more likely meant for Kubernetes' own group.
	onlyFirstLabel := written == firstLabel && firstLabel != "rbac"
	return misspelt || wrongEnding || onlyFirstLabel || written == domain
}
