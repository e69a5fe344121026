package upgrade

import (
	"fmt"
	"maps"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	tenantv1beta2 "github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/test/replay"
	"github.com/fleetward/fleetward/test/sandbox"
)

// These names go with the files in testdata. Stored names are spelt out, since they must never change.
const (
	tenantName        = "atlas"
	listedNamespace   = "atlas-dev"
	releasedNamespace = "atlas-retired"
	joinedNamespace   = "annex"
	sharedNamespace   = "shop"
	ownersSandbox     = "atlas-dana-sandbox"
	leaversSandbox    = "atlas-leaver-sandbox"

	// leaver loses all access while the old agent runs, and newcomer gains some from the new one.
	leaver   = "leaver"
	newcomer = "newcomer"
)

// awakeReplicas has the tenant's workloads, with 1 for a CronJob that is not suspended.
var awakeReplicas = map[string]int32{
	"Deployment/atlas-dev/web":            3,
	"Deployment/atlas-dev/idle":           0,
	"Deployment/atlas-dev/cache":          2,
	"Deployment/annex/cache":              2,
	"Deployment/atlas-dana-sandbox/cache": 2,
	"StatefulSet/annex/db":                5,
	"CronJob/annex/backup":                1,
}

func theTenant() client.Object {
	return &tenantv1beta2.Tenant{ObjectMeta: metav1.ObjectMeta{Name: tenantName}}
}

func permissionOn(cluster string) client.Object {
	return &rbacv1alpha1.ClusterPermission{ObjectMeta: metav1.ObjectMeta{Namespace: cluster, Name: "support"}}
}

func (f *fixture) patch(source client.Object, operations string) {
	f.t.Helper()
	f.Expect(f.clients[sandbox.HubName].Patch(f.ctx, source, client.RawPatch(types.JSONPatchType, []byte(operations)))).To(Succeed())
}

// populate leaves the fleet with both appliers' works, and a sleeping tenant that has each kind of namespace.
func (f *fixture) populate() {
	for _, cluster := range clusters {
		f.Expect(f.clients[cluster].Create(f.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: sharedNamespace}})).To(Succeed())
	}
	joined := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: joinedNamespace, Labels: map[string]string{"stakater.com/tenant": tenantName}}}
	f.Expect(f.clients[withAgent].Create(f.ctx, joined)).To(Succeed())
	f.kubectl(f.fleet.Hub, "apply", "-f", "testdata/hub.yaml")
	f.awaitReady(theTenant(), permissionOn(withAgent), permissionOn(withoutAgent))

	agentCluster := f.fleet.Cluster(withAgent)
	f.kubectl(agentCluster, "apply", "-f", "testdata/workloads.yaml")
	f.kubectl(agentCluster, "patch", "configmap", "settings", "-n", listedNamespace, "-p", `{"data": {"colour": "green"}}`)

	// The night began two hours ago, and ends in ten.
	daily := func(at time.Time) string { return fmt.Sprintf("0 %d * * *", at.UTC().Hour()) }
	f.patch(theTenant(), fmt.Sprintf(`[
		{"op": "replace", "path": "/spec/namespaces/withTenantPrefix", "value": ["dev"]},
		{"op": "add", "path": "/spec/hibernation", "value": {"sleepSchedule": %q, "wakeSchedule": %q}}]`,
		daily(time.Now().Add(-2*time.Hour)), daily(time.Now().Add(10*time.Hour))))
	f.awaitReady(theTenant())
	f.Eventually(f.replicas).Should(And(HaveLen(len(awakeReplicas)), HaveEach(BeZero())))
	f.expectNamespacesAsTheyWere()
}

// expectNamespacesAsTheyWere holds both before and after the upgrade.
func (f *fixture) expectNamespacesAsTheyWere() {
	f.t.Helper()
	state := f.now(withAgent)
	annotationsOf := func(name string) map[string]string { return state[replay.NamespaceKey(name)].GetAnnotations() }
	f.Expect(annotationsOf(listedNamespace)).To(HaveKeyWithValue("fleetward.io/origin", "listed"))
	f.Expect(annotationsOf(ownersSandbox)).To(HaveKeyWithValue("fleetward.io/user", "dana"))
	f.Expect(annotationsOf(joinedNamespace)).To(HaveKeyWithValue("fleetward.io/origin", "joined"))
	f.Expect(annotationsOf(releasedNamespace)).To(HaveKeyWithValue("fleetward.io/released", tenantName))

	access := replay.Sorted(state.Access(replay.IsPerson))
	f.Expect(access).To(ContainElements(
		replay.Grant{User: "dana", Namespace: joinedNamespace, Action: replay.CreateBindings},
		replay.Grant{User: "aud", Namespace: listedNamespace, Action: replay.GetPods}))
	f.Expect(access).NotTo(ContainElement(HaveField("Namespace", releasedNamespace)))
	f.Expect(state).To(HaveKey(replay.Key{Kind: "NetworkPolicy", Namespace: releasedNamespace, Name: "neighbours"}))

	settings := state[replay.Key{Kind: "ConfigMap", Namespace: listedNamespace, Name: "settings"}]
	f.Expect(settings).To(HaveField("Data", HaveKeyWithValue("colour", "green")), "an edit stays while sync is off")
}

