package render

import (
	"cmp"
	"slices"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/grants"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/work"
)

// narrower takes access out of what a cluster already has, while nothing can be rendered for it. It never adds
// anything, and removes only what is known to be revoked. The exception is a list of members that cannot be decoded:
// whoever cannot be read from it loses access.
type narrower struct {
	*Compiled
	// report is nil while the cluster has not answered.
	report *fleetwardv1alpha1.TenantReportStatus
	// inSpec has the names of the namespaces that the spec lists.
	inSpec sets.Set[string]
	// namespaces has the tenant's namespaces on the cluster, as the works and the report show them.
	namespaces map[string]*namespace
	// recordedGroups has each sandbox's sandboxGroupsAnnotation, by its user.
	recordedGroups map[string]string
	// allowances caches the results of allowanceFor.
	allowances map[string]*allowance
	steps      *stepBudget
	// cluster has only the delivered objects.
	cluster ClusterInput
}

// NarrowFunc returns a function for work.Deliverer.Narrow, which takes out of a delivered manifest the access that
// the spec no longer grants. The report is nil while the cluster has not answered.
func (c *Compiled) NarrowFunc(report *fleetwardv1alpha1.TenantReportStatus, delivered []work.Delivered) work.NarrowFunc {
	n := &narrower{
		Compiled: c, report: report, inSpec: sets.New(c.guardEntry.listed...), namespaces: map[string]*namespace{},
		recordedGroups: map[string]string{}, allowances: map[string]*allowance{}, steps: newStepBudget(c.instances),
	}
	n.cluster.Delivered = sync.OnceValue(func() map[string][]work.Delivered { return ByNamespace(delivered) })
	for _, object := range delivered {
		if object.Key().IsNamespace() {
			ns := namespaceIn(object.Manifest)
			n.namespaces[ns.name] = ns
			n.recordedGroups[ns.user] = object.Manifest.GetAnnotations()[sandboxGroupsAnnotation]
		}
	}
	if report != nil {
		for _, reported := range report.Namespaces {
			// During a restore, the work with a namespace's manifest may not be back yet.
			ns := cmp.Or(n.namespaces[reported.Name],
				&namespace{name: reported.Name, origin: reported.Origin, user: reported.User})
			ns.reported = reported
			n.namespaces[ns.name] = ns
		}
	}
	return n.replacement
}

// namespaceIn reads a namespace back from its manifest.
func namespaceIn(manifest *unstructured.Unstructured) *namespace {
	annotations := manifest.GetAnnotations()
	ns := &namespace{
		name: manifest.GetName(), origin: fleetwardv1alpha1.Origin(annotations[protocol.OriginAnnotation]),
		user: annotations[protocol.UserAnnotation],
	}
	if ns.origin != fleetwardv1alpha1.OriginJoined {
		ns.kind = manifest.GetLabels()[kindLabel]
	}
	return ns
}

// replacement returns what a delivered manifest is to become, or nil if it stays as it is.
func (n *narrower) replacement(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	key, madeFor := protocol.KeyOf(manifest), madeForOf(manifest)
	var narrowed *unstructured.Unstructured
	switch {
	case key == protocol.Placeholder:
		// The plan, here and on a namespace, is the hibernation plan.
		return n.placeholderWithCurrentPlan(manifest)
	case key.IsNamespace():
		return n.withCurrentPlan(manifest)
	case madeFor == protocol.MadeForProject:
		narrowed = n.narrowProject(manifest)
	case isOwnersRole(key):
		narrowed = n.narrowOwnersRole(manifest)
	case key.Kind == protocol.KindClusterRole && n.isClassesRole(key.Name):
		narrowed = n.narrowClassesRole(manifest)
	case !key.IsRBAC() && !key.IsOpenShiftRBAC() && !isCopiedSecret(manifest):
		return nil
	case n.hasLeft(key.Namespace):
		return Withdrawn(manifest)
	case isFromTemplate(madeFor) && clusterInstanceIn(madeFor) == "" && !n.couldRead("templateInstances"):
		return nil
	case n.mayBindUnknownSandboxUser(manifest):
		user := subjectIn(grants.Of(key, manifest)[0]).Name
		narrowed = n.allowanceIn(&n.cluster, key.Namespace, n.steps, knownLabels{}, n.members, n.classesOf(user)).narrow(manifest)
	default:
		narrowed = n.allowanceFor(key.Namespace).narrow(manifest)
	}
	switch narrowed {
	case manifest:
		return nil
	case nil:
		// Only a render can take a manifest out of a work, so it stays there and grants nothing.
		return Withdrawn(manifest)
	}
	return narrowed
}

