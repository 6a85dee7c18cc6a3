package s3

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"

	"bobr/lib/fault"
)

// credentialChain is the AWS configuration's source of credentials, with errors in our own
// words: the SDK's quote what a credential process or endpoint answered, secrets included.
type credentialChain struct {
	source aws.CredentialsProvider
	// renewing is set once the source has given credentials. A failure is then
	// an outage or a session to renew, which a long job should wait out.
	renewing bool
}

func (c credentialChain) Retrieve(ctx context.Context) (aws.Credentials, error) {
	keys, err := c.source.Retrieve(ctx)
	switch {
	case err == nil:
		return keys, nil
	case ctx.Err() != nil:
		return keys, ctx.Err()
	case c.renewing:
		return keys, fault.Transient.Errorf("the AWS credentials could not be renewed%s", credentialFailure(err)).
			WithHint("check their source, or sign in again; then run the same command again")
	case c.isOutage(err):
		return keys, fault.Transient.Errorf("the source of the AWS credentials is unavailable%s", credentialFailure(err)).
			WithHint("run the same command again once it answers")
	}
	return keys, fault.Unauthorized.Errorf("the AWS configuration yields no credentials%s", credentialFailure(err)).
		WithHint("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE")
}

func (c credentialChain) isOutage(err error) bool {
	if status := statusOf(err); status != 0 {
		_, throttled := retry.DefaultThrottleErrorCodes[errorCode(err)]
		return throttled || status >= 500 || status == http.StatusTooManyRequests
	}
	// Instance metadata is the chain's last resort, so its silence means that nothing is configured.
	_, unreachable := errors.AsType[net.Error](err)
	return unreachable && !c.uses(aws.CredentialSourceIMDS)
}

func (c credentialChain) uses(source aws.CredentialSource) bool {
	return slices.Contains(c.ProviderSources(), source)
}

// ProviderSources implements aws.CredentialProviderSource.
func (c credentialChain) ProviderSources() []aws.CredentialSource {
	if known, ok := c.source.(aws.CredentialProviderSource); ok {
		return known.ProviderSources()
	}
	return nil
}

// credentialFailure completes a message with as much of err as is safe to show.
func credentialFailure(err error) string {
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		return ": credential_process failed, or did not print credentials in version 1 of its format"
	}
	if status := statusOf(err); status != 0 {
		return ": " + answer(status, "")
	}
	return ""
}
