package apply

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetward/fleetward/internal/shared/grants"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// This file tells the objects of Multi Tenant Operator (MTO) from everybody else's. MTO documents no mark of its own,
// so the evidence is what its manual does show: owner references, the names of its Groups and of its isolation policy,
// and the roles of its AppProjects. An object that merely looks like one of MTO's is named, and never touched.

// mtoClasses has MTO's name for each class of members, with the ClusterRole that it binds them to by default.
var mtoClasses = map[string]string{"owner": "admin", "edit": "edit", "view": "view"}

// generatedGroup matches the name of an OpenShift Group that MTO makes. Its earlier releases added no hash.
var generatedGroup = regexp.MustCompile(`^([a-z0-9-]{1,63})-(owner|edit|view)-group(?:-([0-9a-f]{6}))?$`)

// clusterBindingSuffixes end the names of what MTO's console shows beside a tenant's Groups. An admin could choose
// such a name too.
var clusterBindingSuffixes = []string{"-owner-binding", "-tenant-quotas-rb", "-tenant-status-rb"}

// mtoGroup is what the name of a generated Group says.
type mtoGroup struct {
	name, tenant, class string
	hasHash             bool
}

// parseGroup returns the zero value for a name that MTO would not give.
func parseGroup(name string) mtoGroup {
	parts := generatedGroup.FindStringSubmatch(name)
	if parts == nil {
		return mtoGroup{}
	}
	tenant, class, hash := parts[1], parts[2], parts[3]
	digest := sha256.Sum256([]byte(tenant + "-" + class))
	if hash != "" && hash != fmt.Sprintf("%x", digest[:3]) {
		return mtoGroup{}
	}
	return mtoGroup{name: name, tenant: tenant, class: class, hasHash: hash != ""}
}

// foreignObject is the little that is kept of an object which is not ours, and may be MTO's.
type foreignObject struct {
	// ObjectMeta has only the object's identity.
	metav1.ObjectMeta
	evidence
}

// evidence is what an object shows of who made it, and of whom it lets in.
type evidence struct {
	key protocol.Key
	// tenant is the tenant that an admin's label, an owner or the object's form says MTO made it for. It may be NotMTOs.
	tenant string
	// tenantByItself is the same without regard to owners, and tenantOwner names the Tenant that owns the object.
	tenantByItself, tenantOwner string
	// hasMTOsOwner is set for an owner of any of MTO's kinds, and fromTemplate if that is an instance of a Template.
	hasMTOsOwner, fromTemplate bool
	// hasOwnerOfMTOAlone is set for an owner of a kind that a hub does not have.
	hasOwnerOfMTOAlone bool
	// hasOtherOwner is set for an owner that is of none of MTO's kinds.
	hasOtherOwner bool
	// created is a Unix time.
	created int64
	// group is the Group itself, or the first generated Group that a binding names.
	group mtoGroup
	// bindsAsMTODoes is set for a binding of that Group, and of nothing but groups, to its class's default role.
	bindsAsMTODoes bool
	// people is a digest of the users and groups that a binding, Group or AppProject has, or "" if there are none.
	people string
	// role is a binding's, and holders has the kind and name of each of its people. That is JSON, so that evidence can be compared.
	role       protocol.Key
	holders    string
	isDeleting bool
}

func isMTOsOwner(owner metav1.OwnerReference) bool {
	version, err := schema.ParseGroupVersion(owner.APIVersion)
	return err == nil && slices.Contains(protocol.MTOGroups, version.Group)
}

// isOfMTOAlone reports whether one of MTO's owners is of a kind that a hub does not have.
func isOfMTOAlone(owner metav1.OwnerReference) bool {
	return !slices.Contains([]string{protocol.KindTenant, "Quota", "Template", "IntegrationConfig", "ClusterTemplateInstance"}, owner.Kind)
}

// isPeople reports whether a subject is one that the guard keeps members from binding.
func isPeople(kind, name string) bool {
	isAccounts := kind == rbacv1.GroupKind && strings.HasPrefix(name, "system:serviceaccounts:")
	return kind != rbacv1.ServiceAccountKind && !isAccounts
}

func subjectOf(fields map[string]any) (kind, name string) {
	kind, _ = fields["kind"].(string)
	name, _ = fields["name"].(string)
	return kind, name
}

func usersOf(group *unstructured.Unstructured) []string {
	users, _, _ := unstructured.NestedStringSlice(group.Object, "users")
	return users
}

// evidenceOf reads an object of any kind.
func evidenceOf(key protocol.Key, live *unstructured.Unstructured) evidence {
	e := evidence{key: key}
	switch {
	case key.IsBinding():
		e.readSubjects(live)
	case key.GroupKind() == groupResource.groupKind():
		e.group = parseGroup(key.Name)
		e.people = digestOf(usersOf(live))
	case key.IsProject():
		e.people = text.Hash(text.JSON(grants.ProjectRoles(live)))
		if hasMTOsRoles(live) {
			e.tenantByItself = key.Name
		}
	case key.GroupKind() == networkPolicyResource.groupKind():
		var policy networkingv1.NetworkPolicy
		if runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &policy) == nil {
			e.tenantByItself = protocol.IsolatedByMTO(&policy)
		}
	}
	e.readMetadata(live)
	return e
}

