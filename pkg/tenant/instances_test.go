package tenant

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	templatesv1alpha1 "github.com/fleetward/fleetward/api/templates/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/tenant/render"
	"github.com/fleetward/fleetward/pkg/work"
)

const (
	withFinalizer = "finalizers: [fleetward.io/cleanup]"
	beingDeleted  = "deletionTimestamp: '2027-01-01T00:00:00Z'"
)

func instanceFrom(t *testing.T, name, metadata, spec string) *storedInstance {
	value := flow[templatesv1alpha1.ClusterTemplateInstance](t, "metadata: {name: "+name+", "+metadata+"}, spec: {template: kit, "+spec+"}")
	return &storedInstance{ObjectMeta: value.ObjectMeta, value: value}
}

func instancesFrom(all ...*storedInstance) hubInstances {
	return newHubInstances(all, func(string) *storedTemplate { return &storedTemplate{value: &v1alpha1.Template{}} })
}

func checkUncached(_ string, template *storedTemplate) *render.Template {
	return checkTemplate(template)
}

func TestWhichTemplateOfANameCounts(t *testing.T) {
	templateWith := func(metadata string) *storedTemplate {
		return &storedTemplate{ObjectMeta: *flow[metav1.ObjectMeta](t, metadata), value: &v1alpha1.Template{}}
	}
	older, newer := templateWith("uid: older"), templateWith("uid: newer")
	deletedOlder, deletedNewer := templateWith("uid: older, "+beingDeleted), templateWith("uid: newer, "+beingDeleted)
	superseded := templateWith("uid: older, annotations: {fleetward.io/superseded: 'true'}")
	outdated := templateWith("uid: older, annotations: {fleetward.io/superseded: 'true'}")
	outdated.value = flow[v1alpha1.Template](t, "parameters: [{name: gone}]")
	for pair, want := range map[templatePair]*storedTemplate{
		{older, nil}: older, {nil, newer}: newer, {older, newer}: newer,
		{deletedOlder, nil}: deletedOlder, {deletedOlder, newer}: newer, {deletedOlder, deletedNewer}: deletedNewer,
		{superseded, deletedNewer}: superseded, {superseded, nil}: nil, {outdated, deletedNewer}: deletedNewer,
	} {
		NewWithT(t).Expect(pair.counting()).To(BeIdenticalTo(want), "%+v %+v", pair.older, pair.newer)
	}
}

func TestATenantRecordsAnInstanceFromItsFinalizerToItsDeletion(t *testing.T) {
	g := NewWithT(t)
	live := instancesFrom(instanceFrom(t, "base", withFinalizer, ""))
	had := live.forTenant("atlas", nil, checkUncached).record
	g.Expect(had).To(HaveKey("base"))
	annotated := &metav1.ObjectMeta{Annotations: map[string]string{render.InstancesAnnotation: had.Annotation()}}
	g.Expect(render.InstanceRecordOf(annotated).Annotation()).To(Equal(had.Annotation()))

	fresh := instancesFrom(instanceFrom(t, "base", "", ""))
	g.Expect(fresh.forTenant("atlas", nil, checkUncached).record).To(BeEmpty())
	g.Expect(fresh.forTenant("atlas", had, checkUncached).record).To(Equal(had))

	for reason, all := range map[string]hubInstances{"InstanceNotFound": {}, "Unreadable": {listErr: errors.New("refused")}} {
		given := all.forTenant("atlas", had, checkUncached)
		g.Expect(given.record).To(Equal(had))
		g.Expect(given.checked).To(ConsistOf(HaveField("Faults", ConsistOf(HaveField("Reason", reason)))))
	}
	missing := hubInstances{}.forTenant("atlas", had, checkUncached).checked[0]
	g.Expect(missing.Faults[0].Message).To(ContainSubstring("create one of that name, wait until it has a status, and delete it"))
	for _, gone := range []*storedInstance{
		instanceFrom(t, "base", beingDeleted, ""), instanceFrom(t, "base", withFinalizer, "selector: {matchLabels: {stakater.com/tenant: other}}"),
	} {
		given := instancesFrom(gone).forTenant("atlas", had, checkUncached)
		g.Expect(given.record).To(BeEmpty())
		g.Expect(given.checked).To(BeEmpty())
	}
}

