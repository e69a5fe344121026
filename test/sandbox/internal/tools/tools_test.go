package tools

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
)

func tarball(g *WithT, member, content string) []byte {
	var buffer bytes.Buffer
	zipped := gzip.NewWriter(&buffer)
	archive := tar.NewWriter(zipped)
	for name, text := range map[string]string{"README": "not this one", member: content} {
		g.Expect(archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(text))})).To(Succeed())
		g.Expect(io.WriteString(archive, text)).To(Equal(len(text)))
	}
	g.Expect(archive.Close()).To(Succeed())
	g.Expect(zipped.Close()).To(Succeed())
	return buffer.Bytes()
}

// mirror returns an empty cache, and the files of a server laid out as the projects' own are.
func mirror(t *testing.T) (cache, map[string][]byte) {
	t.Setenv("PATH", t.TempDir())
	g := NewWithT(t)
	etcdFolder, helmFile := "etcd-"+etcdVersion+"-linux-arm64", "helm-"+helmVersion+"-linux-arm64.tar.gz"
	etcd, helm := tarball(g, etcdFolder+"/etcd", Etcd), tarball(g, "linux-arm64/helm", Helm)
	files := map[string][]byte{
		"/" + etcdVersion + "/" + etcdFolder + ".tar.gz": etcd,
		"/" + etcdVersion + "/SHA256SUMS":                fmt.Appendf(nil, "0000  other.zip\n%x  %s.tar.gz\n", sha256.Sum256(etcd), etcdFolder),
		"/" + helmFile:                                   helm,
		"/" + helmFile + ".sha256sum":                    fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(helm), helmFile),
	}
	for _, name := range []string{APIServer, ControllerManager, Kubectl} {
		path := "/v" + kubernetesVersion + "/bin/linux/arm64/" + name
		files[path], files[path+".sha256"] = []byte(name), fmt.Appendf(nil, "%x", sha256.Sum256([]byte(name)))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if content, ok := files[r.URL.Path]; ok {
			_, _ = w.Write(content)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	source := releases{kubernetes: server.URL, etcd: server.URL, helm: server.URL, os: "linux", arch: "arm64"}
	return cache{dir: t.TempDir(), install: source.install, progress: io.Discard}, files
}

func TestConcurrentFindsInstallOnce(t *testing.T) {
	g := NewWithT(t)
	c, _ := mirror(t)
	var installs atomic.Int32
	download := c.install
	c.install = func(ctx context.Context, staging string, names []string) error {
		installs.Add(1)
		return download(ctx, staging, names)
	}
	var finders errgroup.Group
	for range 4 {
		finders.Go(func() error {
			_, err := c.find(t.Context(), All)
			return err
		})
	}
	g.Expect(finders.Wait()).To(Succeed())

	paths, err := c.find(t.Context(), All)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(installs.Load()).To(BeEquivalentTo(1))
	for _, name := range All {
		g.Expect(os.ReadFile(paths[name])).To(BeEquivalentTo(name))
	}
}

func TestFailedInstallLeavesNothing(t *testing.T) {
	g := NewWithT(t)
	c, files := mirror(t)
	helm := "/helm-" + helmVersion + "-linux-arm64.tar.gz"

	files[helm] = tarball(g, "linux-arm64/helm", "tampered")
	g.Expect(c.find(t.Context(), All)).Error().To(MatchError(ContainSubstring("has SHA-256")))
	delete(files, helm+".sha256sum")
	g.Expect(c.find(t.Context(), All)).Error().To(MatchError(ContainSubstring("404")))
	g.Expect(c.missing(All)).To(Equal(All))
}

func TestKubectlFollowsTheAPIServer(t *testing.T) {
	g := NewWithT(t)
	c, _ := mirror(t)
	sdk, kubernetes := t.TempDir(), t.TempDir()
	t.Setenv("PATH", sdk+string(os.PathListSeparator)+kubernetes)
	put := func(dir, name string) { g.Expect(os.WriteFile(filepath.Join(dir, name), nil, 0o700)).To(Succeed()) }

	put(sdk, Kubectl)
	g.Expect(c.find(t.Context(), []string{Kubectl})).To(HaveKeyWithValue(Kubectl, filepath.Join(c.dir, Kubectl)))
	put(kubernetes, APIServer)
	g.Expect(c.find(t.Context(), []string{Kubectl})).To(HaveKeyWithValue(Kubectl, filepath.Join(sdk, Kubectl)))
	put(kubernetes, Kubectl)
	g.Expect(c.find(t.Context(), []string{Kubectl})).To(HaveKeyWithValue(Kubectl, filepath.Join(kubernetes, Kubectl)))
	g.Expect(c.find(t.Context(), []string{"oc"})).Error().To(MatchError(ContainSubstring("unknown tool")))
}
