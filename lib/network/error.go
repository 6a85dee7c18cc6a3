package network

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"bobr/lib/fault"
)

// Reason says why an attempt is worth repeating. Run logs count retries by it.
type Reason string

// The reasons.
const (
	ReasonDNS        Reason = "dns"
	ReasonThrottled  Reason = "http 429"
	ReasonServer     Reason = "http 5xx"
	ReasonTimeout    Reason = "timeout"
	ReasonConnection Reason = "connection"
	ReasonTruncated  Reason = "truncated body"
	ReasonOther      Reason = "other"
)

// Error is a failed transfer. Its text holds no URL and no response body.
type Error struct {
	Kind fault.Kind // fault.Transient if another attempt may help
	Err  error

	Reason     Reason        // set when transient
	Status     int           // the HTTP status, or 0
	RetryAfter time.Duration // what the server asked for, or 0
	Unsent     bool          // no connection was made, so the server saw nothing
}

func (e *Error) Error() string   { return e.Err.Error() }
func (e *Error) Unwrap() []error { return []error{e.Kind, e.Err} }

// Explain classifies an error from a client.
func Explain(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	e := &Error{Kind: fault.Transient, Err: err, Reason: ReasonOther}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		e.Reason, e.Unsent = ReasonConnection, op.Op == "dial" || op.Op == "proxyconnect"
	}
	switch {
	case errors.Is(err, context.Canceled):
		return &Error{Kind: fault.Cancelled, Err: err}
	case has[*tls.CertificateVerificationError](err):
		return &Error{Kind: fault.Failed, Unsent: true, Err: fault.Failed.Errorf("%w", err).
			WithHint("for a private certificate authority, name its certificate as the CA bundle or in SSL_CERT_FILE")}
	case has[*net.DNSError](err):
		e.Reason = ReasonDNS
	case isTimeout(err):
		e.Reason = ReasonTimeout
	case errors.Is(err, io.ErrUnexpectedEOF):
		e.Reason, e.Err = ReasonTruncated, errors.New("the response was cut off")
	case errors.Is(err, io.EOF):
		e.Reason, e.Err = ReasonConnection, errors.New("the server closed the connection without answering")
	}
	return e
}

func has[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func isTimeout(err error) bool {
	e, ok := errors.AsType[net.Error](err)
	return ok && e.Timeout()
}

// StatusError classifies a response that is not a success: 429 and 5xx are
// transient, 401 and 403 unauthorized, 404 and 410 missing, the rest failed.
func StatusError(resp *http.Response) *Error {
	status := resp.StatusCode
	e := &Error{Kind: fault.Failed, Status: status, Err: fmt.Errorf("HTTP %d %s", status, http.StatusText(status))}
	switch {
	case status == http.StatusTooManyRequests:
		e.Kind, e.Reason = fault.Transient, ReasonThrottled
	case status >= 500:
		e.Kind, e.Reason = fault.Transient, ReasonServer
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		e.Kind = fault.Unauthorized
	case status == http.StatusNotFound, status == http.StatusGone:
		e.Kind = fault.Missing
	}
	e.RetryAfter = retryAfter(resp.Header)
	return e
}

// retryAfter reads the Retry-After-Ms of model servers, or Retry-After as seconds or a date. It is 0 without one.
func retryAfter(header http.Header) time.Duration {
	for _, text := range []string{header.Get("Retry-After-Ms") + "ms", header.Get("Retry-After") + "s"} {
		if wait, err := time.ParseDuration(text); err == nil {
			return max(wait, 0)
		}
	}
	date, err := http.ParseTime(header.Get("Retry-After"))
	if err != nil {
		return 0
	}
	return max(time.Until(date), 0)
}

// Redact returns a URL as messages may show it: without user, password, query and fragment.
func Redact(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String()
}
