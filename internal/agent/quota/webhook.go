package quota

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// Handle judges an API server's write to the status of a ResourceQuota. It makes no requests.
func (k *Keeper) Handle(_ context.Context, request admission.Request) admission.Response {
	var stored, proposed corev1.ResourceQuota
	if err := errors.Join(json.Unmarshal(request.OldObject.Raw, &stored), json.Unmarshal(request.Object.Raw, &proposed)); err != nil {
		return admission.Errored(http.StatusBadRequest, fmt.Errorf("expected an update of a ResourceQuota: %w", err))
	}
	tenant := tenantOf(&stored)
	if tenant == "" {
		return admission.Allowed("")
	}
	stored.ManagedFields = nil
	switch err := k.ledger.admit(tenant, &stored, proposed.Status.Used, ptr.Deref(request.DryRun, false)); {
	case errors.Is(err, errStale):
		return admission.Errored(http.StatusConflict, err)
	case errors.Is(err, errStarting):
		return admission.Errored(http.StatusServiceUnavailable, err)
	case err != nil:
		return admission.Denied(err.Error())
	}
	return admission.Allowed("")
}
