package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/fleet"
)

const (
	flagTimeout = "timeout"
	// defaultTimeout is for the hub's answer and the clusters' confirmation, which usually come within a second.
	defaultTimeout = 30 * time.Second
)

// requestCommands are the commands that work on AccessRequests.
var requestCommands = []string{"request", "requests", "approve", "deny", "release"}

func (a *app) requestCommand() *cobra.Command {
	var ask fleet.Ask
	var clusters []string
	var waits bool
	command := &cobra.Command{
		Use:   "request POLICY --for DURATION --reason TEXT",
		Short: "Ask for the role of an AccessPolicy for a time",
		Long: "Asks, in your own name, for the role of an AccessPolicy, and shows what that would grant. The time runs from the\n" +
			"last approval. Here -n is the policy's namespace on the hub.",
		Example:           "  kubectl fleetward request prod-oncall -n fleetward --for 2h --reason INC-1234 --cluster cluster2 --wait",
		Args:              oneName("an AccessPolicy"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			ask.Policy = args[0]
			for _, listed := range clusters {
				ask.Clusters = append(ask.Clusters, strings.Split(listed, ",")...)
			}
			if err := checkAsk(command, ask); err != nil {
				return err
			}
			hub, namespace, err := a.hubAndNamespace()
			if err != nil {
				return err
			}
			ask.Namespace = namespace
			request, err := hub.Ask(command.Context(), ask)
			if err != nil {
				return err
			}
			if waits {
				return a.awaitGrant(command, hub, request)
			}
			return a.awaitAnswer(command.Context(), hub, request)
		},
	}
	flags := command.Flags()
	flags.DurationVar(&ask.Duration, "for", 0, "How long the grant is to last, such as 30m or 2h")
	flags.StringVar(&ask.Reason, "reason", "", "Why you need the role")
	flags.StringVar(&ask.Name, "name", "", "The request's name (default: the policy's, with a random ending)")
	flags.StringArrayVar(&clusters, "cluster", nil, "Ask for this one of the policy's clusters, and not for all; may be repeated")
	flags.BoolVar(&waits, "wait", false, "Return once the grant is in force, or the request has ended; only --timeout limits that")
	for _, name := range []string{"for", "reason", "name", "cluster"} {
		completeFlag(command, name, cobra.NoFileCompletions)
	}
	a.addTimeout(command, "How long to wait for the hub's answer, or with --wait for the grant")
	a.addOutput(command)
	return command
}

func checkAsk(command *cobra.Command, ask fleet.Ask) error {
	switch {
	case ask.Duration < time.Second:
		return errors.New("--for needs a time of a second or longer, such as 30m or 2h")
	case strings.TrimSpace(ask.Reason) == "":
		return errors.New("--reason must say why you need the role")
	case command.Flags().Changed("name") && ask.Name == "":
		return errors.New("--name needs a name")
	case slices.Contains(ask.Clusters, ""):
		// An empty name, as from an unset shell variable, must not be taken to mean all clusters.
		return errors.New("--cluster needs a name")
	}
	return nil
}

// awaitAnswer shows a new request once the hub has checked it.
func (a *app) awaitAnswer(ctx context.Context, hub fleet.Hub, request *fleet.Request) error {
	request = a.await(ctx, hub, request, (*fleet.Request).IsAnswered)
	if request.Phase == fleetwardv1alpha1.RequestRefused {
		return refusal(request)
	}
	a.printRequest(request)
	if !request.IsAnswered() {
		a.warn("the request is made, and the hub has yet to check it")
	}
	return foundIf(request.HasEnded())
}

// awaitGrant says on standard error what a new request waits for, and shows it once it is in force or has ended.
func (a *app) awaitGrant(command *cobra.Command, hub fleet.Hub, request *fleet.Request) error {
	if !command.Flags().Changed(flagTimeout) {
		a.timeout = unlimited
	}
	said := ""
	request = a.await(command.Context(), hub, request, func(current *fleet.Request) bool {
		isDone := current.IsInForce() || current.Outcome != nil
		if !isDone && current.Summary() != said {
			said = current.Summary()
			a.errOut.Linef("Waiting for %s: %s", current.Ref(), said)
		}
		return isDone
	})
	if request.Phase == fleetwardv1alpha1.RequestRefused {
		return refusal(request)
	}
	a.printRequest(request)
	if !request.IsInForce() && !request.HasEnded() {
		a.warn("the wait is over, but the request stays open; to withdraw it, run kubectl fleetward release %s -n %s",
			request.Name, request.Namespace)
	}
	return foundIf(!request.IsInForce())
}

func refusal(request *fleet.Request) error {
	return fmt.Errorf("the hub has refused %s: %s", request.Ref(), request.Summary())
}

// unlimited is a timeout that nobody will see pass.
const unlimited = 100 * 365 * 24 * time.Hour

func (a *app) addTimeout(command *cobra.Command, usage string) {
	command.Flags().DurationVar(&a.timeout, flagTimeout, defaultTimeout, usage+"; 0 does not wait")
	completeFlag(command, flagTimeout, cobra.NoFileCompletions)
}

// await returns a request once a condition holds, or as it was last seen. A failure to follow it is only a warning,
// since the command must still say what it has written, and how far that is known to have come.
func (a *app) await(ctx context.Context, hub fleet.Hub, request *fleet.Request, isDone func(*fleet.Request) bool) *fleet.Request {
	if a.timeout <= 0 {
		return request
	}
	ctx, cancel := context.WithTimeout(ctx, a.timeout)
	defer cancel()
	request, err := hub.Await(ctx, request, isDone)
	if err != nil {
		a.warn("the request cannot be followed any further: %v", err)
	}
	return request
}

// hubAndNamespace returns the namespace of -n, or else that of the kubeconfig's context.
func (a *app) hubAndNamespace() (fleet.Hub, string, error) {
	hub, err := a.hub()
	return hub, a.defaultNamespace(), err
}

// oneName accepts one argument that is not empty.
func oneName(of string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) != 1 || args[0] == "" {
			return fmt.Errorf("give the name of %s, and no other argument; see %s --help", of, command.CommandPath())
		}
		return nil
	}
}
