package network

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"bobr/lib/fault"
)

// piped returns a client whose one connection leads to server, so that a test can run on a fake clock.
func piped(server func(net.Conn)) *http.Client {
	client := NewClient(Options{Stall: time.Minute})
	transport := client.Transport.(*watchdog).Transport
	transport.Proxy, transport.DisableKeepAlives = nil, true
	transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		go func() {
			defer far.Close()
			server(far)
		}()
		return near, nil
	}
	return client
}

func TestSlowTransferIsNotAStall(t *testing.T) {
	const chunk, chunks = 64 << 10, 5
	synctest.Test(t, func(t *testing.T) {
		client := piped(func(conn net.Conn) {
			for range chunks {
				time.Sleep(50 * time.Second)
				_, _ = io.CopyN(io.Discard, conn, chunk)
			}
			go io.Copy(io.Discard, conn) //nolint:errcheck // ends with the connection
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\n")
			for _, text := range []string{"s", "l", "o", "w"} {
				time.Sleep(50 * time.Second)
				_, _ = io.WriteString(conn, text)
			}
		})
		resp, err := client.Post("http://127.0.0.1/", "", strings.NewReader(strings.Repeat("x", chunk*chunks)))
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		time.Sleep(time.Hour) // nor is a slow consumer
		if body, err := io.ReadAll(resp.Body); string(body) != "slow" {
			t.Errorf("got %q, %v", body, err)
		}
	})
}

func TestSilenceIsATransientTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		resp, err := piped(func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }).Get("http://127.0.0.1/?secret")
		if err == nil {
			_ = resp.Body.Close()
		}
		e := Explain(err)
		if !errors.Is(e, fault.Transient) || e.Reason != ReasonTimeout || strings.Contains(e.Error(), "secret") || time.Since(start) != time.Minute {
			t.Errorf("got %v (%s) after %v", e, e.Reason, time.Since(start))
		}
	})
}

func TestOnlyATrickleMissesTheMinimumRate(t *testing.T) {
	for perSecond, want := range map[int]string{minRate + 10: "<nil>", minRate / 2: "bytes in 1m0s"} {
		synctest.Test(t, func(t *testing.T) {
			client := piped(func(conn net.Conn) {
				_, err := http.ReadRequest(bufio.NewReader(conn)) // a client drops an answer that comes before its request
				if err == nil {
					_, err = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
				}
				for i := 0; i < 600 && err == nil; i++ {
					time.Sleep(time.Second)
					_, err = conn.Write(make([]byte, perSecond))
				}
			})
			req, _ := http.NewRequestWithContext(WithMinRate(t.Context()), http.MethodGet, "http://127.0.0.1/", nil)
			resp, err := client.Do(req)
			if err != nil {
				t.Fatal(err)
			}
			_, err = io.Copy(io.Discard, resp.Body)
			if !strings.Contains(fmt.Sprint(err), want) || err != nil && Explain(err).Reason != ReasonTimeout {
				t.Errorf("at %d bytes a second: %v", perSecond, err)
			}
			_ = resp.Body.Close()
			time.Sleep(time.Minute) // for the server to notice
		})
	}
}

func TestFailedLookUpSentNothing(t *testing.T) {
	e := Explain(&net.OpError{Op: "dial", Err: &net.DNSError{Err: "no such host"}})
	if e.Kind != fault.Transient || e.Reason != ReasonDNS || !e.Unsent {
		t.Errorf("got %+v", *e)
	}
}
