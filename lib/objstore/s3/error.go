package s3

import (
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
func (s *Store) translate(ctx context.Context, op, key string, err error) error {
	e := &objstore.Error{Op: op, Key: key}
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		e.Status = response.HTTPStatusCode()
	}
	code := errorCode(err)
	transfer, broke := errors.AsType[*network.Error](err)
	switch {
	case e.Status >= 300:
		e.Cause = s.statusCause(op, e.Status, code)
		e.NoEffect = e.Status < 500 || e.Status == http.StatusNotImplemented || code == "SlowDown"
	case ctx.Err() != nil:
		e.Cause = fault.KindOf(ctx.Err()).Errorf("%w", ctx.Err())
	case broke && transfer.Kind == fault.Failed:
		e.Cause, e.NoEffect = fault.Invalid.Errorf("%w", transfer), transfer.Unsent
	case broke:
		e.Cause, e.NoEffect = transfer.Kind.Errorf("%w", transfer), transfer.Unsent
	case e.Status != 0: // S3 reports some failures inside a 200
		e.Cause = fault.Transient.Errorf("the reply is not a success: %s", answer(e.Status, code))
	default:
		e.Cause = fault.Invalid.Errorf("the request could not be made: %v", err)
	}
	return e
}

func errorCode(err error) string {
	api, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return ""
	}
	code := api.ErrorCode()
	if len(code) > 48 || strings.ContainsFunc(code, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		return ""
	}
	return code
}

func answer(status int, code string) string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, code))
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
	case "PermanentRedirect", "TemporaryRedirect", "AuthorizationHeaderMalformed":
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
