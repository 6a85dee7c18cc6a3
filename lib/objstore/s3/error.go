package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"bobr/lib/fault"
	"bobr/lib/network"
	"bobr/lib/objstore"
)

// translate keeps an SDK error's status and code and drops the rest, which may
// hold a signed URL or whatever the server chose to echo.
func (s *Store) translate(ctx context.Context, session *session, op, key string, err error) error {
	e := &objstore.Error{Op: op, Key: key, Status: statusOf(err)}
	code := errorCode(err)
	transfer, broke := errors.AsType[*network.Error](err)
	credentials, unsigned := errors.AsType[*fault.Error](err)
	switch {
	case e.Status >= 300:
		e.Cause = cmp.Or(s.settingsCause(session, op, err), s.statusCause(op, e.Status, code))
		e.NoEffect = e.Status < 500 || e.Status == http.StatusNotImplemented || code == "SlowDown"
	case ctx.Err() != nil:
		e.Cause = fault.KindOf(ctx.Err()).Errorf("%w", ctx.Err())
	case broke && transfer.Kind == fault.Failed:
		e.Cause, e.NoEffect = fault.Invalid.Errorf("%w", transfer), transfer.Unsent
	case broke:
		e.Cause, e.NoEffect = transfer.Kind.Errorf("%w", transfer), transfer.Unsent
	case unsigned:
		e.Cause, e.NoEffect = credentials, true
	case e.Status != 0: // S3 reports some failures inside a 200
		e.Cause = fault.Transient.Errorf("the reply is not a success: %s", answer(e.Status, code))
	default:
		e.Cause = fault.Invalid.Errorf("the request could not be made: %v", err)
	}
	return e
}

// statusOf returns the HTTP status in an SDK error, or 0.
func statusOf(err error) int {
	var response interface{ HTTPStatusCode() int }
	if errors.As(err, &response) {
		return response.HTTPStatusCode()
	}
	return 0
}

// mentions reports whether the server's message, which is never shown, holds text.
func mentions(err error, text string) bool {
	api, ok := errors.AsType[smithy.APIError](err)
	return ok && strings.Contains(api.ErrorMessage(), text)
}

// bucketRegion returns the region that the server says the bucket is in, or "".
func bucketRegion(err error) string {
	response, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok {
		return ""
	}
	region := response.Response.Header.Get("X-Amz-Bucket-Region")
	if len(region) > 32 || strings.Trim(region, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return ""
	}
	return region
}

func errorCode(err error) string {
	api, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return ""
	}
	code := api.ErrorCode()
	if len(code) > 48 || strings.ContainsFunc(code, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '.' }) {
		return ""
	}
	return code
}

func answer(status int, code string) string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, code))
}

// settingsCause explains a refusal that is due to our credentials or region, or to how the bucket
// is set up, and otherwise returns nil. Where it can, it corrects the next request.
func (s *Store) settingsCause(session *session, op string, err error) *fault.Error {
	status, code, region := statusOf(err), errorCode(err), bucketRegion(err)
	text := answer(status, code)
	expired := code == "ExpiredToken" || code == "TokenRefreshRequired"
	switch {
	case expired && session.renewable:
		session.expired.Store(true)
		return fault.Transient.Errorf("the AWS credentials have expired (%s)", text).WithHint("renew them, then run the same command again")
	case expired:
		return fault.Unauthorized.Errorf("the credentials have expired (%s)", text).
			WithHint("export new ones; a long job needs a source that renews them, such as a profile or a role")
	case status <= http.StatusBadRequest && region != "" && region != session.client.Options().Region:
		return fault.Invalid.Errorf("bucket %s is in region %s, not %s (%s)", s.config.Bucket, region, session.client.Options().Region, text).
			WithHint("set that region in the owner file, or for an s3:// URL in AWS_REGION")
	case op == "put" && (code == "MissingContentMD5" || code == "InvalidRequest" && mentions(err, "Content-MD5")):
		s.needsChecksum.Store(true)
		return fault.Transient.Errorf("the bucket requires a checksum (%s)", text)
	case code == "KMS.ThrottlingException":
		return fault.Transient.Errorf("%s", text)
	case strings.HasPrefix(code, "KMS."), status == http.StatusForbidden && mentions(err, "kms:"):
		return fault.Unauthorized.Errorf("the bucket's KMS key cannot be used (%s)", text).
			WithHint("check that the key is enabled; reading needs kms:Decrypt on it, and writing also kms:GenerateDataKey")
	}
	return nil
}

func (s *Store) statusCause(op string, status int, code string) *fault.Error {
	text := answer(status, code)
	switch code {
	case "NoSuchBucket":
		return fault.Invalid.Errorf("%s: %w", s.config.Bucket, objstore.ErrNoBucket).
			WithHint("check the bucket's name, the endpoint and whether the server needs path style")
	case "RequestTimeTooSkewed": // the SDK corrects its next request
		return fault.Transient.Errorf("%s: this machine's clock is wrong", text).WithHint("set the system clock")
	case "RequestTimeout":
		return fault.Transient.Errorf("%s", text)
	case "PermanentRedirect", "TemporaryRedirect", "MovedPermanently", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException":
		return fault.Invalid.Errorf("%s", text).WithHint("check the bucket's region")
	}
	switch status {
	case http.StatusNotModified:
		return fault.Conflict.Errorf("%w", objstore.ErrNotModified)
	case http.StatusNotFound:
		return fault.Missing.Errorf("no such object (%s)", text)
	case http.StatusUnauthorized, http.StatusForbidden:
		if op == "get" {
			return fault.Unauthorized.Errorf("access is denied (%s)", text).
				WithHint("check the credentials and s3:GetObject; without s3:ListBucket, an absent key is also answered so")
		}
		return fault.Unauthorized.Errorf("access is denied (%s)", text).
			WithHint("check the credentials and their permissions on bucket %s", s.config.Bucket)
	case http.StatusPreconditionFailed:
		return fault.Conflict.Errorf("the condition does not hold (%s)", text)
	case http.StatusMethodNotAllowed, http.StatusNotImplemented:
		return fault.Unsupported.Errorf("the server lacks this feature (%s)", text)
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return fault.Transient.Errorf("%s", text)
	}
	return fault.Invalid.Errorf("the request was refused (%s)", text)
}
