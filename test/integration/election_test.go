package integration

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"path"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetward/fleetward/internal/agent/election"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

func leadingAgent() (string, error) {
	lease, err := fetch(&coordinationv1.Lease{ObjectMeta: named(agentNamespace, election.LeaseName)})()
	if err != nil {
		return "", client.IgnoreNotFound(err)
	}
	return ptr.Deref(lease.Spec.HolderIdentity, ""), nil
}

// startStandby starts a second agent, and returns the address of its webhooks. The interceptor may be nil.
func (e *env) startStandby(with interceptor) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	e.Expect(err).NotTo(HaveOccurred())
	e.Expect(free.Close()).To(Succeed())
	address := free.Addr().String()
	standby := &program{env: e, name: "agent", run: func(ctx context.Context, config *rest.Config) error {
		return e.runAgentAs(ctx, config, "second", address)
	}}
	e.t.Cleanup(standby.stop)
	standby.intercept(with)
	standby.start()
	return address
}

// trustedAuthority returns what the API server trusts when it calls the quota's webhook.
func trustedAuthority() ([]byte, error) {
	var configurations registrationv1.ValidatingWebhookConfigurationList
	err := admin.List(ctx, &configurations, client.HasLabels{protocol.ManagedLabel})
	if err != nil || len(configurations.Items) == 0 {
		return nil, err
	}
	return configurations.Items[0].Webhooks[0].ClientConfig.CABundle, nil
}

func askAboutNoTenantsQuota(address string) (string, error) {
	answer, err := askAgent(address+protocol.QuotaPath, &corev1.ResourceQuota{}, &corev1.ResourceQuota{})
	return text.JSON(answer), err
}

// askAgent calls an agent as the API server would through the Service, which this tier lacks. With no old object, it
// asks about a creation.
func askAgent(addressAndPath string, object, old client.Object) (*admissionv1.AdmissionResponse, error) {
	authority, err := trustedAuthority()
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	caller := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
	request := &admissionv1.AdmissionRequest{UID: "1", Operation: admissionv1.Create, Namespace: object.GetNamespace()}
	request.Object.Object = object
	if old != nil {
		request.Operation, request.OldObject.Object = admissionv1.Update, old
	}
	review := admissionv1.AdmissionReview{Request: request}
	review.SetGroupVersionKind(admissionv1.SchemeGroupVersion.WithKind("AdmissionReview"))
	answer, err := caller.Post("https://"+addressAndPath, "application/json", strings.NewReader(text.JSON(review)))
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	if err := json.NewDecoder(answer.Body).Decode(&review); err != nil {
		return nil, fmt.Errorf("reading an answer with the status %s: %w", answer.Status, err)
	}
	return review.Response, nil
}

func TestAStandbyServesBothWebhooksWithFewWatches(t *testing.T) {
	e := start(t)
	tenant := e.createTenant(`namespaces: {withTenantPrefix: [dev, test]}`).expectReady()
	always := []string{"secrets", "roles", "rolebindings", "clusterroles", "clusterrolebindings"}
	var watches sync.Map
	standby := e.startStandby(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		if request.URL.Query().Get("watch") == "true" {
			watches.Store(path.Base(request.URL.Path), true)
		}
		return next.RoundTrip(request)
	})
	watched := func() (resources []any) {
		for name := range watches.Range {
			resources = append(resources, name)
		}
		return resources
	}
	quotaIn := func(entry string) *corev1.ResourceQuota {
		return get(e, &corev1.ResourceQuota{ObjectMeta: named(tenant.ns(entry), protocol.QuotaName(tenant.name))})
	}
	shareIn := func(entry string) string { return quotaIn(entry).Annotations[protocol.ShareAnnotation] }
	book := func(pods string) (*admissionv1.AdmissionResponse, error) {
		stored := quotaIn("dev")
		proposed := stored.DeepCopy()
		proposed.Status.Used[corev1.ResourcePods] = resource.MustParse(pods)
		return askAgent(standby+protocol.QuotaPath, proposed, stored)
	}

	e.step("the leader moves shares for a booking that the standby passes on", func() {
		// No quota controller runs here, so the test counts in its place.
		for _, entry := range []string{"dev", "test"} {
			e.Eventually(func() error {
				quota := quotaIn(entry)
				quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: corev1.ResourceList{}}
				for name := range quota.Spec.Hard {
					quota.Status.Used[name] = resource.Quantity{}
				}
				return admin.Status().Update(ctx, quota)
			}).Should(Succeed())
		}
		e.Eventually(shareIn).WithArguments("test").Should(MatchRegexp(`pods=[1-9]\d*/10`))
		e.Eventually(book).WithArguments("11").Should(HaveField("Result.Code", BeEquivalentTo(http.StatusForbidden)))
		e.Eventually(func(g Gomega) {
			g.Expect(book("10")).To(HaveField("Allowed", true))
			g.Expect(shareIn("test")).To(ContainSubstring("pods=0/10"))
		}).Should(Succeed())
		e.Eventually(watched).Should(ConsistOf(always))
	})

	e.step("the standby overrides pods by itself", func() {
		overrides := standby + protocol.Overrides{MemoryRequestToLimitPercent: 50}.Path()
		limits := corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("2Gi")}
		pod := &corev1.Pod{ObjectMeta: named(tenant.ns("dev"), "sized")}
		pod.Spec.Containers = []corev1.Container{{Name: "main", Resources: corev1.ResourceRequirements{Limits: limits}}}
		e.Expect(askAgent(overrides, pod, nil)).To(HaveField("Patch", ContainSubstring(`"1Gi"`)))
		e.Eventually(watched).Should(ConsistOf(append(always, "namespaces", "limitranges")))
		e.Expect(leadingAgent()).To(Equal("first"))
	})
}

