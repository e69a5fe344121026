package accessrequest

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
)

func TestAPreviewFollowsThePolicyAndTheDecisions(t *testing.T) {
	w := newWorld(t)
	w.grant()
	endWith := func(policy *accessPolicy) time.Time {
		permission := w.permission.DeepCopy()
		Preview(permission, policy, w.request.value.Spec.Decisions, w.chooseSelected, noon)
		return permission.Spec.ExpiresAt.Time
	}
	w.spec.MaxDuration.Duration = time.Minute
	w.Expect(endWith(w.policy.value)).To(BeTemporally("==", noon.Add(time.Minute)))
	w.Expect(endWith(nil)).To(BeTemporally("==", w.permission.Spec.ExpiresAt.Time))
	w.decide("kim", fleetwardv1alpha1.ActionRelease, "")
	w.Expect(endWith(nil)).To(BeTemporally("==", noon))
}
