package integration

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetward/fleetward/api/tenantoperator/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
)

// dependencySays returns "<status> <reason>: <message>" of a condition of a Quota, Template or IntegrationConfig.
func dependencySays(object client.Object, conditionType string) func() (string, error) {
	return func() (string, error) {
		fresh, err := fetch(object)()
		var status v1beta1.Status
		switch fresh := fresh.(type) {
		case *v1beta1.Quota:
			status = fresh.Status.Status
		case *v1alpha1.Template:
			status = fresh.Status
		case *v1beta1.IntegrationConfig:
			status = fresh.Status
		}
		condition := meta.FindStatusCondition(status.Conditions, conditionType)
		if condition == nil || condition.ObservedGeneration != fresh.GetGeneration() {
			return "stale", err
		}
		return fmt.Sprintf("%s %s: %s", condition.Status, condition.Reason, condition.Message), err
	}
}

func TestWhatATenantUsesIsCheckedAndOutlastsItsDeletion(t *testing.T) {
	for kind, c := range map[string]struct {
		object func(name string) client.Object
		// spoil and mend are merge patches.
		spoil, mend, reason string
	}{
		"Quota": {
			object: func(name string) client.Object { return &v1beta1.Quota{ObjectMeta: named("", name)} },
			spoil:  `{"spec": {"resourcequota": {"hard": {"pods": "-1"}}}}`, mend: `{"spec": {"resourcequota": {"hard": {"pods": "5"}}}}`, reason: "InvalidQuota",
		},
		"Template": {
			object: func(name string) client.Object { return &v1alpha1.Template{ObjectMeta: named("", name)} },
			spoil:  `{"parameters": [{"name": "size", "validation": "("}]}`, mend: `{"parameters": null}`, reason: "InvalidTemplate",
		},
		"IntegrationConfig": {
			object: func(string) client.Object {
				return &v1beta1.IntegrationConfig{ObjectMeta: named(configNamespace, v1beta1.IntegrationConfigName)}
			},
			spoil: `{"spec": {"integrations": {"argocd": {"namespace": "Argo_CD"}}}}`, mend: `{"spec": {"integrations": null}}`, reason: "InvalidConfig",
		},
	} {
		t.Run(kind, func(t *testing.T) {
			e := prepare(t)
			e.hub.start()
			object := c.object(e.name)
			e.applyConfig(ownersOnlyView)
			e.applyTemplate(e.name, `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}`)
			e.applyTenant(`templateInstances: [{spec: {template: $name}}]`)
			e.Eventually(dependencySays(object, "Ready")).Should(HavePrefix("True Valid"))
			e.expectStatus(tenantNamed(e.name), "False NoClusters")

			e.clock.Step(time.Hour)
			spoiledAt := e.clock.Now().Truncate(time.Second)
			e.patch(object, c.spoil)
			e.Eventually(dependencySays(object, "Ready")).Should(HavePrefix("False " + c.reason))
			e.Expect(get(e, object)).To(HaveField("Status.Conditions", ContainElement(HaveField("LastTransitionTime.Time", BeTemporally(">=", spoiledAt)))))
			e.expectStatus(tenantNamed(e.name), "False "+c.reason)
			e.patch(object, c.mend)
			e.expectStatus(tenantNamed(e.name), "False NoClusters")

			e.Eventually(fetch(object)).Should(HaveField("Finalizers", Not(BeEmpty())))
			e.delete(object)
			e.Eventually(dependencySays(object, "Warning")).Should(ContainSubstring("stays in force while these Tenants use it: " + e.name))
			e.deleteTenantAndWait(e.name)
			e.Eventually(exists(object)).Should(BeFalse())
		})
	}
}

func TestAnIntegrationConfigOfAnotherNameSaysThatItIsIgnored(t *testing.T) {
	e := prepare(t)
	e.hub.start()
	e.apply(`{apiVersion: tenantoperator.stakater.com/v1beta1, kind: IntegrationConfig, metadata: {namespace: %s, name: other}, spec: {}}`, configNamespace)
	e.Eventually(dependencySays(&v1beta1.IntegrationConfig{ObjectMeta: named(configNamespace, "other")}, "Ready")).Should(HavePrefix("False Ignored"))
}
