// Package model asks an OpenAI-compatible chat server about cases: it makes the requests, paces and
// retries the calls, and accounts for what they cost.
package model

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"bobr/lib/canon"
	"bobr/lib/fault"
	"bobr/lib/network"
	"bobr/lib/observe"
)

const (
	connectTimeout = 10 * time.Second
	maxRetryAfter  = 10 * time.Minute
	// fewRetries is the most for a call that timed out, since each try may be billed, and for a
	// server that has never been reached, since its address is probably wrong.
	fewRetries = 2
	// throttleWarnAfter is how long a call is throttled before the user is told, and how often.
	throttleWarnAfter = 30 * time.Second
	// Only largeReplies responses above usualReplyBytes are read at once, which bounds memory.
	usualReplyBytes = 256 << 10
	largeReplies    = 4
)

// Limits bound the calls of a client.
type Limits struct {
	Jobs     int           // the most calls at once; at least 1
	RPM, TPM int           // requests and tokens a minute; 0 for no limit
	Retries  int           // further tries after a failure other than throttling
	Timeout  time.Duration // for one try
	Price    *Price        // nil to take the cost that the server reports, if any
	MaxCost  float64       // in dollars; 0 for no limit
	Ledger   Ledger        // nil if only this client's calls count towards MaxCost
}

// A Ledger adds up the dollars of all the processes that share a MaxCost.
type Ledger interface {
	Add(dollars float64) error
	Total() float64
}

// Client calls one server. It is safe for concurrent use.
type Client struct {
	server   *Server
	limits   Limits
	api      openai.Client
	gate     *gate
	health   *health
	large    chan struct{} // a place for each large reply that is being read
	warnedAt atomic.Int64  // of throttling, in Unix seconds
}

// NewClient connects to nothing until the first call.
func NewClient(server *Server, limits Limits) *Client {
	transport := network.NewClient(network.Options{
		Connect: connectTimeout,
		Stall:   2 * limits.Timeout, // the deadline of a try comes first
		Follow: func(next *http.Request) error {
			if next.URL.Scheme != server.base.Scheme || next.URL.Host != server.base.Host {
				return fault.Failed.Errorf("redirected to another server, %s", network.Redact(next.URL)).
					WithHint("the key and the cases go only to the base URL; if you trust that server, name it there")
			}
			return nil
		},
	})
	// openai.NewClient would add keys and headers from the environment, which NewServer has not checked.
	api := openai.Client{Options: []option.RequestOption{
		option.WithBaseURL(server.base.String()),
		option.WithAPIKey(server.key),
		option.WithHTTPClient(transport),
		option.WithMaxRetries(0),
		option.WithMiddleware(limitBody),
	}}
	return &Client{server: server, limits: limits, api: api, gate: newGate(limits), health: newHealth(), large: make(chan struct{}, largeReplies)}
}

func limitBody(request *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	response, err := next(request)
	if err != nil {
		return nil, err
	}
	limit := int64(MaxReplyBytes)
	if response.StatusCode >= http.StatusBadRequest {
		limit = usualReplyBytes // the library reads a refusal whole
	}
	response.Body = http.MaxBytesReader(nil, response.Body, limit)
	return response, nil
}

func newBackoff() network.Backoff {
	return network.Backoff{First: 250 * time.Millisecond, Limit: 10 * time.Second}
}

// pause is what the server asked for, or else the next of a back-off.
func (f *failure) pause(backoff *network.Backoff) time.Duration {
	if f.retryAfter > 0 {
		return min(f.retryAfter, maxRetryAfter)
	}
	return backoff.Next(nil)
}

// Complete sends a request until it has an outcome for the case, which may be Reply.Err. An error means
// that the case has none, and that no further call should be made. The end of ctx prevents further
// tries, but not the reply to one that was sent, which is paid for.
func (c *Client) Complete(ctx context.Context, request canon.Value) (Reply, error) {
	number := c.health.begin()
	defer c.health.end()
	backoff, started := newBackoff(), time.Now()
	for failures := 0; ; {
		t, err := c.gate.enter(ctx, len(request))
		if err != nil {
			return Reply{}, err
		}
		reply, f := c.try(ctx, request)
		c.gate.leave(t, reply.Usage, f)
		if f == nil {
			c.health.succeeded()
			return reply, nil
		}
		switch f.action {
		case stopAll:
			return Reply{}, f.err
		case failCase:
			return Reply{Err: f.err}, nil
		case refuse:
			return Reply{Err: f.err}, c.health.refused(number, f.err)
		case slowDown:
			observe.Count(ctx, "throttled", 1)
			c.warnOfThrottling(ctx, started, f)
		case retry:
			failures++
			if failures == 1 {
				c.health.failing()
			}
			if failures > c.retries(f) {
				return c.giveUp(f, failures)
			}
			observe.Count(ctx, "retries", 1)
		}
		if err := network.Sleep(ctx, f.pause(&backoff)); err != nil {
			return Reply{}, err
		}
	}
}

