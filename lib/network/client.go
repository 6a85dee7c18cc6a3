// Package network is what every remote transfer shares: an HTTP client that
// returns exact bytes and never hangs, errors without secrets, limits on
// connections, and back-off.
package network

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"bobr/lib/fault"
)

const maxRedirects = 10

// Options shape a client.
type Options struct {
	Connect time.Duration  // to connect, and again for the TLS handshake
	Stall   time.Duration  // without a byte moving; a whole transfer has no limit
	Roots   *x509.CertPool // nil means the system's

	// Follow approves a redirect. When nil, the redirect itself is the response.
	Follow func(next *http.Request) error

	// NoResend keeps net/http from resending a request unasked, so that one call
	// is at most one request at the server. It implies HTTP/1.1.
	NoResend bool
}

// NewClient returns a client that neither asks for compression nor undoes it.
// Errors from response bodies are *Error; pass those from Do through Explain.
func NewClient(opts Options) *http.Client {
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         dialer(opts.Connect),
		TLSClientConfig:     &tls.Config{RootCAs: opts.Roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: opts.Connect,
		DisableCompression:  true,
		ForceAttemptHTTP2:   !opts.NoResend,
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     15 * time.Second, // below the 20 s after which S3 hangs up
		WriteBufferSize:     32 << 10,
		ReadBufferSize:      32 << 10,
	}
	return &http.Client{
		Transport: &watchdog{Transport: transport, opts: opts},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			next.Header.Del("Referer") // it would carry a signed query to another host
			switch {
			case opts.Follow == nil:
				return http.ErrUseLastResponse
			case len(via) > maxRedirects:
				return &Error{Kind: fault.Failed, Err: fmt.Errorf("more than %d redirects", maxRedirects)}
			}
			if err := opts.Follow(next); err != nil {
				return &Error{Kind: fault.Failed, Err: err}
			}
			return nil
		},
	}
}

// Roots returns the system's certificates plus those of a PEM file; for "" it returns nil.
func Roots(bundle string) (*x509.CertPool, error) {
	if bundle == "" {
		return nil, nil
	}
	pem, err := ReadPEM(bundle)
	if err != nil {
		return nil, fault.Invalid.Errorf("CA bundle: %w", err)
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("loading the system's certificates: %w", err)
	}
	if !pool.AppendCertsFromPEM(pem) {
		return nil, fault.Invalid.Errorf("CA bundle %s holds no PEM certificate", bundle)
	}
	return pool, nil
}

const maxPEMBytes = 16 << 20

// ReadPEM reads a file of keys or certificates, of at most 16 MiB.
func ReadPEM(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxPEMBytes+1))
	if len(data) > maxPEMBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxPEMBytes>>20)
	}
	return data, err
}

type stallKey struct{}

// WithStall returns a context whose requests get at most that for Options.Stall.
func WithStall(ctx context.Context, stall time.Duration) context.Context {
	return context.WithValue(ctx, stallKey{}, stallWithin(ctx, stall))
}

func stallWithin(ctx context.Context, stall time.Duration) time.Duration {
	if limit, ok := ctx.Value(stallKey{}).(time.Duration); ok {
		return min(stall, limit)
	}
	return stall
}

// minRate is in bytes a second. It leaves room for many transfers on the slowest of links.
const minRate = 256

type minRateKey struct{}

// WithMinRate returns a context whose responses also stall when they only trickle: each
// Options.Stall of waiting must bring 256 bytes a second. It is for transfers with no deadline.
func WithMinRate(ctx context.Context) context.Context {
	return context.WithValue(ctx, minRateKey{}, true)
}

// watchdog ends a request during which no byte moves.
type watchdog struct {
	*http.Transport
	opts Options
}

func (w *watchdog) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(req.Context())
	t := &transfer{ctx: ctx, cancel: cancel, stall: stallWithin(ctx, w.opts.Stall)}
	t.timer = time.AfterFunc(t.stall, t.timeOut)
	req = req.WithContext(ctx)
	if req.Body != nil && req.Body != http.NoBody {
		req.Body = requestBody{req.Body, t}
	} else if w.opts.NoResend && (req.Method == http.MethodGet || req.Method == http.MethodHead) {
		// These are resent only if they have no body. This one puts nothing on the wire.
		req.Body, req.TransferEncoding = io.NopCloser(http.NoBody), []string{"identity"}
	}
	resp, err := w.Transport.RoundTrip(req)
	t.markAnswered()
	if err != nil {
		err = t.explain(err)
		cancel(nil)
		return nil, err
	}
	body := &responseBody{body: resp.Body, transfer: t, quota: 1}
	if ctx.Value(minRateKey{}) != nil {
		body.quota = max(1, int64(minRate*t.stall.Seconds()))
	}
	resp.Body = body
	return resp, nil
}

type transfer struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	stall  time.Duration
	timer  *time.Timer
	recent atomic.Int64 // bytes of the response that have arrived since the timer was last reset

	mu       sync.Mutex
	answered bool
}

func (t *transfer) timeOut() {
	err := fmt.Errorf("no data for %v", t.stall)
	if recent := t.recent.Load(); recent > 0 {
		err = fmt.Errorf("only %d bytes in %v", recent, t.stall)
	}
	t.cancel(&Error{Kind: fault.Transient, Reason: ReasonTimeout, Err: err})
}

// markAnswered hands the timer to the response. A server may answer while the request is still being sent.
func (t *transfer) markAnswered() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.answered = true
	t.timer.Stop()
}

func (t *transfer) explain(err error) error {
	if stalled, ok := errors.AsType[*Error](context.Cause(t.ctx)); ok {
		return stalled
	}
	if t.ctx.Err() != nil {
		return &Error{Kind: fault.KindOf(t.ctx.Err()), Err: t.ctx.Err()}
	}
	return Explain(err)
}

type requestBody struct {
	io.ReadCloser
	*transfer
}

func (b requestBody) Read(p []byte) (int, error) {
	b.mu.Lock()
	if !b.answered {
		b.timer.Reset(b.stall)
	}
	b.mu.Unlock()
	return b.ReadCloser.Read(p)
}

type responseBody struct {
	body io.ReadCloser
	*transfer
	quota  int64         // bytes that must arrive within stall
	waited time.Duration // since the last quota was met
}

// Read runs the timer only while it waits, since a slow consumer is no stall.
func (b *responseBody) Read(p []byte) (int, error) {
	start := time.Now()
	b.timer.Reset(b.stall - b.waited)
	n, err := b.body.Read(p)
	b.timer.Stop()
	b.waited += time.Since(start)
	if b.recent.Add(int64(n)) >= b.quota {
		b.waited = 0
		b.recent.Store(0)
	}
	if err != nil && err != io.EOF { //nolint:errorlint // a broken connection may wrap it
		err = b.explain(err)
	}
	return n, err
}

func (b *responseBody) Close() error {
	defer b.cancel(nil)
	return b.body.Close()
}
