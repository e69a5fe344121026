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
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

const permissionKind = "ClusterPermission"

type worksByPermission = map[types.NamespacedName][]workv1.ManifestWork

// unownedWorks returns, for each permission, its works for the klusterlet that have no owner reference yet. The hub
// adds that reference only once the klusterlet has taken over the work's objects.
func (u *uninstaller) unownedWorks(ctx context.Context) (worksByPermission, error) {
	return u.pickWorks(ctx, func(work *workv1.ManifestWork) bool { return len(work.OwnerReferences) == 0 })
}

// klusterletWorks returns, for each permission, all its works for the klusterlet, without their content.
func (u *uninstaller) klusterletWorks(ctx context.Context) (worksByPermission, error) {
	return u.pickWorks(ctx, func(work *workv1.ManifestWork) bool {
		*work = workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{Namespace: work.Namespace, Name: work.Name}}
		return true
	})
}

func (u *uninstaller) pickWorks(ctx context.Context, picks func(*workv1.ManifestWork) bool) (worksByPermission, error) {
	found := worksByPermission{}
	for next := ""; ; {
		var page workv1.ManifestWorkList
		err := u.client.List(ctx, &page, client.HasLabels{protocol.ClusterLabel}, client.Limit(pageSize), client.Continue(next))
		if err != nil {
			return found, ignoreAbsent(err)
		}
		for _, work := range page.Items {
			name, ours := strings.CutPrefix(work.Annotations[protocol.SourceAnnotation], permissionKind+"/")
			if ours && picks(&work) {
				permission := types.NamespacedName{Namespace: work.Namespace, Name: name}
				found[permission] = append(found[permission], work)
			}
		}
		next = page.Continue
		if next == "" {
			return found, nil
		}
	}
}

// setOwners makes a permission the owner of its unowned works, so that they are deleted with it. It returns the
// objects that the hub still had to revoke, and now will not.
func (u *uninstaller) setOwners(
	ctx context.Context, permission *rbacv1alpha1.ClusterPermission, works []workv1.ManifestWork,
) ([]string, error) {
	var unrevoked []string
	for _, work := range works {
		for _, config := range work.Spec.ManifestConfigs {
			isCreateOnly := config.UpdateStrategy != nil && config.UpdateStrategy.Type == workv1.UpdateStrategyTypeCreateOnly
			awaitsRevocation := isCreateOnly && work.Spec.DeleteOption == nil
			if awaitsRevocation {
				id := config.ResourceIdentifier
				unrevoked = append(unrevoked, id.Resource+" "+path.Join(id.Namespace, id.Name))
			}
		}
		patch := client.MergeFrom(work.DeepCopy())
		owner := metav1.NewControllerRef(permission, rbacv1alpha1.GroupVersion.WithKind(permissionKind))
		work.OwnerReferences = []metav1.OwnerReference{*owner}
		if err := u.client.Patch(ctx, &work, patch); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("setting the owner of ManifestWork %s: %w", client.ObjectKeyFromObject(&work), err)
		}
	}
	return unrevoked, nil
}
