package fleet

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/internal/hub/chart"
	"github.com/fleetward/fleetward/internal/shared/grants"
	"github.com/fleetward/fleetward/pkg/work"
)

// Assumptions stand in for what only a hub knows.
type Assumptions struct {
	ConfigNamespace string
	// AddonNamespace is where the agent and ManagedServiceAccounts are on a cluster.
	AddonNamespace string
	OpenShift      bool
	// Complete says that the hub has no Quota, Template or IntegrationConfig beyond the files.
	Complete bool
	// Now is the time by which the start and the end of a grant are judged.
	Now time.Time
	// KubeVersion is what charts are told of the cluster, and Charts is where their output comes from. It may be nil.
	KubeVersion string
	Charts      chart.Lookup
}

// Purpose says what a Review is for.
type Purpose int

const (
	// ToCheck keeps only the findings, so it has room for more input.
	ToCheck Purpose = iota
	// ToRender also keeps the objects, for Review.Objects.
	ToRender
)

// Review is what the hub would make of some files.
type Review struct {
	Findings []Finding
	// Refused is set when some of the files would not get as far as the hub.
	Refused bool

	assumed   Assumptions
	plan      *plan
	documents map[Ref]*Document
	purpose   Purpose
	// made has the keys of the objects that each permission and tenant writes.
	made map[Ref][]work.Key
	// rendered has their objects, if the purpose is ToRender.
	rendered map[Ref][]work.Object
	// shareable has the digests of the permissions' bindings.
	shareable map[madeKey]grants.Digest
	// notes are the notes that matter only to a render.
	notes []Finding
	// named is the source that fieldOf was last asked about, and naming caches its fields.
	named  Ref
	naming namingFields
	budget budget
	// instanceWarnings has the warnings that renders have given of each ClusterTemplateInstance, since many tenants repeat them.
	instanceWarnings map[string]sets.Set[string]
	// usedInstances names the ClusterTemplateInstances that may select a namespace of some tenant.
	usedInstances sets.Set[string]
}

// NewReview runs the hub's checks and renders on documents.
func NewReview(documents []*Document, assumed Assumptions, purpose Purpose) (*Review, error) {
	r := &Review{
		assumed: assumed, purpose: purpose,
		documents: map[Ref]*Document{}, made: map[Ref][]work.Key{}, rendered: map[Ref][]work.Object{},
		instanceWarnings: map[string]sets.Set[string]{}, usedInstances: sets.New[string](),
		shareable: map[madeKey]grants.Digest{},
	}
	var usable []*Document
	for _, document := range documents {
		ref := refOf(document.Object)
		if ref.Name == "" {
			continue
		}
		if first := r.documents[ref]; first != nil {
			r.reportRepeat(first, document)
		} else if readable(document) {
			r.documents[ref] = document
			usable = append(usable, document)
		}
	}
	empty := newSnapshot()
	empty.options.ConfigNamespace = assumed.ConfigNamespace
	empty.UseCharts(assumed.Charts)
	limit := maxEffortToCheck
	if purpose == ToRender {
		limit = maxEffortToKeep
	}
	files, err := empty.withFiles(limit, usable, nil, false)
	if err == nil && purpose == ToRender {
		err = files.checkRoomToKeep(1)
	}
	if err != nil {
		return nil, err
	}
	r.budget = files.spentOnFiles
	r.plan, err = files.plan()
	if err != nil {
		return nil, err
	}
	r.setChildrenAside()
	r.checkAccessAcrossFleet()
	for _, cluster := range r.Clusters() {
		for _, permission := range r.plan.permissions[cluster] {
			r.checkPermission(permission)
		}
	}
	for _, kind := range []string{KindConfig, KindQuota, KindTemplate, KindNewerTemplate, KindInstance, KindTenant} {
		for _, ref := range r.plan.refs(kind) {
			r.addNotes(ref, r.plan.tenants.Check(kind, ref.Namespace, ref.Name))
		}
	}
	r.tryCharts()
	for _, ref := range r.plan.refs(KindTenant) {
		r.checkTenant(ref)
	}
	r.warnOfUnusedInstances()
	if err := r.budget.check(giveFewerFiles); err != nil {
		return nil, err
	}
	r.findConflicts()
	return r, nil
}

// pastLimits reports whether the command will fail, so that there is no use in going on.
func (r *Review) pastLimits() bool {
	return r.budget.exhausted() || len(r.Findings) > MaxFindings
}

// keep stores as much of a source's objects as the purpose needs.
func (r *Review) keep(ref Ref, objects []work.Object) {
	for _, object := range objects {
		if !object.ReadOnly {
			r.made[ref] = append(r.made[ref], object.Key())
			r.noteShareable(ref, object)
		}
	}
	r.budget.spendOnKeys(len(r.made[ref]), len(r.reachOf(ref).at))
	if r.purpose == ToRender {
		r.rendered[ref] = objects
		r.budget.spendOnObjects(objects)
	}
}

// readable is false for a refused document whose values do not even fit their types.
func readable(document *Document) bool {
	if !document.Refused {
		return true
	}
	if document.Unread {
		return false
	}
	if document.Object.GetKind() == KindPermission {
		_, err := permissionOf(document.Object)
		return err == nil
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(document.Object.Object, &metav1.PartialObjectMetadata{}) == nil
}

// Clusters returns the clusters that the permissions are for, sorted.
func (r *Review) Clusters() []string { return sets.List(sets.KeySet(r.plan.permissions)) }

func (r *Review) add(ref Ref, severity Severity, field, format string, args ...any) {
	if !r.pastLimits() {
		r.Findings = append(r.Findings, r.documents[ref].Finding(severity, field, fmt.Sprintf(format, args...)))
	}
}

var fieldInText = regexp.MustCompile(`\b(spec|resources)\.[\w.\[\]]*[\w\]]`)

// leadingField matches a field that a warning begins with. It may end in any key, as in spec.resourcequota.hard.count/pods.
var leadingField = regexp.MustCompile(`^((?:spec|resources|parameters|metadata)[.\[]\S*): `)

// warn adds one of the hub's warnings. Those are plain text, so it finds the field in the text.
func (r *Review) warn(ref Ref, warning string) {
	leading := leadingField.FindStringSubmatch(warning)
	if leading != nil {
		r.add(ref, Warning, leading[1], "%s", warning[len(leading[0]):])
		return
	}
	field := fieldInText.FindString(warning)
	if rest, leads := strings.CutPrefix(warning, field); leads && field != "" {
		warning = strings.TrimPrefix(rest, ": ")
		if strings.HasPrefix(warning, " ") {
			warning = "it" + warning
		}
	}
	r.add(ref, Warning, field, "%s", warning)
}