func TestATenantKeepsAnInstanceThatMayGoWithItsCRD(t *testing.T) {
	g := NewWithT(t)
	had := instancesFrom(instanceFrom(t, "base", withFinalizer, "")).forTenant("atlas", nil, checkUncached).record
	deleted := instanceFrom(t, "base", "uid: second, "+beingDeleted, "")
	in := &inputs{}
	in.deletedInstances.Store("base", types.UID("first"))
	g.Expect(in.mayGoWithCRD(deleted)).To(BeTrue())

	inDoubt := hubInstances{byName: map[string]hubInstance{"base": {storedInstance: deleted, mayGoWithCRD: true}}}
	given := inDoubt.forTenant("atlas", had, checkUncached)
	g.Expect(given.record).To(Equal(had))
	g.Expect(given.checked).To(HaveLen(1))
	g.Expect(inDoubt.forTenant("other", nil, checkUncached).checked).To(BeEmpty())

	in.deletedInstances.Store("base", deleted.UID)
	g.Expect(in.mayGoWithCRD(deleted)).To(BeFalse())
	g.Expect(instancesFrom(deleted).version()).NotTo(Equal(inDoubt.version()))
}

func TestAnInstanceOverTheLimitDisplacesNoOlderOne(t *testing.T) {
	g := NewWithT(t)
	all := []*storedInstance{instanceFrom(t, "a-late", withFinalizer+", creationTimestamp: '2027-01-02T00:00:00Z'", "")}
	for i := range maxInstances {
		all = append(all, instanceFrom(t, fmt.Sprint("i", i), withFinalizer+", creationTimestamp: '2027-01-01T00:00:00Z'", ""))
	}
	instances := instancesFrom(all...)
	g.Expect(instances.forTenant("atlas", nil, checkUncached).record).To(And(HaveLen(maxInstances), Not(HaveKey("a-late"))))
	g.Expect(instances.byName["a-late"].check(checkUncached).Faults).To(ConsistOf(HaveField("Reason", "TooLarge")))
}

func TestAnInstancesStatusNamesFailingClustersFirstAndIsBounded(t *testing.T) {
	g := NewWithT(t)
	input := instanceStatusInput{instance: instanceFrom(t, "base", "", "")}
	add := func(cluster string, ready metav1.ConditionStatus, reason string, namespaces int) {
		problem := work.Problem{Reason: reason, Message: strings.Repeat("x", 5000)}
		input.results = append(input.results, placedResult{cluster, "atlas", instanceResult{ready: ready, problem: problem, namespaces: namespaces}})
	}
	ready := func() string {
		condition := input.status().Conditions[0]
		return string(condition.Status) + " " + condition.Reason + ": " + condition.Message
	}
	add("east", metav1.ConditionTrue, "", 2)
	add("west", metav1.ConditionTrue, "", 1)
	g.Expect(ready()).To(Equal("True Applied: in force in 3 namespaces on 2 clusters"))
	add("north", metav1.ConditionUnknown, "AgentSilent", 0)
	g.Expect(ready()).To(HavePrefix("Unknown AgentSilent: north: tenant atlas: "))

	for i := range 1000 {
		add(fmt.Sprint("c", i), metav1.ConditionFalse, "Progressing", 0)
	}
	add("west", metav1.ConditionFalse, "Forbidden", 0)
	g.Expect(ready()).To(HavePrefix("False Forbidden: west: tenant atlas: "))
	status := input.status()
	g.Expect(status.Progress).To(Equal("1/1003"))
	g.Expect(status.Clusters).To(HaveLen(maxUnreadyListed))
	g.Expect(text.JSONSize(status)).To(BeNumerically("<", 128<<10))
}

func TestAClusterWithoutTheAddonHoldsUpNoInstance(t *testing.T) {
	mayHaveObjects := func(applier work.Applier, hasWorks bool) bool {
		d := &delivery{carryOver: carryOver{expected: true}, presence: work.Presence{Works: hasWorks}, ofWorks: &work.Result{Applier: applier}}
		d.noteConfirmed(instanceObjects{})
		return d.confirmed == nil
	}
	g := NewWithT(t)
	g.Expect(mayHaveObjects(work.Klusterlet, false)).To(BeFalse())
	g.Expect(mayHaveObjects(work.Klusterlet, true)).To(BeTrue(), "a removal is pending")
	g.Expect(mayHaveObjects(work.Agent, false)).To(BeTrue(), "the works were lost")
}
