package accessrequest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/yaml"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/retry"
	"github.com/fleetward/fleetward/manifests"
	"github.com/fleetward/fleetward/pkg/work"
)

// How the hub knows that a request or an approval was written under the admission policy, even while no hub ran:
//
// The policy and its binding have a version, made of their UIDs and generations, which never returns once it has
// changed. On meeting a new version, the hub sees it refuse a request, refuses every request that it has not verified
// before, and only then records the version with a random proof. So while the recorded version is the present one,
// every other request was made under it. A grant's ID depends on the proof, so the same goes for its approvals.

const (
	// AdmissionPolicyName names the admission policy, its binding, and the hub's ConfigMap with the proof.
	AdmissionPolicyName = "fleetward-access-requests"

	versionKey = "version"
	proofKey   = "proof"

	// loadDelay lets every API server load a change of the policy. Each looks for one once a second.
	loadDelay = 3 * time.Second
)

var (
	errNotRefused = errors.New("the API server does not enforce it")
	errChanged    = errors.New("the admission policy has just changed")
)

// admissionState is what the hub knows about the admission policy. It is empty until the hub has looked.
type admissionState struct {
	// version and proof are set while the policy is known to be in force.
	version, proof string
	// doubt otherwise says why it is not.
	doubt string
	// isBroken means that the policy is known not to be in force, as opposed to being unreadable.
	isBroken bool
}

func (s admissionState) isUnknown() bool { return s == admissionState{} }

func (s admissionState) problem() *work.Problem {
	return problemf(ReasonAdmissionUnproven, "nothing is granted without the ValidatingAdmissionPolicy %s: %s", AdmissionPolicyName, s.doubt)
}

// admissionController finds out whether the admission policy is in force.
type admissionController struct {
	*hub
	wantedPolicy  registrationv1.ValidatingAdmissionPolicy
	wantedBinding registrationv1.ValidatingAdmissionPolicyBinding

	// newestVersion was first seen at newestSince. Only Reconcile uses them.
	newestVersion string
	newestSince   time.Time

	mu    sync.Mutex
	state admissionState
}

func newAdmissionController(h *hub) (*admissionController, error) {
	c := &admissionController{hub: h}
	return c, errors.Join(
		yaml.UnmarshalStrict(manifests.AccessRequestPolicy, &c.wantedPolicy),
		yaml.UnmarshalStrict(manifests.AccessRequestBinding, &c.wantedBinding),
	)
}

func (c *admissionController) current() admissionState {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state
}

func (c *admissionController) set(ctx context.Context, state admissionState) {
	c.mu.Lock()
	before := c.state
	c.state = state
	c.mu.Unlock()
	if state == before {
		return
	}
	log.FromContext(ctx).Info("Checked the admission policy of AccessRequests", "inForce", state.proof != "", "detail", state.doubt)
	c.wakeAll()
}

func (c *admissionController) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	state, wait, err := c.establish(ctx)
	switch {
	case errors.Is(err, errNotRefused):
		state = admissionState{doubt: err.Error(), isBroken: true}
	case retry.IsRace(err):
		return retry.Result(0, err)
	case err != nil:
		state = admissionState{doubt: "it cannot be checked: " + err.Error()}
	}
	c.set(ctx, state)
	return retry.Result(wait, err)
}

// establish returns the present state, and how soon to look again, or zero.
func (c *admissionController) establish(ctx context.Context) (admissionState, time.Duration, error) {
	found, err := c.read(ctx)
	if err != nil || found.fault != "" {
		return admissionState{doubt: found.fault, isBroken: true}, 0, err
	}
	records := c.api.CoreV1().ConfigMaps(c.options.Namespace)
	record, err := records.Get(ctx, AdmissionPolicyName, metav1.GetOptions{})
	if client.IgnoreNotFound(err) != nil {
		return admissionState{}, 0, err
	}
	isRecorded := err == nil
	if isRecorded && record.Data[versionKey] == found.version && record.Data[proofKey] != "" {
		return admissionState{version: found.version, proof: record.Data[proofKey]}, 0, nil
	}

	wait := c.timeUntilLoaded(found)
	if wait > 0 {
		return admissionState{doubt: "it has just changed, and the hub has yet to try it out"}, wait, nil
	}
	err = c.tryOut(ctx)
	if err != nil {
		return admissionState{}, 0, err
	}
	isUnverified := func(request *accessRequest) bool { return request.Status.Verified == "" }
	err = c.refuseAll(ctx, metav1.NamespaceAll, isUnverified, unverified())
	if err != nil {
		return admissionState{}, 0, err
	}

	state := admissionState{version: found.version, proof: string(uuid.NewUUID())}
	record = &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: AdmissionPolicyName},
		Data:       map[string]string{versionKey: state.version, proofKey: state.proof},
	}
	if isRecorded {
		_, err = records.Update(ctx, record, metav1.UpdateOptions{})
	} else {
		_, err = records.Create(ctx, record, metav1.CreateOptions{})
	}
	return state, 0, err
}

