package gotemplate

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/semver/v3"
	"github.com/Masterminds/sprig/v3"
	"k8s.io/apimachinery/pkg/util/sets"
)

// callSteps is what calling a function costs, beside its arguments and its result.
const callSteps = 6

// These functions of text/template stay as they are. Its others are replaced, so that they can be metered.
var (
	cheapBuiltIns     = sets.New("and", "len", "not", "or")
	comparingBuiltIns = sets.New("eq", "ge", "gt", "index", "le", "lt", "ne")
)

// allowed lists the functions that are taken from Sprig. A function that a later Sprig adds is unknown until somebody
// has checked that it is repeatable, has given it a price if it needs one, and has listed it here.
const allowed = `
	abbrev abbrevboth add add1 add1f addf adler32sum all any append atoi b32dec b32enc b64dec b64enc base biggest camelcase
	cat ceil chunk clean coalesce compact concat contains decryptAES deepCopy deepEqual default dict dig dir div divf duration
	durationRound empty ext fail first float64 floor fromJson get has hasKey hasPrefix hasSuffix hello indent initial initials
	int int64 isAbs join kebabcase keys kindIs kindOf last list lower max maxf merge mergeOverwrite min minf mod mul mulf
	mustAppend mustChunk mustCompact mustDeepCopy mustFirst mustFromJson mustHas mustInitial mustLast mustMerge
	mustMergeOverwrite mustPrepend mustPush mustRegexFind mustRegexFindAll mustRegexMatch mustRegexReplaceAll
	mustRegexReplaceAllLiteral mustRegexSplit mustRest mustReverse mustSlice mustToJson mustToPrettyJson mustToRawJson mustUniq
	mustWithout nindent nospace omit pick pluck plural prepend push quote regexFind regexFindAll regexMatch regexQuoteMeta
	regexReplaceAll regexReplaceAllLiteral regexSplit repeat replace rest reverse round semver semverCompare seq set sha1sum
	sha256sum sha512sum slice snakecase sortAlpha split splitList splitn squote sub subf substr swapcase ternary title toDecimal
	toJson toPrettyJson toRawJson toString toStrings trim trimAll trimPrefix trimSuffix trimall trunc tuple typeIs typeIsLike
	typeOf uniq unset until untilStep untitle upper urlJoin urlParse values without wrap wrapWith`

const tooCostly = "takes too much time or memory"

// refused lists the other functions, by what they do.
var refused = map[string]string{
	"reads the clock or the time zone, or needs a function that does": `ago date dateInZone dateModify date_in_zone date_modify
		htmlDate htmlDateInZone mustDateModify mustToDate must_date_modify now toDate unixEpoch`,
	"draws random values": `bcrypt encryptAES genCA genCAWithKey genPrivateKey genSelfSignedCert genSelfSignedCertWithKey
		genSignedCert genSignedCertWithKey htpasswd randAlpha randAlphaNum randAscii randBytes randInt randNumeric shuffle uuidv4`,
	"reads the environment":           "env expandenv",
	"depends on the operating system": "osBase osClean osDir osExt osIsAbs",
	"reads the network":               "getHostByName lookup",
	tooCostly:                         "buildCustomCert derivePassword",
}

// whyRefused says what a function does that it may not, or returns "".
func whyRefused(name string) string {
	for why, names := range refused {
		if slices.Contains(strings.Fields(names), name) {
			return why
		}
	}
	return ""
}

