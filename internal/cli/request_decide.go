package cli

import (
	"bufio"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/fleet"
)

// verdict is a decision that the caller is about to add to a request.
type verdict struct {
	fleetwardv1alpha1.Decision
	hub     fleet.Hub
	request *fleet.Request
}

// decisionCommand completes a command that adds a decision. It runs decide only for a caller who may take the action.
func (a *app) decisionCommand(
	command *cobra.Command, action fleetwardv1alpha1.Action, decide func(*cobra.Command, verdict) error,
) *cobra.Command {
	v := verdict{Decision: fleetwardv1alpha1.Decision{Action: action}}
	command.Args = oneName("an AccessRequest")
	command.ValidArgsFunction = a.completeRequest
	command.RunE = func(command *cobra.Command, args []string) error {
		hub, namespace, err := a.hubAndNamespace()
		if err != nil {
			return err
		}
		v.hub = hub
		v.request, err = hub.Request(command.Context(), namespace, args[0])
		if err != nil {
			return err
		}
		v.User, err = hub.Decider(command.Context(), v.request, action)
		if err != nil {
			return err
		}
		return decide(command, v)
	}
	command.Flags().StringVar(&v.Reason, "reason", "", "Why you decide so")
	completeFlag(command, "reason", cobra.NoFileCompletions)
	a.addOutput(command)
	return command
}

func (a *app) approveCommand() *cobra.Command {
	var grant string
	var dryRun bool
	command := &cobra.Command{
		Use:   "approve NAME",
		Short: "Approve somebody else's request",
		Long: "Shows what a request would grant, to whom, where and until when, and approves exactly that. If standard input is a\n" +
			"terminal, it asks first, unless --grant names the grant that you have seen.",
		Example: "  kubectl fleetward approve inc-1234 -n fleetward --dry-run\n  kubectl fleetward approve inc-1234 -n fleetward",
	}
	command.Flags().StringVar(&grant, "grant", "", "Approve only if the grant still has this ID, which requests NAME and --dry-run show")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "Show the grant, and check that you could approve it")
	completeFlag(command, "grant", cobra.NoFileCompletions)
	a.addTimeout(command, "How long to wait for the hub to count the approval")
	return a.decisionCommand(command, fleetwardv1alpha1.ActionApprove, func(command *cobra.Command, v verdict) error {
		ctx, isPinned := command.Context(), command.Flags().Changed("grant")
		if isPinned && grant == "" {
			return errors.New("--grant needs an ID")
		}
		if v.request.Grant == nil {
			v.request = a.await(ctx, v.hub, v.request, (*fleet.Request).IsAnswered)
		}
		v.Grant = grant
		if !isPinned && v.request.Grant != nil {
			v.Grant = v.request.Grant.ID
		}
		if err := v.request.CheckDecision(v.Decision); err != nil {
			return err
		}
		if dryRun {
			return a.tryApproval(ctx, v)
		}
		if a.isInteractive && !isPinned && !a.confirms(v.request) {
			return errors.New("nothing was approved")
		}
		return a.approve(ctx, v)
	})
}

func (a *app) tryApproval(ctx context.Context, v verdict) error {
	_, err := v.hub.Decide(ctx, v.request, v.Decision, true)
	if err != nil {
		return err
	}
	a.printRequest(v.request)
	a.note("nothing was approved; to approve this grant and no other, run kubectl fleetward approve %s -n %s --grant %s",
		v.request.Name, v.request.Namespace, v.Grant)
	return nil
}

// confirms asks on standard error, so that the question is seen even if the output is piped.
func (a *app) confirms(request *fleet.Request) bool {
	describeRequest(a.errOut, request)
	a.errOut.Linef("Approve this? [y/N]")
	answer, _ := bufio.NewReader(a.streams.In).ReadString('\n') // Without an answer, nothing is approved.
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}

func (a *app) approve(ctx context.Context, v verdict) error {
	request, err := v.hub.Decide(ctx, v.request, v.Decision, false)
	if err != nil {
		return err
	}
	request = a.await(ctx, v.hub, request, (*fleet.Request).IsAnswered)
	a.printRequest(request)
	switch {
	case request.HasEnded():
		a.warn("the request has ended meanwhile")
		return errFound
	case !request.IsAnswered():
		a.warn("your approval is stored, and the hub has yet to count it")
	case !slices.Contains(request.ApprovedBy, v.User):
		a.warn("your approval does not count: %v", fleet.ErrGrantChanged)
		return errFound
	}
	return nil
}

const confirmationHelp = "It waits for the clusters, and the exit code is 1 unless all have confirmed that the access is gone."

func (a *app) denyCommand() *cobra.Command {
	return a.endingCommand(fleetwardv1alpha1.ActionDeny, &cobra.Command{
		Use:     "deny NAME",
		Short:   "Deny somebody else's request, and end its grant if it has one",
		Long:    "Denies somebody else's request, also after it was granted.\n" + confirmationHelp,
		Example: "  kubectl fleetward deny inc-1234 -n fleetward --reason 'use the staging cluster'",
	})
}

func (a *app) releaseCommand() *cobra.Command {
	return a.endingCommand(fleetwardv1alpha1.ActionRelease, &cobra.Command{
		Use:     "release NAME",
		Short:   "End a grant early, or withdraw a request",
		Long:    "Ends your own request, or one that you could approve.\n" + confirmationHelp,
		Example: "  kubectl fleetward release inc-1234 -n fleetward",
	})
}

func (a *app) endingCommand(action fleetwardv1alpha1.Action, command *cobra.Command) *cobra.Command {
	a.addTimeout(command, "How long to wait for the clusters to confirm")
	return a.decisionCommand(command, action, func(command *cobra.Command, v verdict) error {
		request, err := v.hub.Decide(command.Context(), v.request, v.Decision, false)
		if err != nil {
			return err
		}
		request = a.await(command.Context(), v.hub, request, (*fleet.Request).IsFinished)
		a.printRequest(request)
		if !request.IsFinished() {
			a.warn("your decision is stored, but the access is not confirmed gone; follow it with kubectl fleetward requests %s -n %s",
				request.Name, request.Namespace)
		}
		return foundIf(!request.IsFinished())
	})
}
