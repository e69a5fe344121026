package kubelet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fleetward/fleetward/test/sandbox/internal/process"
)

var podClient = &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

// probe runs the container's readiness probe. Its delays and thresholds are ignored: they only add waiting.
func (p *pod) probe(ctx context.Context) error {
	probe := p.container().ReadinessProbe
	if probe == nil {
		return nil
	}
	if probe.HTTPGet == nil {
		return errors.New("the sandbox supports only httpGet readiness probes")
	}
	port, ok := p.ports[p.portNumber(probe.HTTPGet.Port)]
	if !ok {
		return fmt.Errorf("no argument of the form --flag=:PORT opens the readiness probe's port %s", &probe.HTTPGet.Port)
	}
	_, err := get(ctx, "http://"+process.Address(port)+probe.HTTPGet.Path)
	return err
}

func (p *pod) portNumber(port intstr.IntOrString) int {
	for _, declared := range p.container().Ports {
		if port.Type == intstr.String && declared.Name == port.StrVal {
			return int(declared.ContainerPort)
		}
	}
	return port.IntValue()
}

func get(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return "", err
	}
	response, err := podClient.Do(request)
	if err != nil {
		return "", err
	}
	var body strings.Builder
	_, err = io.Copy(&body, response.Body)
	if response.StatusCode >= http.StatusBadRequest {
		err = fmt.Errorf("%s answers %s: %s", url, response.Status, strings.TrimSpace(body.String()))
	}
	return body.String(), errors.Join(err, response.Body.Close())
}
