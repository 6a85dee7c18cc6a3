package testkit

import (
	"io"
	"net"
	"net/url"
	"sync"
	"testing"
)

// Relay passes TCP connections on to a server, and can be cut to stand for that server's restart or outage.
type Relay struct {
	URL string // the server's, with the relay's address in it

	mu    sync.Mutex
	cut   bool
	conns []net.Conn
}

// NewRelay stands in front of the server at a URL until the test ends.
func NewRelay(t testing.TB, server string) *Relay {
	t.Helper()
	address, err := url.Parse(server)
	if err != nil {
		t.Fatal("the relay's server is not a URL")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	target := address.Host
	address.Host = listener.Addr().String()
	r := &Relay{URL: address.String()}
	t.Cleanup(func() {
		_ = listener.Close()
		r.Cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.connect(client, target)
		}
	}()
	return r
}

func (r *Relay) connect(client net.Conn, target string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cut {
		_ = client.Close()
		return
	}
	server, err := net.Dial("tcp", target)
	if err != nil {
		_ = client.Close()
		return
	}
	r.conns = append(r.conns, client, server)
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go pass(client, server)
	go pass(server, client)
}

// Cut closes every connection, and each new one until Mend.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.conns {
		_ = conn.Close()
	}
	r.cut, r.conns = true, nil
}

// Mend ends the outage.
func (r *Relay) Mend() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cut = false
}
