// Package chartrepo serves Helm charts on loopback, for tests. One server stands in for both kinds of repository: it has an
// index.yaml as helm repo index writes it, and the part of the OCI distribution API that a pull uses, with a token service.
package chartrepo

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Every chart has this name and version.
const (
	Name    = "kit"
	Version = "1.0.0"
)

const manifestType = "application/vnd.oci.image.manifest.v1+json"

// Chart has the content of each file, by its path in the chart.
type Chart map[string]string

// Archive packs a chart as helm package does. It adds the fields that every Chart.yaml needs, unless they are there.
func (c Chart) Archive() []byte {
	files := maps.Clone(c)
	if !strings.Contains(files["Chart.yaml"], "apiVersion") {
		files["Chart.yaml"] = fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n%s", Name, Version, files["Chart.yaml"])
	}
	// Writing to a buffer cannot fail.
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		_ = archive.WriteHeader(&tar.Header{Name: Name + "/" + path, Mode: 0o644, Size: int64(len(files[path]))})
		_, _ = archive.Write([]byte(files[path]))
	}
	_ = archive.Close()
	_ = zipped.Close()
	return packed.Bytes()
}

// Server is a repository that has one chart.
type Server struct {
	*httptest.Server
	archive []byte

	mu                 sync.Mutex
	username, password string
	isDown             bool
	requests           int
}

// Start serves a chart over plain HTTP until the test ends.
func Start(t testing.TB, chart Chart) *Server { return start(t, chart, httptest.NewServer) }

// StartTLS serves a chart with a certificate that only CABundle vouches for.
func StartTLS(t testing.TB, chart Chart) *Server { return start(t, chart, httptest.NewTLSServer) }

func start(t testing.TB, chart Chart, serve func(http.Handler) *httptest.Server) *Server {
	s := &Server{archive: chart.Archive()}
	s.Server = serve(s)
	t.Cleanup(s.Close)
	return s
}

// OCI returns the repository's address as a registry, without the chart's name.
func (s *Server) OCI() string { return "oci://" + s.Listener.Addr().String() + "/charts" }

// CABundle returns the certificate of a server that has TLS.
func (s *Server) CABundle() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
}

// Require makes the repository ask for credentials.
func (s *Server) Require(username, password string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.username, s.password = username, password
}

// SetDown makes the repository fail every request, or stop doing so.
func (s *Server) SetDown(isDown bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isDown = isDown
}

// Requests counts all that the repository has been sent.
func (s *Server) Requests() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// Digest returns the digest of some content, as registries write it.
func Digest(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	username, password, _ := r.BasicAuth()
	isKnown := s.password == "" || username == s.username && password == s.password
	token := Digest([]byte(s.password))
	isOfRegistry := strings.HasPrefix(r.URL.Path, "/v2/")
	switch {
	case s.isDown:
		w.WriteHeader(http.StatusServiceUnavailable)
	case isOfRegistry && r.Header.Get("Authorization") != "Bearer "+token:
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="%s/token",service="charts"`, s.URL))
		w.WriteHeader(http.StatusUnauthorized)
	case !isOfRegistry && !isKnown:
		// A careless server repeats what it was sent.
		http.Error(w, fmt.Sprintf(`{"errors": [{"code": "DENIED", "message": "wrong password %s"}]}`, password), http.StatusUnauthorized)
	case r.URL.Path == "/token":
		fmt.Fprintf(w, `{"token": %q}`, token)
	default:
		s.serveContent(w, r)
	}
}

func (s *Server) serveContent(w http.ResponseWriter, r *http.Request) {
	const file, registry = Name + "-" + Version + ".tgz", "/v2/charts/" + Name
	digest := Digest(s.archive)
	switch r.URL.Path {
	case "/index.yaml":
		fmt.Fprintf(w, "apiVersion: v1\nentries:\n  %s:\n  - digest: %s\n    urls:\n    - %s\n    version: %s\n",
			Name, strings.TrimPrefix(digest, "sha256:"), file, Version)
	case "/" + file, registry + "/blobs/" + digest:
		_, _ = w.Write(s.archive)
	case registry + "/manifests/" + Version:
		manifest := fmt.Appendf(nil, `{"schemaVersion": 2, "layers": [{"mediaType": %q, "digest": %q, "size": %d}]}`,
			"application/vnd.cncf.helm.chart.content.v1.tar+gzip", digest, len(s.archive))
		w.Header().Set("Content-Type", manifestType)
		w.Header().Set("Docker-Content-Digest", Digest(manifest))
		_, _ = w.Write(manifest)
	default:
		http.NotFound(w, r)
	}
}

// Team is a chart with a ConfigMap named settings, and a RoleBinding of the role view for the value users.
var Team = Chart{
	"values.yaml": "users: []\ncolor: none\n",
	"templates/settings.yaml": `apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations: {}
  labels: {revision: {{ .Release.Revision }} }
data:
  value: "{{ .Release.Namespace }} {{ .Values.color }}"
`,
	"templates/binding.yaml": `apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: {{ .Release.Name }}-team }
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects:
{{- range .Values.users }}
- {kind: User, name: {{ . }} }
{{- end }}
`,
}
