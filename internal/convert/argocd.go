package convert

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	strictjson "sigs.k8s.io/json"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
)

// annotationPrefix begins the Tenant's annotations that MTO's Argo CD extension reads.
const annotationPrefix = "argocd." + tenantGroup + "/"

// project is a request for a tenant's AppProject. A list that is nil inherits, and one that is empty does not.
type project struct {
	SourceRepos []string            `json:"sourceRepos,omitempty"`
	Allowed     []v1beta1.GroupKind `json:"clusterResourceWhitelist,omitzero"`
	Denied      []v1beta1.GroupKind `json:"namespaceResourceBlacklist,omitzero"`
}

// projectRequest is one of the places in which MTO can be asked for a project.
type projectRequest struct {
	project
	from  *object
	field string
	// purge deletes the project with what asked for it. Unlike a Tenant's cleanAppProject, it is off by default.
	purge bool
}

type extensionsSpec struct {
	TenantName string `json:"tenantName"`
	ArgoCD     *struct {
		Purge      bool    `json:"onDeletePurgeAppProject"`
		AppProject project `json:"appProject"`
	} `json:"argoCD"`
}

// foldProjects turns Extensions, and the annotations that replaced them, into their Tenant's argocd.
func (c *conversion) foldProjects() {
	requests := map[*tenant][]projectRequest{}
	for _, o := range c.each(roleExtensions) {
		spec, ok := decodeSpec[extensionsSpec](c, o)
		t := c.tenants[spec.TenantName]
		switch {
		case !ok:
			// It has been reported.
		case spec.ArgoCD == nil:
			c.note(o, "", "left out, since it asks for nothing")
		case t == nil:
			c.loseWhole(o, "spec.tenantName", "the files have no Tenant %q to fold it into", spec.TenantName)
		default:
			requests[t] = append(requests[t], projectRequest{spec.ArgoCD.AppProject, o, "spec.argoCD", spec.ArgoCD.Purge})
		}
	}
	for _, o := range c.each(roleTenant) {
		t := c.tenants[o.name()]
		c.foldProject(t, append(requests[t], c.takeAnnotations(t)...))
	}
}

// foldProject gives a Tenant the project that all requests agree on. Under MTO, those that differ overwrite each other.
func (c *conversion) foldProject(t *tenant, requests []projectRequest) {
	if len(requests) == 0 {
		return
	}
	own := cmp.Or(t.spec.ArgoCD, t.spec.Integrations.ArgoCD)
	wanted, rival := requests[0].project, "another object asks for a different AppProject for Tenant %s, so it gets none: keep one"
	if own != nil {
		wanted = project{own.SourceRepos, own.AppProject.ClusterResourceWhitelist, own.AppProject.NamespaceResourceBlacklist}
		rival = "Tenant %s has a different argocd of its own, which stays"
	}
	purge := !slices.ContainsFunc(requests, func(request projectRequest) bool { return !request.purge })
	differs := slices.ContainsFunc(requests, func(request projectRequest) bool { return !same(request.project, wanted) })
	if own == nil && !differs {
		t.set(v1beta2.ArgoCD{SourceRepos: wanted.SourceRepos, AppProject: v1beta1.ResourceLists{
			ClusterResourceWhitelist: wanted.Allowed, NamespaceResourceBlacklist: wanted.Denied,
		}}, "spec", "argocd")
		c.reportInheritedBlacklist(requests[0])
	}
	if t.hasProject() && (!purge || t.spec.OnDelete.CleanAppProject == nil) {
		t.set(purge, "spec", "onDelete", "cleanAppProject")
	}
	for _, request := range requests {
		switch {
		case !t.hasProject() || !same(request.project, wanted):
			c.lose(request.from, request.field, rival, t.name())
		case request.from == t.object:
			c.note(t.object, request.field, "the annotations %s… are folded into spec.argocd", annotationPrefix)
		default:
			c.noteFolded(request.from, t, "spec.argocd")
		}
	}
}

