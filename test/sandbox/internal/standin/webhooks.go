package standin

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/fleetward/fleetward/test/sandbox/internal/process"
)

const (
	convertPath  = "/convert"
	validatePath = "/validate"

	maxManifestBytes = 512_000
)

func (h *Hub) serveWebhooks(log logr.Logger) (url string, err error) {
	pair, err := h.plane.CA.Server()
	if err != nil {
		return "", err
	}
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return "", err
	}
	converter, err := conversionHandler()
	if err != nil {
		return "", err
	}
	listener, err := process.Listen(0)
	if err != nil {
		return "", err
	}
	mux := http.NewServeMux()
	mux.Handle(convertPath, converter)
	mux.Handle(validatePath, &admission.Webhook{Handler: admission.HandlerFunc(admitWork)})
	h.webhooks = &http.Server{
		Handler:           mux,
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{certificate}},
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          slog.NewLogLogger(logr.ToSlogHandler(log), slog.LevelError),
	}
	go func() {
		if err := h.webhooks.ServeTLS(listener, "", ""); !errors.Is(err, http.ErrServerClosed) {
			log.Error(err, "The webhook server ended")
		}
	}()
	return "https://" + listener.Addr().String(), nil
}

func admitWork(_ context.Context, request admission.Request) admission.Response {
	var work struct {
		Spec workv1.ManifestWorkSpec `json:"spec"`
	}
	err := json.Unmarshal(request.Object.Raw, &work)
	if err == nil {
		err = validateManifests(work.Spec.Workload.Manifests)
	}
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	return admission.Allowed("")
}

func validateManifests(manifests []workv1.Manifest) error {
	if len(manifests) == 0 {
		return errors.New("a work needs at least one manifest")
	}
	size, seen := 0, sets.New[string]()
	for i, manifest := range manifests {
		size += manifest.Size()
		var object metav1.PartialObjectMetadata
		if err := json.Unmarshal(manifest.Raw, &object); err != nil {
			return fmt.Errorf("manifest %d: %w", i, err)
		}
		if object.Name == "" || object.GenerateName != "" {
			return fmt.Errorf("manifest %d needs a name, and no generateName", i)
		}
		id := fmt.Sprintf("%s %s %s/%s", object.APIVersion, object.Kind, object.Namespace, object.Name)
		if seen.Has(id) {
			return fmt.Errorf("manifest %d is a duplicate of %s", i, id)
		}
		seen.Insert(id)
	}
	if size > maxManifestBytes {
		return fmt.Errorf("the manifests take %d bytes, over the limit of %d", size, maxManifestBytes)
	}
	return nil
}
