package render

import (
	"context"
	"slices"
	"strings"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

func guardOf(tenants ...Input) *guard {
	var in GuardInput
	for _, from := range tenants {
		in.Tenants = append(in.Tenants, Compile(from))
	}
	return newGuard(in)
}

// sharedRules returns the policy on namespaces, with every tenant's entry in it.
func (g *guard) sharedRules() *policyBuilder { return g.namespaceRules(g.entries(), nil) }

// policies runs several policies, as an API server would.
type policies []compiled

// compileForNamespaces compiles the policies on namespaces that a cluster would get.
func compileForNamespaces(t *testing.T, g *guard) policies {
	t.Helper()
	objects, complete := g.objectsThatFit()
	if !complete {
		t.Fatal("the guard does not fit")
	}
	var all policies
	for _, object := range objects {
		key := object.Key()
		if key.Kind != policyKind || !strings.HasPrefix(key.Name, protocol.NamespacePolicy) || key.Name == maxWarningPolicy {
			continue
		}
		var policy registrationv1.ValidatingAdmissionPolicy
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Manifest.Object, &policy); err != nil {
			t.Fatal(err)
		}
		all = append(all, compile(t, &policyBuilder{policy.Spec}))
	}
	return all
}

// creating returns the first refusal, or "".
func (all policies) creating(by caller, namespace *corev1.Namespace) string {
	for _, policy := range all {
		if refusal := policy.creating(by, namespace); refusal != "" {
			return refusal
		}
	}
	return ""
}

// compiled runs a policy as an API server would.
type compiled struct {
	validating.Validator
	t *testing.T
}

// compile uses the CEL that Kubernetes 1.30, the oldest that is supported, takes in a new policy.
func compile(t *testing.T, p *policyBuilder) compiled {
	t.Helper()
	compiler, err := cel.NewCompositedCompiler(environment.MustBaseEnvSet(version.MajorMinor(1, 29)))
	if err != nil {
		t.Fatal(err)
	}
	declared := cel.OptionalVariableDeclarations{HasAuthorizer: true}
	for _, variable := range p.Variables {
		if result := compiler.CompileAndStoreVariable(new(validating.Variable(variable)), declared, environment.NewExpressions); result.Error != nil {
			t.Fatalf("variable %s: %.500s", variable.Name, result.Error)
		}
	}
	var rules, messages []cel.ExpressionAccessor
	for _, rule := range p.Validations {
		rules = append(rules, &validating.ValidationCondition{Expression: rule.Expression, Message: rule.Message})
		messages = append(messages, &validating.MessageExpressionCondition{MessageExpression: rule.MessageExpression})
	}
	condition := func(expressions []cel.ExpressionAccessor) cel.ConditionEvaluator {
		evaluator := compiler.CompileCondition(expressions, declared, environment.NewExpressions)
		if errs := evaluator.CompilationErrors(); len(errs) > 0 {
			t.Fatal(errs)
		}
		return evaluator
	}
	return compiled{validating.NewValidator(condition(rules), nil, condition(nil), condition(messages), p.FailurePolicy), t}
}

// caller has the verbs that it lists, on anything.
type caller struct {
	name          string
	groups, verbs []string
	extra         map[string][]string
	// verbsNow, if set, is asked at each question instead, for a caller whose roles are changing.
	verbsNow func() []string
}

var atlasOwner = caller{name: "olivia", verbs: []string{"own", "obey", "create", "update", "delete"}}

func (c caller) Authorize(_ context.Context, request authorizer.Attributes) (authorizer.Decision, string, error) {
	verbs := c.verbs
	if c.verbsNow != nil {
		verbs = c.verbsNow()
	}
	if slices.Contains(verbs, request.GetVerb()) {
		return authorizer.DecisionAllow, "", nil
	}
	return authorizer.DecisionNoOpinion, "", nil
}

// refusal returns why a write in a namespace of atlas is refused, or "". With no old object it is a creation.
func (c compiled) refusal(by caller, resource schema.GroupVersionResource, object, old runtime.Object) string {
	operation := admission.Update
	if old == nil {
		operation = admission.Create
	}
	request := &admission.VersionedAttributes{VersionedObject: object, VersionedOldObject: old, Attributes: admission.NewAttributesRecord(
		object, old, schema.GroupVersionKind{}, "atlas-dev", "", resource, "", operation, nil, false, &user.DefaultInfo{Name: by.name, Groups: by.groups, Extra: by.extra})}
	for _, decision := range c.Validate(c.t.Context(), resource, request, nil, atlasNamespace("atlas-dev"), celconfig.RuntimeCELCostBudget, by).Decisions {
		if decision.Action == validating.ActionDeny {
			return decision.Message
		}
	}
	return ""
}

func (c compiled) creating(by caller, namespace *corev1.Namespace) string {
	return c.refusal(by, corev1.SchemeGroupVersion.WithResource("namespaces"), namespace, nil)
}

func atlasNamespace(name string, labels ...string) *corev1.Namespace {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{protocol.TenantLabel: "atlas"}}}
	for _, key := range labels {
		namespace.Labels[key] = "x"
	}
	return namespace
}
