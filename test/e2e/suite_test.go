// Package e2e tests Fleetward on real API servers. Access is judged by SubjectAccessReview on the
// managed cluster.
//
// The suite starts a sandbox fleet. To use a fleet of your own that has Fleetward installed, set
// FLEETWARD_HUB_KUBECONFIG=<file> and FLEETWARD_CLUSTER_KUBECONFIGS=<name>=<file>,<name>=<file>.
package e2e

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/fleetward/fleetward/test/sandbox"
)

// The sandbox's timers are short, so that specs can see them run out.
const (
	gracePeriod  = 25 * time.Second
	leaveTimeout = 12 * time.Second
	heartbeat    = 4 * time.Second

	patience = 90 * time.Second
	// aWhile is how long a spec watches for something that must not happen.
	aWhile = 2 * time.Second
)

var (
	ctx = context.Background()
	// fleet is nil when the suite runs on somebody's own clusters.
	fleet *sandbox.Fleet
	hub   *cluster
	// cluster1 keeps its agent. Specs switch cluster2 to the applier that they need.
	cluster1, cluster2 *cluster
)

func TestE2E(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a fleet")
	}
	log.SetLogger(logr.Discard())
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(patience)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	SetDefaultConsistentlyDuration(aWhile)
	SetDefaultConsistentlyPollingInterval(50 * time.Millisecond)
	RunSpecs(t, "Fleetward")
}

var _ = BeforeSuite(func() {
	if kubeconfig := os.Getenv("FLEETWARD_HUB_KUBECONFIG"); kubeconfig != "" {
		hub = connect("hub", kubeconfig)
		var managed []*cluster
		for pair := range strings.SplitSeq(os.Getenv("FLEETWARD_CLUSTER_KUBECONFIGS"), ",") {
			name, file, found := strings.Cut(pair, "=")
			Expect(found).To(BeTrue(), "FLEETWARD_CLUSTER_KUBECONFIGS takes <name>=<file>,<name>=<file>")
			managed = append(managed, connect(name, file))
		}
		Expect(managed).To(HaveLen(2), "the suite needs two managed clusters")
		cluster1, cluster2 = managed[0], managed[1]
		return
	}

	dir, err := os.MkdirTemp("", "fleetward-e2e-")
	Expect(err).NotTo(HaveOccurred())
	fleetDir = dir
	fleet, err = sandbox.Start(ctx, sandbox.Options{Dir: dir, Progress: GinkgoWriter, ChartValues: map[string]string{
		"gracePeriod": gracePeriod.String(), "leaveTimeout": leaveTimeout.String(), "agent.heartbeat": heartbeat.String(), "hub.leaseDuration": "8s",
	}})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(fleet.Stop)
	hub, cluster1, cluster2 = inSandbox(fleet.Hub), inSandbox(fleet.Cluster("cluster1")), inSandbox(fleet.Cluster("cluster2"))
})

var fleetDir string

var _ = ReportAfterSuite("logs", func(report Report) {
	switch {
	case fleetDir == "":
	case report.SuiteSucceeded:
		Expect(os.RemoveAll(fleetDir)).To(Succeed())
	default:
		GinkgoWriter.Printf("The fleet's logs are in %s/logs\n", fleetDir)
	}
})

func needsSandbox() {
	if fleet == nil {
		Skip("needs the sandbox, to stop programs or cut links")
	}
}

func needsRealOCM() {
	if fleet == nil || !fleet.RealOCM() {
		Skip("needs OCM's own programs: set OCM_BIN")
	}
}

// stop keeps a program down until resume is called or the spec ends.
func stop(workload sandbox.Workload) (resume func()) {
	GinkgoHelper()
	Expect(workload.Stop(ctx)).To(Succeed())
	return resumer(workload)
}

func kill(workload sandbox.Workload) (resume func()) {
	GinkgoHelper()
	Expect(workload.Kill(ctx)).To(Succeed())
	return resumer(workload)
}

func resumer(workload sandbox.Workload) func() {
	resumed := false
	resume := func() {
		if !resumed {
			resumed = true
			ExpectWithOffset(1, workload.Start(ctx)).To(Succeed())
		}
	}
	DeferCleanup(resume)
	return resume
}

func countInLogs(workload sandbox.Workload, text string) int {
	GinkgoHelper()
	count := 0
	for _, file := range workload.LogFiles() {
		content, err := os.ReadFile(file)
		Expect(err).NotTo(HaveOccurred())
		count += strings.Count(string(content), text)
	}
	return count
}
