package source

import (
	"context"
	"io"
	"maps"
	"net/http"
	"net/url"
	"sync"
	"time"

	"bobr/lib/builds/runlog"
	"bobr/lib/fault"
	"bobr/lib/network"
	"bobr/lib/observe"
)

const (
	connectTime = 30 * time.Second
	stallTime   = 60 * time.Second
	eventPeriod = 2 * time.Second
)

// client is shared, so that sources from one host reuse its connections.
var client = sync.OnceValue(func() *http.Client {
	return network.NewClient(network.Options{Connect: connectTime, Stall: stallTime, Follow: follow})
})

// follow keeps a token to the host and port that it was meant for; net/http
// would also pass it to subdomains and other ports.
func follow(next *http.Request) error {
	first := next
	for first.Response != nil {
		first = first.Response.Request
	}
	if next.URL.Host != first.URL.Host || next.URL.Scheme != first.URL.Scheme {
		next.Header.Del("Authorization")
	}
	return nil
}

// get returns a response of any status.
func get(ctx context.Context, address *url.URL, header http.Header) (*http.Response, error) {
	req, err := http.NewRequestWithContext(network.WithMinRate(ctx), http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, fault.Invalid.Errorf("it is not a valid URL")
	}
	maps.Copy(req.Header, header)
	req.Header.Set("User-Agent", "bobr")
	req.Header.Set("Accept-Encoding", "identity")
	observe.Count(ctx, "download_requests", 1)
	resp, err := client().Do(req)
	if err != nil {
		return nil, network.Explain(err)
	}
	observe.Tracef(ctx, "GET %s: HTTP %d", network.Redact(address), resp.StatusCode)
	return resp, nil
}

// receive hands the body of a successful response to consume, showing and logging its progress.
func (f *fetch) receive(ctx context.Context, resp *http.Response, label string, consume func(io.Reader) error) error {
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return network.StatusError(resp)
	}
	m := &meter{ctx: ctx, ws: f.ws, host: resp.Request.URL.Hostname(), label: label}
	m.task = observe.Start(ctx, "download "+label, 0, max(resp.ContentLength, 0))
	defer m.task.Done()
	m.log()
	err := consume(io.TeeReader(resp.Body, m))
	m.log()
	observe.Count(ctx, "download_bytes", m.task.Bytes.Load())
	return err
}

type meter struct {
	ctx         context.Context
	ws          *runlog.Workspace
	host, label string
	task        *observe.Task
	logged      time.Time
}

func (m *meter) Write(p []byte) (int, error) {
	m.task.Add(0, int64(len(p)))
	if time.Since(m.logged) >= eventPeriod {
		m.log()
	}
	return len(p), nil
}

func (m *meter) log() {
	m.logged = time.Now()
	details := runlog.Details{"transfer": "network", "host": m.host, "bytes": m.task.Bytes.Load()}
	if total := m.task.TotalBytes.Load(); total > 0 {
		details["total_bytes"] = total
	}
	m.ws.Log(m.ctx, runlog.Event{Op: "fetch", Message: "downloading " + m.label, Details: details})
}

func (f *fetch) logRetries(ctx context.Context) context.Context {
	return network.OnRetry(ctx, func(retry network.Retry) {
		observe.Infof(ctx, "%v", retry)
		f.ws.Log(ctx, runlog.Event{Op: "fetch", Message: retry.String(), Details: retry.Details()})
	})
}