// installation is the admission policy and its binding, as the API server has them.
type installation struct {
	version string
	// fault says how they differ from the chart's.
	fault string
	// createdAt is the later of their creations. It is zero if either has been edited, which happened at no known time.
	createdAt time.Time
}

// read asks the API server, since a cache could miss a change that came before a request.
func (c *admissionController) read(ctx context.Context) (installation, error) {
	api := c.api.AdmissionregistrationV1()
	policy, policyErr := api.ValidatingAdmissionPolicies().Get(ctx, AdmissionPolicyName, metav1.GetOptions{})
	binding, bindingErr := api.ValidatingAdmissionPolicyBindings().Get(ctx, AdmissionPolicyName, metav1.GetOptions{})
	err := cmp.Or(policyErr, bindingErr)
	switch {
	case apierrors.IsNotFound(err):
		return installation{fault: "it or its binding is missing; the chart installs both on Kubernetes 1.30 or later"}, nil
	case err != nil:
		return installation{}, err
	case !equality.Semantic.DeepEqual(policy.Spec, c.wantedPolicy.Spec), !equality.Semantic.DeepEqual(binding.Spec, c.wantedBinding.Spec):
		return installation{fault: "it or its binding differs from this release's; install the chart again"}, nil
	}
	found := installation{version: fmt.Sprintf("%s/%d %s/%d", policy.UID, policy.Generation, binding.UID, binding.Generation)}
	if policy.Generation == 1 && binding.Generation == 1 {
		found.createdAt = time.Unix(max(policy.CreationTimestamp.Unix(), binding.CreationTimestamp.Unix()), 0)
	}
	return found, nil
}

// timeUntilLoaded returns for how long some API server may still enforce an earlier version, or none.
func (c *admissionController) timeUntilLoaded(found installation) time.Duration {
	now := c.options.Clock.Now()
	if found.version != c.newestVersion {
		c.newestVersion, c.newestSince = found.version, now
		if !found.createdAt.IsZero() && found.createdAt.Before(now) {
			c.newestSince = found.createdAt
		}
	}
	return c.newestSince.Add(loadDelay).Sub(now)
}

// tryOut makes a dry run of a request in somebody else's name, and returns nil if the policy refuses it.
func (c *admissionController) tryOut(ctx context.Context) error {
	_, err := c.requests.create(ctx, &accessRequest{
		TypeMeta:   metav1.TypeMeta{APIVersion: fleetwardv1alpha1.GroupVersion.String(), Kind: "AccessRequest"},
		ObjectMeta: metav1.ObjectMeta{Namespace: c.options.Namespace, GenerateName: "trial-"},
		Spec: fleetwardv1alpha1.AccessRequestSpec{
			Policy: "trial", User: "fleetward:nobody", Duration: metav1.Duration{Duration: time.Second}, Reason: "to be refused",
		},
	}, metav1.DryRunAll)
	if err == nil {
		return errNotRefused
	}
	isOurRefusal := strings.Contains(err.Error(), "'"+AdmissionPolicyName+"'") &&
		strings.Contains(err.Error(), c.wantedPolicy.Spec.Validations[0].Message)
	if isOurRefusal {
		return nil
	}
	return err
}

// confirm returns nil if a state is still true, and so was true when anything that the caller has already read was written.
func (c *admissionController) confirm(ctx context.Context, state admissionState) error {
	found, err := c.read(ctx)
	if err != nil {
		return err
	}
	if found.version != state.version {
		c.wakeAdmission()
		return errChanged
	}
	err = c.tryOut(ctx)
	if errors.Is(err, errNotRefused) {
		// The version does not show this break, so the proof itself must go.
		c.set(ctx, admissionState{doubt: err.Error(), isBroken: true})
		deleteErr := c.api.CoreV1().ConfigMaps(c.options.Namespace).Delete(ctx, AdmissionPolicyName, metav1.DeleteOptions{})
		c.wakeAdmission()
		return errors.Join(err, client.IgnoreNotFound(deleteErr))
	}
	return err
}
