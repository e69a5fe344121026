package protocol

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// RootCertificates names the ConfigMap in which Kubernetes publishes its certificates in every namespace.
const RootCertificates = "kube-root-ca.crt"

// ClustersDataRefusal says why a Template cannot set the data of such a ConfigMap.
const ClustersDataRefusal = "the cluster writes the data of this ConfigMap, so a template can add only labels and annotations to it"

// SetsConfigMapData reports whether a manifest is that of a ConfigMap, and sets its data or freezes it.
func SetsConfigMapData(manifest *unstructured.Unstructured) bool {
	if key := KeyOf(manifest); key.Group != "" || key.Kind != "ConfigMap" {
		return false
	}
	data, _ := manifest.Object["data"].(map[string]any)
	binaryData, _ := manifest.Object["binaryData"].(map[string]any)
	return len(data)+len(binaryData) > 0 || manifest.Object["immutable"] == true
}
