package render

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/fleetward/fleetward/internal/hub/chart"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/work"
)

// chartMark is the value of protocol.ChartAnnotation, which is on each manifest that a chart has made. With it the works
// serve as the hub's lasting copy of a chart's output: a hub that has yet to render the chart, or cannot, finds that
// output again, and can tell whether an edit since may have revoked something.
type chartMark struct {
	// release is the digest of all that the output depends on.
	release string
	// settings is the digest of the part of that in which an admin can have written who gets access.
	settings string
	// output is the digest of all the release's objects, and shows whether the works have them complete and unchanged.
	output   string
	platform chart.Platform
}

func markOf(release *chart.Release) chartMark {
	settings := chart.Release{
		Source: chart.Source{Name: release.Source.Name}, Name: release.Name, Values: release.Values, Settings: release.Settings,
	}
	return chartMark{release: release.Digest(), settings: settings.Digest(), platform: release.Platform}
}

func (m chartMark) String() string {
	return strings.Join([]string{m.release, m.settings, m.output, m.platform.KubeVersion, strconv.FormatBool(m.platform.OpenShift)}, "/")
}

// chartMarkOn returns a manifest's mark, and whether it has one.
func chartMarkOn(manifest *unstructured.Unstructured) (chartMark, bool) {
	parts := strings.Split(manifest.GetAnnotations()[protocol.ChartAnnotation], "/")
	if len(parts) != 5 {
		return chartMark{}, false
	}
	platform := chart.Platform{KubeVersion: parts[3], OpenShift: parts[4] == "true"}
	return chartMark{release: parts[0], settings: parts[1], output: parts[2], platform: platform}, true
}

// withoutMarks returns a copy of a delivered manifest as its chart made it.
func withoutMarks(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	manifest = manifest.DeepCopy()
	annotations := manifest.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool { return isOurKey(key) })
	if len(annotations) == 0 {
		annotations = nil
	}
	manifest.SetAnnotations(annotations)
	return manifest
}

// outputDigest does not depend on the order of the manifests, which must have no marks.
func outputDigest(manifests []*unstructured.Unstructured) string {
	each := sets.New[string]()
	for _, manifest := range manifests {
		each.Insert(text.JSON(manifest.Object))
	}
	return text.Hash(sets.List(each)...)
}

// deliveredOutput returns the output of an instance's release as it is in the works. It returns nil unless they have
// exactly that.
func deliveredOutput(delivered []work.Delivered, madeFor, release string) []*unstructured.Unstructured {
	var manifests []*unstructured.Unstructured
	digests := sets.New[string]()
	for _, object := range delivered {
		mark, _ := chartMarkOn(object.Manifest)
		if mark.release == release && madeForOf(object.Manifest) == madeFor {
			manifests = append(manifests, withoutMarks(object.Manifest))
			digests.Insert(mark.output)
		}
	}
	if digests.Len() != 1 || !digests.Has(outputDigest(manifests)) {
		return nil
	}
	return manifests
}

// markAsCurrent gives a new mark to those objects of an instance with sync off that its chart has made. They have been
// narrowed to the current release, and so they are all that the instance is to have of it.
func (use *chartUse) markAsCurrent(objects []work.Object) {
	if use == nil {
		return
	}
	unmarked := map[int]*unstructured.Unstructured{}
	for i, object := range objects {
		if _, isMarked := chartMarkOn(object.Manifest); isMarked {
			unmarked[i] = withoutMarks(object.Manifest)
		}
	}
	mark := use.mark
	mark.output = outputDigest(slices.Collect(maps.Values(unmarked)))
	for i := range unmarked {
		objects[i].Manifest = objects[i].Manifest.DeepCopy()
		protocol.SetAnnotation(objects[i].Manifest, protocol.ChartAnnotation, mark.String())
	}
}

// platformIn returns what charts are told of the cluster. While the hub does not know its version, as after a restore,
// that is what they were told last in the namespace.
func (cluster *ClusterInput) platformIn(namespace string) chart.Platform {
	reported, err := version.ParseGeneric(cluster.KubeVersion)
	if err == nil {
		plain := version.MajorMinor(reported.Major(), reported.Minor()).WithPatch(reported.Patch())
		return chart.Platform{KubeVersion: plain.String(), OpenShift: cluster.OpenShift}
	}
	for _, object := range cluster.deliveredIn(namespace) {
		if mark, isMarked := chartMarkOn(object.Manifest); isMarked {
			return chart.Platform{KubeVersion: mark.platform.KubeVersion, OpenShift: mark.platform.OpenShift || cluster.OpenShift}
		}
	}
	return chart.Platform{KubeVersion: chart.DefaultKubeVersion, OpenShift: cluster.OpenShift}
}
