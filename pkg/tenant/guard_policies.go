package tenant

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/internal/protocol"
)

// Everything that the policies know is in their expressions. A parameter object could go missing,
// and take every request on namespaces down with it.

const (
	objectsPolicy = "fleetward-tenant-objects"

	// projectServer makes the requests for OpenShift's Projects, whoever asked for them.
	projectServer = "system:serviceaccount:openshift-apiserver:openshift-apiserver-sa"
	accountPrefix = "system:serviceaccount:"

	adminDomains  = `^([^/]*\.)?(kubernetes\.io|k8s\.io|openshift\.io|open-cluster-management\.io|argoproj\.io|stakater\.com|fleetward\.io)/`
	harmlessKeys  = `^((app|kubectl)\.kubernetes\.io/.*|kubernetes\.io/(description|metadata\.name)|openshift\.io/(description|display-name)|hibernation\.stakater\.com/exclude)$`
	systemAccount = `^system:serviceaccount:(openshift|openshift-[^:]*|open-cluster-management[^:]*|fleetward):`

	maxOwnLabelBytes      = 4 << 10
	maxOwnAnnotationBytes = 64 << 10

	// chunkBytes keeps an expression well under CEL's limit of 100,000 characters.
	chunkBytes = 60_000
)

// spelledOut finds the namespace that a pattern for service accounts, or their group, names in full.
var spelledOut = regexp.MustCompile(`serviceaccounts?:([a-z0-9-]+)(:|$)`)

