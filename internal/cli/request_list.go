package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/fleetward/fleetward/internal/fleet"
)

func (a *app) requestsCommand() *cobra.Command {
	var everywhere bool
	command := &cobra.Command{
		Use:   "requests [NAME]",
		Short: "List the requests of a namespace, or show what one grants",
		Long: "Lists the AccessRequests of a namespace on the hub, unfinished ones first. With a name, it shows what that request\n" +
			"grants, to whom, where and until when.",
		Example:           "  kubectl fleetward requests -n fleetward\n  kubectl fleetward requests inc-1234 -n fleetward",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeRequest,
		RunE: func(command *cobra.Command, args []string) error {
			if everywhere && (len(args) > 0 || command.Flags().Changed(flagNamespace)) {
				return errors.New("--all-namespaces goes with neither a name nor -n")
			}
			hub, namespace, err := a.hubAndNamespace()
			if err != nil {
				return err
			}
			if len(args) > 0 {
				return a.showRequest(command.Context(), hub, namespace, args[0])
			}
			if everywhere {
				namespace = ""
			}
			requests, err := hub.Requests(command.Context(), namespace)
			if err != nil {
				return err
			}
			if !printDataWithList(a, map[string]any{"requests": []any{}}, "requests", requests) {
				a.printRequests(requests, namespace)
			}
			return nil
		},
	}
	command.Flags().BoolVarP(&everywhere, "all-namespaces", "A", false, "List the requests of every namespace")
	a.addOutput(command)
	return command
}

func (a *app) showRequest(ctx context.Context, hub fleet.Hub, namespace, name string) error {
	request, err := hub.Request(ctx, namespace, name)
	if err != nil {
		return err
	}
	a.printRequest(request)
	return nil
}

// completeRequest offers the unfinished requests. Like namesOnHub, it offers nothing on an error.
func (a *app) completeRequest(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	hub, namespace, err := a.hubAndNamespace()
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(command.Context(), completionLimit)
	defer cancel()
	requests, _ := hub.Requests(ctx, namespace)
	var names []string
	for _, request := range requests {
		if !request.IsFinished() {
			names = append(names, request.Name)
		}
	}
	return offer(names, "", typed)
}