func TestAStandbyForwardsBookingsAndTakesOverUnnoticed(t *testing.T) {
	e := start(t)
	tenant := e.createTenant("").expectReady()
	standby := e.startStandby(nil)
	allowed := ContainSubstring(`"allowed":true`)
	e.Eventually(askAboutNoTenantsQuota).WithArguments(standby).Should(allowed)

	e.step("both follow a new authority, and so does the API server", func() {
		before, err := trustedAuthority()
		e.Expect(err).NotTo(HaveOccurred())
		e.delete(&corev1.Secret{ObjectMeta: named(agentNamespace, "fleetward-webhook")})
		e.Eventually(trustedAuthority).ShouldNot(Equal(before))
		e.Eventually(askAboutNoTenantsQuota).WithArguments(standby).Should(allowed)
		e.Expect(leadingAgent()).To(Equal("first"))
	})

	e.step("the Tenant stays Ready through a handover", func() {
		tenant.expectReady()
		e.agent.stop()
		e.Expect(leadingAgent()).NotTo(Equal("first"), "the Lease should be released")
		isReady := func() { e.Expect(readiness(tenantNamed(tenant.name))()).To(HavePrefix("True")) }
		e.Eventually(func() (string, error) {
			isReady()
			return leadingAgent()
		}).Should(Equal("second"))
		e.Consistently(readiness(tenantNamed(tenant.name)), aWhile, pollInterval).Should(HavePrefix("True"))
		tenant.edit(`viewers: null`)
		e.expectRole(aViewer, noRole, tenant.ns("dev"))
	})
}

func TestAgentsHandOverWithTheHubAway(t *testing.T) {
	e := start(t)
	e.grantView("ana")
	e.expectReady(permissionNamed(e.name))
	e.startStandby(nil)
	cluster.CutAgentLink()
	e.Consistently(leadingAgent, aWhile, pollInterval).Should(Equal("first"))
	e.agent.stop()
	e.patch(e.teamBinding(), `{"subjects": [{"kind": "User", "name": "eve"}]}`)
	e.Eventually(boundIn(e.name)).Should(ConsistOf("ana"))
}

// The Pod stands in for the released agent's, which a rolling upgrade ends only once a new one is ready.
func TestNoAgentLeadsBesideOneThatElectsNoLeader(t *testing.T) {
	e := prepare(t)
	e.apply(`
apiVersion: v1
kind: Pod
metadata:
  name: released
  namespace: %s
  labels: {app.kubernetes.io/name: fleetward, app.kubernetes.io/component: agent}
spec:
  serviceAccountName: fleetward-agent
  containers: [{name: agent, image: released}]
`, agentNamespace)
	released := &corev1.Pod{ObjectMeta: named(agentNamespace, "released")}
	t.Cleanup(func() { _ = admin.Delete(ctx, released) })
	e.enableAddon()
	e.hub.start()
	e.agent.start()
	e.grantView("ana")
	e.Eventually(e.log.String).Should(ContainSubstring("elects no leader"))
	e.Consistently(leadingAgent, aWhile, pollInterval).Should(BeEmpty())
	e.Expect(boundIn(e.name)()).To(BeEmpty())

	e.delete(released)
	e.expectReady(permissionNamed(e.name))
}

// No disruption controller runs here, so the budget's status says that no agent is missing.
func TestTheLeaderPutsALiftedDisruptionBudgetBackInForce(t *testing.T) {
	e := start(t)
	e.apply(`
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: fleetward-agent, namespace: %s}
spec: {maxUnavailable: 100%%}
`, agentNamespace)
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: named(agentNamespace, protocol.AgentName)}
	defer e.delete(budget)
	e.Eventually(fetch(budget)).Should(HaveField("Spec.MaxUnavailable.String()", "1"))
}
