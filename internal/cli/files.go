package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetward/fleetward/internal/cli/input"
	"github.com/fleetward/fleetward/internal/fleet"
)

// addonNamespace is where OCM installs an addon unless it is told otherwise.
const addonNamespace = "open-cluster-management-agent-addon"

func addFiles(command *cobra.Command, paths *[]string) {
	command.Flags().StringArrayVarP(paths, "filename", "f", nil,
		"A file, a directory to read with all below it, or - for standard input; may be repeated")
	// Arguments count as files too, so that -f *.yaml works.
	command.Args = cobra.ArbitraryArgs
}

func addAssumptions(command *cobra.Command, assumed *fleet.Assumptions) {
	flags := command.Flags()
	flags.BoolVar(&assumed.Complete, "complete", false,
		"The files hold every Quota, Template and IntegrationConfig, so a missing one is a fault")
	flags.BoolVar(&assumed.OpenShift, "openshift", false,
		"The clusters run OpenShift, whose built-in roles are reserved too, and which needs no pod security level")
	flags.StringVar(&assumed.AddonNamespace, "addon-namespace", addonNamespace,
		"The namespace of the agent, and of ManagedServiceAccounts, on a cluster")
}

var errNoFiles = errors.New("name the files with -f FILE, -f DIRECTORY or -f -")

// defaultNamespace returns the namespace that kubectl would give an object that has none.
func (a *app) defaultNamespace() string {
	namespace, _, err := a.kubeconfig.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		// Reading files needs no kubeconfig.
		return cmp.Or(*a.kubeconfig.Namespace, metav1.NamespaceDefault)
	}
	return namespace
}

// readFiles reads the files of -f.
func (a *app) readFiles(paths []string) ([]*fleet.Document, []fleet.Finding, error) {
	if len(paths) == 0 {
		return nil, nil, errNoFiles
	}
	namespace := a.defaultNamespace()
	documents, findings, err := input.Read(paths, a.streams.In, namespace)
	choosesClusters := false
	for i, finding := range findings {
		if finding.Skipped != nil && fleet.ChoosesClusters(finding.Skipped.GetKind()) {
			choosesClusters = true
			fleet.DefaultNamespaceOf(finding.Skipped, namespace)
		} else {
			// No command reads the other kinds, which may be most of a repository.
			findings[i].Skipped = nil
		}
	}
	if err == nil && len(documents) == 0 && count(findings, fleet.Fault) == 0 && !choosesClusters {
		printFindings(a.errOut, findings)
		err = fmt.Errorf("there is no ClusterPermission, FleetPermission, AccessPolicy, AccessRequest, Tenant, Quota, Template, "+
			"ClusterTemplateInstance or IntegrationConfig in %s", strings.Join(paths, ", "))
	}
	return documents, findings, err
}

// review reads files, and returns what the hub would make of them and how many objects they have.
func (a *app) review(ctx context.Context, paths []string, assumed fleet.Assumptions, purpose fleet.Purpose) (*fleet.Review, int, error) {
	if err := a.assumeCharts(ctx, &assumed); err != nil {
		return nil, 0, err
	}
	documents, findings, err := a.readFiles(paths)
	if err != nil {
		return nil, 0, err
	}
	assumed.ConfigNamespace = cmp.Or(a.configNamespace, fleet.DefaultConfigNamespace)
	assumed.Now = time.Now()
	review, err := fleet.NewReview(documents, assumed, purpose)
	if err != nil {
		return nil, 0, err
	}
	if len(findings)+len(review.Findings) > fleet.MaxFindings {
		return nil, 0, input.TooManyFindings(slices.Concat(findings, review.Findings), fleet.MaxFindings)
	}
	review.Refused = count(findings, fleet.Fault) > 0
	review.Findings = inOrder(slices.Concat(findings, withoutRepeats(review.Findings, findings)))
	return review, len(documents), nil
}
