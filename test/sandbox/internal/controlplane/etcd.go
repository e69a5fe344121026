package controlplane

import (
	"context"
	"net"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"

	"github.com/fleetward/fleetward/test/sandbox/internal/process"
	"github.com/fleetward/fleetward/test/sandbox/internal/tools"
)

// serverEnv spends memory to save the processor time that collecting garbage takes. A fleet has many
// servers, which would waste more on idle threads if each had every processor.
var serverEnv = []string{"GOGC=300", "GOMEMLIMIT=768MiB", "GOMAXPROCS=" + strconv.Itoa(max(1, runtime.GOMAXPROCS(0)/2))}

// Site is what the control planes of one fleet share.
type Site struct {
	Host  *process.Host
	Tools map[string]string
	// Dir holds their data and keys.
	Dir string
	// AuditGroups are the groups whose requests are logged.
	AuditGroups []string
	// Env overrides serverEnv.
	Env []string

	etcdURL string
}

func (s *Site) env() []string { return slices.Concat(serverEnv, s.Env) }

// StartEtcd starts the one etcd in which every plane has a prefix.
func (s *Site) StartEtcd(ctx context.Context) error {
	clientPort, err := s.Host.Port()
	if err != nil {
		return err
	}
	peerPort, err := s.Host.Port()
	if err != nil {
		return err
	}
	s.etcdURL = "http://" + process.Address(clientPort)
	peerURL := "http://" + process.Address(peerPort)

	etcd, err := s.Host.Start(process.Spec{Name: "etcd", Path: s.Tools[tools.Etcd], Env: s.env(), Args: []string{
		"--data-dir=" + filepath.Join(s.Dir, "etcd"),
		"--listen-client-urls=" + s.etcdURL,
		"--advertise-client-urls=" + s.etcdURL,
		"--listen-peer-urls=" + peerURL,
		"--initial-advertise-peer-urls=" + peerURL,
		"--initial-cluster=default=" + peerURL,
		"--unsafe-no-fsync",
	}})
	if err != nil {
		return err
	}
	return etcd.Await(ctx, Listening(clientPort))
}

// Listening checks that something accepts connections on a loopback port.
func Listening(port int) func(context.Context) error {
	return func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", process.Address(port))
		if err != nil {
			return err
		}
		return conn.Close()
	}
}
