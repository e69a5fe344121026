// Package link is a TCP proxy that can be cut like a cable.
package link

import (
	"context"
	"io"
	"net"
	"sync"
)

// Link forwards the connections of a listener to a target.
type Link struct {
	listener net.Listener
	target   string
	serving  sync.WaitGroup

	mu sync.Mutex
	// intact ends when the link is cut, and takes every connection made under it along.
	intact context.Context
	cut    context.CancelFunc
}

// Open starts forwarding. The link owns the listener from then on.
func Open(listener net.Listener, target string) *Link {
	l := &Link{listener: listener, target: target}
	l.Restore()
	l.serving.Go(l.accept)
	return l
}

// Address is where clients connect.
func (l *Link) Address() string { return l.listener.Addr().String() }

// Cut drops open connections, and new ones until Restore.
func (l *Link) Cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut()
}

// Restore lets connections through again.
func (l *Link) Restore() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.intact == nil || l.intact.Err() != nil {
		l.intact, l.cut = context.WithCancel(context.Background())
	}
}

// Close ends the link for good.
func (l *Link) Close() error {
	err := l.listener.Close()
	l.Cut()
	l.serving.Wait()
	return err
}

func (l *Link) accept() {
	for {
		conn, err := l.listener.Accept()
		if err != nil {
			return
		}
		l.mu.Lock()
		intact := l.intact
		l.mu.Unlock()
		l.serving.Go(func() { l.forward(intact, conn) })
	}
}

func (l *Link) forward(intact context.Context, client net.Conn) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(intact, "tcp", l.target)
	if err != nil {
		return
	}
	defer server.Close()

	ended := make(chan struct{}, 2)
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(gate{intact, to}, from)
		ended <- struct{}{}
	}
	go pipe(server, client)
	go pipe(client, server)
	select {
	case <-ended:
	case <-intact.Done():
	}
}

// gate makes Cut immediate: nothing sent after it passes, though connections close a moment later.
type gate struct {
	intact context.Context
	to     io.Writer
}

func (g gate) Write(data []byte) (int, error) {
	if err := g.intact.Err(); err != nil {
		return 0, err
	}
	return g.to.Write(data)
}
