package ocm

import (
	"cmp"
	"context"
	"crypto/x509/pkix"
	"errors"
	"fmt"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/fleetward/fleetward/test/sandbox/internal/await"
	"github.com/fleetward/fleetward/test/sandbox/internal/kube"
	"github.com/fleetward/fleetward/test/sandbox/internal/pki"
)

// CredentialName is the name of the Secret that holds an addon's hub credential.
func CredentialName(addon string) string { return addon + "-hub-kubeconfig" }

// CredentialKey is where on the managed cluster that Secret is.
func CredentialKey(addon *addonv1beta1.ManagedClusterAddOn) client.ObjectKey {
	return client.ObjectKey{Namespace: cmp.Or(addon.Status.Namespace, AddonNamespace), Name: CredentialName(addon.Name)}
}

// KubeClient returns the addon's request for a hub credential, or nil if it has made none.
func KubeClient(addon *addonv1beta1.ManagedClusterAddOn) *addonv1beta1.KubeClientConfig {
	for _, registration := range addon.Status.Registrations {
		if registration.KubeClient != nil {
			return registration.KubeClient
		}
	}
	return nil
}

// IssueCredential asks the hub, under the cluster's own identity, for the addon's client certificate.
// Once the addon's manager has approved it and the hub has signed it, it goes to the managed cluster.
func IssueCredential(ctx context.Context, identity *rest.Config, cluster client.Client, addon *addonv1beta1.ManagedClusterAddOn) error {
	pair, err := requestCertificate(ctx, identity, addon)
	if err != nil {
		return err
	}
	config := rest.AnonymousClientConfig(identity)
	config.CertFile, config.KeyFile = corev1.TLSCertKey, corev1.TLSPrivateKeyKey
	// OCM's kubeconfig has this default namespace too, which catches an agent that relies on it.
	kubeconfig, err := kube.Kubeconfig(config, "hub", "configuration")
	if err != nil {
		return err
	}
	key := CredentialKey(addon)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	_, err = controllerutil.CreateOrPatch(ctx, cluster, secret, func() error {
		secret.Data = map[string][]byte{"kubeconfig": kubeconfig, corev1.TLSCertKey: pair.Cert, corev1.TLSPrivateKeyKey: pair.Key}
		return nil
	})
	return err
}

func requestCertificate(ctx context.Context, identity *rest.Config, addon *addonv1beta1.ManagedClusterAddOn) (pki.Pair, error) {
	registration := KubeClient(addon)
	if registration == nil {
		return pki.Pair{}, fmt.Errorf("addon %s/%s asks for no hub credential", addon.Namespace, addon.Name)
	}
	hub, err := kube.NewClient(identity)
	if err != nil {
		return pki.Pair{}, err
	}
	key, keyPEM, err := pki.NewKey()
	if err != nil {
		return pki.Pair{}, err
	}
	subject := &pkix.Name{CommonName: registration.Subject.User, Organization: registration.Subject.Groups}
	request, err := cert.MakeCSR(key, subject, []string{addon.Name + "." + addonv1beta1.GroupName}, nil)
	if err != nil {
		return pki.Pair{}, err
	}
	csr := &certificatesv1.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: fmt.Sprintf("addon-%s-%s-", addon.Namespace, addon.Name),
			Labels:       map[string]string{clusterv1.ClusterNameLabelKey: addon.Namespace, addonv1beta1.AddonLabelKey: addon.Name},
		},
		Spec: certificatesv1.CertificateSigningRequestSpec{
			Request:    request,
			SignerName: certificatesv1.KubeAPIServerClientSignerName,
			Usages:     []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageKeyEncipherment, certificatesv1.UsageClientAuth},
		},
	}
	if err := hub.Create(ctx, csr); err != nil {
		return pki.Pair{}, err
	}
	err = await.For(ctx, "CertificateSigningRequest "+csr.Name, func(ctx context.Context) error {
		if err := hub.Get(ctx, client.ObjectKeyFromObject(csr), csr); err != nil || len(csr.Status.Certificate) > 0 {
			return err
		}
		return errors.New("it is not approved and signed")
	})
	return pki.Pair{Cert: csr.Status.Certificate, Key: keyPEM}, err
}
