package clusterpermission

import (
	"context"
	"testing"

	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetward/fleetward/internal/metrics"
)

type acceptingClient struct{ client.Client }

func (acceptingClient) Status() client.SubResourceWriter { return acceptingWriter{} }

type acceptingWriter struct{ client.SubResourceWriter }

func (acceptingWriter) Update(context.Context, client.Object, ...client.SubResourceUpdateOption) error {
	return nil
}

// After a migration every permission carries the stopped incumbent's last conditions.
func TestAHubErrorIsNotTakenForTheIncumbent(t *testing.T) {
	f := appliedFold(parseInput(t, twoBindings))
	incumbentWrites("AppliedRBACManifestWork")(f)
	r := &reconciler{client: acceptingClient{}, events: &record.FakeRecorder{}, metrics: metrics.NewSources(t.Name())}
	r.metrics.Seen(client.ObjectKeyFromObject(f.permission), f.permission.Generation, 0)
	if err := r.reportStandstill(t.Context(), f.permission, "HubError", "a passing fault"); err != nil {
		t.Fatal(err)
	}
	if incumbentWrote(f.permission) {
		t.Error("the hub would now blame the incumbent, and deliver nothing for a minute")
	}
}