// readMetadata must come last, since an owner outweighs an object's form, and an admin's label outweighs both.
func (e *evidence) readMetadata(object metav1.Object) {
	e.isDeleting, e.created = object.GetDeletionTimestamp() != nil, object.GetCreationTimestamp().Unix()
	for _, owner := range object.GetOwnerReferences() {
		if !isMTOsOwner(owner) {
			e.hasOtherOwner = true
			continue
		}
		e.hasMTOsOwner = true
		e.hasOwnerOfMTOAlone = e.hasOwnerOfMTOAlone || isOfMTOAlone(owner)
		e.fromTemplate = e.fromTemplate || strings.Contains(owner.Kind, "Template")
		if owner.Kind == protocol.KindTenant {
			e.tenantOwner = text.Shorten(owner.Name, maxMessageBytes)
		}
	}
	e.tenant = cmp.Or(e.tenantOwner, e.tenantByItself)
	if said := object.GetLabels()[protocol.MTOTenantLabel]; said != "" {
		e.tenant, e.tenantByItself, e.fromTemplate = said, said, false
	}
}

// onHub returns the evidence as it counts on a hub, where Tenants and the like are Fleetward's own. An admin may well
// make one the owner of an object. So such an owner says something only of an object that was there when the hub took
// the Tenant from MTO, which it did at the Unix time until, or never if that is zero.
func (e evidence) onHub(until int64) evidence {
	if !e.hasOwnerOfMTOAlone && e.created > until {
		e.tenant, e.hasMTOsOwner, e.fromTemplate = e.tenantByItself, false, false
	}
	return e
}

func (e *evidence) readSubjects(binding *unstructured.Unstructured) {
	var people []string
	onlyGroups := true
	for _, subject := range mapsIn(binding.Object["subjects"]) {
		kind, name := subjectOf(subject)
		onlyGroups = onlyGroups && kind == rbacv1.GroupKind
		if isPeople(kind, name) {
			people = append(people, kind, name)
		}
		if kind == rbacv1.GroupKind && e.group.name == "" {
			e.group = parseGroup(name)
		}
	}
	e.people, e.holders, e.role = digestOf(people), text.JSON(people), protocol.BoundRole(binding)
	defaultRole := protocol.RBACKey(protocol.KindClusterRole, "", mtoClasses[e.group.class])
	e.bindsAsMTODoes = e.key.Namespace != "" && e.group.name != "" && onlyGroups && e.role == defaultRole
}

func digestOf(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return text.Hash(names...)
}

// hasMTOsRoles reports whether an AppProject has the owners' role, word for word, that MTO gives a tenant of its name.
func hasMTOsRoles(project *unstructured.Unstructured) bool {
	policy := fmt.Sprintf("p, proj:%[1]s:%[1]s-owner, *, *, %[1]s/*, allow", project.GetName())
	return slices.ContainsFunc(mapsIn(valueAt(project.Object, field("spec", "roles"))), func(role map[string]any) bool {
		policies, _, _ := unstructured.NestedStringSlice(role, "policies")
		return role["name"] == project.GetName()+"-owner" && slices.Contains(policies, policy)
	})
}

// matters reports whether an object could be MTO's, and would then be in the way.
func (e evidence) matters() bool {
	hasMark := e.tenant != "" || e.hasMTOsOwner || e.group.name != ""
	hasSuffix := func(suffix string) bool { return strings.HasSuffix(e.key.Name, suffix) }
	switch {
	case e.tenant == protocol.NotMTOs:
		return false
	case e.key.IsProject():
		return hasMark
	case e.key.GroupKind() == networkPolicyResource.groupKind():
		return strings.HasPrefix(e.key.Name, protocol.MTOIsolationPrefix)
	case !e.listsPeople():
		return true
	case e.key.Namespace == "":
		return e.people != "" && (hasMark || slices.ContainsFunc(clusterBindingSuffixes, hasSuffix))
	}
	return e.people != ""
}

func (e evidence) isGroup() bool { return e.key.GroupKind() == groupResource.groupKind() }

func (e evidence) listsPeople() bool { return e.key.IsBinding() || e.isGroup() || e.key.IsProject() }

// maker says who made an object, as far as one tenant is concerned.
type maker int

const (
	somebodyElse maker = iota
	// possiblyMTO is for an object that is where MTO's would be, with no evidence either way.
	possiblyMTO
	mtoForTenant
	mtoForTemplate
)

// makerOf judges an object that is cluster-scoped, an AppProject, or in a namespace with the tenant's label. The
// function isGenerated says whether a Group with a fitting name is one that MTO has made for the tenant.
func (e evidence) makerOf(tenant string, isGenerated func(mtoGroup) bool) maker {
	inTenantsNamespace := e.key.Namespace != "" && (!e.key.IsProject() || e.fromTemplate)
	hasTenantsName := e.key.Name == tenant
	isPlacedAsTenants := inTenantsNamespace || hasTenantsName
	switch {
	case e.tenant == protocol.NotMTOs:
		return somebodyElse
	case e.fromTemplate && inTenantsNamespace:
		return mtoForTemplate
	case e.isGroup():
		// A Group that the Tenant owns, and that has another name, has no known class.
		isOwnedWithClass := e.tenant == tenant && e.group.tenant == tenant
		if isGenerated(e.group) || isOwnedWithClass {
			return mtoForTenant
		}
	case e.tenant == tenant, e.tenant == "" && e.hasMTOsOwner && isPlacedAsTenants:
		return mtoForTenant
	case e.tenant == "" && e.bindsAsMTODoes && isGenerated(e.group):
		return mtoForTenant
	}
	suffix, hasPrefix := strings.CutPrefix(e.key.Name, tenant)
	hasLikelyName := hasPrefix && slices.Contains(clusterBindingSuffixes, suffix)
	isLikelyBinding := e.key.IsBinding() && (hasLikelyName || isGenerated(e.group))
	isLikelyQuota := e.key.GroupKind() == clusterQuotaResource.groupKind() && hasTenantsName
	if inTenantsNamespace || isLikelyBinding || isLikelyQuota || cmp.Or(e.tenant, e.tenantOwner) == tenant {
		return possiblyMTO
	}
	return somebodyElse
}
