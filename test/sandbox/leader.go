package sandbox

import "context"

// KillHubLeader waits until a replica of the hub leads, and ends that one with SIGKILL. It stays down
// until HubWorkload's Start.
func (f *Fleet) KillHubLeader(ctx context.Context) error {
	return f.Hub.kubelet.Workload(hubDeployment).KillLeader(ctx)
}

// AwaitHubLeader waits until a running replica of the hub leads.
func (f *Fleet) AwaitHubLeader(ctx context.Context) error {
	return f.Hub.kubelet.Workload(hubDeployment).AwaitLeader(ctx)
}
