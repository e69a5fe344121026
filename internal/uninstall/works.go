package uninstall

import (
	"context"
	"fmt"
	"path"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/protocol"
)

const permissionKind = "ClusterPermission"

// unfinishedWorks returns, by permission, the klusterlet's works that have no owner: the hub leaves
// it off until the klusterlet has taken over their objects.
func (u *uninstaller) unfinishedWorks(ctx context.Context) (map[types.NamespacedName][]workv1.ManifestWork, error) {
	found := map[types.NamespacedName][]workv1.ManifestWork{}
	for next := ""; ; {
		var page workv1.ManifestWorkList
		if err := u.client.List(ctx, &page, client.HasLabels{protocol.ClusterLabel}, client.Limit(pageSize), client.Continue(next)); err != nil {
			return found, ignoreAbsent(err)
		}
		for _, work := range page.Items {
			if name, ours := strings.CutPrefix(work.Annotations[protocol.SourceAnnotation], permissionKind+"/"); ours && len(work.OwnerReferences) == 0 {
				permission := types.NamespacedName{Namespace: work.Namespace, Name: name}
				found[permission] = append(found[permission], work)
			}
		}
		if next = page.Continue; next == "" {
			return found, nil
		}
	}
}

// attach makes unfinished works go with their permission. It returns the objects whose revocation
// needed one more step from the hub.
func (u *uninstaller) attach(ctx context.Context, permission *rbacv1alpha1.ClusterPermission, works []workv1.ManifestWork) ([]string, error) {
	var unrevoked []string
	for _, work := range works {
		for _, config := range work.Spec.ManifestConfigs {
			if id := config.ResourceIdentifier; config.UpdateStrategy != nil && config.UpdateStrategy.Type == workv1.UpdateStrategyTypeCreateOnly && work.Spec.DeleteOption == nil {
				unrevoked = append(unrevoked, id.Resource+" "+path.Join(id.Namespace, id.Name))
			}
		}
		patch := client.MergeFrom(work.DeepCopy())
		work.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(permission, rbacv1alpha1.GroupVersion.WithKind(permissionKind))}
		if err := u.client.Patch(ctx, &work, patch); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("setting the owner of ManifestWork %s: %w", client.ObjectKeyFromObject(&work), err)
		}
	}
	return unrevoked, nil
}
