package integration

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

const copiedSecrets = "fleetward.io/copied-secrets"

func TestACopyDoesNotKeepACredentialThatItsOriginalHasDropped(t *testing.T) {
	e := start(t)
	e.allowCopies()
	setOriginal := func(fields string) {
		e.apply(`{apiVersion: v1, kind: Secret, metadata: {namespace: default, name: $name}, %s}`, fields)
	}
	// refuse has the cluster refuse the copies for which an expression holds. The sample has a value that is "bad".
	refuse := func(expression string) (lift func()) {
		sample := secretAt("kube-public", e.name)
		sample.StringData = map[string]string{"token": "bad"}
		return e.refuseWrites("secrets",
			fmt.Sprintf("object.metadata.name == '%s' && object.metadata.namespace != 'default' && %s", e.name, expression), sample)
	}
	const old, bad, kept = "b2xk", "YmFk", "a2VwdA==" // These are the words in base64.
	setOriginal("data: {token: " + old + ", user: " + kept + "}")
	e.applyMappings(`secrets: [{name: $name, namespace: default}]`)
	tenant := e.createTenant(syncedKit).expectReady()
	copied := secretAt(tenant.ns("dev"), e.name)

	t.Log("If the new value is refused, the old one still goes.")
	lift := refuse("has(object.data) && 'token' in object.data")
	setOriginal("data: {token: " + bad + ", user: " + kept + "}")
	e.Eventually(contentOf(copied)).Should(ConsistOf("user=kept"))
	tenant.expectFault("Invalid", "the cluster refused it")
	lift()
	setOriginal("data: {token: " + old + ", user: " + kept + "}")
	tenant.expectReady()

	t.Log("If every edit is refused, the copy goes.")
	lift = refuse("true")
	setOriginal("data: {token: " + bad + ", user: " + kept + "}")
	e.Eventually(exists(copied)).Should(BeFalse())
	lift()
	e.Eventually(contentOf(copied)).Should(ConsistOf("token=bad", "user=kept"))

	t.Log("A finalizer keeps no old value, neither from a change of type nor from a withdrawal.")
	const hold = `{"metadata": {"finalizers": ["example.com/hold"]}}`
	const release = `{"metadata": {"finalizers": null}}`
	e.patch(copied, hold)
	e.delete(secretAt("default", e.name))
	setOriginal("type: kubernetes.io/ssh-auth, immutable: true, data: {ssh-privatekey: " + old + "}")
	e.Eventually(contentOf(copied)).Should(BeEmpty())
	e.patch(copied, release)
	e.Eventually(contentOf(copied)).Should(ConsistOf("ssh-privatekey=old"))
	e.patch(copied, hold)
	e.applyMappings(`secrets: []`)
	e.Eventually(contentOf(copied)).Should(ConsistOf("ssh-privatekey={}"))
	e.patch(copied, release)
	tenant.expectReady()
}

func TestACopyThatIsWithdrawnWhileItsRecordIsLostGoes(t *testing.T) {
	e := start(t)
	e.allowCopies()
	e.applyOriginal("Opaque", "key", password)
	e.applyMappings(`secrets: [{name: $name, namespace: default}]`)
	tenant := e.createTenant(`namespaces: {withTenantPrefix: [dev, ops, own, qa]}, ` + syncedKit).expectReady()
	copyIn := func(entry string) func() (bool, error) { return exists(secretAt(tenant.ns(entry), e.name)) }
	loseRecordsDuring := func(change func()) {
		e.agent.stop()
		e.Expect(removeAll(recordKind)).To(Succeed())
		change()
		e.agent.start()
	}

	// One namespace leaves, and two are no longer picked. In one of those, somebody's own Secret has taken the name.
	loseRecordsDuring(func() {
		e.delete(secretAt(tenant.ns("own"), e.name))
		e.apply(`{apiVersion: v1, kind: Secret, metadata: {namespace: $name-own, name: $name}, stringData: {own: data}}`)
		tenant.edit(`namespaces: {withTenantPrefix: [dev, ops, own]},
			templateInstances: [{spec: {template: $name, sync: true}, selector: {matchLabels: {stakater.com/kind: dev}}}]`)
		e.Eventually(func() string { return fmt.Sprintf("%s", tenant.works()[0].Spec.Workload.Manifests) }).
			ShouldNot(ContainSubstring(tenant.ns("qa")))
	})
	tenant.expectReady()
	for entry, stays := range map[string]bool{"dev": true, "ops": false, "own": true, "qa": false} {
		e.Expect(copyIn(entry)()).To(Equal(stays), entry)
		_, isListed := get(e, namespaceNamed(tenant.ns(entry))).Annotations[copiedSecrets]
		e.Expect(isListed).To(Equal(entry == "dev"), entry)
	}

	loseRecordsDuring(func() {
		e.delete(tenant.object())
		e.Eventually(func() int { return len(tenant.works()[0].Spec.Workload.Manifests) }).Should(Equal(1))
	})
	e.Eventually(exists(tenant.object())).Should(BeFalse())
	e.Expect(copyIn("dev")()).To(BeFalse())
}

