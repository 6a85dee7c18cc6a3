package faulty

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"bobr/lib/network"
)

// Echo is in the body of every injected error. A client that passes on what a
// server says, and so might pass on a secret, shows it.
const Echo = "text-from-the-server"

// Proxy returns a handler that stands in front of the server at target, such as
// "http://127.0.0.1:9000": a path-style S3 server, or any other.
func (in *Injector) Proxy(target string) http.Handler {
	client := network.NewClient(network.Options{Connect: time.Minute, Stall: time.Hour})
	return &proxy{in, target, client.Transport}
}

type proxy struct {
	*Injector
	target    string
	transport http.RoundTripper
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	method := r.Method
	_, key, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	if method == http.MethodGet && r.URL.Query().Has("list-type") {
		method, key = "LIST", r.URL.Query().Get("prefix")
	}
	f := p.arrive(method, key)
	// Answering before the body is read could break the connection, a fault that nobody planned.
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	if _, err := body.ReadFrom(r.Body); err != nil {
		hangUp()
	}
	if status, code := f.status(); status != 0 {
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, Echo)
		return
	}
	switch {
	case f == Stall:
		<-r.Context().Done()
		hangUp()
	case f == Reset:
		hangUp()
	case f == Swallow && method != http.MethodGet:
		return
	case f == IgnoreCondition:
		dropConditions(r)
	}
	p.forward(w, r, body, f)
}

func hangUp() { panic(http.ErrAbortHandler) }

func dropConditions(r *http.Request) {
	r.Header.Del("If-None-Match")
	r.Header.Del("If-Match")
}

func (p *proxy) forward(w http.ResponseWriter, r *http.Request, body io.Reader, f Fault) {
	// A request that has arrived is applied, even if its client has left.
	out, err := http.NewRequestWithContext(context.WithoutCancel(r.Context()), r.Method, p.target+r.RequestURI, body)
	if err != nil {
		hangUp()
	}
	out.Header, out.Host = r.Header, r.Host // both are signed
	resp, err := p.transport.RoundTrip(out)
	if err != nil {
		hangUp()
	}
	defer resp.Body.Close()
	if f == LoseReply {
		hangUp()
	}
	maps.Copy(w.Header(), resp.Header)
	if f.touchesBody() && r.Method == http.MethodGet && resp.StatusCode/100 == 2 {
		sendDamaged(w, r, resp, f)
		return
	}
	w.WriteHeader(resp.StatusCode)
	if _, err := io.Copy(w, resp.Body); err != nil {
		hangUp()
	}
}

func sendDamaged(w http.ResponseWriter, r *http.Request, resp *http.Response, f Fault) {
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		hangUp()
	}
	body, announced := f.damage(body)
	w.Header().Del("Content-Length")
	if announced >= 0 {
		w.Header().Set("Content-Length", strconv.Itoa(announced))
	}
	w.WriteHeader(resp.StatusCode)
	_, _ = w.Write(body)
	_ = http.NewResponseController(w).Flush()
	if f == StallBody {
		<-r.Context().Done()
	}
	if len(body) < announced {
		hangUp()
	}
}
