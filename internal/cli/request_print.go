package cli

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/cli/display"
	"github.com/fleetward/fleetward/internal/fleet"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/internal/shared/validity"
)

// reasonBytesListed keeps a request to one line of a list.
const reasonBytesListed = 60

var (
	// runOfBlanks also matches the letters and symbols that a terminal draws as a space, and marks that take no room between them.
	runOfBlanks = regexp.MustCompile(`([\p{Zs}\x{115F}\x{1160}\x{2800}\x{3164}\x{FFA0}\x{1D159}]\p{M}*){2,}`)
	// plainName matches words of visible ASCII, with one space between them and no quotes.
	plainName = regexp.MustCompile(`^[!#-~]+( [!#-~]+)*$`)
)

// unpadded cuts each run of blanks to one space. With those, a user's text could wrap to look like a line of the plugin's.
func unpadded(value string) string { return runOfBlanks.ReplaceAllString(value, " ") }

// unmistakable spells out a name that could pass for another, such as one with a Cyrillic letter or a space at its end.
func unmistakable(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return strings.ReplaceAll(strconv.QuoteToASCII(name), " ", `\x20`)
}

func (a *app) printRequest(request *fleet.Request) {
	if !a.printData(request) {
		describeRequest(a.out, request)
	}
}

// describeRequest shortens nothing, since an approver decides by it. What users wrote is in quotes, and above the grant.
func describeRequest(out *display.Writer, request *fleet.Request) {
	line := func(label, format string, args ...any) {
		out.Line(display.Textf(display.Bold, "%-12s", label+":"), display.Text{Value: unpadded(fmt.Sprintf(format, args...))})
	}
	line("Request", "%s in the namespace %s", request.Name, request.Namespace)
	line("Policy", "%s", request.Policy)
	line("Reason", "%q", request.Reason)
	for _, decision := range request.Decisions {
		line("Decision", "%s", describeDecision(decision, request.Grant))
	}
	line("User", "%s", unmistakable(request.User))
	grant := request.Grant
	if grant != nil {
		line("Role", "ClusterRole/%s", unmistakable(grant.ClusterRole))
		line("Namespaces", "%s", namespacesOf(grant))
		line("Clusters", "%s", strings.Join(grant.Clusters, ", "))
	}
	line("Time", "%s", describeTime(request))
	if grant != nil {
		line("Approvals", "%s", approvalsOf(request))
		line("Grant", "%s", grant.ID)
	}
	line("State", "%s: %s", request.Phase, request.Summary())
}

func describeDecision(decision fleetwardv1alpha1.Decision, grant *fleetwardv1alpha1.RequestedGrant) string {
	described := fmt.Sprintf("%s by %s", decision.Action, unmistakable(decision.User))
	isOutdated := grant == nil || grant.ID != decision.Grant
	if decision.Action == fleetwardv1alpha1.ActionApprove && isOutdated {
		described += ", of an earlier grant"
	}
	if decision.Reason != "" {
		described += ": " + strconv.Quote(decision.Reason)
	}
	return described
}

func namespacesOf(grant *fleetwardv1alpha1.RequestedGrant) string {
	if grant.ClusterWide {
		return "all, and whatever is in no namespace (cluster-wide)"
	}
	return strings.Join(grant.Namespaces, ", ")
}

func describeTime(request *fleet.Request) string {
	asked := fleet.FormatDuration(request.Duration.Duration)
	switch {
	case request.StartedAt != nil && request.ExpiresAt != nil:
		return fmt.Sprintf("from %s until %s", validity.Format(request.StartedAt.Time), validity.Format(request.ExpiresAt.Time))
	case request.ExpiresIfApprovedNow != nil:
		return fmt.Sprintf("%s from the last approval, so until %s if that is now", asked, validity.Format(request.ExpiresIfApprovedNow.Time))
	}
	return asked
}

func approvalsOf(request *fleet.Request) string {
	switch {
	case request.Grant == nil:
		return "-"
	case request.Grant.Approvals == 0:
		return "break-glass"
	}
	return fmt.Sprintf("%d/%d", len(request.ApprovedBy), request.Grant.Approvals)
}

// printRequests lists the requests of a namespace, or with "" of all.
func (a *app) printRequests(requests []*fleet.Request, namespace string) {
	firstColumn, where := 1, "the namespace "+namespace
	if namespace == "" {
		firstColumn, where = 0, "any namespace"
	}
	if len(requests) == 0 {
		a.errOut.Linef("No requests in %s.", where)
		return
	}
	header := []string{"namespace", "name", "user", "policy", "phase", "ready", "approvals", "for", "left", "age", "reason"}
	table := display.Table{Header: header[firstColumn:]}
	for _, r := range requests {
		left := "-"
		if r.Phase == fleetwardv1alpha1.RequestActive {
			left = duration.HumanDuration(r.Left())
		}
		cells := display.Cells(r.Namespace, r.Name, unmistakable(r.User), unpadded(r.Policy), string(r.Phase), string(r.State.Ready),
			approvalsOf(r), fleet.FormatDuration(r.Duration.Duration), left, duration.HumanDuration(time.Since(r.CreatedAt.Time)),
			strconv.Quote(text.Shorten(unpadded(r.Reason), reasonBytesListed)))
		table.Rows = append(table.Rows, cells[firstColumn:])
	}
	a.out.Table(table)
}
