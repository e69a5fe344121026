package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/fleetward/fleetward/test/sandbox"
)

const (
	threeBindings       = "examples/clusterpermission/three-bindings.yaml"
	waitingForNamespace = "examples/clusterpermission/waiting-for-namespace.yaml"
	basicTenant         = "examples/tenant/basic.yaml"
	onCallPolicy        = "examples/accessrequest/policy.yaml"
	prodPlacement       = "test/sandbox/cmd/sandbox/placement.yaml"
	managed             = "cluster1"
	second              = "cluster2"
)

func demo(ctx context.Context, args []string) (err error) {
	options := sandbox.Options{Clusters: []string{managed, second}, Progress: os.Stdout}
	if err := parse(binaryFlags("demo", &options), args); err != nil {
		return err
	}
	if _, err := os.Stat(threeBindings); err != nil {
		return fmt.Errorf("run the demo from the root of the repository: %w", err)
	}
	fleet, err := sandbox.Start(ctx, options)
	if err != nil {
		return err
	}
	defer func() {
		fmt.Println("\n==> Stopping the fleet")
		err = errors.Join(err, fleet.Stop())
	}()

	for _, act := range script {
		if err := act.play(ctx, fleet); err != nil {
			return err
		}
	}
	fmt.Println("\nEverything went as expected. `make up` starts a fleet that stays.")
	return nil
}

func onHub(command string, expect ...string) step {
	return step{cluster: sandbox.HubName, command: command, expect: expect}
}
func onCluster(command string, expect ...string) step {
	return step{cluster: managed, command: command, expect: expect}
}
func onSecond(command string, expect ...string) step {
	return step{cluster: second, command: command, expect: expect}
}

// kim is on call, and lee approves. On the hub, they have only the rights that the AccessPolicy gives them.
const (
	asKim = " -n fleetward --as kim@example.com --as-group oncall"
	asLee = " -n fleetward --as lee@example.com"
)

var script = []act{
	{"Grant three roles in one namespace of cluster1, with one ClusterPermission on the hub", []step{
		onCluster("create namespace storefront"),
		onHub("apply -f " + threeBindings),
		onHub("-n cluster1 wait --for=condition=Ready --timeout=60s clusterpermission/support-team"),
		onHub("-n cluster1 get clusterpermissions", "support-team", "3/3"),
	}},
	{"None of the three bindings has a name, and all three land", []step{
		onCluster("-n storefront get rolebindings", "ClusterRole/view", "ClusterRole/edit", "ClusterRole/admin"),
	}},
	{"The cluster's own API server says who may do what", []step{
		onCluster("-n storefront auth can-i list pods --as dana@example.com", "yes"),
		onCluster("-n storefront auth can-i delete pods --as dana@example.com", "no").saysNo(),
		onCluster("-n storefront auth can-i create deployments --as robin@example.com --as-group release-managers", "yes"),
		onCluster("-n storefront auth can-i create rolebindings --as sam@example.com", "yes"),
		onCluster("-n default auth can-i list pods --as sam@example.com", "no").saysNo(),
	}},
	{"A binding into a namespace that does not exist fails, and the hub says why", []step{
		onHub("apply -f " + waitingForNamespace),
		onHub("-n cluster1 wait --for=jsonpath=" + readyField("reason") + "=NamespaceNotFound --timeout=60s clusterpermission/billing-readers"),
		onHub("-n cluster1 get clusterpermissions", "billing-readers", "False"),
		onHub("fleetward status", "RoleBinding billing/billing-readers  Failed", `"billing"`, "1 of 2 sources ready").saysNo(),
	}},
	{"It heals as soon as the namespace arrives", []step{
		onCluster("create namespace billing"),
		onHub("-n cluster1 wait --for=condition=Ready --timeout=60s clusterpermission/billing-readers"),
		onCluster("-n billing get rolebindings", "billing-readers"),
	}},
	{"Deleting a permission returns once its access is gone", []step{
		onHub("-n cluster1 delete --timeout=60s clusterpermissions support-team billing-readers"),
		onCluster("-n storefront get rolebindings", "No resources found"),
		onCluster("-n billing get rolebindings", "No resources found"),
		onCluster("-n storefront auth can-i list pods --as dana@example.com", "no").saysNo(),
	}},
	{"One Tenant on the hub gives a team its workspace on both clusters", []step{
		onHub("apply -f " + basicTenant),
		onHub("wait --for=condition=Ready --timeout=60s tenant/atlas"),
		onHub("get tenants", "atlas", "2/2"),
		onCluster("get namespaces -l stakater.com/tenant=atlas", "atlas-dev", "atlas-prod"),
		onSecond("get namespaces -l stakater.com/tenant=atlas", "atlas-dev", "atlas-prod"),
		onSecond("-n atlas-prod get resourcequotas", "pods: 0/20"),
		onSecond("-n atlas-prod auth can-i create deployments --as dana@example.com", "yes"),
		onSecond("-n atlas-prod auth can-i create deployments --as robin@example.com", "no").saysNo(),
	}},
	{"The kubectl plugin shows that all is ready, and who can do what across the fleet", []step{
		onHub("fleetward status", "Tenant/atlas  Ready", "2 of 2 sources ready"),
		onHub("fleetward access --user robin@example.com", "cluster1  atlas-dev", "cluster2  atlas-prod", "ClusterRole/view", "Applied"),
	}},
	{"Deleting the Tenant takes its access away, and keeps its namespaces", []step{
		onHub("delete --timeout=60s tenant atlas"),
		onSecond("-n atlas-prod auth can-i create deployments --as dana@example.com", "no").saysNo(),
		onSecond("get namespaces -l stakater.com/tenant=atlas", "atlas-dev", "atlas-prod"),
	}},
	{"An AccessPolicy lets whoever is on call ask for a role, for a time", []step{
		onCluster("create namespace payments"),
		onHub("apply -f " + prodPlacement + " -f " + onCallPolicy),
		onHub("-n fleetward patch placementdecision prod --subresource=status --type=merge -p " +
			`{"status":{"decisions":[{"clusterName":"cluster1","reason":""},{"clusterName":"cluster2","reason":""}]}}`),
		onHub("-n fleetward wait --for=condition=Ready --timeout=60s accesspolicy/prod-oncall"),
		onHub("fleetward request prod-oncall --for 2h --reason INC-1234 --cluster cluster1 --name inc-1234"+asKim, "Pending", "0/1"),
		onCluster("-n payments auth can-i create configmaps --as kim@example.com", "no").saysNo(),
	}},
	{"Somebody else sees what it would grant, and approves", []step{
		onHub("fleetward requests"+asLee, "inc-1234", "kim@example.com"),
		onHub("fleetward approve inc-1234"+asLee, "ClusterRole/admin", "payments", "cluster1", "1/1"),
		onHub("-n fleetward wait --for=condition=Ready --timeout=60s accessrequest/inc-1234"),
	}},
	{"The grant is used, and the plugin shows how long it has to run", []step{
		onCluster("-n payments create configmap hotfix --as kim@example.com", "created"),
		onHub("fleetward access --user kim@example.com", "AccessRequest/fleetward/inc-1234", "LEFT", "Applied"),
	}},
	{"Releasing it returns once the access is gone, and the request stays as a record", []step{
		onHub("fleetward release inc-1234"+asKim, "every cluster has confirmed that the access is gone"),
		onCluster("-n payments auth can-i create configmaps --as kim@example.com", "no").saysNo(),
		onHub("-n fleetward get accessrequests", "inc-1234", "Released"),
	}},
}

func readyField(name string) string { return `{.status.conditions[?(@.type=="Ready")].` + name + "}" }
