package apply

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestFaultOf(t *testing.T) {
	r := resource{GroupVersionResource: corev1.SchemeGroupVersion.WithResource("configmaps"), kind: "ConfigMap"}
	forbidden := func(cause string) *apierrors.StatusError {
		return apierrors.NewForbidden(r.GroupResource(), "settings", errors.New(cause))
	}
	closing := forbidden("the namespace is being terminated")
	closing.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: corev1.NamespaceTerminatingCause}}

	for _, c := range []struct {
		err    error
		reason string
		// A watch announces a namespace, so that needs no retry; only a missing right earns advice.
		retry, advice bool
	}{
		{fmt.Errorf("creating: %w", apierrors.NewNotFound(corev1.Resource("namespaces"), "shop")), "NamespaceNotFound", false, false},
		{closing, "NamespaceTerminating", false, false},
		{apierrors.NewNotFound(r.GroupResource(), "settings"), "ApplyFailed", true, false},
		{errors.New("connection refused"), "ApplyFailed", true, false},
		{apierrors.NewInvalid(r.groupKind(), "settings", nil), "Invalid", true, false},
		{apierrors.NewBadRequest("unknown field"), "Invalid", true, false},
		{apierrors.NewInternalError(errors.New("failed to create typed patch object: .dta: field not declared")), "Invalid", true, false},
		{forbidden("exceeded quota"), "Forbidden", true, false},
		{forbidden(`User "agent" cannot patch resource "configmaps" in API group ""`), "Forbidden", true, true},
	} {
		got := faultOf(c.err, r)
		added, quoted := strings.CutPrefix(got.message, c.err.Error())
		if got.reason != c.reason || got.retry != c.retry || !quoted || strings.Contains(added, "on configmaps") != c.advice {
			t.Errorf("got %+v, want %+v", got, c)
		}
	}
}
