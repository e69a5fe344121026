package repository

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fleetward/fleetward/internal/hub/chart"
	"github.com/fleetward/fleetward/test/chartrepo"
)

var ann = Credentials{Username: "ann", Password: "open-sesame"}

func kitAt(address string) chart.Source {
	return chart.Source{URL: address, Name: chartrepo.Name, Version: chartrepo.Version}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func indexWith(address, more string) string {
	return fmt.Sprintf("entries: {kit: [{version: v1.0.0, urls: [%q], %s}]}", address, more)
}

func TestAChartIsFetchedWithCredentials(t *testing.T) {
	plain, private := chartrepo.Start(t, chartrepo.Team), chartrepo.StartTLS(t, chartrepo.Team)
	plain.Require(ann.Username, ann.Password)
	private.Require(ann.Username, ann.Password)
	for _, address := range []string{plain.URL, private.URL + "/", plain.OCI(), private.OCI(), private.OCI() + "/kit"} {
		g, source := NewWithT(t), kitAt(address)
		source.CABundle = private.CABundle()
		g.Expect(Fetch(t.Context(), source, ann)).To(Equal(chartrepo.Team.Archive()), address)

		_, err := Fetch(t.Context(), source, Credentials{Username: "ann", Password: "guess"})
		g.Expect(err).To(MatchError(HaveSuffix("answers 401 Unauthorized")), address)
		source.Digest = chartrepo.Digest(nil)
		g.Expect(Fetch(t.Context(), source, ann)).Error().To(MatchError(ContainSubstring("not the one in the Template")), address)
		source.Version = "2.0.0"
		g.Expect(Fetch(t.Context(), source, ann)).Error().To(MatchError(MatchRegexp("does not (list|have) it$")), address)
	}
	for _, address := range []string{private.URL, private.OCI()} {
		NewWithT(t).Expect(Fetch(t.Context(), kitAt(address), ann)).Error().To(MatchError(ContainSubstring("certificate")))
	}
}

func TestCredentialsGoToNoOtherHost(t *testing.T) {
	var leaks, requests atomic.Int32
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if r.Header.Get("Authorization") != "" {
			leaks.Add(1)
		}
		w.WriteHeader(http.StatusForbidden)
	})
	listing := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, indexWith(other+"/kit.tgz?signature=private", ""))
	})
	redirecting, delegating := serve(t, redirectTo(other)), serve(t, challengeWith(other))
	g := NewWithT(t)
	for _, address := range []string{listing, redirecting, strings.Replace(delegating, "http", "oci", 1)} {
		_, err := Fetch(t.Context(), kitAt(address), ann)
		g.Expect(err).To(MatchError(And(ContainSubstring("403"), Not(ContainSubstring("private")))), address)
	}
	g.Expect(requests.Load()).To(BeEquivalentTo(3))
	g.Expect(leaks.Load()).To(BeZero())
}

func serveTLS(t *testing.T, handler http.HandlerFunc) *chartrepo.Server {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	return &chartrepo.Server{Server: server}
}

