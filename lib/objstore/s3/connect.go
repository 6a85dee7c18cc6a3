package s3

import (
	"cmp"
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"bobr/lib/fault"
	"bobr/lib/network"
)

const defaultRegion = "us-east-1"

// session is an SDK client, made from one reading of the AWS configuration.
type session struct {
	client    *sdk.Client
	renewable bool        // reading the configuration again may give other credentials
	expired   atomic.Bool // the server has said that its credentials have expired
}

// connect returns the session, which is new at first and after its credentials have expired.
func (s *Store) connect(ctx context.Context) (*session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.session != nil && !s.session.expired.Load() {
		return s.session, nil
	}
	if s.http == nil {
		roots, err := network.Roots(cmp.Or(s.config.CABundle, configuredCABundle(ctx)))
		if err != nil {
			return nil, err
		}
		s.http = network.NewClient(network.Options{
			Connect: 5 * time.Second, Stall: cmp.Or(s.config.Stall, 15*time.Second), Roots: roots, NoResend: true,
		})
	}
	base, renewable, err := s.config.load(ctx, s.session != nil)
	if err != nil {
		return nil, err
	}
	s.session = &session{client: sdk.NewFromConfig(base, s.config.adjust(s.http)), renewable: renewable}
	return s.session, nil
}

// configuredCABundle is $AWS_CA_BUNDLE, or else the profile's ca_bundle. It also serves
// a store with fixed keys, which needs no profile, so the absence of one is no error.
func configuredCABundle(ctx context.Context) string {
	env, _ := config.NewEnvConfig()
	if env.CustomCABundle != "" {
		return env.CustomCABundle
	}
	profile, _ := config.LoadSharedConfigProfile(ctx, cmp.Or(env.SharedConfigProfile, "default"), func(o *config.LoadSharedConfigOptions) {
		o.ConfigFiles = []string{cmp.Or(env.SharedConfigFile, config.DefaultSharedConfigFilename())}
		o.CredentialsFiles = []string{}
	})
	return profile.CustomCABundle
}

func (c Config) load(ctx context.Context, renewing bool) (base aws.Config, renewable bool, err error) {
	if keys := c.Credentials; keys != nil {
		base.Credentials = credentials.NewStaticCredentialsProvider(keys.AccessKey, keys.SecretKey, keys.SessionToken)
		return base, false, nil
	}
	base, err = config.LoadDefaultConfig(ctx, config.WithRegion(c.Region), config.WithDefaultRegion(defaultRegion), config.WithLogger(logging.Nop{}))
	if err != nil {
		return base, false, fault.Invalid.Errorf("reading the AWS configuration: %v", err)
	}
	keys, err := credentialChain{base.Credentials, renewing}.Retrieve(ctx)
	base.Credentials = credentialChain{base.Credentials, true}
	return base, keys.Source != config.CredentialsSourceName, err // the environment cannot change
}

func (c Config) adjust(client *http.Client) func(*sdk.Options) {
	return func(o *sdk.Options) {
		o.Region = cmp.Or(c.Region, o.Region, defaultRegion)
		if c.Pinned || c.Endpoint != "" {
			o.BaseEndpoint = optional(c.Endpoint)
		}
		// The AWS configuration has no setting for path style, which other servers usually need.
		o.UsePathStyle = c.PathStyle || !c.Pinned && o.BaseEndpoint != nil
		o.HTTPClient = client
		o.Logger = logging.Nop{}
		o.Retryer = aws.NopRetryer{}
		o.RetryMaxAttempts = 0 // or AWS_MAX_ATTEMPTS would wrap the retryer above
		// Some servers refuse the SDK's checksum trailers, or store their framing.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.ContinueHeaderThresholdBytes = -1
	}
}
