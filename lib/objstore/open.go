package objstore

import (
	"context"
	"net/url"
	"time"
)

// Opener returns the store at a URL such as s3://bucket/prefix, without any I/O.
type Opener func(*url.URL, Settings) (Store, error)

// Settings say how to reach a store. A driver ignores those that it has no use for,
// and takes what is left empty from its provider's standard configuration.
type Settings struct {
	Region      string
	Endpoint    string
	Credentials *Credentials

	// PathStyle puts the bucket in the path instead of the host name.
	PathStyle bool
	// Pinned ignores an endpoint in the standard configuration, so that an empty Endpoint means the provider itself.
	Pinned bool

	CABundle string        // a PEM file that adds to the system's roots
	Stall    time.Duration // how long no byte may move; default 15 s
}

// Credentials are fixed keys.
type Credentials struct{ AccessKey, SecretKey, SessionToken string }

// String keeps the keys out of messages.
func (Credentials) String() string { return "<credentials>" }

// Bucket is a Store that can set its bucket up.
type Bucket interface {
	// EnsureBucket creates the bucket if it is absent.
	EnsureBucket(ctx context.Context) (created bool, err error)
	// MakePublic lets anyone read the keys that match patterns, such as "o/*".
	MakePublic(ctx context.Context, patterns []string) error
}
