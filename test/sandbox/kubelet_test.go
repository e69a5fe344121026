package sandbox_test

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"github.com/fleetward/fleetward/test/sandbox"
	"github.com/fleetward/fleetward/test/sandbox/internal/kube"
	"github.com/fleetward/fleetward/test/sandbox/internal/ocm"
)

// guestName is the name under which the test binary plays a container.
const guestName = "guest"

// runGuest serves what it can see from inside its pod. With no address it just exits.
func runGuest() {
	flags := flag.NewFlagSet(guestName, flag.ExitOnError)
	address, file := flags.String("metrics-address", "", ""), flags.String("file", "", "")
	if err := flags.Parse(os.Args[1:]); err != nil || *address == "" {
		return
	}
	_, denial := kubernetes.NewForConfigOrDie(config.GetConfigOrDie()).CoreV1().Secrets("default").Get(context.Background(), "any", metav1.GetOptions{})
	log.Fatal(http.ListenAndServe(*address, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		content, _ := os.ReadFile(*file)
		fmt.Fprintf(w, "pid=%d namespace=%s file=%s denial=%v\n", os.Getpid(), os.Getenv("POD_NAMESPACE"), content, denial)
	})))
}

func guest(args ...string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": guestName}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: guestName, Image: "none", Command: []string{"/" + guestName}, Args: args}}},
	}
}

func TestKubeletRunsADeployment(t *testing.T) {
	f := setUp(t)
	name := metav1.ObjectMeta{Namespace: ocm.AddonNamespace, Name: "fleetward-agent"}
	template := guest("--metrics-address=:8080", "--file=/etc/guest/value")
	template.Spec.ServiceAccountName = name.Name
	template.Spec.Volumes = []corev1.Volume{{Name: "secret", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: name.Name}}}}
	container := &template.Spec.Containers[0]
	container.VolumeMounts = []corev1.VolumeMount{{Name: "secret", MountPath: "/etc/guest"}}
	container.Env = []corev1.EnvVar{{Name: "POD_NAMESPACE", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.namespace"}}}}
	container.Ports = []corev1.ContainerPort{{Name: "web", ContainerPort: 8080}}
	container.ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromString("web")}}}
	deployment := &appsv1.Deployment{ObjectMeta: name, Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template}}
	secret := &corev1.Secret{ObjectMeta: name, StringData: map[string]string{"value": "one"}}
	f.Expect(kube.Create(f.ctx, f.managed, deployment, &corev1.ServiceAccount{ObjectMeta: name}, secret)).To(Succeed())

	agent := f.cluster.Agent()
	page := func() (string, error) { return agent.Metrics(f.ctx) }
	f.Expect(agent.Start(f.ctx)).To(Succeed())
	f.Expect(page()).To(And(ContainSubstring("namespace="+name.Namespace+" file=one"), ContainSubstring(`User "%s" cannot get`, sandbox.AgentUser)))
	f.Eventually(f.cluster.Requests).WithArguments(sandbox.AgentUser).
		Should(ConsistOf(And(HaveField("Verb", "get"), HaveField("Resource", "secrets"), HaveField("Name", "any"))))

	f.edit(f.managed, secret, func() { secret.Data["value"] = []byte("two") })
	f.Eventually(page).Should(ContainSubstring("file=two"))

	// A crash is followed by a restart, a Kill is not.
	text, err := page()
	f.Expect(err).NotTo(HaveOccurred())
	var pid int
	f.Expect(fmt.Sscanf(text, "pid=%d", &pid)).To(Equal(1))
	crashing, err := os.FindProcess(pid)
	f.Expect(err).NotTo(HaveOccurred())
	f.Expect(crashing.Kill()).To(Succeed())
	f.Eventually(page).ShouldNot(HavePrefix("pid=%d ", pid))
	f.Expect(agent.Kill(f.ctx)).To(Succeed())
	f.Eventually(fetch(f, f.managed, deployment)).Should(HaveField("Status.ReadyReplicas", BeZero()))
	f.Expect(page()).Error().To(MatchError(ContainSubstring("not running")))

	f.edit(f.managed, deployment, func() { deployment.Spec.Replicas = new(int32(2)) })
	f.Expect(agent.Start(f.ctx)).To(Succeed())
	f.Expect(agent.LogFiles()).To(HaveLen(2))

	f.edit(f.managed, deployment, func() { deployment.Spec.Template.Spec.Containers[0].Args = []string{"--misspelt"} })
	f.Expect(agent.Start(f.ctx)).To(MatchError(ContainSubstring("flag provided but not defined")))
	f.Expect(f.managed.Delete(f.ctx, deployment)).To(Succeed())
	f.Eventually(func() error { _, err := page(); return err }).Should(MatchError(ContainSubstring("not running")))
}

func TestKubeletFinishesJobs(t *testing.T) {
	f := setUp(t)
	for name, run := range map[string]struct {
		args []string
		want batchv1.JobConditionType
	}{
		"fleetward-good": {nil, batchv1.JobComplete},
		"fleetward-bad":  {[]string{"--misspelt"}, batchv1.JobFailed},
	} {
		job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}}
		job.Spec.BackoffLimit, job.Spec.Template = new(int32(1)), guest(run.args...)
		job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
		f.Expect(f.managed.Create(f.ctx, job)).To(Succeed())
		f.Eventually(fetch(f, f.managed, job)).Should(HaveField("Status.Conditions", ContainElement(HaveField("Type", run.want))))
	}
}
