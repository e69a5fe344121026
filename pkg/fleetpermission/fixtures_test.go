package fleetpermission

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/yaml"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/placement"
)

const (
	onProd  = "placementRefs: [{name: prod}], "
	viewers = "clusterRoleBindings: [{roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: User, name: kim}]}]"
	// These are around noon.
	startsAtOne, endsAtOne, endedAtEleven = "notBefore: '2027-01-05T13:00:00Z', ", "expiresAt: '2027-01-05T13:00:00Z', ", "expiresAt: '2027-01-05T11:00:00Z', "
)

var noon = time.Date(2027, time.January, 5, 12, 0, 0, 0, time.UTC)

// parentWith returns the FleetPermission access/sre. The fields of its spec and metadata are in YAML's flow style.
func parentWith(t *testing.T, spec string, metadata ...string) *Parent {
	t.Helper()
	document := "{spec: {" + spec + "}, metadata: {namespace: access, name: sre, generation: 1, creationTimestamp: '2027-01-05T09:00:00Z'"
	for _, field := range metadata {
		document += ", " + field
	}
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(document+"}}"), &object.Object); err != nil {
		t.Fatal(err)
	}
	return Decode(object)
}

// chosenBy returns a settled choice in which one Placement selects the clusters.
func chosenBy(name string, clusters ...string) *placement.Choice {
	choice := placement.NewChoice()
	for _, cluster := range clusters {
		choice.Clusters.Insert(cluster)
		choice.SelectedBy[cluster] = []types.NamespacedName{{Namespace: "access", Name: name}}
	}
	return choice
}

func managedCluster(name string, available metav1.ConditionStatus) *clusterv1.ManagedCluster {
	cluster := &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: name}}
	cluster.Status.Conditions = []metav1.Condition{{Type: clusterv1.ManagedClusterConditionAvailable, Status: available}}
	return cluster
}

// reporting returns a parent's child with a status that is about its present spec and times.
func reporting(parent *Parent, cluster string, ready metav1.ConditionStatus, reason, message string) *rbacv1alpha1.ClusterPermission {
	child := parent.Child(cluster)
	child.Generation = 1
	child.Status.Conditions = []metav1.Condition{{Type: "Ready", Status: ready, Reason: reason, Message: message, ObservedGeneration: 1}}
	if period := validity.Condition(nil, child, noon); period != nil {
		child.Status.Conditions = append(child.Status.Conditions, *period)
	}
	return child
}