func TestAClusterTemplateInstanceCopiesASecretToEveryTenant(t *testing.T) {
	e := start(t)
	e.applyOriginal("Opaque", "key", password+"1")
	e.applyMappings(`secrets: [{name: $name, namespace: default}]`)
	tenants := []testTenant{e.createTenant(""), e.createTenantNamed("other-"+e.name, "")}
	instance := e.applyInstance(e.name, e.name)
	e.expectInstance(instance, "False Forbidden", "--resource=secrets --resource-name="+e.name)
	e.Eventually(eventsOf(e.name)).Should(ContainElement(HavePrefix("Forbidden: " + clusterName + ": tenant ")))
	e.allowCopies()
	e.expectInstance(instance, "True Applied: in force in 2 namespaces on 1 cluster")

	e.applyOriginal("Opaque", "key", password+"2")
	for _, tenant := range tenants {
		e.Eventually(contentOf(secretAt(tenant.ns("dev"), e.name))).Should(ConsistOf("key=" + password + "2"))
		tenant.expectNoTraceOfPassword()
	}
	e.delete(instance)
	e.Eventually(exists(instance)).Should(BeFalse())
	for _, tenant := range tenants {
		e.Expect(exists(secretAt(tenant.ns("dev"), e.name))()).To(BeFalse())
	}
}

func TestACopyIsWithdrawnFromATenantThatCannotBeRendered(t *testing.T) {
	e := start(t)
	e.allowCopies()
	e.applyOriginal("Opaque", "key", password)
	const mapping = `secrets: [{name: $name, namespace: default}]`
	e.applyMappings(mapping)
	tenant := e.createTenant(syncedKit).expectReady()
	copied := secretAt(tenant.ns("dev"), e.name)

	tenant.makeUnreadable("hibernation")
	e.Expect(exists(copied)()).To(BeTrue())
	e.applyMappings(`secrets: []`)
	e.Eventually(exists(copied)).Should(BeFalse())

	e.applyMappings(mapping)
	tenant.edit(`hibernation: null`).expectReady()
	e.Expect(contentOf(copied)()).To(ConsistOf("key=" + password))
}

func TestACopyThatAnEarlierTenantLeftBehindGoes(t *testing.T) {
	e := start(t)
	e.allowCopies()
	e.applyOriginal("Opaque", "key", password)
	e.applyMappings(`secrets: [{name: $name, namespace: default}]`)
	earlier := e.createTenant(syncedKit).expectReady()
	copied := secretAt(earlier.ns("dev"), e.name)

	// A copy is left behind only when Fleetward itself leaves the cluster.
	e.delete(addonObject())
	e.Eventually(exists(addonObject())).Should(BeFalse())
	e.agent.stop()
	e.deleteTenantAndWait(earlier.name)
	e.Expect(get(e, copied).Annotations).To(HaveKeyWithValue(protocol.KeptByAnnotation, earlier.name))

	e.patch(namespaceNamed(copied.Namespace), `{"metadata": {"labels": {"stakater.com/tenant": "next-`+e.name+`"}}}`)
	e.enableAddon()
	e.agent.start()
	e.createTenantNamed("next-"+e.name, `namespaces: {withoutTenantPrefix: [%s]}`, copied.Namespace).expectReady()
	e.Expect(exists(copied)()).To(BeFalse())
	e.Expect(get(e, namespaceNamed(copied.Namespace))).NotTo(haveAnnotationKey(copiedSecrets))
}
