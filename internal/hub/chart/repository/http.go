package repository

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/fleetward/fleetward/internal/hub/chart"
)

// fetchFromIndex fetches a chart from a repository that lists its archives in index.yaml.
func fetchFromIndex(ctx context.Context, client *http.Client, base *url.URL, source chart.Source, credentials Credentials) ([]byte, error) {
	indexAddress := base.JoinPath("index.yaml")
	index, err := get(ctx, client, indexAddress, credentials)
	if err != nil {
		return nil, err
	}
	defer index.Close()
	entry, err := findInIndex(index, source.Name, source.Version)
	if err != nil {
		return nil, err
	}
	address, err := indexAddress.Parse(entry.URLs[0])
	if err != nil {
		return nil, errors.New("the repository's index has no valid address for it")
	}
	if err := refuseDowngrade(base, address); err != nil {
		return nil, err
	}

	body, err := get(ctx, client, address, credentials)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	archive, err := io.ReadAll(&limitedReader{Reader: body, left: MaxArchiveBytes, tooMuch: errArchiveTooLarge})
	if err != nil {
		return nil, err
	}
	listed := "sha256:" + strings.TrimPrefix(strings.ToLower(entry.Digest), "sha256:")
	if entry.Digest != "" && listed != chart.DigestOf(archive) {
		return nil, errors.New("its archive does not have the digest that the repository's index gives")
	}
	return archive, nil
}

func get(ctx context.Context, client *http.Client, address *url.URL, credentials Credentials) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	// The transport takes them out again if the address is not the repository's own.
	if credentials != (Credentials{}) {
		request.SetBasicAuth(credentials.Username, credentials.Password)
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, statusError(address, response.StatusCode)
	}
	return response.Body, nil
}
