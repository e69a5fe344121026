package charts

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fleetward/fleetward/internal/hub/chart"
	"github.com/fleetward/fleetward/internal/hub/chart/repository"
)

func TestARotatedSecretIsTriedAtOnce(t *testing.T) {
	withRig(t, func(r *rig) {
		client := dynamicfake.NewSimpleDynamicClient(scheme.Scheme, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: "hub", Name: "charts", ResourceVersion: "1"}, Data: map[string][]byte{"u": []byte("ann")},
		})
		r.controller.Secrets = Secrets{Client: client, HubNamespace: "hub"}
		r.controller.fetch = func(_ context.Context, _ chart.Source, given repository.Credentials) ([]byte, error) {
			if given != (repository.Credentials{Username: "ann", Password: "new"}) {
				return nil, errors.New("wrong")
			}
			return []byte("archive"), nil
		}
		source := chart.Source{Username: chart.SecretKey{Name: "charts", Key: "u"}, Password: chart.SecretKey{Name: "charts", Key: "p"}}
		lookUp := func() chart.Result { return r.controller.Begin(atlas).Lookup(&chart.Release{Source: source}) }
		lookUp()
		pass(10 * time.Minute)
		r.Expect(lookUp().Problem).To(HaveSuffix("the Secret hub/charts has no value for the key p"))

		// The password is "new", with a line break.
		const rotation = `{"metadata": {"resourceVersion": "2"}, "data": {"p": "bmV3Cg=="}}`
		_, err := r.controller.Secrets.in("hub").Patch(r.controller.lifetime, "charts", types.MergePatchType, []byte(rotation), metav1.PatchOptions{})
		r.Expect(err).NotTo(HaveOccurred())
		synctest.Wait()
		r.Expect(lookUp().State).To(Equal(chart.Rendered))

		client.ClearActions()
		pass(24 * time.Hour)
		r.Expect(client.Actions()).To(BeEmpty())
	})
}
