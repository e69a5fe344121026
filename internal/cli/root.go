package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/cli-runtime/pkg/printers"
	"k8s.io/client-go/dynamic"
	"k8s.io/klog/v2"

	"github.com/fleetward/fleetward/internal/cli/display"
	"github.com/fleetward/fleetward/internal/fleet"
	"github.com/fleetward/fleetward/internal/version"
)

// The exit codes are those of kubectl diff.
const (
	exitFound = 1
	exitError = 2
)

// errFound ends a command that has printed a fault, a difference, or something that is not ready.
var errFound = errors.New("found")

// app is what the commands share.
type app struct {
	streams     genericiooptions.IOStreams
	out, errOut *display.Writer
	kubeconfig  *genericclioptions.ConfigFlags
	// connect is replaced in tests.
	connect func() (dynamic.Interface, error)

	configNamespace, hubNamespace string
	// cluster and format are the values of flags that most commands have.
	cluster, format string
	// timeout limits how long a command follows a request.
	timeout time.Duration
	// isInteractive is set if standard input is a terminal. No command asks a question otherwise.
	isInteractive bool
	skipCharts    bool
}

// Run runs the plugin, and returns its exit code.
func Run(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	klog.SetLogger(logr.Discard()) // Every error that matters is returned.
	return newApp(streams).run(ctx, args)
}

func newApp(streams genericiooptions.IOStreams) *app {
	a := &app{
		streams:    streams,
		out:        display.NewWriter(streams.Out),
		errOut:     display.NewWriter(streams.ErrOut),
		kubeconfig: genericclioptions.NewConfigFlags(true),
	}
	a.connect = a.dial
	a.isInteractive = printers.IsTerminal(streams.In)
	return a
}

func (a *app) run(ctx context.Context, args []string) int {
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...)) // Cobra takes nil to mean os.Args.
	root.SetIn(a.streams.In)
	root.SetOut(a.streams.Out)
	root.SetErr(a.streams.ErrOut)
	err := root.ExecuteContext(ctx)
	err = cmp.Or(a.out.Err(), err)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errFound):
		return exitFound
	}
	lines := strings.FieldsFunc(err.Error(), func(r rune) bool { return r == '\n' || r == '\t' })
	a.errOut.Line(display.Textf(display.Red, "error: "), display.Text{Value: strings.Join(lines, " ")})
	return exitError
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:         "kubectl-fleetward",
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl fleetward"},
		Short:       "Check permissions and tenants before applying them, see who can do what, and ask for access",
		Long: "Check permissions and tenants before applying them, see who can do what, and ask for access.\n\n" +
			"Only request, approve, deny and release change anything.\n" +
			"The exit code is 1 for a fault, a difference or something that is not ready, and 2 for an error.",
		Version:           version.String(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error { return a.checkFlags(command) },
	}
	hideIdleFlagsInHelp(root)
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
	})
	// In this plugin --user and --cluster name a user and a cluster of the fleet, so kubectl's flags get other names.
	user, cluster := a.kubeconfig.AuthInfoName, a.kubeconfig.ClusterName
	a.kubeconfig.AuthInfoName, a.kubeconfig.ClusterName = nil, nil
	// The plugin lists without discovery, so it has nothing to cache.
	a.kubeconfig.CacheDir = nil
	flags := root.PersistentFlags()
	a.kubeconfig.AddFlags(flags)
	a.kubeconfig.AuthInfoName, a.kubeconfig.ClusterName = user, cluster
	flags.StringVar(user, "kubeconfig-user", "", "The name of the kubeconfig user to use")
	flags.StringVar(cluster, "kubeconfig-cluster", "", "The name of the kubeconfig cluster to use")
	flags.StringVar(&a.configNamespace, flagConfigNamespace, "",
		"The namespace of the IntegrationConfig that counts (default: as the hub says, else "+fleet.DefaultConfigNamespace+")")
	flags.StringVar(&a.hubNamespace, flagHubNamespace, "fleetward", "The namespace that Fleetward is installed in")
	completeFlag(root, flagContext, a.completeContexts)

	root.AddCommand(a.requestCommand(), a.requestsCommand(), a.approveCommand(), a.denyCommand(), a.releaseCommand())
	root.AddCommand(
		a.checkCommand(), a.renderCommand(), a.diffCommand(), a.statusCommand(),
		a.accessCommand(), a.costCommand(), a.convertCommand(), a.versionCommand(),
	)
	refuseSecondValues(root)
	return root
}

func foundIf(found bool) error {
	if found {
		return errFound
	}
	return nil
}
