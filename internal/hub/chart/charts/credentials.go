package charts

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/fleetward/fleetward/internal/hub/chart"
	"github.com/fleetward/fleetward/internal/hub/chart/repository"
)

// Secrets reads the credentials of repositories from the hub's Secrets, one by one and by name.
type Secrets struct {
	Client dynamic.Interface
	// HubNamespace has the Secrets that are named without a namespace.
	HubNamespace string
}

// forbiddenError is the error of a Secret that may not be read.
type forbiddenError struct{ secret types.NamespacedName }

func (e forbiddenError) Error() string { return fmt.Sprintf("the Secret %s may not be read", e.secret) }

// withRemedy says what to grant the hub.
func (e forbiddenError) withRemedy(hubNamespace string) error {
	return fmt.Errorf("%w; run: kubectl -n %[2]s create role fleetward:%[3]s --verb=get,list,watch --resource=secrets "+
		"--resource-name=%[3]s && kubectl -n %[2]s create rolebinding fleetward:%[3]s --role=fleetward:%[3]s "+
		"--serviceaccount=%[4]s:fleetward-hub", e, e.secret.Namespace, e.secret.Name, hubNamespace)
}

func (s Secrets) nameOf(key chart.SecretKey) types.NamespacedName {
	if key.Namespace == "" {
		key.Namespace = s.HubNamespace
	}
	return types.NamespacedName{Namespace: key.Namespace, Name: key.Name}
}

func (s Secrets) in(namespace string) dynamic.ResourceInterface {
	return s.Client.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(namespace)
}

// Read returns the credentials of a source that has some.
func (s Secrets) Read(ctx context.Context, source chart.Source) (repository.Credentials, error) {
	username, err := s.value(ctx, source.Username)
	if err != nil {
		return repository.Credentials{}, err
	}
	password, err := s.value(ctx, source.Password)
	return repository.Credentials{Username: username, Password: password}, err
}

func (s Secrets) value(ctx context.Context, key chart.SecretKey) (string, error) {
	name := s.nameOf(key)
	object, err := s.in(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	var secret corev1.Secret
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &secret)
	}
	// A Secret that was made from a file often ends in a line break.
	value := strings.TrimRight(string(secret.Data[key.Key]), "\r\n")
	switch {
	case apierrors.IsForbidden(err):
		return "", forbiddenError{name}
	case apierrors.IsNotFound(err):
		return "", fmt.Errorf("there is no Secret %s on the hub", name)
	case err != nil:
		return "", fmt.Errorf("reading the Secret %s: %w", name, err)
	case value == "":
		return "", fmt.Errorf("the Secret %s has no value for the key %s", name, key.Key)
	}
	return value, nil
}
