// The kubectl plugin checks files before they are applied, and shows who can do what across a fleet.
package main

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc"

	"github.com/fleetward/fleetward/internal/cli"
	"github.com/fleetward/fleetward/internal/hub/chart/engine"
)

// softMemoryLimit makes Go collect garbage more often as the heap nears it. By default the heap grows to twice
// what is in use, which for the largest input that the plugin accepts would pass 4 GB.
const softMemoryLimit = 1536 << 20

func main() {
	engine.RunIfChild()
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
	args := os.Args[1:]
	// To complete a plugin's arguments, kubectl runs the program kubectl_complete-PLUGIN.
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl_complete-") {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	// Restore the default handling after one interrupt, so that a second ends a read that ignores the context.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, args, genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
}
