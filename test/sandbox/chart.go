package sandbox

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleetward/fleetward/test/sandbox/internal/process"
	"github.com/fleetward/fleetward/test/sandbox/internal/tools"
)

// HubWorkload is Fleetward's hub controller.
func (f *Fleet) HubWorkload() Workload { return f.Hub.kubelet.Workload(hubDeployment) }

// Install installs or upgrades to the checkout's chart, with values on top of Options.ChartValues, and waits for the hub.
func (f *Fleet) Install(ctx context.Context, values map[string]string) error {
	return f.install(ctx, filepath.Join(f.root, chartDir), values)
}

func (f *Fleet) install(ctx context.Context, chart string, values map[string]string) error {
	f.progress("Installing the chart with helm")
	args := []string{
		"upgrade", "--install", product, chart,
		"--create-namespace", "--take-ownership", "--reset-values",
	}
	version, err := f.helm(ctx, "version", "--short")
	if err != nil {
		return err
	}
	// Helm 4 applies on the server, where taking over a CRD means taking over its fields.
	if !strings.HasPrefix(version, "v3.") {
		args = append(args, "--force-conflicts")
	}
	merged := labels.Merge(f.options.ChartValues, values)
	for _, key := range slices.Sorted(maps.Keys(merged)) {
		args = append(args, "--set", key+"="+merged[key])
	}
	// Waiting here rather than in helm notices a crashing hub at once, and shows its log.
	if _, err := f.helm(ctx, args...); err != nil {
		return err
	}
	if err := f.Hub.plane.SyncControllers(ctx); err != nil {
		return err
	}
	if err := f.HubWorkload().Start(ctx); err != nil {
		return err
	}
	f.progress("The hub controller is ready")
	return nil
}

// Uninstall runs `helm uninstall`, with the chart's pre-delete hook, and waits until the hub has stopped.
func (f *Fleet) Uninstall(ctx context.Context) error {
	f.progress("Uninstalling the chart")
	if _, err := f.helm(ctx, "uninstall", product); err != nil {
		return fmt.Errorf("%w%s", err, f.Hub.kubelet.LastJobLog())
	}
	return f.Hub.kubelet.Workload(hubDeployment).Gone(ctx)
}

// helm runs without the user's own Helm settings and plugins.
func (f *Fleet) helm(ctx context.Context, args ...string) (string, error) {
	plane := f.Hub.plane
	env := []string{"KUBECONFIG=" + plane.Kubeconfig, "HELM_NAMESPACE=" + product, "HOME=" + plane.Dir, "PATH=" + os.Getenv("PATH")}
	return process.Run(ctx, env, f.Tool(tools.Helm), args...)
}
