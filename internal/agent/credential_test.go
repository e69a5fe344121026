package agent

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/util/cert"
)

// No test here connects to the server.
const testKubeconfig = `
apiVersion: v1
kind: Config
current-context: hub
contexts: [{name: hub, context: {cluster: hub, user: agent}}]
clusters: [{name: hub, cluster: {server: "https://hub.invalid", certificate-authority: ca.crt}}]
users: [{name: agent, user: {client-certificate: tls.crt, client-key: tls.key, tokenFile: token}}]
`

type credentialFiles map[string][]byte

func newKeyPair(t *testing.T) (certificate, key []byte) {
	t.Helper()
	certificate, key, err := cert.GenerateSelfSignedCertKey("agent", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return certificate, key
}

func (files credentialFiles) writeTo(t *testing.T, dir string) {
	t.Helper()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestHubCredential(t *testing.T) {
	oldCert, oldKey := newKeyPair(t)
	newCert, newKey := newKeyPair(t)
	mounted := credentialFiles{
		"kubeconfig": []byte(testKubeconfig), "ca.crt": oldCert, "proxy.crt": newCert, "tls.crt": oldCert, "tls.key": oldKey, "token": []byte("old"),
	}
	load := func(t *testing.T) (hubCredential, string) {
		dir := t.TempDir()
		mounted.writeTo(t, dir)
		credential, err := loadHubCredential(filepath.Join(dir, "kubeconfig"), filepath.Join(dir, "proxy.crt"))
		if err != nil {
			t.Fatal(err)
		}
		return credential, dir
	}

	t.Run("files beside the kubeconfig are read in", func(t *testing.T) {
		credential, _ := load(t)
		config := credential.config
		if !bytes.Equal(config.CertData, oldCert) || !bytes.Equal(config.KeyData, oldKey) || config.CertFile+config.KeyFile+config.CAFile != "" {
			t.Errorf("got %v", config)
		}
		if !bytes.Contains(config.CAData, oldCert) || !bytes.Contains(config.CAData, newCert) {
			t.Error("want both the hub's and the proxy's authority trusted")
		}
	})

	t.Run("a missing or empty kubeconfig is named", func(t *testing.T) {
		dir := t.TempDir()
		credentialFiles{"empty": nil}.writeTo(t, dir)
		for _, path := range []string{filepath.Join(dir, "missing"), filepath.Join(dir, "empty")} {
			if _, err := loadHubCredential(path, ""); err == nil || !strings.Contains(err.Error(), path) {
				t.Errorf("%s: got %v", path, err)
			}
		}
	})

	for name, c := range map[string]struct {
		written   credentialFiles
		reconnect bool
	}{
		"the same files again":         {mounted, false},
		"half of a rotation":           {credentialFiles{"tls.crt": newCert}, false},
		"an emptied kubeconfig":        {credentialFiles{"kubeconfig": nil}, false},
		"a rotated certificate":        {credentialFiles{"tls.crt": newCert, "tls.key": newKey}, true},
		"a rotated token":              {credentialFiles{"token": []byte("new")}, true},
		"a new authority of the hub":   {credentialFiles{"ca.crt": newCert}, true},
		"a new authority of the proxy": {credentialFiles{"proxy.crt": oldCert}, true},
		"another hub":                  {credentialFiles{"kubeconfig": []byte(strings.Replace(testKubeconfig, "hub.invalid", "other.invalid", 1))}, true},
	} {
		t.Run(name, func(t *testing.T) {
			credential, dir := load(t)
			c.written.writeTo(t, dir)
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second) // on the fake clock
				defer cancel()
				if next := credential.awaitChange(ctx); (next.config != credential.config) != c.reconnect {
					t.Errorf("want reconnect to be %t", c.reconnect)
				}
			})
		})
	}
}
