// Package s3 keeps objects in a bucket of AWS S3 or a compatible server. It is
// the toolkit's only S3 client, and no SDK type or error leaves it.
package s3

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"bobr/lib/fault"
	"bobr/lib/objstore"
	"bobr/lib/objstore/objkey"
)

// Config says where the objects are. What is left empty comes from the standard
// AWS configuration: its variables, shared files and default credential chain.
type Config struct {
	Bucket string
	Prefix string // without a leading or trailing slash; may be empty
	objstore.Settings

	PartSize int64 // bodies above it go in parts; default 5 GiB, the most that one PUT holds
}

// Store is a bucket, or the keys below a prefix of it.
type Store struct {
	config Config

	// needsChecksum is set once the bucket has refused a PUT without one, as under Object Lock.
	// Other buckets are spared that pass over every body.
	needsChecksum atomic.Bool

	mu      sync.Mutex
	session *session
	http    *http.Client
}

var _ objstore.Bucket = (*Store)(nil)

// Open is the objstore.Opener of s3://bucket[/prefix].
func Open(u *url.URL, settings objstore.Settings) (objstore.Store, error) {
	prefix := strings.TrimSuffix(strings.TrimPrefix(u.Path, "/"), "/")
	if !objkey.ValidBucket(u.Host) || u.User != nil || u.RawQuery != "" || prefix != "" && objkey.Check(prefix) != nil {
		return nil, fault.Invalid.Errorf("the bucket's URL is not of the form s3://bucket[/prefix]").
			WithHint("a bucket's name is 1 to 63 of a-z 0-9 . -; credentials and the endpoint come from the AWS configuration")
	}
	return New(Config{Bucket: u.Host, Prefix: prefix, Settings: settings}), nil
}

// New returns a store that reads no configuration and opens no connection until its first request.
func New(config Config) *Store { return &Store{config: config} }

// Close drops idle connections. The store stays usable.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.http != nil {
		s.http.CloseIdleConnections()
	}
	return nil
}

// do runs one call of the SDK and translates its error.
func (s *Store) do(ctx context.Context, op, key string, call func(*sdk.Client) error) error {
	session, err := s.connect(ctx)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return &objstore.Error{Op: op, Key: key, Cause: fault.KindOf(err).Errorf("%w", err), NoEffect: true}
	}
	if err := call(session.client); err != nil {
		return s.translate(ctx, session, op, key, err)
	}
	return nil
}

// doKey is do for a request about one object, whose key in the bucket it passes on.
func (s *Store) doKey(ctx context.Context, op, key string, call func(*sdk.Client, *string) error) error {
	full := s.fullKey(key)
	if err := objstore.CheckRequest(op, full); err != nil {
		return err
	}
	return s.do(ctx, op, key, func(client *sdk.Client) error { return call(client, &full) })
}

func (s *Store) fullKey(key string) string {
	if s.config.Prefix == "" {
		return key
	}
	return s.config.Prefix + "/" + key
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
