// Package repository fetches the archive of a Helm chart from an HTTP or an OCI repository. Start with Fetch.
//
// Its errors go into statuses. So they contain no credentials, no query of an address and no body of a response, and
// they stay the same from one attempt to the next.
package repository

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"oras.land/oras-go/v2/registry"

	"github.com/fleetward/fleetward/internal/hub/chart"
)

const (
	// MaxArchiveBytes limits a chart as it is downloaded.
	MaxArchiveBytes = 4 << 20
	// fetchTimeout limits all the requests of one attempt together.
	fetchTimeout = 2 * time.Minute
)

var errArchiveTooLarge = fmt.Errorf("its archive is over %d MiB", MaxArchiveBytes>>20)

// Credentials are those of a repository. The zero value is anonymous.
type Credentials struct{ Username, Password string }

// Fetch returns a chart's archive.
func Fetch(ctx context.Context, source chart.Source, credentials Credentials) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	address, err := url.Parse(source.URL)
	if err != nil {
		return nil, errors.New("its repoUrl is no address")
	}
	// A registry's usual name need not be the host that serves it, which is the one that may get the credentials.
	if address.Scheme == "oci" {
		address.Host = registry.Reference{Registry: address.Host}.Host()
	}
	transport, err := newTransport(address, source.CABundle)
	if err != nil {
		return nil, err
	}
	defer transport.base.CloseIdleConnections()

	fetch := fetchFromIndex
	if address.Scheme == "oci" {
		fetch = fetchFromRegistry
	}
	archive, err := fetch(ctx, transport.client(), address, source, credentials)
	if err != nil {
		return nil, errors.New(credentials.hideIn(describe(err)) + transport.withheldNote())
	}
	// The hub keeps what it gets, so a proxy's page of apology must not pass for the chart.
	if http.DetectContentType(archive) != "application/x-gzip" {
		return nil, errors.New("what the repository sends for it is no archive")
	}
	if source.Digest != "" && chart.DigestOf(archive) != source.Digest {
		return nil, fmt.Errorf("its archive has the digest %s, and not the one in the Template", chart.DigestOf(archive))
	}
	return archive, nil
}

// describe returns an error's text without the parts that are private, or that change with each connection.
func describe(err error) string {
	request, isOfRequest := errors.AsType[*url.Error](err)
	if !isOfRequest {
		return causeOf(err)
	}
	address, parseErr := url.Parse(request.URL)
	if parseErr != nil {
		return causeOf(request.Err)
	}
	return address.Host + ": " + causeOf(request.Err)
}

func causeOf(err error) string {
	lookup, isOfLookup := errors.AsType[*net.DNSError](err)
	connection, isOfConnection := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "it does not answer in time"
	case isOfLookup && lookup.IsNotFound:
		return "there is no host " + lookup.Name
	case isOfLookup:
		return "the name " + lookup.Name + " cannot be looked up"
	case isOfConnection:
		return connection.Err.Error()
	case strings.Contains(err.Error(), "malformed"):
		// Go's error quotes the answer, which would show a pull request's author what some other service says.
		return "its answer is not HTTP"
	}
	return err.Error()
}

// hideIn takes the credentials out of a message, in case a server has echoed them in an answer that is not HTTP.
func (c Credentials) hideIn(message string) string {
	if c.Password == "" {
		return message
	}
	encoded := base64.StdEncoding.EncodeToString([]byte(c.Username + ":" + c.Password))
	return strings.NewReplacer(encoded, "***", c.Password, "***").Replace(message)
}

// limitedReader fails where io.LimitReader would pretend that the content has ended.
type limitedReader struct {
	io.Reader
	left    int
	tooMuch error
}

func (r *limitedReader) Read(buffer []byte) (int, error) {
	if r.left < 0 {
		return 0, r.tooMuch
	}
	count, err := r.Reader.Read(buffer)
	r.left -= count
	if r.left < 0 {
		return 0, r.tooMuch
	}
	return count, err
}