func celList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = strconv.Quote(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// policyText collects a policy's variables and rules.
type policyText struct {
	registrationv1.ValidatingAdmissionPolicySpec
}

func (p *policyText) let(name, expression string) {
	p.Variables = append(p.Variables, registrationv1.Variable{Name: name, Expression: expression})
}

// fitting returns how many of the first items fit in one expression, and at least one.
func fitting(items []string, size func(string) int) int {
	count, total := 1, size(items[0])
	for ; count < len(items); count++ {
		if total += size(items[count]) + len(" || "); total >= chunkBytes {
			break
		}
	}
	return count
}

// letAny defines a variable that is true if any of the terms is, however many there are.
func (p *policyText) letAny(name string, terms []string) {
	var chunks []string
	for len(terms) > 0 {
		count := fitting(terms, func(term string) int { return len(term) })
		chunk := fmt.Sprintf("%s%d", name, len(chunks))
		p.let(chunk, strings.Join(terms[:count], " || "))
		chunks, terms = append(chunks, "variables."+chunk), terms[count:]
	}
	p.let(name, strings.Join(append(chunks, "false"), " || "))
}

// refuse adds a rule. The message is an expression too.
func (p *policyText) refuse(when, message string) {
	p.Validations = append(p.Validations, registrationv1.Validation{
		Expression: "!(" + when + ")", MessageExpression: message, Message: "Fleetward's guard refuses this", Reason: new(metav1.StatusReasonForbidden),
	})
}

func matchesAny(value string, patterns []v1beta1.Pattern) []string {
	var terms []string
	for _, pattern := range patterns {
		if pattern != "" {
			terms = append(terms, fmt.Sprintf("%s.matches(%s)", value, strconv.Quote(string(pattern))))
		}
	}
	return terms
}

func isAny(value string, names []string) []string {
	var terms []string
	for len(names) > 0 {
		count := fitting(names, func(name string) int { return len(strconv.Quote(name)) })
		terms, names = append(terms, value+" in "+celList(names[:count])), names[count:]
	}
	return terms
}

// newPolicyText begins a policy that leaves the control plane alone, and knows who else is privileged.
func (g *guard) newPolicyText(rules ...registrationv1.RuleWithOperations) *policyText {
	p := &policyText{}
	p.FailurePolicy, p.MatchConstraints = new(registrationv1.Fail), &registrationv1.MatchResources{}
	for _, rule := range rules {
		p.MatchConstraints.ResourceRules = append(p.MatchConstraints.ResourceRules, registrationv1.NamedRuleWithOperations{RuleWithOperations: rule})
	}
	p.MatchConditions = []registrationv1.MatchCondition{{Name: "not-the-control-plane", Expression: `
		!(request.userInfo.username in ["system:apiserver", "system:kube-controller-manager"]) &&
		!request.userInfo.username.startsWith("system:serviceaccount:kube-system:")`}}

	privileged := &g.policy.Privileged
	p.let("name", "(object != null ? object : oldObject).metadata.name")
	p.let("user", "request.userInfo.username")
	p.let("isAccount", fmt.Sprintf("variables.user.startsWith(%q)", accountPrefix))
	accounts := []string{fmt.Sprintf("variables.user.matches(%q)", systemAccount)}
	for _, namespace := range g.systemNamespaces() {
		accounts = append(accounts, fmt.Sprintf("variables.user.startsWith(%q)", accountPrefix+namespace+":"))
	}
	// Members can be any service account of their namespaces, but can give it no right across the cluster.
	p.letAny("matchedAccount", matchesAny("variables.user", privileged.ServiceAccounts))
	p.let("home", `variables.user.split(":")[2]`)
	p.letAny("reservedHome", g.isReserved("variables.home"))
	p.let("acrossCluster", `[authorizer.group(request.resource.group).resource(request.resource.resource).name(variables.name).
		subresource(has(request.subResource) ? request.subResource : "")].all(right,
		right.check(request.operation.lowerAscii()).allowed() || request.operation == "UPDATE" && right.check("patch").allowed())`)
	p.letAny("privilegedAccount", append(accounts, "variables.matchedAccount && (variables.reservedHome || variables.acrossCluster)"))
	p.letAny("privilegedUser", matchesAny("variables.user", privileged.Users))
	var groups []string
	for _, term := range isAny("group", privileged.Groups) {
		groups = append(groups, "has(request.userInfo.groups) && request.userInfo.groups.exists(group, "+term+")")
	}
	p.letAny("privilegedGroup", groups)
	// Members choose the names of service accounts, so a pattern for users must not match those.
	p.let("privileged", `(variables.isAccount ? variables.privilegedAccount : variables.privilegedUser) || variables.privilegedGroup ||
		authorizer.group("fleetward.io").resource("guards").check("bypass").allowed()`)
	p.letMetadata("labels", "object", "labels")
	p.letMetadata("oldLabels", "oldObject", "labels")
	p.letMetadata("annotations", "object", "annotations")
	p.letMetadata("oldAnnotations", "oldObject", "annotations")
	return p
}

func (g *guard) isReserved(namespace string) []string {
	terms := isAny(namespace, g.reservedNames())
	for _, prefix := range privilegedPrefixes {
		terms = append(terms, fmt.Sprintf("%s.startsWith(%q)", namespace, prefix))
	}
	return append(terms, matchesAny(namespace, g.policy.Privileged.Namespaces)...)
}

// housesPrivileged tells a namespace whose service accounts the configuration trusts.
func (g *guard) housesPrivileged(namespace string) []string {
	privileged := &g.policy.Privileged
	var names []string
	add := func(entry string) {
		for _, match := range spelledOut.FindAllStringSubmatch(entry, -1) {
			names = append(names, match[1])
		}
	}
	for _, pattern := range privileged.ServiceAccounts {
		add(string(pattern))
	}
	for _, group := range privileged.Groups {
		add(group)
	}
	return append(isAny(namespace, names), matchesAny(fmt.Sprintf(`(%q + %s + ":default")`, accountPrefix, namespace), privileged.ServiceAccounts)...)
}

func (p *policyText) letMetadata(name, object, field string) {
	p.let(name, fmt.Sprintf("%[1]s != null && has(%[1]s.metadata.%[2]s) ? %[1]s.metadata.%[2]s : {}", object, field))
}

func valueOr(values, key, fallback string) string {
	return fmt.Sprintf("(%[2]q in %[1]s ? %[1]s[%[2]q] : %[3]s)", values, key, fallback)
}

func rule(group string, resources []string, operations ...registrationv1.OperationType) registrationv1.RuleWithOperations {
	return registrationv1.RuleWithOperations{
		Operations: operations, Rule: registrationv1.Rule{APIGroups: []string{group}, APIVersions: []string{"v1"}, Resources: resources},
	}
}

var writes = []registrationv1.OperationType{registrationv1.Create, registrationv1.Update, registrationv1.Delete}

func (g *guard) namespaceRules() *policyText {
	p := g.newPolicyText(rule("", []string{"namespaces", "namespaces/*"}, writes...))
	p.let("creating", `request.operation == "CREATE"`)
	p.let("tenant", valueOr("(variables.creating ? variables.labels : variables.oldLabels)", protocol.TenantLabel, `""`))
	p.letAny("reserved", g.isReserved("variables.name"))
	p.letAny("listed", isAny("variables.name", g.listedNames()))
	p.letAny("wouldBePrivileged", g.housesPrivileged("variables.name"))
	p.let("guarded", `!variables.privileged && (!variables.reserved || authorizer.group("fleetward.io").resource("guards").check("obey").allowed())`)
	p.let("sandboxUser", valueOr("variables.oldAnnotations", protocol.UserAnnotation, "variables.user"))
	labelKeys, annotationKeys := g.adminKeys()
	p.letAdminChanges("Labels", labelKeys)
	p.letAdminChanges("Annotations", annotationKeys)

	cannot := func(rest string) string {
		return `"Cannot " + request.operation + " namespace " + variables.name + ` + rest + ` + ". User: " + variables.user`
	}
	guard := func(when, rest string) { p.refuse("variables.guarded && ("+when+")", cannot(rest)) }
	unlabelled := strconv.Quote(" without label " + protocol.TenantLabel)
	p.refuse(fmt.Sprintf("variables.creating && %q in variables.labels", protocol.ProbeLabel), strconv.Quote(protocol.ProbeAnswer))
	// Privileged names are no exception: whoever may ask for a Project would own privileged service accounts.
	p.refuse(fmt.Sprintf(`variables.user == %q && (variables.creating || !variables.reserved && (variables.tenant != "" || %q in variables.labels))`,
		projectServer, protocol.TenantLabel),
		cannot(`(variables.tenant == "" ? `+unlabelled+` : "") + " through a Project, which hides who is asking: use a Namespace instead"`))
	guard(`variables.tenant == ""`, unlabelled)
	guard(`variables.reserved`, `": the name is privileged"`)
	guard(`!authorizer.group("fleetward.io").resource("tenants").name(variables.tenant).check("own").allowed()`,
		`": only an owner of tenant " + variables.tenant + " may"`)
	guard(`has(request.subResource) && request.subResource != ""`, `" through the subresource " + request.subResource`)
	guard(`variables.creating && variables.listed`, `": a Tenant lists that name"`)
	guard(fmt.Sprintf(`variables.creating && variables.name.endsWith(%q)`, sandboxSuffix), `": names that end in `+sandboxSuffix+` are for sandboxes"`)
	guard(`variables.creating && variables.wouldBePrivileged`, `": its service accounts would be privileged"`)
	guard(`variables.sandboxUser != variables.user`, `": it is another user's sandbox"`)
	guard(`object != null && `+valueOr("variables.labels", protocol.TenantLabel, `""`)+` != variables.tenant`,
		strconv.Quote(": the label "+protocol.TenantLabel+" cannot be changed or removed"))
	guard(`object != null && size(variables.adminLabels) > 0`, `": the label " + variables.adminLabels[0] + " is the admin's to set"`)
	guard(`object != null && size(variables.adminAnnotations) > 0`, `": the annotation " + variables.adminAnnotations[0] + " is the admin's to set"`)
	for _, field := range []string{"finalizers", "ownerReferences"} {
		guard(fmt.Sprintf(`object != null && (has(object.metadata.%[1]s) ? object.metadata.%[1]s : []) !=
			(oldObject != null && has(oldObject.metadata.%[1]s) ? oldObject.metadata.%[1]s : [])`, field), `": its `+field+` are the admin's to set"`)
	}
	// Metadata with no room left would keep the admin's from being set, or from being reported.
	for _, limit := range []struct {
		field, before string
		bytes         int
	}{{"labels", "oldLabels", maxOwnLabelBytes}, {"annotations", "oldAnnotations", maxOwnAnnotationBytes}} {
		size := func(values string) string {
			return fmt.Sprintf("([0] + %[1]s.map(key, size(key) + size(bytes(%[1]s[key])))).sum()", values)
		}
		guard(fmt.Sprintf("%[1]s > %[2]d && %[1]s > %[3]s", size("variables."+limit.field), limit.bytes, size("variables."+limit.before)),
			fmt.Sprintf(`": its %s would be over %d KiB"`, limit.field, limit.bytes>>10))
	}
	guard(`variables.creating && has(object.spec) && has(object.spec.finalizers) && object.spec.finalizers != ["kubernetes"]`, `": its finalizers are the admin's to set"`)
	return p
}

// letAdminChanges lists the admin's keys that a request sets, changes or removes.
func (p *policyText) letAdminChanges(what string, keys keysByTenant) {
	now, before := "variables."+strings.ToLower(what), "variables.old"+what
	p.let("set"+what, keys.expression("variables.tenant"))
	p.let("admin"+what, fmt.Sprintf(`(%[1]s.filter(key, !(key in %[2]s) || %[2]s[key] != %[1]s[key]) + %[2]s.filter(key, !(key in %[1]s))).filter(key,
		key != %[3]q && key != "kubernetes.io/metadata.name" && (key.matches(%[4]q) && !key.matches(%[5]q) || key in variables.set%[6]s || "*" in variables.set%[6]s))`,
		now, before, protocol.TenantLabel, adminDomains, harmlessKeys, what))
}

func (g *guard) objectRules() *policyText {
	p := g.newPolicyText(
		rule("", []string{"resourcequotas", "resourcequotas/status", "limitranges"}, writes...),
		rule(rbacv1.GroupName, []string{"roles", "rolebindings"}, writes...))
	p.MatchConstraints.NamespaceSelector = heldNamespaces()
	p.let("tenant", valueOr("namespaceObject.metadata.labels", protocol.TenantLabel, `""`))
	p.let("bound", `oldObject != null && has(dyn(oldObject).subjects) ? dyn(oldObject).subjects : []`)

	// Argo CD syncs what members tell it to, so its own great rights count only if the configuration names it.
	exempt := "variables.privileged"
	if argo := g.policy.ArgoCD.Namespace; argo != "" && argo != g.agentNamespace {
		exempt = fmt.Sprintf("(variables.user.startsWith(%q) ? variables.matchedAccount : variables.privileged)", accountPrefix+argo+":")
	}
	// Privilege is asked about first: comparing two long lists of members would run out of CEL's budget.
	guard := func(when, rest string) {
		p.refuse("!"+exempt+" && ("+when+")",
			`"Cannot " + request.operation + " " + request.kind.kind + " " + variables.name + `+rest+` + ". User: " + variables.user`)
	}
	guard(fmt.Sprintf(`%q in variables.oldLabels`, protocol.ManagedLabel), `": Fleetward manages it for tenant " + variables.tenant`)
	guard(fmt.Sprintf(`object != null && (variables.labels.exists(key, key.startsWith(%[1]q)) || variables.annotations.exists(key, key.startsWith(%[1]q)) ||
		oldObject == null && (variables.name.startsWith("fleetward-") || variables.name.startsWith("tenant-" + variables.tenant + "-")))`, ourPrefix),
		`": that name, and keys under `+ourPrefix+`, are Fleetward's"`)
	guard(`object != null && has(dyn(object).subjects) &&
		dyn(object).subjects.exists(subject, subject.kind != "ServiceAccount" && !(subject in variables.bound))`,
		`": it binds a User or Group; add people to Tenant " + variables.tenant + " instead, and bind only service accounts"`)
	// An owner's copy of their rights on the namespace would outlast the policy that makes those safe.
	guard(`object != null && has(dyn(object).rules) && dyn(object).rules != null && dyn(object).rules.exists(rule,
		has(rule.resources) && "namespaces" in rule.resources && "" in rule.apiGroups && rule.verbs.exists(verb, verb in ["update", "patch", "delete"]))`,
		`": only owners may change or delete the namespace"`)
	guard(`object != null && has(dyn(object).roleRef) && dyn(object).roleRef.name.startsWith("fleetward:owner:")`,
		`": only owners may change or delete the namespace"`)
	return p
}

// heldNamespaces selects the namespaces that a tenant holds. A privileged one may have the label, and never the mark.
func heldNamespaces() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: protocol.TenantLabel, Operator: metav1.LabelSelectorOpExists},
		{Key: protocol.ManagedLabel, Operator: metav1.LabelSelectorOpExists},
	}}
}
