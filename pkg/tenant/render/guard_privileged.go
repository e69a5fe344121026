package render

import (
	"fmt"
	"regexp"
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// This file tells every policy of the guard which callers and which namespaces are privileged.

const (
	accountPrefix = "system:serviceaccount:"
	// accountsGroup is the group of all service accounts. Followed by ":<namespace>",
	// it is the group of those in one namespace.
	accountsGroup = "system:serviceaccounts"
	systemAccount = `^system:serviceaccount:(openshift|openshift-[^:]*|open-cluster-management[^:]*|fleetward):`
	// openShiftAccount matches those of the system's accounts whose namespaces OpenShift lets no user ask for.
	openShiftAccount = `^system:serviceaccount:(openshift|openshift-[^:]*):`

	// ACMNamespace is where ACM runs OCM's hub.
	ACMNamespace = "multicluster-engine"
)

// newPolicy begins a policy that skips the control plane's requests, and defines the variables that all policies use.
func (g *guard) newPolicy(rules ...registrationv1.RuleWithOperations) *policyBuilder {
	p := &policyBuilder{}
	p.FailurePolicy = new(registrationv1.Fail)
	p.MatchConstraints = &registrationv1.MatchResources{}
	for _, rule := range rules {
		p.MatchConstraints.ResourceRules = append(p.MatchConstraints.ResourceRules,
			registrationv1.NamedRuleWithOperations{RuleWithOperations: rule})
	}
	p.onlyIf("not-the-control-plane", isNotControlPlane)

	p.let("name", "(object != null ? object : oldObject).metadata.name")
	p.let("user", "request.userInfo.username")
	p.let("subresource", `has(request.subResource) ? request.subResource : ""`)
	p.letMetadata("labels", "object", "labels")
	p.letMetadata("oldLabels", "oldObject", "labels")
	p.letMetadata("annotations", "object", "annotations")
	p.letMetadata("oldAnnotations", "oldObject", "annotations")
	g.letPrivileged(p)
	return p
}

// isNotControlPlane is false of the API server and of Kubernetes' own controllers.
const isNotControlPlane = `
		!(request.userInfo.username in ["system:apiserver", "system:kube-controller-manager"]) &&
		!request.userInfo.username.startsWith("system:serviceaccount:kube-system:")`

// letPrivileged defines variables.privileged, which is true of a caller whom the guard never refuses.
func (g *guard) letPrivileged(p *policyBuilder) {
	configured := &g.config.Privileged
	p.let("isAccount", fmt.Sprintf("variables.user.startsWith(%q)", accountPrefix))
	p.letAny("matchedUser", matchesAny("variables.user", configured.Users))
	p.letAny("matchedAccount", matchesAny("variables.user", configured.ServiceAccounts))

	var groups []string
	for _, term := range isAny("group", configured.Groups) {
		groups = append(groups, "(has(request.userInfo.groups) ? request.userInfo.groups : []).filter(group, "+term+")")
	}
	p.letJoined("matchedGroups", groups, " + ", "[]")
	p.let("inAccountsGroup", fmt.Sprintf("variables.matchedGroups.exists(group, string(group).startsWith(%q))", accountsGroup))
	p.let("inOtherGroup", fmt.Sprintf("variables.matchedGroups.exists(group, !string(group).startsWith(%q))", accountsGroup))

	// Whoever owns a namespace can act as any of its service accounts, but cannot give one a right across the
	// cluster. So a configured account is trusted only if its namespace is privileged, or if it has such a right.
	p.let("home", `variables.user.split(":")[2]`)
	p.letAny("reservedHome", g.isReserved("variables.home"))
	p.let("acrossCluster", mayMakeRequest(`""`))
	accounts := []string{g.isSystemAccount()}
	for _, namespace := range g.systemNamespaces() {
		accounts = append(accounts, fmt.Sprintf("variables.user.startsWith(%q)", accountPrefix+namespace+":"))
	}
	accounts = append(accounts,
		"(variables.matchedAccount || variables.inAccountsGroup) && (variables.reservedHome || variables.acrossCluster)")
	p.letAny("privilegedAccount", accounts)

	// A cloud's IAM, as on AKS and GKE, grants only the verbs that Kubernetes itself asks about. So an admin is also
	// known by the rights to edit ClusterRoles and to escalate, with which they could give their own role any verb.
	// One variable can ask the authorizer only twice, and mayEditRoles is read only for a caller who may escalate.
	p.let("mayEditRoles", `["update", "patch"].exists(verb,
		authorizer.group("rbac.authorization.k8s.io").resource("clusterroles").check(verb).allowed())`)
	p.let("isAdmin", `authorizer.group("fleetward.io").resource("guards").check("bypass").allowed() ||
		authorizer.group("rbac.authorization.k8s.io").resource("clusterroles").check("escalate").allowed() && variables.mayEditRoles`)

	// Members choose the names of service accounts, so a pattern for users must not match those.
	p.let("privileged", `(variables.isAccount ? variables.privilegedAccount : variables.matchedUser) || variables.inOtherGroup ||
		variables.isAdmin`)
}

// isSystemAccount returns CEL that is true of a service account of OpenShift, OCM or Fleetward.
func (g *guard) isSystemAccount() string {
	byName := fmt.Sprintf("variables.user.matches(%q)", systemAccount)
	if !g.OpenShift {
		return byName
	}
	// Any user may have made a Project with one of the other names, before the guard came or where it cannot see Projects.
	return fmt.Sprintf("variables.user.matches(%q) || %s && variables.acrossCluster", openShiftAccount, byName)
}

// mayMakeRequest returns CEL that asks whether the caller has the right for the request, just now, in
// a namespace. In the namespace "", only a right across the cluster counts.
func mayMakeRequest(namespace string) string {
	return `[authorizer.group(request.resource.group).resource(request.resource.resource).subresource(variables.subresource).
		namespace(` + namespace + `).name(variables.name)].all(right,
		right.check(request.operation.lowerAscii()).allowed() || request.operation == "UPDATE" && right.check("patch").allowed())`
}

// systemNamespaces are those, beside the built-in ones, whose service accounts are privileged.
func (g *guard) systemNamespaces() []string {
	if g.HubNamespace == "" {
		return nil
	}
	return []string{g.HubNamespace, ACMNamespace}
}

// isReserved returns terms of which one is true if a name is that of a privileged namespace.
func (g *guard) isReserved(namespace string) []string {
	names := sets.New(slices.Concat(privilegedNames, g.systemNamespaces())...)
	names.Insert(g.AgentNamespace, g.config.configNamespace, g.config.ArgoCD.Namespace)
	terms := isAny(namespace, sets.List(names.Delete("")))
	for _, prefix := range privilegedPrefixes {
		terms = append(terms, fmt.Sprintf("%s.startsWith(%q)", namespace, prefix))
	}
	return append(terms, matchesAny(namespace, g.config.Privileged.Namespaces)...)
}

// letReserved defines variables.reserved, which is true of a privileged namespace.
func (g *guard) letReserved(p *policyBuilder, name, labels string) {
	terms := g.isReserved(name)
	if g.HubNamespace != "" {
		// OCM puts this label on each cluster's namespace.
		terms = append(terms, fmt.Sprintf("%q in %s", clusterv1.ClusterNameLabelKey, labels))
	}
	p.letAny("reserved", terms)
}

// isOwnedByTenant returns CEL that is true of a namespace's annotations while the agent manages it for a tenant.
// Members may be bound there, whatever has become of its label.
func isOwnedByTenant(annotations string) string {
	return fmt.Sprintf("%s.startsWith(%q)", valueOr(annotations, protocol.OwnerAnnotation, `""`), protocol.KindTenant+"/")
}

// accountNamespace finds the namespace in a pattern for service accounts, or in their group, if it is written out in full.
var accountNamespace = regexp.MustCompile(`serviceaccounts?:([a-z0-9-]+)(:|$)`)

// hasPrivilegedAccounts returns terms of which one is true if the configuration trusts a namespace's service accounts.
func (g *guard) hasPrivilegedAccounts(namespace string) []string {
	configured := &g.config.Privileged
	var names []string
	add := func(entry string) {
		for _, match := range accountNamespace.FindAllStringSubmatch(entry, -1) {
			names = append(names, match[1])
		}
	}
	for _, pattern := range configured.ServiceAccounts {
		add(string(pattern))
	}
	for _, group := range configured.Groups {
		add(group)
	}
	defaultAccount := fmt.Sprintf(`(%q + %s + ":default")`, accountPrefix, namespace)
	return append(isAny(namespace, names), matchesAny(defaultAccount, configured.ServiceAccounts)...)
}
