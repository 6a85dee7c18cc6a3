// Package s3 keeps objects in a bucket of AWS S3 or a compatible server. It is
// the toolkit's only S3 client, and no SDK type or error leaves it.
package s3

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"bobr/lib/fault"
	"bobr/lib/network"
	"bobr/lib/objstore"
	"bobr/lib/objstore/objkey"
)

// Config says where the objects are. What is left empty comes from the standard
// AWS configuration: its variables, shared files and default credential chain.
type Config struct {
	Bucket string
	Prefix string // without a leading or trailing slash; may be empty

	Region      string
	Endpoint    string
	Credentials *Credentials

	// PathStyle puts the bucket in the path instead of the host name.
	PathStyle bool
	// Pinned ignores an endpoint in the AWS configuration, so that an empty Endpoint means AWS itself.
	Pinned bool

	CABundle string        // a PEM file that adds to the system's roots; default $AWS_CA_BUNDLE
	Stall    time.Duration // how long no byte may move; default 15 s
	PartSize int64         // bodies above it go in parts; default 5 GiB, the most that one PUT holds
}

// Credentials are fixed keys.
type Credentials struct{ AccessKey, SecretKey, SessionToken string }

// String keeps the keys out of messages.
func (Credentials) String() string { return "<credentials>" }

// ParseURL reads s3://bucket[/prefix].
func ParseURL(text string) (Config, error) {
	rest, ok := strings.CutPrefix(text, "s3://")
	bucket, prefix, _ := strings.Cut(strings.TrimSuffix(rest, "/"), "/")
	if !ok || !ValidBucket(bucket) || prefix != "" && objkey.Check(prefix) != nil {
		return Config{}, fault.Invalid.Errorf("the bucket's URL is not of the form s3://bucket[/prefix]").
			WithHint("a bucket's name is 1 to 63 of a-z 0-9 . -; credentials and the endpoint come from the AWS configuration")
	}
	return Config{Bucket: bucket, Prefix: prefix}, nil
}

// ValidBucket reports whether name can be a bucket's.
func ValidBucket(name string) bool {
	return name != "" && len(name) <= 63 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789.-") == ""
}

// Store is a bucket, or the keys below a prefix of it.
type Store struct {
	config Config

	mu     sync.Mutex
	client *sdk.Client
	http   *http.Client
}

var _ objstore.Store = (*Store)(nil)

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

func (s *Store) connect(ctx context.Context) (*sdk.Client, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client != nil {
		return s.client, nil
	}
	roots, err := network.Roots(cmp.Or(s.config.CABundle, os.Getenv("AWS_CA_BUNDLE")))
	if err != nil {
		return nil, err
	}
	base, err := s.config.load(ctx)
	if err != nil {
		return nil, err
	}
	s.http = network.NewClient(network.Options{
		Connect: 5 * time.Second, Stall: cmp.Or(s.config.Stall, 15*time.Second), Roots: roots, Counted: true,
	})
	s.client = sdk.NewFromConfig(base, s.adjust)
	return s.client, nil
}

func (c Config) load(ctx context.Context) (base aws.Config, err error) {
	if keys := c.Credentials; keys != nil {
		base.Credentials = credentials.NewStaticCredentialsProvider(keys.AccessKey, keys.SecretKey, keys.SessionToken)
		return base, nil
	}
	defer func() {
		if recover() != nil { // as the SDK's parser does on a value that is one quotation mark
			err = fault.Invalid.Errorf("reading the AWS configuration: a file is malformed").
				WithHint("look for an unclosed quotation mark in ~/.aws/config and ~/.aws/credentials")
		}
	}()
	if base, err = config.LoadDefaultConfig(ctx, config.WithRegion(c.Region), config.WithDefaultRegion(defaultRegion)); err != nil {
		return base, fault.Invalid.Errorf("reading the AWS configuration: %v", err)
	}
	if _, err := base.Credentials.Retrieve(ctx); err != nil {
		// The cause may quote the output of a credential process.
		return base, cmp.Or(ctx.Err(), error(fault.Unauthorized.Errorf("the AWS configuration yields no credentials").
			WithHint("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE")))
	}
	return base, nil
}

const defaultRegion = "us-east-1"

func (s *Store) adjust(o *sdk.Options) {
	o.Region = cmp.Or(s.config.Region, o.Region, defaultRegion)
	if s.config.Pinned || s.config.Endpoint != "" {
		o.BaseEndpoint = optional(s.config.Endpoint)
	}
	// The AWS configuration has no setting for path style, which other servers usually need.
	o.UsePathStyle = s.config.PathStyle || !s.config.Pinned && o.BaseEndpoint != nil
	o.HTTPClient = s.http
	o.Logger = logging.Nop{}
	o.Retryer = aws.NopRetryer{}
	o.RetryMaxAttempts = 0 // or AWS_MAX_ATTEMPTS would wrap the retryer above
	// Some servers refuse the SDK's checksum trailers, or store their framing.
	o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
	o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	o.ContinueHeaderThresholdBytes = -1
}

// do runs one call of the SDK and translates its error.
func (s *Store) do(ctx context.Context, op, key string, call func(*sdk.Client) error) error {
	client, err := s.connect(ctx)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return &objstore.Error{Op: op, Key: key, Cause: fault.KindOf(err).Errorf("%w", err), NoEffect: true}
	}
	if err := call(client); err != nil {
		return s.translate(ctx, op, key, err)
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
