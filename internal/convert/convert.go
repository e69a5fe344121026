// Package convert rewrites the objects of any version of Multi Tenant Operator (MTO) as objects that the hub serves.
//
// It is pure: it has no files, client or clock. Where the hub cannot say exactly what MTO said, the result gives less
// access, puts less to sleep and deletes less, and a finding names the difference. A Fault is something that is not
// carried over, a Warning is something that will act differently, and a Note says where something went.
//
// Start at Convert. Objects are edited as plain maps, so that whatever needs no change stays as it was written,
// mistakes included. Finding those is left to the caller's check of the result.
package convert

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/fleet"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// maxNamesShown limits a list of names in a message.
const maxNamesShown = 10

// Options are what the files do not say.
type Options struct {
	// Namespace is that of a namespaced object that has none.
	Namespace string
	// ConfigNamespace is where the hub reads its IntegrationConfig.
	ConfigNamespace string
	// Placements are given to each Tenant that has no placementRefs.
	Placements []v1beta2.PlacementRef
	// WidenEditors accepts that an AppProject lets editors create and delete Applications, which MTO's extension does not.
	WidenEditors bool
}

// Result is the outcome of a conversion.
type Result struct {
	// Documents are the objects for the hub, in the order of those that they come from, and with their files and lines.
	Documents []*fleet.Document
	Findings  []fleet.Finding
	// Ambiguous is set if the files have different objects of one name, so that the Documents must not be used.
	Ambiguous bool
}

// conversion is the state of one call of Convert.
type conversion struct {
	Options
	objects   []*object
	findings  []fleet.Finding
	ambiguous bool

	tenants    map[string]*tenant
	namespaces map[string]*namespace
	// templates has the Templates that instances can name, by name.
	templates map[string]*object
	// config is nil unless the files have the IntegrationConfig that counts.
	config *v1beta1.IntegrationConfigSpec
}

// Convert converts objects as they were written, and does not change them. It fails only if they are past a limit.
func Convert(documents []*fleet.Document, options Options) (Result, error) {
	c := &conversion{
		Options: options,
		tenants: map[string]*tenant{}, namespaces: map[string]*namespace{}, templates: map[string]*object{},
	}
	for _, document := range documents {
		c.objects = append(c.objects, newObject(document, options.Namespace))
	}
	c.leaveOutStrangers()
	c.cleanExports()
	c.leaveOutRepeats()

	c.convertConfigs()
	c.convertTenants()
	c.findNamespaces()
	c.findTemplates()
	c.foldProjects()
	c.convertClusterInstances()
	c.foldInstances()
	c.convertV2Templates()
	c.writeFoldedInstances()
	// Supervisors come after the projects, since they can name one.
	err := c.foldSupervisors()
	return c.result(), err
}

func (c *conversion) result() Result {
	result := Result{Findings: c.findings, Ambiguous: c.ambiguous}
	for _, o := range c.objects {
		if !o.leftOut && o.role.isForHub() {
			document := *o.source
			document.Object = &unstructured.Unstructured{Object: o.fields}
			result.Documents = append(result.Documents, &document)
		}
	}
	return result
}

// each returns the objects that have one of some roles, and have not been left out.
func (c *conversion) each(roles ...role) []*object {
	var found []*object
	for _, o := range c.objects {
		if !o.leftOut && slices.Contains(roles, o.role) {
			found = append(found, o)
		}
	}
	return found
}

func (c *conversion) report(severity fleet.Severity, o *object, field, format string, args ...any) {
	// Past the limit the command fails, whatever else is found.
	if len(c.findings) <= fleet.MaxFindings {
		c.findings = append(c.findings, o.source.Finding(severity, field, fmt.Sprintf(format, args...)))
	}
}

// lose reports something that is not carried over.
func (c *conversion) lose(o *object, field, format string, args ...any) {
	c.report(fleet.Fault, o, field, "not carried over: "+format, args...)
}

// loseWhole leaves out an object, because of one of its fields.
func (c *conversion) loseWhole(o *object, field, format string, args ...any) {
	o.leftOut = true
	c.report(fleet.Fault, o, field, "the object is not carried over: "+format, args...)
}

func (c *conversion) warn(o *object, field, format string, args ...any) {
	c.report(fleet.Warning, o, field, format, args...)
}

func (c *conversion) note(o *object, field, format string, args ...any) {
	c.report(fleet.Note, o, field, format, args...)
}

// noteFolded says which field of a Tenant has taken the place of an object.
func (c *conversion) noteFolded(o *object, into *tenant, field string) {
	rest := ""
	if !isEmpty(o.get("metadata", "labels")) || !isEmpty(o.get("metadata", "annotations")) {
		rest = ", without its own labels and annotations"
	}
	c.note(o, "", "folded into %s of Tenant %s%s", field, into.name(), rest)
}

// reportOnce reports the same thing of many objects: once for each file, at the first of them.
func (c *conversion) reportOnce(severity fleet.Severity, objects []*object, message string) {
	byFile := map[string][]*object{}
	for _, o := range objects {
		byFile[o.source.File] = append(byFile[o.source.File], o)
	}
	for _, o := range objects {
		inFile := byFile[o.source.File]
		if inFile[0] != o {
			continue
		}
		var others []string
		for _, other := range inFile[1:] {
			others = append(others, other.source.Name())
		}
		if len(others) == 0 {
			c.report(severity, o, "", "%s", message)
		} else {
			c.report(severity, o, "", "%s; likewise %s", message, listOf(others))
		}
	}
}

func listOf(names []string) string { return text.List(names, ", ", maxNamesShown) }
