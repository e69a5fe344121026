package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fleetward/fleetward/internal/cli/display"
)

// Output formats.
const (
	formatJSON = "json"
	formatYAML = "yaml"
	formatCSV  = "csv"
)

// choice is the value of a flag that takes one of a few words.
type choice struct {
	value   *string
	allowed []string
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("it must be one of %s", strings.Join(c.allowed, ", "))
	}
	*c.value = value
	return nil
}

func addChoice(command *cobra.Command, value *string, name, shorthand, usage string, allowed ...string) {
	command.Flags().VarP(choice{value, allowed}, name, shorthand, usage)
	completeFlag(command, name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
}

func (a *app) addOutput(command *cobra.Command, more ...string) {
	addChoice(command, &a.format, "output", "o", "Output format", append([]string{formatJSON, formatYAML}, more...)...)
}

// printData writes a value if JSON or YAML was asked for, and reports whether it was.
func (a *app) printData(value any) bool {
	switch a.format {
	case formatJSON:
		a.out.JSON(value)
	case formatYAML:
		a.out.YAML(value)
	default:
		return false
	}
	return true
}

func (a *app) warn(format string, args ...any) {
	a.errOut.Line(display.Textf(display.Yellow, "warning: "), display.Textf(display.Plain, format, args...))
}

func (a *app) warnOfEach(warnings []string) {
	for _, warning := range warnings {
		a.warn("%s", warning)
	}
}

func (a *app) note(format string, args ...any) {
	a.errOut.Line(display.Textf(display.Blue, "note: "), display.Textf(display.Plain, format, args...))
}

// printDataWithList is printData for a report with one list that may be long. The report has that list empty.
func printDataWithList[T any](a *app, report any, key string, items []T) bool {
	switch a.format {
	case formatJSON:
		display.JSONWithList(a.out, report, key, items)
	case formatYAML:
		display.YAMLWithList(a.out, report, key, items)
	default:
		return false
	}
	return true
}
