package engine

import (
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fleetward/fleetward/internal/hub/chart"
)

// openShiftKinds are those by which charts recognise OpenShift.
const openShiftKinds = `apps.openshift.io/v1/DeploymentConfig build.openshift.io/v1/BuildConfig image.openshift.io/v1/ImageStream
	project.openshift.io/v1/Project route.openshift.io/v1/Route security.openshift.io/v1/SecurityContextConstraints`

var stableVersion = regexp.MustCompile(`^v\d+$`)

// capabilitiesOf describes a cluster to a chart. Helm's default would describe this program instead, and list every
// beta that Kubernetes has ever had.
func capabilitiesOf(platform chart.Platform) (*common.Capabilities, error) {
	version, err := common.ParseKubeVersion(platform.KubeVersion)
	if err != nil {
		return nil, err
	}
	minor, err := strconv.Atoi(version.Minor)
	if err != nil {
		return nil, err
	}
	served := sets.New[string]()
	for kind, goType := range scheme.Scheme.AllKnownTypes() {
		lifecycle, isResource := reflect.New(goType).Interface().(interface{ APILifecycleIntroduced() (int, int) })
		if !isResource || !stableVersion.MatchString(kind.Version) {
			continue
		}
		if _, since := lifecycle.APILifecycleIntroduced(); since <= minor {
			served.Insert(kind.GroupVersion().String(), kind.GroupVersion().String()+"/"+kind.Kind)
		}
	}
	if platform.OpenShift {
		for kind := range strings.FieldsSeq(openShiftKinds) {
			served.Insert(kind, kind[:strings.LastIndex(kind, "/")])
		}
	}
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.KubeVersion, capabilities.APIVersions = *version, sets.List(served)
	return capabilities, nil
}
