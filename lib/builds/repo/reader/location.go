package reader

import (
	"context"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"bobr/lib/builds/repo/address"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/fault"
	"bobr/lib/network"
	"bobr/lib/objstore"
	"bobr/lib/objstore/drivers"
	"bobr/lib/observe"
)

const (
	connectTimeout = 15 * time.Second
	stallTimeout   = 120 * time.Second
)

// Location is a directory of keys: on a web server, in a bucket or on disk.
type Location struct {
	URL   *url.URL       // ends in a slash
	Store objstore.Store // nil on a web server
	get   objstore.Getter

	breaker *breaker
}

// MasterSchemes are those that a reader speaks.
func MasterSchemes() []string {
	return slices.Concat([]string{"https"}, drivers.Schemes(), []string{"http"})
}

// ParseMaster parses the URL of a master. One that ends in a slash stands for the master in that directory.
func ParseMaster(text string) (*url.URL, error) {
	u, err := address.Parse(text, MasterSchemes()...)
	if err == nil && strings.HasSuffix(u.Path, "/") {
		u = u.JoinPath(repoformat.MasterKey)
	}
	return u, err
}

// Locate prepares to read the directory at u, without connecting to it.
func Locate(u *url.URL, caBundle string) (*Location, error) {
	if drivers.Has(u.Scheme) {
		store, err := drivers.Open(u, objstore.Settings{CABundle: caBundle, Stall: stallTimeout})
		return InStore(u, store), err
	}
	server, err := newWebServer(u, caBundle)
	return &Location{URL: u, get: server, breaker: new(breaker)}, err
}

// InStore is the location at u whose keys that store holds.
func InStore(u *url.URL, store objstore.Store) *Location {
	return &Location{URL: u, Store: store, get: store, breaker: new(breaker)}
}

// Close drops idle connections.
func (l *Location) Close() {
	if closer, ok := l.get.(io.Closer); ok {
		_ = closer.Close()
	}
}

// read makes one request and hands the response to consume.
func (l *Location) read(ctx context.Context, key string, opts objstore.GetOptions, consume func(*objstore.Object) error) error {
	return l.breaker.try(ctx, func(ctx context.Context) error { return l.request(ctx, key, opts, consume) })
}

func (l *Location) request(ctx context.Context, key string, opts objstore.GetOptions, consume func(*objstore.Object) error) error {
	observe.Tracef(ctx, "GET %s%s %s", l.URL, key, opts.RangeHeader())
	observe.Count(ctx, "repository_requests", 1)
	object, err := l.get.Get(network.WithMinRate(ctx), key, opts)
	if err != nil {
		return err
	}
	defer object.Body.Close()
	if object.ContentEncoding != "" && object.ContentEncoding != "identity" {
		return fault.Corrupt.Errorf("the server sent it with Content-Encoding %.20q", object.ContentEncoding).
			WithHint("serve the repository's files as they are, without compression")
	}
	body := &countedBody{ReadCloser: object.Body}
	object.Body = body
	defer func() { observe.Count(ctx, "repository_received_bytes", body.bytes) }()
	return consume(object)
}

// Retrying runs attempt within the pool's limits, and again while it fails transiently.
func (l *Location) Retrying(ctx context.Context, pool *network.Pool, attempt func() error) error {
	return pool.Do(ctx, l.URL.Hostname(), attempt)
}

type countedBody struct {
	io.ReadCloser
	bytes int64
}

func (b *countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.bytes += int64(n)
	return n, err
}
