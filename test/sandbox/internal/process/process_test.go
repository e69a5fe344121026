package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
)

func newHost(t *testing.T) (*WithT, *Host) {
	g := NewWithT(t)
	host, err := NewHost(t.TempDir())
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(host.Close()).To(Succeed()) })
	return g, host
}

func TestEndSparesAProcessThatReusesThePID(t *testing.T) {
	g, host := newHost(t)
	child, err := host.Start(Spec{Name: "child", Path: "sleep", Args: []string{"60"}})
	g.Expect(err).NotTo(HaveOccurred())

	stale := filepath.Join(t.TempDir(), "stale.pid")
	g.Expect(os.WriteFile(stale, fmt.Appendf(nil, "%d\n1\n", child.cmd.Process.Pid), 0o600)).To(Succeed())
	g.Expect(End(t.Context(), stale, syscall.SIGKILL)).To(Succeed())
	g.Expect(stale).NotTo(BeAnExistingFile())
	g.Consistently(child.Exited).Should(BeFalse())

	g.Expect(KillOrphans(t.Context(), host.dir)).To(Succeed())
	g.Expect(child.Wait()).To(MatchError(ContainSubstring("killed")))
}

func TestAwaitQuotesTheLogOfAProcessThatEnds(t *testing.T) {
	g, host := newHost(t)
	child, err := host.Start(Spec{Name: "child", Path: "sh", Args: []string{"-c", "echo last words; exit 3"}})
	g.Expect(err).NotTo(HaveOccurred())
	err = child.Await(t.Context(), func(context.Context) error { return errors.New("not yet") })
	g.Expect(err).To(MatchError(And(ContainSubstring("exit status 3"), ContainSubstring("last words"))))
}

func TestCloseEndsChildrenAndStartsNoMore(t *testing.T) {
	g, host := newHost(t)
	spec := Spec{Name: "child", Path: "sleep", Args: []string{"60"}}
	child, err := host.Start(spec)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(host.Close()).To(Succeed())
	g.Expect(child.Exited()).To(BeTrue())
	g.Expect(host.Start(spec)).Error().To(HaveOccurred())
}