// revokeLeaver takes one user out of every source, and waits until both clusters have followed.
func (f *fixture) revokeLeaver() {
	f.t.Helper()
	// The leaver's sandbox is released, so everybody's access there goes.
	goes := func(grant replay.Grant, _ sets.Empty) bool {
		return grant.User == leaver || grant.Namespace == leaversSandbox
	}
	f.witness.edit(func(w *witness) {
		for _, cluster := range clusters {
			maps.DeleteFunc(w.least[cluster], goes)
		}
		w.revoked = sets.New[replay.Key]()
		for key := range w.States[withAgent] {
			if key.IsRBAC() && key.Namespace == leaversSandbox {
				w.revoked.Insert(key)
			}
		}
	})
	f.patch(theTenant(), `[{"op": "replace", "path": "/spec/editors/users", "value": ["eli"]}]`)
	for _, cluster := range clusters {
		access := func() []replay.Grant { return replay.Sorted(f.now(cluster).Access(replay.IsPerson)) }
		f.Expect(access()).To(ContainElement(HaveField("User", leaver)))
		f.patch(permissionOn(cluster), `[{"op": "remove", "path": "/spec/roleBindings/0/subjects/1"}]`)
		f.Eventually(access).ShouldNot(ContainElement(Or(HaveField("User", leaver), HaveField("Namespace", leaversSandbox))))
		f.witness.edit(func(w *witness) { maps.DeleteFunc(w.most[cluster], goes) })
	}
}

// proveNewProgramsDeliver edits every source, so that no Ready can be left over from the earlier programs.
func (f *fixture) proveNewProgramsDeliver() {
	f.t.Helper()
	view, edit := replay.BuiltInRoles["view"], replay.BuiltInRoles["edit"]
	added := map[string][]replay.Grant{
		withoutAgent: replay.Grants(newcomer, sharedNamespace, edit...),
		withAgent: slices.Concat(
			replay.Grants(newcomer, sharedNamespace, edit...),
			replay.Grants(newcomer, listedNamespace, view...),
			replay.Grants(newcomer, joinedNamespace, view...)),
	}
	for _, cluster := range clusters {
		f.witness.edit(func(w *witness) { w.most[cluster].Insert(added[cluster]...) })
		f.patch(permissionOn(cluster), `[{"op": "add", "path": "/spec/roleBindings/0/subjects/-", "value": {"kind": "User", "name": "newcomer"}}]`)
	}
	f.patch(theTenant(), `[{"op": "add", "path": "/spec/viewers/users/-", "value": "newcomer"}]`)
	f.awaitReady(theTenant(), permissionOn(withAgent), permissionOn(withoutAgent))
	for _, cluster := range clusters {
		f.Expect(replay.Sorted(f.now(cluster).Access(replay.IsPerson))).To(ContainElements(added[cluster]))
	}
}

func (f *fixture) wake() {
	f.t.Helper()
	f.catchUp()
	f.witness.edit(func(w *witness) { w.mayWake = true })
	f.kubectl(f.fleet.Hub, "annotate", "tenant", tenantName, "fleetward.io/hibernate=wake")
}

// replicas returns the present size of each workload in awakeReplicas.
func (f *fixture) replicas() map[string]int32 {
	sizes := map[string]int32{}
	for key, object := range f.now(withAgent) {
		if _, isTenants := awakeReplicas[key.String()]; isTenants {
			sizes[key.String()] = replicasOf(object)
		}
	}
	return sizes
}

func replicasOf(workload client.Object) int32 {
	switch typed := workload.(type) {
	case *appsv1.Deployment:
		return *typed.Spec.Replicas
	case *appsv1.StatefulSet:
		return *typed.Spec.Replicas
	case *batchv1.CronJob:
		if !*typed.Spec.Suspend {
			return 1
		}
	}
	return 0
}
