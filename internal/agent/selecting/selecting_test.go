package selecting

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

type set = labels.Set

func namespace(name string, given, annotations set) *metav1.ObjectMeta {
	return &metav1.ObjectMeta{Name: name, Labels: labels.Merge(given, set{corev1.LabelMetadataName: name}), Annotations: annotations}
}

// ofTenant returns a namespace as the agent leaves it for a Tenant that sets some labels, and as an owner then edits it.
func ofTenant(tenant, name, origin string, byTenant, byOwner set) *metav1.ObjectMeta {
	annotations := set{protocol.OriginAnnotation: origin}
	manifest := &metav1.ObjectMeta{Name: name, Labels: byTenant, Annotations: annotations}
	annotations[protocol.TrustedLabelsAnnotation] = TrustedLabels(tenant, manifest)
	return namespace(name, labels.Merge(labels.Merge(byTenant, byOwner), set{protocol.TenantLabel: tenant}), annotations)
}

func TestWhichLabelsCount(t *testing.T) {
	prod, gold := set{"env": "prod"}, set{"tier": "gold"}
	joined := ofTenant("atlas", "shop", "joined", gold, prod)
	listed := ofTenant("atlas", "shop", "listed", gold, prod)
	left := ofTenant("atlas", "shop", "joined", gold, prod)
	delete(left.Labels, protocol.TenantLabel)
	reviewed := set{protocol.TrustedLabelsAnnotation: protocol.TrustAll}
	// OpenShift's template sets this annotation, and its API server takes no label from the requester.
	project := namespace("shop", set{"env": "prod", "team": "shop"}, set{requesterAnnotation: "olivia"})
	terminating := namespace("shop", prod, nil)
	terminating.DeletionTimestamp = &metav1.Time{}
	unjoined := set{"env": "prod", protocol.TenantLabel: "atlas"}
	const byName = corev1.LabelMetadataName + "=shop"

	for name, c := range map[string]struct {
		selector  string
		namespace *metav1.ObjectMeta
		want      Outcome
	}{
		"an admin's label":                     {"env=prod,!locked", namespace("shop", prod, nil), Picked},
		"another value":                        {"env=dev", namespace("shop", prod, nil), NoMatch},
		"a namespace that is being deleted":    {"env=prod", terminating, NoMatch},
		"an owner's label":                     {"env=prod", joined, OfTenant},
		"an owner's label that only exists":    {"env", joined, OfTenant},
		"an owner's label beside the Tenant's": {"env=prod,tier=gold", joined, OfTenant},
		"a label that an owner can remove":     {"!locked", joined, OfTenant},
		"a value that an owner can avoid":      {"env notin (secret)", joined, OfTenant},
		"an absent label under NotIn":          {"zone notin (secret)", joined, OfTenant},
		"a name that an owner chose":           {byName, joined, OfTenant},
		"having a name":                        {corev1.LabelMetadataName, joined, Picked},
		"a listed name":                        {byName, listed, Picked},
		"the Tenant's label":                   {"tier=gold", joined, Picked},
		"the Tenant's label under NotIn":       {"tier notin (lead)", joined, Picked},
		"the Tenant's key with another value":  {"tier=top", ofTenant("atlas", "shop", "joined", gold, set{"tier": "top"}), OfTenant},
		"the tenant's name":                    {protocol.TenantLabel + "=atlas", joined, Picked},
		"a label from the creation":            {"env=prod", namespace("shop", unjoined, nil), OfTenant},
		"a tenant's name before it joins":      {protocol.TenantLabel, namespace("shop", unjoined, nil), OfTenant},
		"a review of a tenant's namespace":     {"env=prod", namespace("shop", unjoined, reviewed), OfTenant},
		"a former owner's label":               {"env=prod", left, Unreviewed},
		"a former Tenant's label":              {"tier=gold,!" + protocol.TenantLabel, left, Picked},
		"one that an earlier release let go":   {"env=prod", namespace("shop", prod, set{protocol.OwnLabelsAnnotation: "a"}), Unreviewed},
		"a reviewed namespace":                 {"env=prod," + byName, namespace("shop", prod, reviewed), Picked},
		"a Project's name":                     {byName, project, Unreviewed},
		"a Project's name in another label":    {"team=shop", project, Unreviewed},
		"an admin's label on a Project":        {"env=prod", project, Picked},
		"Kubernetes' own namespace":            {"!locked", namespace("kube-system", nil, reviewed), System},
		"the agent's namespace":                {"!locked", namespace("agents", nil, nil), System},
		"a cluster's namespace on a hub":       {"!locked", namespace("east", set{systemLabels[1]: "east"}, nil), System},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			selector, err := labels.Parse(c.selector)
			g.Expect(err).NotTo(HaveOccurred())
			// The applier keeps only these annotations.
			seen := c.namespace.DeepCopy()
			seen.Annotations = Annotations(seen)
			g.Expect(Judge(selector, seen, "agents")).To(Equal(c.want))
		})
	}
}

func TestNoTenantCrowdsOutAnother(t *testing.T) {
	g := NewWithT(t)
	gold := set{"tier": "gold"}
	var namespaces []*metav1.ObjectMeta
	for i := range 6000 {
		namespaces = append(namespaces, ofTenant("greedy", fmt.Sprintf("a-%04d", i), "joined", gold, set{"env": "prod"}))
	}
	newer := []*metav1.ObjectMeta{namespace("z-admins", gold, nil), ofTenant("modest", "z-modest", "joined", gold, nil)}
	for _, each := range newer {
		each.CreationTimestamp = metav1.NewTime(time.Unix(1e9, 0))
	}
	namespaces = append(namespaces, newer...)

	alone := Answer([]string{"tier=gold"}, namespaces, "agents")[0]
	g.Expect(alone.Namespaces).To(HaveLen(fleetwardv1alpha1.MaxJoinedPerTenant + 2))
	g.Expect(alone.Namespaces[:3]).To(Equal([]string{"z-admins", "a-0000", "z-modest"}))
	g.Expect(alone.Omitted).To(And(HaveField("Count", int32(5500)), HaveField("Names", HaveLen(fleetwardv1alpha1.MaxSampled))))

	selectors := []string{"tier=gold", "env=prod", "", "not a selector"}
	for len(selectors) < fleetwardv1alpha1.MaxSelectors {
		selectors = append(selectors, fmt.Sprintf("other=%d", len(selectors)))
	}
	answers := Answer(selectors, namespaces, "agents")
	g.Expect(answers).To(HaveLen(fleetwardv1alpha1.MaxSelectors - 2))
	g.Expect(answers[0].Namespaces).To(And(HaveLen(250), ContainElements("z-admins", "z-modest")))
	g.Expect(answers[1]).To(And(HaveField("Namespaces", BeEmpty()), HaveField("OfTenants.Count", int32(6000))))
}

func TestAnOwnerCannotShedAGrantByPassingForAClustersNamespace(t *testing.T) {
	g, selector := NewWithT(t), labels.SelectorFromSet(set{protocol.TenantLabel: "atlas"})
	for _, key := range systemLabels {
		g.Expect(Judge(selector, ofTenant("atlas", "atlas-dev", "listed", nil, set{key: "x"}), "agent")).To(Equal(Picked), key)
		g.Expect(Judge(selector, ofTenant("atlas", "atlas-dev", "released", nil, set{key: "x"}), "agent")).To(Equal(System), key)
	}
}