// functions returns the functions that a template may call, not yet metered.
var functions = sync.OnceValue(func() template.FuncMap {
	all := template.FuncMap{
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
		"print": fmt.Sprint, "printf": fmt.Sprintf, "println": fmt.Sprintln,
	}
	fromSprig := sprig.TxtFuncMap()
	for name := range strings.FieldsSeq(allowed) {
		all[name] = fromSprig[name]
	}
	// Sprig's own forms of these depend on the order of a map, or on an address.
	all["keys"] = sortedKeys
	all["values"] = valuesByKey
	all["semver"] = parseVersion
	all["merge"] = repeatableMerge(fromSprig["mustMerge"].(mergeFunc))
	all["mergeOverwrite"] = repeatableMerge(fromSprig["mustMergeOverwrite"].(mergeFunc))
	all["mustMerge"] = all["merge"]
	all["mustMergeOverwrite"] = all["mergeOverwrite"]
	return all
})

// meteredFunctions returns the named functions in a form that pays for its arguments, its price and its result.
func meteredFunctions(names sets.Set[string], m *meter) template.FuncMap {
	// text/template turns a function's panic into an error. Most of Sprig's functions have no other way to fail.
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	metered := template.FuncMap{}
	for name := range names {
		function := reflect.ValueOf(functions()[name])
		invoke := function.Call
		if function.Type().IsVariadic() {
			invoke = function.CallSlice
		}
		metered[name] = reflect.MakeFunc(function.Type(), func(arguments []reflect.Value) []reflect.Value {
			before := m.left
			for _, argument := range arguments {
				must(m.weigh(argument))
			}
			price, err := priceOf(name, call{arguments: arguments, weight: float64(before - m.left)})
			must(err)
			must(m.pay(callSteps + price))
			results := invoke(arguments)
			must(m.weigh(results[0]))
			return results
		}).Interface()
	}
	return metered
}

func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = slices.AppendSeq(keys, maps.Keys(dict))
	}
	slices.Sort(keys)
	return keys
}

func valuesByKey(dict map[string]any) []any {
	values := []any{}
	for _, key := range sortedKeys(dict) {
		values = append(values, dict[key])
	}
	return values
}

type mergeFunc = func(map[string]any, ...map[string]any) (any, error)

// repeatableMerge makes a merge work on copies. If a dict were in its arguments twice, the result could depend on the
// order of a map, and the merge might never end.
func repeatableMerge(merge mergeFunc) mergeFunc {
	return func(target map[string]any, sources ...map[string]any) (any, error) {
		var copies []map[string]any
		for _, source := range sources {
			copies = append(copies, copyDicts(source))
		}
		merged := copyDicts(target)
		_, err := merge(merged, copies...)
		if err != nil || target == nil {
			return merged, err
		}
		maps.Copy(target, merged)
		return target, nil
	}
}

// copyDicts copies a dict and the dicts within it. A merge does not look into lists.
func copyDicts(dict map[string]any) map[string]any {
	copied := make(map[string]any, len(dict))
	for key, value := range dict {
		switch inner := value.(type) {
		case map[string]any:
			value = copyDicts(inner)
		case map[string]string:
			value = maps.Clone(inner)
		}
		copied[key] = value
	}
	return copied
}

// version has what Sprig documents of the result of semver. Sprig returns a pointer, whose address could be printed.
type version struct {
	Major, Minor, Patch            uint64
	Prerelease, Metadata, Original string
}

// maxVersionBytes is needed because the methods of a version are not metered.
const maxVersionBytes = 128

func parseVersion(text string) (version, error) {
	if len(text) > maxVersionBytes {
		return version{}, fmt.Errorf("a version has at most %d bytes", maxVersionBytes)
	}
	parsed, err := semver.NewVersion(text)
	if err != nil {
		return version{}, err
	}
	return version{parsed.Major(), parsed.Minor(), parsed.Patch(), parsed.Prerelease(), parsed.Metadata(), parsed.Original()}, nil
}

func (v version) parsed() *semver.Version {
	return semver.New(v.Major, v.Minor, v.Patch, v.Prerelease, v.Metadata)
}

func (v version) String() string { return v.parsed().String() }

// Compare returns -1, 0 or 1 if the version is earlier than another, the same, or later.
func (v version) Compare(other version) int { return v.parsed().Compare(other.parsed()) }
