package sandbox

import "k8s.io/client-go/rest"

// User returns a credential for any user of this cluster.
func (c *Cluster) User(name string, groups ...string) (*rest.Config, error) {
	return c.plane.User(name, groups...)
}

// AgentLinkURL is the hub's address by way of the link that CutAgentLink cuts.
func (c *Cluster) AgentLinkURL() string { return "https://" + c.agentLink.Address() }