func challengeWith(realm string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Bearer realm="`+realm+`/token"`)
		w.WriteHeader(http.StatusUnauthorized)
	}
}

func redirectTo(address string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, address, http.StatusFound) }
}

// Here the token service has another port, which for credentials is as foreign as another host. All of the servers have
// the same certificate.
func TestCredentialsGoToTheTokenServiceThatTheRegistryNames(t *testing.T) {
	g, tokens := NewWithT(t), chartrepo.StartTLS(t, chartrepo.Team)
	tokens.Require(ann.Username, ann.Password)
	fetch := func(address string) ([]byte, error) {
		source := kitAt(address)
		source.CABundle = tokens.CABundle()
		return Fetch(t.Context(), source, ann)
	}
	registry := serveTLS(t, func(w http.ResponseWriter, r *http.Request) { tokens.ServeHTTP(w, r) })
	g.Expect(fetch(registry.OCI())).To(Equal(chartrepo.Team.Archive()))

	var leaks, requests atomic.Int32
	other := serveTLS(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if r.Header.Get("Authorization") != "" {
			leaks.Add(1)
		}
		w.WriteHeader(http.StatusForbidden)
	})
	listing := serveTLS(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, indexWith(other.URL+"/kit.tgz", "")) })
	for route, address := range map[string]string{
		"an index entry":                 listing.URL,
		"a redirect of the tokens":       serveTLS(t, challengeWith(serveTLS(t, redirectTo(other.URL)).URL)).OCI(),
		"a challenge after a redirect":   serveTLS(t, redirectTo(serveTLS(t, challengeWith(other.URL)).URL)).OCI(),
		"a challenge of a plain listing": serveTLS(t, challengeWith(other.URL)).URL,
	} {
		g.Expect(fetch(address)).Error().To(HaveOccurred(), route)
		g.Expect(leaks.Load()).To(BeZero(), route)
	}
	g.Expect(requests.Load()).To(BeEquivalentTo(2))
}

// The check is called by itself, so that nothing is dialled.
func TestLinkLocalAddressesAreRefused(t *testing.T) {
	for address, isRefused := range map[string]bool{
		"169.254.0.1:80": true, "[::ffff:169.254.0.1]:80": true, "[fe80::1%eth0]:443": true, "10.0.0.1:443": false, "[::1]:80": false,
	} {
		NewWithT(t).Expect(refuseLinkLocal("tcp", address, nil) != nil).To(Equal(isRefused), address)
	}
}

func TestAnAnswerThatIsNotHTTPIsNotRepeated(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		connection, _, _ := http.NewResponseController(w).Hijack()
		defer connection.Close()
		_, _ = io.WriteString(connection, "private-greeting\r\n")
	})
	NewWithT(t).Expect(Fetch(t.Context(), kitAt(address), Credentials{})).Error().To(MatchError(HaveSuffix(": its answer is not HTTP")))
}

func TestCredentialsNeedTLSExceptOnLoopback(t *testing.T) {
	for pair, want := range map[string]bool{
		"https://a.example https://A.example:443/x": true,
		"oci://a.example https://a.example/token":   true,
		"http://[::1]:81 http://[::1]:81/x":         true,
		"http://a.example http://a.example/x":       false,
		"oci://a.example:81 http://a.example:81/x":  false,
		"https://a.example https://cdn.a.example/x": false,
	} {
		own, asked, _ := strings.Cut(pair, " ")
		repository, _ := url.Parse(own)
		address, _ := url.Parse(asked)
		NewWithT(t).Expect((&transport{repository: repository}).mayGetCredentials(address)).To(Equal(want), pair)
	}
}

func TestRequestsFollowTheProxyVariables(t *testing.T) {
	made, err := newTransport(&url.URL{}, "")
	NewWithT(t).Expect(fmt.Sprintf("%p", made.base.Proxy), err).To(Equal(fmt.Sprintf("%p", http.ProxyFromEnvironment)))
}

func TestABadAnswerIsRefused(t *testing.T) {
	for says, answers := range map[string][2]string{
		"cannot be read as an index": {"<html>", ""},
		"does not have the digest":   {indexWith("kit.tgz", "digest: abc"), "other"},
		"is no archive":              {indexWith("kit.tgz", ""), "<html>"},
		"archive is over 4 MiB":      {indexWith("kit.tgz", ""), strings.Repeat("x", MaxArchiveBytes+1)},
	} {
		address := serve(t, func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, map[string]string{"/index.yaml": answers[0], "/kit.tgz": answers[1]}[r.URL.Path])
		})
		NewWithT(t).Expect(Fetch(t.Context(), kitAt(address), Credentials{})).Error().To(MatchError(ContainSubstring(says)))
	}
}

func TestAChartThatIsAskedForOverTLSDoesNotArriveWithout(t *testing.T) {
	plain := chartrepo.Start(t, chartrepo.Team)
	private := &chartrepo.Server{Server: httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/index.yaml" {
			fmt.Fprint(w, indexWith(plain.URL+"/kit-1.0.0.tgz", ""))
			return
		}
		http.Redirect(w, r, plain.URL+"/index.yaml", http.StatusFound)
	}))}
	defer private.Close()
	for _, address := range []string{private.URL, private.URL + "/moved"} {
		source := kitAt(address)
		source.CABundle = private.CABundle()
		NewWithT(t).Expect(Fetch(t.Context(), source, ann)).Error().To(MatchError(ContainSubstring("refers to an address that does not")))
	}
}

func TestALargeIndexIsNotParsedWhole(t *testing.T) {
	g := NewWithT(t)
	var block, object bytes.Buffer
	block.WriteString("apiVersion: v1\nentries:\n")
	object.WriteString(`{"entries": {"none": []`)
	for _, name := range []string{"a", "kit", "kit-extra"} {
		fmt.Fprintf(&block, "  %s:\n", name)
		fmt.Fprintf(&object, `, %q: [{}`, name)
		for minor := range 6000 {
			fmt.Fprintf(&block, "  - dependencies:\n    - name: kit\n      version: 9.9.9\n    urls:\n    - %s-%[2]d.tgz\n    version: 1.%[2]d.0\n", name, minor)
			fmt.Fprintf(&object, `, {"urls": ["%s-%[2]d.tgz"], "version": "1.%[2]d.0"}`, name, minor)
		}
		object.WriteString("]")
	}
	block.WriteString("generated: [this would not parse\n")
	object.WriteString("}}")
	for _, content := range [][]byte{block.Bytes(), object.Bytes()} {
		g.Expect(len(content)).To(BeNumerically(">", maxParsedBytes))
		for _, minor := range []string{"0", "77", "5999"} {
			g.Expect(findInIndex(bytes.NewReader(content), "kit", "1."+minor+".0")).To(HaveField("URLs", ConsistOf("kit-"+minor+".tgz")))
		}
		g.Expect(findInIndex(bytes.NewReader(content), "absent", "1.0.0")).Error().To(MatchError(HaveSuffix("does not list it")))
	}
}