// hasLeft reports whether a namespace is known to have left the tenant.
func (n *narrower) hasLeft(name string) bool {
	ns := n.namespaces[name]
	switch {
	case ns == nil:
		return false
	case n.accessConfig != nil && n.accessConfig.whyPrivileged(name) != "":
		return true
	case ns.origin == fleetwardv1alpha1.OriginListed:
		return n.couldRead("namespaces") && !n.inSpec.Has(name)
	case ns.origin == fleetwardv1alpha1.OriginSandbox:
		turnedOff := n.couldRead("sandbox") && !n.sandbox.Enabled
		return turnedOff || len(n.classesOf(ns.user)) == 0
	}
	return false
}

func (n *narrower) isPrivate(name string) bool {
	ns := n.namespaces[name]
	return ns != nil && ns.origin == fleetwardv1alpha1.OriginSandbox && n.couldRead("sandbox") && n.sandbox.Private
}

// classesOf returns the classes that may entitle a user to a sandbox, each with that user as its only member.
func (n *narrower) classesOf(user string) members {
	who, entitled := subject(rbacv1.UserKind, user), members{}
	for _, class := range memberClasses {
		byGroup := slices.ContainsFunc(n.members.names(class, rbacv1.GroupKind), func(group string) bool {
			return n.mayBeIn(group, user)
		})
		if class.hasSandbox && (byGroup || slices.Contains(n.members[class], who)) {
			entitled[class] = []rbacv1.Subject{who}
		}
	}
	return entitled
}

// mayBeIn reports whether a user may be in a group. Only the cluster knows that, so it uses the report, or else what
// the sandbox recorded of the last one. Without either, it returns true.
func (n *narrower) mayBeIn(group, user string) bool {
	if n.report == nil {
		recorded := n.recordedGroups[user]
		return recorded == "" || slices.Contains(protocol.SplitList(recorded), text.Hash(group))
	}
	return slices.ContainsFunc(n.report.Groups, func(reported fleetwardv1alpha1.ReportedGroup) bool {
		return reported.Name == group && slices.Contains(reported.Users, user)
	})
}

// mayBindUnknownSandboxUser reports whether a binding may be that of a private sandbox that neither the works nor a
// report describe. Its user may be a member through a group, so is not removed merely for being unlisted.
func (n *narrower) mayBindUnknownSandboxUser(manifest *unstructured.Unstructured) bool {
	key := protocol.KeyOf(manifest)
	isUnknownSandbox := n.namespaces[key.Namespace] == nil && n.looksLikeSandbox(key.Namespace)
	bindsOneMember := key.IsBinding() && madeForOf(manifest) == "" && len(grants.Of(key, manifest)) == 1
	return isUnknownSandbox && bindsOneMember && n.sandbox.Private
}

// allowanceFor returns the allowance in a namespace. The name "" is for what is bound across the cluster.
func (n *narrower) allowanceFor(name string) *allowance {
	if n.allowances[name] != nil {
		return n.allowances[name]
	}
	var admitted []members
	var known knownLabels
	if !n.isPrivate(name) {
		admitted = append(admitted, n.members)
	}
	ns := n.namespaces[name]
	if ns != nil {
		known = n.labelsIn(*ns)
	}
	if ns != nil && ns.origin == fleetwardv1alpha1.OriginSandbox {
		admitted = append(admitted, n.classesOf(ns.user))
	}
	n.allowances[name] = n.allowanceIn(&n.cluster, name, n.steps, known, admitted...)
	return n.allowances[name]
}

