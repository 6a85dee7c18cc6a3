package model

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"bobr/lib/fault"
	"bobr/lib/network"
)

// action is what is done about a failed try.
type action int

const (
	retry    action = iota // try again, a few times
	slowDown               // cut the concurrency, and try again without limit
	refuse                 // make it the case's error, unless every case is refused alike
	failCase               // make it the case's error
	stopAll                // no call can succeed
)

// failure is a try that brought no reply. Its text holds no key.
type failure struct {
	err        error
	action     action
	status     int           // of the response, or 0
	retryAfter time.Duration // what the server asked for, or 0
	unsent     bool          // no connection was made
	timedOut   bool
}

// caseCodes are the codes of refusals that speak of one case's text.
var caseCodes = []string{"context_length_exceeded", "string_above_max_length", "content_filter", "content_policy_violation", "invalid_prompt"}

// responseFailure classifies a response that is no completion.
func (s *Server) responseFailure(response *http.Response, said complaint) *failure {
	status := response.StatusCode
	classified := network.StatusError(response)
	text := classified.Error()
	if message := s.quote(said.message); message != "" {
		text += ": " + message
	}
	stop := func(kind fault.Kind, hint string) *failure {
		return &failure{err: kind.Errorf("%s: %s", s.URL(), text).WithHint("%s", hint), action: stopAll, status: status}
	}
	f := &failure{err: errors.New(text), action: refuse, status: status, retryAfter: classified.RetryAfter}
	switch {
	case said.code == "insufficient_quota", status == http.StatusPaymentRequired:
		return stop(fault.Unauthorized, "the account has no credit left; add some, then run the same command again")
	case said.code == "invalid_api_key", classified.Kind == fault.Unauthorized:
		return stop(fault.Unauthorized, "check OPENAI_API_KEY, and that it may use this model")
	case said.code == "model_not_found", classified.Kind == fault.Missing, status == http.StatusMethodNotAllowed:
		return stop(fault.Missing, "check --model, and the base URL, which usually ends in /v1")
	case status == http.StatusTooManyRequests && strings.HasPrefix(said.message, "Request too large"):
		f.action = failCase // larger than a whole minute's allowance, so waiting cannot help
	case status == http.StatusTooManyRequests:
		f.action = slowDown
	case status == http.StatusRequestTimeout, status == http.StatusConflict, classified.Kind == fault.Transient:
		f.action = retry
	case slices.Contains(caseCodes, said.code), status == http.StatusRequestEntityTooLarge:
		f.action = failCase
	}
	return f
}

// transferFailure classifies an error of the connection.
func (s *Server) transferFailure(err error) *failure {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return &failure{err: fmt.Errorf("the response is longer than %d MiB", MaxReplyBytes>>20), action: refuse}
	}
	classified := network.Explain(err)
	text := s.quote(classified.Error())
	if _, plain := errors.AsType[tls.RecordHeaderError](err); plain {
		return &failure{err: fault.Invalid.Errorf("%s: %s", s.URL(), text).WithHint("that server does not speak HTTPS; try http:// in the base URL"), action: stopAll}
	}
	if !classified.Kind.Temporary() {
		return &failure{err: classified.Kind.Errorf("%s: %s", s.URL(), text).WithHint("%s", fault.HintOf(classified.Err)), action: stopAll}
	}
	return &failure{err: errors.New(text), action: retry, unsent: classified.Unsent}
}

// summary leaves out what the server said, which may quote the case.
func (f *failure) summary() string {
	if f.status != 0 {
		return fmt.Sprintf("HTTP %d", f.status)
	}
	return f.err.Error()
}
