package workagent

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/jsonpath"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// feedBack reports the fields of an object that the work's JSONPaths rules ask for. It returns an error if the object cannot be read.
func (a *Agent) feedBack(ctx context.Context, configs []workv1.ManifestConfigOption, manifest *workv1.ManifestCondition) error {
	resource := manifest.ResourceMeta
	var paths []workv1.JsonPath
	for _, config := range configs {
		if config.ResourceIdentifier != identifierOf(resource) {
			continue
		}
		for _, rule := range config.FeedbackRules {
			paths = append(paths, rule.JsonPaths...)
		}
	}
	synced := metav1.Condition{Type: "StatusFeedbackSynced", Status: metav1.ConditionTrue, Reason: "NoStatusFeedbackSynced"}
	var values []workv1.FeedbackValue
	if len(paths) > 0 {
		live := &unstructured.Unstructured{}
		live.SetGroupVersionKind(schema.GroupVersionKind{Group: resource.Group, Version: resource.Version, Kind: resource.Kind})
		if err := a.Cluster.Get(ctx, client.ObjectKey{Namespace: resource.Namespace, Name: resource.Name}, live); err != nil {
			return err
		}
		var err error
		values, err = readPaths(live, paths)
		synced.Reason = "StatusFeedbackSynced"
		if err != nil {
			synced.Status, synced.Reason, synced.Message = metav1.ConditionFalse, "StatusFeedbackSyncFailed", err.Error()
		}
	}
	manifest.StatusFeedbacks.Values = values
	meta.SetStatusCondition(&manifest.Conditions, synced)
	return nil
}

// readPaths gives the first match of each path, as a klusterlet with its default features does. It reads only strings.
func readPaths(live *unstructured.Unstructured, paths []workv1.JsonPath) ([]workv1.FeedbackValue, error) {
	var values []workv1.FeedbackValue
	var errs []error
	for _, path := range paths {
		query := jsonpath.New(path.Name).AllowMissingKeys(true)
		if err := query.Parse("{" + path.Path + "}"); err != nil {
			errs = append(errs, err)
			continue
		}
		results, err := query.FindResults(live.Object)
		if err != nil || len(results) == 0 || len(results[0]) == 0 {
			errs = append(errs, err)
			continue
		}
		text, isText := results[0][0].Interface().(string)
		if !isText {
			errs = append(errs, fmt.Errorf("the value of %s is no string", path.Name))
			continue
		}
		values = append(values, workv1.FeedbackValue{Name: path.Name, Value: workv1.FieldValue{Type: workv1.String, String: &text}})
	}
	return values, errors.Join(errs...)
}
