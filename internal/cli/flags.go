package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
)

// This file makes sure that every flag that is given either has an effect or is refused.

// Flags that every command inherits.
const (
	flagConfigNamespace = "config-namespace"
	flagContext         = "context"
	flagHubNamespace    = "hub-namespace"
	flagKubeconfig      = "kubeconfig"
	flagNamespace       = "namespace"
)

// idleFlags returns the inherited flags that a command has no use for, and why.
func idleFlags(command *cobra.Command) (names []string, why string) {
	allBut := func(used ...string) []string {
		var others []string
		command.Root().PersistentFlags().VisitAll(func(flag *pflag.Flag) {
			if !slices.Contains(used, flag.Name) {
				others = append(others, flag.Name)
			}
		})
		return others
	}
	// The commands for each shell are below the command completion.
	top := command
	for top.HasParent() && top.Parent().HasParent() {
		top = top.Parent()
	}
	switch top.Name() {
	case "check", "render", "convert":
		// The kubeconfig's context gives the namespace of an object that has none.
		return allBut(flagKubeconfig, flagContext, flagNamespace, flagConfigNamespace), "it reads only files"
	case "status":
		return []string{flagConfigNamespace, flagHubNamespace}, "it shows the status of every object, wherever that is"
	case "cost":
		return []string{flagHubNamespace}, "usage is in no namespace of the hub"
	case "version", "completion":
		return allBut(), "it reads no hub and no files"
	}
	if slices.Contains(requestCommands, top.Name()) {
		return []string{flagConfigNamespace, flagHubNamespace}, "a request is in its policy's namespace, which -n gives"
	}
	return nil, ""
}

// checkFlags runs before every command.
func (a *app) checkFlags(command *cobra.Command) error {
	idle, why := idleFlags(command)
	if err := refuseFlags(command, command.Name(), why, idle...); err != nil {
		return err
	}
	flags := command.Flags()
	// An empty value, as from an unset shell variable, must not be taken to mean all namespaces or clusters.
	for _, name := range []string{flagNamespace, flagConfigNamespace, flagHubNamespace, "addon-namespace", "cluster"} {
		if flags.Changed(name) && flags.Lookup(name).Value.String() == "" {
			return fmt.Errorf("--%s needs a name", name)
		}
	}
	for _, name := range []string{flagNamespace, flagConfigNamespace, flagHubNamespace, "addon-namespace"} {
		if flags.Changed(name) && len(validation.IsDNS1123Label(flags.Lookup(name).Value.String())) > 0 {
			return fmt.Errorf("--%s: %q cannot be a namespace's name", name, flags.Lookup(name).Value)
		}
	}
	if a.timeout < 0 {
		return fmt.Errorf("--%s cannot be negative", flagTimeout)
	}
	// Files can be read without a kubeconfig, but one that is asked for must be usable.
	readsOnlyFiles := slices.Contains([]string{"check", "render", "convert"}, command.Name())
	if readsOnlyFiles && (flags.Changed(flagKubeconfig) || flags.Changed(flagContext)) {
		return a.checkKubeconfig()
	}
	return nil
}

func (a *app) checkKubeconfig() error {
	config, err := a.kubeconfig.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return fmt.Errorf("reading the kubeconfig: %w", err)
	}
	name := *a.kubeconfig.Context
	if name != "" && config.Contexts[name] == nil {
		return fmt.Errorf("the kubeconfig has no context %q", name)
	}
	return nil
}

// refuseFlags fails if any of some flags is given.
func refuseFlags(command *cobra.Command, use, why string, names ...string) error {
	given := slices.IndexFunc(names, command.Flags().Changed)
	if given < 0 {
		return nil
	}
	return fmt.Errorf("--%s has no effect on %s, since %s", names[given], use, why)
}

// hideIdleFlagsInHelp keeps a command's help to the flags that it takes.
func hideIdleFlagsInHelp(root *cobra.Command) {
	printHelp := root.HelpFunc()
	root.SetHelpFunc(func(command *cobra.Command, args []string) {
		idle, _ := idleFlags(command)
		for _, name := range idle {
			root.PersistentFlags().Lookup(name).Hidden = true
		}
		printHelp(command, args)
	})
}

// once is the value of a flag that refuses a second, different value. Otherwise the last would silently win.
type once struct {
	pflag.Value
	flag *pflag.Flag
}

func (o once) Set(value string) error {
	if o.flag.Changed && o.String() != value {
		return fmt.Errorf("it takes one value, and already has %q", o.String())
	}
	return o.Value.Set(value)
}

// refuseSecondValues makes each flag of a command, and of those below it, take one value unless it is a list or a switch.
func refuseSecondValues(command *cobra.Command) {
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		_, isList := flag.Value.(pflag.SliceValue)
		if !isList && flag.Value.Type() != "bool" {
			flag.Value = once{flag.Value, flag}
		}
	})
	for _, below := range command.Commands() {
		refuseSecondValues(below)
	}
}
