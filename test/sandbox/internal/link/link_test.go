package link

import (
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fleetward/fleetward/test/sandbox/internal/process"
)

func TestCutDropsOpenAndNewConnections(t *testing.T) {
	g := NewWithT(t)
	// Like a watch, the response stays open.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	defer server.Close()
	listener, err := process.Listen(0)
	g.Expect(err).NotTo(HaveOccurred())
	link := Open(listener, server.Listener.Addr().String())
	defer link.Close()
	connect := func() error {
		response, err := http.Get("http://" + link.Address())
		if err != nil {
			return err
		}
		return response.Body.Close()
	}

	watch, err := http.Get("http://" + link.Address())
	g.Expect(err).NotTo(HaveOccurred())
	defer watch.Body.Close()
	link.Cut()
	g.Expect(watch.Body.Read(make([]byte, 1))).Error().To(HaveOccurred())
	g.Expect(connect()).NotTo(Succeed())
	link.Restore()
	g.Expect(connect()).To(Succeed())
}
