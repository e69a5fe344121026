package repository

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"

	"github.com/fleetward/fleetward/internal/hub/chart"
	"github.com/fleetward/fleetward/internal/version"
)

const (
	answerTimeout = 30 * time.Second
	maxRedirects  = 10
)

// transport sends the requests of one fetch, one after the other. It alone decides which of them keep their
// credentials, so that no redirect or index entry can get them sent elsewhere.
type transport struct {
	base       *http.Transport
	repository *url.URL
	// withheldFrom is the last host that was not sent the credentials that a request had for it.
	withheldFrom string
}

func newTransport(repository *url.URL, caBundle string) (*transport, error) {
	// The default transport follows HTTPS_PROXY, HTTP_PROXY and NO_PROXY.
	base := http.DefaultTransport.(*http.Transport).Clone()
	base.DialContext = (&net.Dialer{Timeout: answerTimeout, Control: refuseLinkLocal}).DialContext
	base.ResponseHeaderTimeout = answerTimeout
	base.MaxResponseHeaderBytes = 64 << 10
	if caBundle != "" {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		if !roots.AppendCertsFromPEM([]byte(caBundle)) {
			return nil, errors.New("its caBundle has no certificate")
		}
		base.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return &transport{base: base, repository: repository}, nil
}

// refuseLinkLocal keeps a Template, which may come from a pull request, away from the addresses at which clouds serve a
// machine's credentials. It gets the address that a name has resolved to.
func refuseLinkLocal(_, address string, _ syscall.RawConn) error {
	resolved, err := netip.ParseAddrPort(address)
	if err == nil && resolved.Addr().Unmap().IsLinkLocalUnicast() {
		return errors.New("charts are not fetched from link-local addresses")
	}
	return err
}

func (t *transport) client() *http.Client {
	return &http.Client{Transport: t, CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if len(earlier) >= maxRedirects {
			return errors.New("it redirects too often")
		}
		return refuseDowngrade(earlier[len(earlier)-1].URL, next.URL)
	}}
}

// refuseDowngrade keeps a chart that was asked for over TLS from arriving without it.
func refuseDowngrade(from, to *url.URL) error {
	if from.Scheme == "https" && to.Scheme != "https" {
		return errors.New("the repository uses HTTPS, and refers to an address that does not")
	}
	return nil
}

// RoundTrip implements http.RoundTripper.
func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", "fleetward/"+version.String())
	isTrusted := t.mayGetCredentials(request.URL) || t.isForTokenService(request)
	if request.Header.Get("Authorization") != "" && !isTrusted {
		request.Header.Del("Authorization")
		t.withheldFrom = request.URL.Scheme + "://" + request.URL.Host
	}
	return t.base.RoundTrip(request)
}

func (t *transport) mayGetCredentials(address *url.URL) bool {
	isPrivate := address.Scheme == "https" || chart.IsLoopback(address.Hostname())
	isSameHost := strings.EqualFold(address.Hostname(), t.repository.Hostname())
	return isPrivate && isSameHost && portOf(address) == portOf(t.repository)
}

// isForTokenService reports whether a request goes over TLS to the service that a registry has named for its tokens. That
// is the only other host that the registry's client asks without a redirect, and it heeds only the registry's own challenge.
func (t *transport) isForTokenService(request *http.Request) bool {
	isRedirected := request.Response != nil
	return t.repository.Scheme == "oci" && request.URL.Scheme == "https" && !isRedirected
}

func portOf(address *url.URL) string {
	if address.Scheme == "http" {
		return cmp.Or(address.Port(), "80")
	}
	return cmp.Or(address.Port(), "443")
}

// withheldNote returns what to add to an error that may be due to credentials that were withheld, or "".
func (t *transport) withheldNote() string {
	if t.withheldFrom == "" {
		return ""
	}
	return fmt.Sprintf(" (%s got no credentials: they go only to the repository and its token service, over TLS)", t.withheldFrom)
}

// statusError describes a refusal. It leaves out the server's own words, which could repeat the credentials.
func statusError(address *url.URL, status int) error {
	return fmt.Errorf("%s%s answers %d %s", address.Host, address.EscapedPath(), status, http.StatusText(status))
}
