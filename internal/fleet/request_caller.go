package fleet

import (
	"context"
	"errors"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

// This file asks the API server about the caller. Every user may do that.

// Caller returns the name under which the hub knows whoever uses the client.
func (h Hub) Caller(ctx context.Context) (string, error) {
	version := authenticationv1.SchemeGroupVersion
	reviews := h.Client.Resource(version.WithResource("selfsubjectreviews"))
	answer, err := create(ctx, reviews, version.WithKind("SelfSubjectReview"), &authenticationv1.SelfSubjectReview{})
	if err != nil {
		return "", fmt.Errorf("asking the hub who you are: %w", err)
	}
	name := statusOf[authenticationv1.SelfSubjectReviewStatus](answer).UserInfo.Username
	if name == "" {
		return "", errors.New("the hub knows you by no name")
	}
	return name, nil
}

// callerMay reports whether the caller has a verb on an AccessPolicy.
func (h Hub) callerMay(ctx context.Context, verb, namespace, policy string) (bool, error) {
	version, policies := authorizationv1.SchemeGroupVersion, Resources[KindPolicy]
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Verb: verb, Group: policies.Group, Resource: policies.Resource, Namespace: namespace, Name: policy,
	}
	reviews := h.Client.Resource(version.WithResource("selfsubjectaccessreviews"))
	answer, err := create(ctx, reviews, version.WithKind("SelfSubjectAccessReview"), review)
	if err != nil {
		return false, fmt.Errorf("asking the hub whether you may %s: %w", verb, err)
	}
	return statusOf[authorizationv1.SubjectAccessReviewStatus](answer).Allowed, nil
}

// create sends a typed object, without its empty status.
func create(
	ctx context.Context, client dynamic.ResourceInterface, kind schema.GroupVersionKind, typed any,
) (*unstructured.Unstructured, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return nil, err
	}
	delete(fields, "status")
	object := &unstructured.Unstructured{Object: fields}
	object.SetGroupVersionKind(kind)
	return client.Create(ctx, object, metav1.CreateOptions{})
}