func (c *Client) retries(f *failure) int {
	if replied, _ := c.health.status(); f.timedOut || f.unsent && !replied {
		return min(c.limits.Retries, fewRetries)
	}
	return c.limits.Retries
}

// giveUp blames the case for its last failure, unless the server is down.
func (c *Client) giveUp(f *failure, tries int) (Reply, error) {
	err := f.err
	if tries > 1 {
		err = fmt.Errorf("%w (tried %d times)", f.err, tries)
	}
	if _, down := c.health.status(); down || f.unsent {
		return Reply{}, fault.Transient.Errorf("%s: %w", c.server.URL(), err).
			WithHint("check the base URL and that the server is up, then run the same command again")
	}
	return Reply{Err: err}, nil
}

func (c *Client) warnOfThrottling(ctx context.Context, since time.Time, f *failure) {
	last, now := c.warnedAt.Load(), time.Now()
	long := now.Sub(since)+f.retryAfter >= throttleWarnAfter
	if long && now.Sub(time.Unix(last, 0)) >= throttleWarnAfter && c.warnedAt.CompareAndSwap(last, now.Unix()) {
		observe.Warnf(ctx, "the server is throttling, so calls wait: %v", f.err)
	}
}

// try makes one call, and returns either its reply or its failure.
func (c *Client) try(ctx context.Context, request canon.Value) (Reply, *failure) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.limits.Timeout)
	defer cancel()
	started := time.Now()
	reply, f := c.post(ctx, request)
	latency := time.Since(started).Milliseconds()
	observe.Count(ctx, "calls", 1)
	if f != nil && ctx.Err() != nil {
		f = &failure{err: fmt.Errorf("no reply within --timeout %v", c.limits.Timeout), action: retry, timedOut: true}
	}
	if f != nil {
		observe.Tracef(ctx, "POST %s: failed after %d ms: %s", c.server.URL(), latency, f.summary())
		return Reply{}, f
	}
	if observe.Enabled(ctx, observe.Trace) {
		observe.Tracef(ctx, "POST %s: answered in %d ms", c.server.URL(), latency)
	}
	reply.Usage.LatencyMS = latency
	if c.limits.Price != nil {
		reply.Usage.Cost = c.limits.Price.cost(reply.Usage)
	}
	observe.Count(ctx, "input_tokens", valueOf(reply.Usage.InputTokens))
	observe.Count(ctx, "output_tokens", valueOf(reply.Usage.OutputTokens))
	return reply, nil
}

func (c *Client) post(ctx context.Context, request canon.Value) (Reply, *failure) {
	var response *http.Response
	err := c.api.Post(ctx, completionsPath, []byte(request), &response)
	if response == nil || err != nil && response.StatusCode < http.StatusBadRequest {
		return Reply{}, c.server.transferFailure(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, usualReplyBytes))
	if len(body) == usualReplyBytes {
		c.large <- struct{}{}
		defer func() { <-c.large }()
		body, err = io.ReadAll(io.MultiReader(bytes.NewReader(body), response.Body))
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return Reply{}, c.server.responseFailure(response, parseComplaint(body)) // the status counts even without a body
	}
	if err != nil {
		return Reply{}, c.server.transferFailure(err)
	}
	reply, err := c.server.parseReply(body)
	if err == nil {
		return reply, nil
	}
	if errors.Is(err, errBrokenJSON) {
		return Reply{}, &failure{err: err, action: retry}
	}
	said := parseComplaint(body)
	if said.status >= http.StatusBadRequest {
		response.StatusCode = said.status
	} else {
		said.message = strings.TrimSuffix(err.Error()+": "+said.message, ": ")
	}
	return Reply{}, c.server.responseFailure(response, said)
}