// labelsIn returns what is known of the labels that a namespace has under the current spec.
func (n *narrower) labelsIn(ns namespace) knownLabels {
	if !n.couldRead("Metadata") {
		return knownLabels{}
	}
	configured := &settings{}
	if n.accessConfig != nil {
		configured = n.accessConfig.settings
	} else {
		// The report leaves out the labels that the configuration sets. With that
		// unknown, a label's absence proves nothing.
		ns.reported = fleetwardv1alpha1.ReportedNamespace{}
	}
	var askedKeys []string
	if n.report != nil {
		askedKeys = n.report.LabelKeys
	}
	known := n.labelsOf(&ns, n.declaredMetadata(&ns, configured).Labels, askedKeys)
	// The hub asks the cluster nothing new while it cannot render, so no later report will tell more.
	known.final = ns.reported.TooManyLabels
	return known
}

// narrowProject takes out of the AppProject the members, destinations and repositories that the spec no longer has.
func (n *narrower) narrowProject(project *unstructured.Unstructured) *unstructured.Unstructured {
	roles := projectRoles(n.Tenant.Name, argoCDField(&n.Tenant.Spec), n.members, &Diagnostics{})
	allowed := &appProject{Spec: projectSpec{Roles: roles}}
	project = cmp.Or(grants.Within(protocol.KeyOf(project), work.ManifestOf(projectKind, allowed), project), project)
	project = withoutItems(project, "destinations", func(item any) bool {
		fields, _ := item.(map[string]any)
		name, _ := fields["namespace"].(string)
		return n.hasLeft(name) || n.isPrivate(name)
	})
	if !n.couldRead("argocd") {
		return project
	}
	wanted := argoCDOf(&n.Tenant.Spec, &Diagnostics{})
	if wanted == nil {
		return cmp.Or(WithoutAccess(project), project)
	}
	return withoutItems(project, "sourceRepos", func(item any) bool {
		repository, _ := item.(string)
		return !slices.Contains(wanted.SourceRepos, repository) && !slices.Contains(wanted.SourceRepos, "*")
	})
}

// withoutItems returns a manifest without some items of a list in its spec. It
// returns the same pointer if none is removed.
func withoutItems(manifest *unstructured.Unstructured, field string, goes func(any) bool) *unstructured.Unstructured {
	items, _, _ := unstructured.NestedSlice(manifest.Object, "spec", field)
	if !slices.ContainsFunc(items, goes) {
		return manifest
	}
	return withField(manifest, slices.DeleteFunc(items, goes), "spec", field)
}

// Withdrawn is WithoutAccess for a manifest that the spec is known to have dropped. A copied Secret then goes too.
func Withdrawn(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	if isCopiedSecret(manifest) {
		return withdrawnCopy(manifest)
	}
	return WithoutAccess(manifest)
}

// WithoutAccess returns a copy of a manifest that grants nothing, or nil if the manifest needs no change.
func WithoutAccess(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	key := protocol.KeyOf(manifest)
	if key.IsProject() && madeForOf(manifest) != protocol.MadeForProject {
		return nil
	}
	if key.IsOpenShiftRBAC() {
		return emptiedOpenShiftRBAC(manifest)
	}
	return grants.Within(key, &unstructured.Unstructured{}, manifest)
}

// narrowOwnersRole takes out of an owners' ClusterRole the namespaces that they may no longer watch.
func (n *narrower) narrowOwnersRole(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	var role rbacv1.ClusterRole
	if runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Object, &role) != nil {
		return manifest
	}
	isShared := role.Name == ownersRolePrefix+n.Tenant.Name
	goes := func(name string) bool {
		hiddenFromOwners := isShared && n.isPrivate(name)
		return n.hasLeft(name) || hiddenFromOwners
	}
	i := slices.IndexFunc(role.Rules, func(rule rbacv1.PolicyRule) bool {
		return slices.Contains(rule.Resources, "namespaces")
	})
	if i < 0 || !slices.ContainsFunc(role.Rules[i].ResourceNames, goes) {
		return manifest
	}
	role.Rules[i].ResourceNames = slices.DeleteFunc(role.Rules[i].ResourceNames, goes)
	// A rule that names nothing would cover every namespace.
	if len(role.Rules[i].ResourceNames) == 0 {
		role.Rules = slices.Delete(role.Rules, i, i+1)
	}
	return work.ManifestOf(manifest.GroupVersionKind(), &role)
}
