// Package chart describes a Helm chart, one render of it, and the result. It has only types, so that the render of a
// tenant can use it and stay pure. The work is done by the packages below it:
//
//	repository   fetches an archive from an HTTP or OCI repository
//	engine       renders it with Helm, in a child process that has limits
//	charts       drives those two and keeps the results, for the hub and for the plugin
package chart

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/netip"

	"github.com/fleetward/fleetward/internal/shared/text"
)

// SecretKey names one value of a Secret on the hub. An empty namespace stands for the hub's own.
type SecretKey struct{ Namespace, Name, Key string }

// Source says where one version of a chart is, and how to get at it. It contains no credentials, only their names.
type Source struct {
	URL, Name, Version string
	// Digest and CABundle are optional.
	Digest, CABundle string
	// Username and Password are either both set, or both zero.
	Username, Password SecretKey
}

// HasCredentials reports whether the repository is to be given a user name and a password.
func (s Source) HasCredentials() bool { return s.Password != SecretKey{} }

func (s Source) String() string { return fmt.Sprintf("the chart %s %s", s.Name, s.Version) }

// DigestOf returns the digest of an archive, in the form of Source.Digest.
func DigestOf(archive []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(archive)) }

// Platform is what a chart is told of its cluster.
type Platform struct {
	// KubeVersion has three numbers, as in 1.35.0.
	KubeVersion string
	OpenShift   bool
}

// DefaultKubeVersion is assumed of a cluster whose version is not known.
const DefaultKubeVersion = "1.35.0"

// Setting is one argument of helm's --set, or of --set-string if it is text.
type Setting struct {
	Assignment string
	IsText     bool
}

// Release is all that the output of a chart depends on.
type Release struct {
	Source          Source
	Name, Namespace string
	// Values is a JSON object.
	Values   json.RawMessage
	Settings []Setting
	Platform Platform
}

// Digest is the same for two releases only if they are equal.
func (r *Release) Digest() string { return text.Digest(r) }

// Output is what a chart has rendered.
type Output struct {
	// Objects are JSON objects.
	Objects []json.RawMessage
	// Warnings name the parts of the chart that are left out, or that do not behave as they do under Helm.
	Warnings []string
}

// State says how far a release has got.
type State int

// The states.
const (
	// Pending means that the chart is being fetched or rendered, and that nothing has gone wrong yet.
	Pending State = iota
	// Rendered means that there is an Output.
	Rendered
	// Refused means that the chart cannot be rendered with these values, so that trying again would not help.
	Refused
	// Unavailable means that something is in the way, such as a repository that is down. The hub tries again.
	Unavailable
	// Skipped means that the plugin has not tried.
	Skipped
)

// Result is what is known of a release.
type Result struct {
	State  State
	Output Output
	// Problem says why there is no output, unless the release is pending. From a Lookup, it is a sentence that lacks only
	// its subject, the chart.
	Problem string
	// TimedOut is set if the render was refused for the time that it took.
	TimedOut bool
}

// Lookup returns what is known of a release. On the hub it never waits.
type Lookup func(*Release) Result

// IsLoopback reports whether a host, without a port, is this machine. Only there may credentials go without TLS.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}
