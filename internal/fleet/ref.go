package fleet

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/tenant"
	"github.com/fleetward/fleetward/pkg/tenant/render"
	"github.com/fleetward/fleetward/pkg/work"
)

// The kinds that admins write.
const (
	KindPermission = protocol.KindPermission
	KindTenant     = protocol.KindTenant
	KindQuota      = "Quota"
	KindTemplate   = "Template"
	KindConfig     = "IntegrationConfig"
	KindInstance   = render.KindClusterInstance
	// KindNewerTemplate is the Template of templates.stakater.com, and KindTemplate that of tenantoperator.stakater.com.
	KindNewerTemplate = tenant.KindNewerTemplate
)

// The kinds that give access across the fleet.
const (
	KindFleetPermission = protocol.KindFleetPermission
	KindPolicy          = "AccessPolicy"
	KindRequest         = "AccessRequest"
)

// Ref names an object on the hub.
type Ref struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func refOf(object *unstructured.Unstructured) Ref {
	return Ref{tenant.KindOf(object), object.GetNamespace(), object.GetName()}
}

func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + "/" + r.Name
	}
	return r.Kind + "/" + r.Namespace + "/" + r.Name
}

// source returns a source's name on one cluster. It leaves out a ClusterPermission's namespace, which is that cluster.
func (r Ref) source() string {
	if r.Kind == KindPermission {
		r.Namespace = ""
	}
	return r.String()
}

func (r Ref) compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.Kind, other.Kind), cmp.Compare(r.Namespace, other.Namespace), cmp.Compare(r.Name, other.Name))
}

// sourceOf returns the object on the hub that some works come from.
func sourceOf(works *work.SourceWorks) Ref {
	if works.Kind == KindPermission {
		return Ref{KindPermission, works.Cluster, works.Name}
	}
	return Ref{Kind: works.Kind, Name: works.Name}
}

// isSource reports whether works of a kind are rendered from an object that admins write.
func isSource(kind string) bool { return kind == KindPermission || kind == KindTenant }
