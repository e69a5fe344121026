package hibernate

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/internal/schedule"
)

// A synctest clock starts at midnight on Saturday, 1 January 2000.
var weekdays = schedule.Plan{Sleep: "0 20 * * 1-5", Wake: "0 8 * * 1-5"}.Encode()

// versioned gives each patch a new resource version, as a mirror expects.
type versioned struct {
	clienttesting.ObjectTracker
	version int
}

func (v *versioned) Patch(resource schema.GroupVersionResource, object runtime.Object, namespace string, options ...metav1.PatchOptions) error {
	v.version++
	object.(metav1.Object).SetResourceVersion(strconv.Itoa(v.version))
	return v.ObjectTracker.Patch(resource, object, namespace, options...)
}

func clusterWith(plan string, deployments ...runtime.Object) *fake.Clientset {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "dev", Labels: map[string]string{protocol.TenantLabel: "atlas"}}}
	protocol.Mark(namespace, protocol.NamespaceKey("dev"), "Tenant/atlas")
	protocol.SetAnnotation(namespace, protocol.HibernationAnnotation, plan)
	cluster := fake.NewSimpleClientset(append(deployments, namespace)...) //nolint:staticcheck // its successor's tracker cannot be wrapped
	cluster.PrependReactor("patch", "*", clienttesting.ObjectReaction(&versioned{cluster.Tracker(), 100}))
	return cluster
}

func deployment(name string, replicas int32, markedAs, saved string) *appsv1.Deployment {
	d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "dev", Name: name, ResourceVersion: "1"}, Spec: appsv1.DeploymentSpec{Replicas: &replicas}}
	if markedAs != "" {
		d.Labels = map[string]string{protocol.AsleepLabel: protocol.AsleepMark(protocol.Key{Group: "apps", Kind: "Deployment", Namespace: "dev", Name: markedAs})}
	}
	protocol.SetAnnotation(d, protocol.SavedReplicasAnnotation, saved)
	return d
}

func start(t *testing.T, cluster *fake.Clientset) (h *Hibernator, replicas func(name string) int32) {
	ctx, stop := context.WithCancel(t.Context())
	t.Cleanup(stop)
	h = New(cluster, func(string) {})
	go h.Run(ctx)
	synctest.Wait()
	return h, func(name string) int32 {
		synctest.Wait()
		found, err := cluster.AppsV1().Deployments("dev").Get(ctx, name, metav1.GetOptions{})
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		return *found.Spec.Replicas
	}
}

func TestAWeekPassesOnTheClockAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		h, replicas := start(t, clusterWith(weekdays, deployment("web", 3, "", ""), deployment("off", 0, "", "")))
		for hour := range 7 * 24 {
			day, ofDay := hour/24, hour%24
			wanted, state := int32(0), fleetwardv1alpha1.Asleep
			if day >= 2 && ofDay >= 8 && ofDay < 20 {
				wanted, state = 3, fleetwardv1alpha1.Awake
			}
			g.Expect([]int32{replicas("web"), replicas("off")}).To(Equal([]int32{wanted, 0}), "hour %d", hour)
			report, _ := h.Report("atlas")
			g.Expect(report.State).To(Equal(state), "hour %d", hour)
			time.Sleep(time.Hour)
		}
	})
}

func TestANewAgentWakesWhatAnEarlierOneLeftAndNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		h, replicas := start(t, clusterWith("", deployment("web", 0, "web", "3"), deployment("copy", 0, "web", "3"), deployment("damaged", 0, "damaged", "many")))
		g.Expect([]int32{replicas("web"), replicas("copy"), replicas("damaged")}).To(Equal([]int32{3, 0, 1}))
		g.Expect(h.Awake("dev")).To(Succeed())
	})
}

func TestWorkloadsAreNotWatchedWithoutAPlan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, cluster := NewWithT(t), clusterWith("", deployment("web", 3, "", ""))
		h, _ := start(t, cluster)
		g.Expect(h.Awake("dev")).To(Succeed())
		g.Expect(cluster.Actions()).NotTo(ContainElement(Satisfy(func(a clienttesting.Action) bool { return a.Matches("watch", "deployments") })))
	})
}

func TestTheStoredMarkStays(t *testing.T) {
	NewWithT(t).Expect(deployment("web", 0, "web", "").Labels).To(Equal(map[string]string{"fleetward.io/asleep": "339adcd46e"}))
}
