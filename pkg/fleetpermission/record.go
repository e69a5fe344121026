package fleetpermission

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/placement"
)

// The parent records where it has children, because a child cannot vouch for itself: whoever may write it can strip its
// marks, or make it vanish. The record is an annotation, so that it comes back from a backup.
//
// The record alone never gives a cluster a child. Whoever may write the parent could otherwise reach clusters outside
// the ManagedClusterSets of its namespace.

const (
	// recordAnnotation has a JSON object. Each key is the origin of the clusters that it lists.
	recordAnnotation = "fleetward.io/children"
	// refsAnnotation has the Placements that the spec named when the record was written, joined by commas. It tells a
	// hub that starts which ones have been added since.
	refsAnnotation = "fleetward.io/placements"
	// maxRecordBytes has room for some 2,000 clusters of the longest names. The rest are known by their children's marks.
	maxRecordBytes = 128 << 10
)

// origin says why a cluster has a child. It is the sorted names of the Placements that want it there, or may, joined by
// commas.
type origin string

const (
	// unknownOrigin is for a child that the hub found while no Placement selected its cluster.
	unknownOrigin origin = ""
	// leaving is for a child that is being removed. No Placement can have this name.
	leaving origin = "(leaving)"
)

func originOf(placements []string) origin {
	return origin(strings.Join(slices.Compact(slices.Sorted(slices.Values(placements))), ","))
}

func (o origin) placements() []string {
	if o == unknownOrigin {
		return nil
	}
	return strings.Split(string(o), ",")
}

// childRecord has the origin of each cluster that has a child.
type childRecord map[string]origin

// recordOf reads recordAnnotation. One that cannot be read records nothing, and is replaced.
func recordOf(parent metav1.Object) childRecord {
	var grouped map[origin][]string
	if err := json.Unmarshal([]byte(parent.GetAnnotations()[recordAnnotation]), &grouped); err != nil {
		return nil
	}
	recorded := childRecord{}
	for from, clusters := range grouped {
		for _, cluster := range clusters {
			recorded[cluster] = from
		}
	}
	return recorded
}

// annotation returns the value of recordAnnotation, which is "" if there is nothing to record.
func (r childRecord) annotation() string {
	const bytesAroundName, bytesAroundKey = len(`"",`), len(`"":[],`)
	grouped, size := map[origin][]string{}, len("{}")
	for _, cluster := range slices.Sorted(maps.Keys(r)) {
		from := r[cluster]
		size += len(cluster) + bytesAroundName
		if grouped[from] == nil {
			size += len(from) + bytesAroundKey
		}
		if size > maxRecordBytes {
			break
		}
		grouped[from] = append(grouped[from], cluster)
	}
	if len(grouped) == 0 {
		return ""
	}
	return text.JSON(grouped)
}

// recordedRefs reads refsAnnotation.
func recordedRefs(parent metav1.Object) []string {
	return origin(parent.GetAnnotations()[refsAnnotation]).placements()
}

// IsHubAnnotation reports whether an annotation of a FleetPermission is one that the hub writes for itself.
func IsHubAnnotation(key string) bool {
	return key == recordAnnotation || key == refsAnnotation || key == placement.SetsAnnotation
}
