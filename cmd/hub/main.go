// The hub turns ClusterPermissions and Tenants into ManifestWorks, and runs the Fleetward addon.
package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fleetward/fleetward/internal/hub"
	"github.com/fleetward/fleetward/internal/hub/addon"
	"github.com/fleetward/fleetward/internal/hub/chart/engine"
	"github.com/fleetward/fleetward/internal/hub/rollout"
	"github.com/fleetward/fleetward/internal/hub/uninstall"
	"github.com/fleetward/fleetward/internal/shared/process"
	"github.com/fleetward/fleetward/internal/version"
)

func main() {
	engine.RunIfChild()
	var shared process.Flags
	var options hub.Options
	command := &cobra.Command{
		Use:   "hub",
		Short: "Run Fleetward's controllers on an Open Cluster Management hub",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := process.RequirePositive(command.Flags()); err != nil {
				return err
			}
			if replicas := options.Agent.Replicas; replicas < 1 || replicas > addon.MaxReplicas {
				return fmt.Errorf("--agent-replicas is %d; want 1 to %d", replicas, addon.MaxReplicas)
			}
			ctx, config, namespace, err := shared.Start(command.Context())
			if err != nil {
				return err
			}
			options.Namespace, options.PprofAddress = namespace, shared.PprofAddress
			options.MetricsAddress, options.ProbeAddress = shared.MetricsAddress, shared.ProbeAddress
			options.Agent.LogLevel = shared.LogLevel
			return hub.Run(ctx, config, options)
		},
	}
	shared.Add(command)
	flags := command.Flags()
	flags.BoolVar(&options.LeaderElect, "leader-elect", true, "act only while holding the leader's Lease")
	flags.StringVar(&options.LeaderElectionNamespace, "leader-election-namespace", "",
		"namespace of that Lease (default: the pod's; outside one, fleetward if it exists, else the kubeconfig's)")
	flags.DurationVar(&options.LeaseDuration, "leader-election-lease-duration", 15*time.Second,
		"how long after a leader dies another replica takes over")
	flags.DurationVar(&options.Agent.GracePeriod, "grace-period", time.Hour,
		"how long a source, work, addon or cluster that is merely missing changes nothing")
	flags.DurationVar(&options.LeaveTimeout, "leave-timeout", 5*time.Minute,
		"how long a disabled addon or a deleted cluster waits for the cluster to confirm")
	flags.BoolVar(&options.Tenants, "tenants", true, "serve Tenants")
	flags.StringVar(&options.ConfigNamespace, "config-namespace", "multi-tenant-operator",
		"namespace of the IntegrationConfig that counts")
	flags.DurationVar(&options.Requests.PendingTimeout, "request-pending-timeout", 24*time.Hour,
		"how long an AccessRequest waits for its approvals before it times out")
	flags.DurationVar(&options.Requests.Retention, "request-retention", 30*24*time.Hour,
		"how long a finished AccessRequest, and its FleetPermission, stay as a record")
	flags.StringVar(&options.Agent.Image, "agent-image", "fleetward/fleetward:"+version.String(), "image of the agent")
	flags.StringVar(&options.Agent.ImagePullPolicy, "agent-image-pull-policy", "IfNotPresent", "pull policy of that image")
	flags.Int32Var(&options.Agent.Replicas, "agent-replicas", 2, "agents on each cluster, of which one leads")
	flags.DurationVar(&options.Agent.Heartbeat, "agent-heartbeat", 20*time.Second,
		"interval between an agent's signs of life; it is silent after three")
	flags.DurationVar(&options.Agent.ShowbackInterval, "agent-showback-interval", 10*time.Minute,
		"interval between an agent's checkpoints and uploads of usage")
	addRolloutFlags(flags, &options.Rollout)
	command.AddCommand(uninstallCommand(&shared))
	process.Main(command)
}

func addRolloutFlags(flags *pflag.FlagSet, options *rollout.Options) {
	flags.StringVar(&options.CanarySelector, "rollout-canary-selector", "",
		"label selector of the ManagedClusters whose agents are upgraded first (default: any one cluster)")
	flags.StringVar(&options.MaxConcurrency, "rollout-max-concurrency", "25%",
		"number or percentage of clusters whose agents are upgraded at the same time; 0 pauses")
	flags.IntVar(&options.MaxFailures, "rollout-max-failures", 0, "number of clusters on which an upgrade may fail without halting")
	flags.DurationVar(&options.MinSuccessTime, "rollout-min-success-time", time.Minute,
		"how long a new agent must stay healthy to count as a success")
	flags.DurationVar(&options.ProgressDeadline, "rollout-progress-deadline", 10*time.Minute,
		"how long a new agent may take to become healthy")
}

func uninstallCommand(shared *process.Flags) *cobra.Command {
	var options uninstall.Options
	command := &cobra.Command{
		Use:   "uninstall",
		Short: "Hand every permission back to the klusterlet, revoke every tenant's access, stop the hub, and remove its finalizers",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := process.RequirePositive(command.Flags()); err != nil {
				return err
			}
			ctx, config, _, err := shared.Start(command.Context())
			if err != nil {
				return err
			}
			return uninstall.Run(ctx, config, options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Namespace, "namespace", "fleetward", "namespace of the hub's Deployment")
	flags.StringVar(&options.Deployment, "deployment", "fleetward-hub", "name of the hub's Deployment")
	flags.BoolVar(&options.Tenants, "tenants", true, "whether the hub serves Tenants")
	flags.DurationVar(&options.Timeout, "timeout", 10*time.Minute,
		"how long to wait in all; keep it above the hub's --leave-timeout")
	return command
}