func (t *tenant) hasProject() bool {
	return t.get("spec", "argocd") != nil || t.get("spec", "integrations", "argocd") != nil
}

// reportInheritedBlacklist names an empty blacklist, which lifts the shared one under MTO and does not here.
func (c *conversion) reportInheritedBlacklist(request projectRequest) {
	const why = "an empty namespaceResourceBlacklist does not replace the IntegrationConfig's here, so the kinds in that stay denied"
	switch {
	case request.Denied == nil || len(request.Denied) > 0:
		// These mean the same here.
	case c.config == nil:
		c.warn(request.from, request.field, why)
	case len(c.sharedLists().NamespaceResourceBlacklist) > 0:
		c.lose(request.from, request.field, why)
	}
}

// takeAnnotations removes the Argo CD extension's annotations from a Tenant that has turned it on, and returns what they
// ask for. An annotation that is not carried over stays, without effect.
func (c *conversion) takeAnnotations(t *tenant) []projectRequest {
	annotations := t.written().part("metadata", "annotations")
	fieldOf := func(name string) string { return "metadata.annotations." + annotationPrefix + name }
	if fmt.Sprint(annotations[annotationPrefix+"enabled"]) != "true" {
		return nil
	}
	request := projectRequest{from: t.object, field: fieldOf("enabled")}
	hasEditors := len(t.spec.Editors.Users)+len(t.spec.Editors.Groups) > 0
	if hasEditors && !t.hasProject() && !c.WidenEditors {
		c.lose(t.object, request.field, "the extension lets editors change and sync Applications, and here they could also create and "+
			"delete them, so the annotations give no AppProject: to accept that, add --widen-editors")
		return nil
	}
	targets := map[string]any{
		"enabled": new(bool), "on-delete-purge": &request.purge, "source-repos": &request.SourceRepos,
		"cluster-resource-whitelist": &request.Allowed, "namespace-resource-blacklist": &request.Denied,
	}
	readable := true
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		name, isExtensions := strings.CutPrefix(key, annotationPrefix)
		value := fmt.Sprint(annotations[key])
		switch {
		case !isExtensions || (name == "sync-windows" && value == "[]"):
			// It asks for nothing.
		case name == "sync-windows":
			c.lose(t.object, fieldOf(name), "a Tenant has no sync windows: put them into its AppProject on each cluster")
		case targets[name] == nil:
			readable = false
			c.lose(t.object, fieldOf(name), "this annotation is unknown, so the others give no AppProject")
		case !decodeAnnotation(value, targets[name]):
			readable = false
			c.lose(t.object, fieldOf(name), "it is not the JSON that the extension takes, so the annotations give no AppProject")
		default:
			t.remove("metadata", "annotations", key)
		}
	}
	if !readable {
		return nil
	}
	c.reportExtensionsDefaults(t, &request)
	return []projectRequest{request}
}

func decodeAnnotation(value string, target any) bool {
	unknown, err := strictjson.UnmarshalStrict([]byte(value), target)
	return err == nil && len(unknown) == 0
}

// reportExtensionsDefaults names what the extension's chart decides, and not the Tenant.
func (c *conversion) reportExtensionsDefaults(t *tenant, request *projectRequest) {
	var effects []string
	if request.SourceRepos == nil {
		effects = append(effects, "no repository is allowed")
	}
	if request.Allowed == nil {
		effects = append(effects, "no cluster-scoped kind is allowed")
		// The IntegrationConfig may allow more than the chart did.
		if c.config == nil || len(c.sharedLists().ClusterResourceWhitelist) > 0 {
			request.Allowed = []v1beta1.GroupKind{}
		}
	}
	if request.Denied == nil {
		effects = append(effects, "the IntegrationConfig's blacklist applies")
	}
	if len(effects) > 0 {
		c.warn(t.object, request.field, "a list with no annotation comes from the extension's chart, whose values are not in the files: "+
			"until you add them, %s", strings.Join(effects, ", and "))
	}
}
