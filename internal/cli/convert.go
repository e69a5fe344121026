package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/cli/input"
	"github.com/fleetward/fleetward/internal/convert"
	"github.com/fleetward/fleetward/internal/fleet"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// A part of the result could give more than the whole, as Tenants do without their IntegrationConfig.
var errNothingConverted = errors.New("nothing is printed, since some of the files cannot be read, or the hub would refuse them")

func (a *app) convertCommand() *cobra.Command {
	var paths, placements []string
	var assumed fleet.Assumptions
	var widenEditors bool
	command := &cobra.Command{
		Use:   "convert -f FILE|DIR|-",
		Short: "Print, offline, Multi Tenant Operator's objects as the hub accepts them",
		Long: "Rewrites the files of any version of Multi Tenant Operator, and folds the kinds that the hub does not serve into\n" +
			"Tenants and ClusterTemplateInstances. Give it all the files of one cluster together. It needs no hub.\n" +
			"Standard error names whatever is not carried over, and the exit code is then 1. With 2, nothing is printed.",
		Example: "  kubectl fleetward convert -f mto.yaml --placement east > fleet.yaml",
		RunE: func(_ *cobra.Command, more []string) error {
			refs, err := placementRefsOf(placements)
			if err != nil {
				return err
			}
			assumed.ConfigNamespace = cmp.Or(a.configNamespace, fleet.DefaultConfigNamespace)
			options := convert.Options{
				Namespace: a.defaultNamespace(), ConfigNamespace: assumed.ConfigNamespace, Placements: refs, WidenEditors: widenEditors,
			}
			documents, findings, err := a.convertFiles(append(paths, more...), options, assumed)
			if len(findings) > fleet.MaxFindings {
				return input.TooManyFindings(findings, fleet.MaxFindings)
			}
			findings = inOrder(findings)
			printFindings(a.errOut, findings)
			if err != nil {
				return err
			}
			a.printConverted(documents)
			faults := count(findings, fleet.Fault)
			a.errOut.Linef("%s printed: %s, %s",
				text.Count(len(documents), "object"), text.Count(faults, "fault"), text.Count(count(findings, fleet.Warning), "warning"))
			return foundIf(faults > 0)
		},
	}
	addFiles(command, &paths)
	addAssumptions(command, &assumed)
	a.addOutput(command)
	command.Flags().StringArrayVar(&placements, "placement", nil,
		"A Placement, as NAME or NAMESPACE/NAME, for each Tenant that has no placementRefs; may be repeated")
	command.Flags().BoolVar(&widenEditors, "widen-editors", false,
		"Convert the Argo CD extension's annotations although editors can then also create and delete Applications")
	return command
}

func placementRefsOf(placements []string) ([]v1beta2.PlacementRef, error) {
	var refs []v1beta2.PlacementRef
	for _, placement := range placements {
		ref := v1beta2.PlacementRef{Name: placement}
		namespace, name, hasNamespace := strings.Cut(placement, "/")
		if hasNamespace {
			ref = v1beta2.PlacementRef{Namespace: namespace, Name: name}
		}
		hasBadNamespace := hasNamespace && len(validation.IsDNS1123Label(namespace)) > 0
		if hasBadNamespace || len(validation.IsDNS1123Subdomain(ref.Name)) > 0 {
			return nil, fmt.Errorf("--placement: %q is not a Placement's NAME or NAMESPACE/NAME", placement)
		}
		if !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	return refs, nil
}

// convertFiles converts files, and checks the result as check would. It returns findings even with an error.
func (a *app) convertFiles(paths []string, options convert.Options, assumed fleet.Assumptions) ([]*fleet.Document, []fleet.Finding, error) {
	if len(paths) == 0 {
		return nil, nil, errNoFiles
	}
	written, findings, err := input.ReadAsWritten(paths, a.streams.In)
	if err != nil {
		return nil, nil, err
	}
	if count(findings, fleet.Fault) > 0 {
		return nil, findings, errNothingConverted
	}
	result, err := convert.Convert(written, options)
	if err != nil {
		return nil, nil, err
	}
	admitted, refusals := input.Admit(result.Documents, options.Namespace)
	findings = slices.Concat(findings, result.Findings, refusals)
	switch {
	case result.Ambiguous || count(refusals, fleet.Fault) > 0:
		return nil, findings, errNothingConverted
	case len(result.Documents) == 0 && count(findings, fleet.Fault) == 0:
		return nil, findings, fmt.Errorf("there is nothing for the hub in %s", strings.Join(paths, ", "))
	}
	review, err := fleet.NewReview(admitted, assumed, fleet.ToCheck)
	if err != nil {
		return nil, nil, err
	}
	// The review's notes say what it could not check, which would read as if that were not converted.
	checked := slices.DeleteFunc(review.Findings, func(finding fleet.Finding) bool { return finding.Severity == fleet.Note })
	return result.Documents, append(findings, checked...), nil
}

func (a *app) printConverted(documents []*fleet.Document) {
	if a.format == formatJSON {
		objects := []*unstructured.Unstructured{}
		for _, document := range documents {
			objects = append(objects, document.Object)
		}
		a.printObjects(objects)
		return
	}
	for _, document := range documents {
		a.out.Linef("---")
		a.out.YAMLLike(document.Object.Object, document.Text)
	}
}
