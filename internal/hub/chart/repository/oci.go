package repository

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/fleetward/fleetward/internal/hub/chart"
)

const maxManifestBytes = 256 << 10

// chartMediaTypes are those of the layer that has a chart's archive, as Helm writes it today and as it once did.
var chartMediaTypes = []string{"application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"}

// fetchFromRegistry fetches a chart from an OCI registry.
func fetchFromRegistry(
	ctx context.Context, client *http.Client, base *url.URL, source chart.Source, credentials Credentials,
) ([]byte, error) {
	// Multi Tenant Operator's addresses end in the chart's name, and those of other tools do not.
	location := strings.Trim(base.Path, "/")
	if path.Base(location) != source.Name {
		location = path.Join(location, source.Name)
	}
	repository, err := remote.NewRepository(base.Host + "/" + location)
	if err != nil {
		return nil, err
	}
	repository.MaxMetadataBytes = maxManifestBytes
	repository.Client = &auth.Client{
		Client: client, Cache: auth.NewCache(),
		Credential: auth.StaticCredential(base.Host, auth.Credential{Username: credentials.Username, Password: credentials.Password}),
	}
	// A tag cannot have a plus sign, so Helm writes an underscore.
	tag := strings.ReplaceAll(source.Version, "+", "_")
	archive, err := pull(ctx, repository, tag)
	if errors.Is(err, http.ErrSchemeMismatch) && chart.IsLoopback(base.Hostname()) {
		repository.PlainHTTP = true
		archive, err = pull(ctx, repository, tag)
	}

	refusal, isRefused := errors.AsType[*errcode.ErrorResponse](err)
	switch {
	case isRefused:
		return nil, statusError(refusal.URL, refusal.StatusCode)
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		return nil, errors.New(base.Host + " asks for a username and a password")
	case errors.Is(err, errdef.ErrNotFound):
		return nil, errors.New(repository.Reference.String() + " does not have it")
	}
	return archive, err
}

// pull returns the archive that has a tag. The library checks all that it reads against its size and digest.
func pull(ctx context.Context, repository *remote.Repository, tag string) ([]byte, error) {
	descriptor, body, err := repository.FetchReference(ctx, tag)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	errNoChart := errors.New("what the registry has under that name is no Helm chart")
	if descriptor.Size > maxManifestBytes {
		return nil, errNoChart
	}
	encoded, err := content.ReadAll(body, descriptor)
	if err != nil {
		return nil, err
	}
	var manifest ocispec.Manifest
	if json.Unmarshal(encoded, &manifest) != nil {
		return nil, errNoChart
	}
	at := slices.IndexFunc(manifest.Layers, func(layer ocispec.Descriptor) bool { return slices.Contains(chartMediaTypes, layer.MediaType) })
	switch {
	case at < 0 || manifest.Layers[at].Digest.Validate() != nil:
		return nil, errNoChart
	case manifest.Layers[at].Size > MaxArchiveBytes:
		return nil, errArchiveTooLarge
	}
	return content.FetchAll(ctx, repository.Blobs(), manifest.Layers[at])
}
