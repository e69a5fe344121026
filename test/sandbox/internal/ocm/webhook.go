package ocm

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ManifestWorks is the resource that OCM's work webhook guards.
var ManifestWorks = schema.GroupResource{Group: workv1.GroupName, Resource: "manifestworks"}

// Webhook is where the API server finds a webhook.
type Webhook struct {
	URL string
	CA  []byte
}

// Validating has the webhook judge every create and update of a resource.
func (w Webhook) Validating(resource schema.GroupResource) client.Object {
	return &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: resource.String()},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name:                    resource.String(),
			ClientConfig:            admissionv1.WebhookClientConfig{URL: &w.URL, CABundle: w.CA},
			Rules:                   writesTo(resource),
			SideEffects:             new(admissionv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		}},
	}
}

// Mutating lets the webhook change every create and update of a resource.
func (w Webhook) Mutating(resource schema.GroupResource) client.Object {
	hook := admissionv1.MutatingWebhook{Name: resource.String(), Rules: writesTo(resource), AdmissionReviewVersions: []string{"v1"}}
	hook.ClientConfig.URL, hook.ClientConfig.CABundle = &w.URL, w.CA
	hook.SideEffects = new(admissionv1.SideEffectClassNone)
	return &admissionv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: hook.Name},
		Webhooks:   []admissionv1.MutatingWebhook{hook},
	}
}

func writesTo(resource schema.GroupResource) []admissionv1.RuleWithOperations {
	return []admissionv1.RuleWithOperations{{
		Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
		Rule:       admissionv1.Rule{APIGroups: []string{resource.Group}, APIVersions: []string{"*"}, Resources: []string{resource.Resource}},
	}}
}
