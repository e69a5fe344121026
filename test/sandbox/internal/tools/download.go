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
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
)

const (
	etcdVersion = "v3.6.5"
	helmVersion = "v4.2.0"
)

// releases says where each project publishes its binaries.
type releases struct {
	kubernetes, etcd, helm string
	os, arch               string
}

var official = releases{
	kubernetes: "https://dl.k8s.io/release",
	etcd:       "https://github.com/etcd-io/etcd/releases/download",
	helm:       "https://get.helm.sh",
	os:         runtime.GOOS,
	arch:       runtime.GOARCH,
}

// artifact is one download. If member is set, it is a tarball that holds the program there.
type artifact struct{ url, checksums, member string }

func (r releases) artifact(name string) artifact {
	platform := r.os + "-" + r.arch
	switch name {
	case Etcd:
		release, folder := r.etcd+"/"+etcdVersion, "etcd-"+etcdVersion+"-"+platform
		return artifact{release + "/" + folder + ".tar.gz", release + "/SHA256SUMS", folder + "/etcd"}
	case Helm:
		url := fmt.Sprintf("%s/helm-%s-%s.tar.gz", r.helm, helmVersion, platform)
		return artifact{url, url + ".sha256sum", platform + "/helm"}
	default:
		url := fmt.Sprintf("%s/v%s/bin/%s/%s/%s", r.kubernetes, kubernetesVersion, r.os, r.arch, name)
		return artifact{url: url, checksums: url + ".sha256"}
	}
}

func (r releases) install(ctx context.Context, staging string, names []string) error {
	bin := filepath.Join(staging, "bin")
	if err := os.MkdirAll(bin, 0o750); err != nil {
		return err
	}
	for _, name := range names {
		if r.os != "linux" && name != Helm && name != Kubectl {
			return fmt.Errorf("%s can be downloaded for Linux only: put it, or micromamba, on PATH", name)
		}
		program, err := r.artifact(name).fetch(ctx)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(bin, name), program, 0o700); err != nil {
			return err
		}
	}
	return nil
}

func (a artifact) fetch(ctx context.Context) ([]byte, error) {
	checksums, err := get(ctx, a.checksums)
	if err != nil {
		return nil, err
	}
	content, err := get(ctx, a.url)
	if err != nil {
		return nil, err
	}
	got, want := fmt.Sprintf("%x", sha256.Sum256(content)), checksumOf(path.Base(a.url), string(checksums))
	if got != want {
		return nil, fmt.Errorf("%s has SHA-256 %s, but %s gives %q", a.url, got, a.checksums, want)
	}
	if a.member == "" {
		return content, nil
	}
	return extract(content, a.member)
}

// checksumOf reads either a bare digest or the output of sha256sum.
func checksumOf(file, checksums string) string {
	for line := range strings.Lines(checksums) {
		fields := strings.Fields(line)
		if len(fields) == 1 || len(fields) == 2 && strings.TrimPrefix(fields[1], "*") == file {
			return fields[0]
		}
	}
	return ""
}

func extract(tarball []byte, member string) ([]byte, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(tarball))
	if err != nil {
		return nil, err
	}
	archive := tar.NewReader(unzipped)
	for {
		header, err := archive.Next()
		if err != nil {
			return nil, fmt.Errorf("looking for %s in the archive: %w", member, err)
		}
		if path.Clean(header.Name) == member {
			return io.ReadAll(archive)
		}
	}
}

func get(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}
