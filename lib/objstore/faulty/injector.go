// Package faulty counts the requests to object storage and makes chosen ones go
// wrong, for tests and benchmarks. One Injector works as an HTTP proxy in front
// of a server (Proxy) or around a driver in the same process (Wrap).
package faulty

import (
	"slices"
	"sync"
	"time"
)

// Fault is what happens to one request.
type Fault int

// The faults. Those about a body leave other requests than a successful GET alone.
const (
	None            Fault = iota
	Fail                  // HTTP 500, and nothing is applied
	Throttle              // HTTP 503 SlowDown, and nothing is applied
	Reset                 // the connection breaks, and nothing is applied
	Stall                 // no answer until the client gives up, and nothing is applied
	LoseReply             // the request is applied, and then the connection breaks
	Swallow               // a write is acknowledged but not applied
	IgnoreCondition       // If-None-Match and If-Match are dropped; a proxy needs a server that checks no signature
	CutBody               // the connection breaks halfway through the body
	StallBody             // the body stops halfway until the client gives up
	ShortBody             // a complete body that lacks its last byte
	LongBody              // a complete body with one more byte
	AlterBody             // one bit in the middle of the body is flipped
	NoLength              // the body's length is not announced
)

// Status is the fault of answering with that HTTP status, applying nothing.
func Status(code int) Fault { return Fault(code) }

func (f Fault) status() (status int, code string) {
	switch {
	case f == Fail:
		return 500, "InternalError"
	case f == Throttle:
		return 503, "SlowDown"
	case f >= 100:
		return int(f), "Injected"
	}
	return 0, ""
}

func (f Fault) touchesBody() bool { return f >= CutBody && f <= NoLength }

// damage returns what a client receives of body, and the length announced to it.
func (f Fault) damage(body []byte) (received []byte, announced int) {
	switch {
	case f == LongBody:
		body = append(body, '\n')
	case f == NoLength:
		return body, -1
	case len(body) == 0:
	case f == CutBody, f == StallBody:
		return body[:len(body)/2], len(body)
	case f == ShortBody:
		body = body[:len(body)-1]
	case f == AlterBody:
		body[len(body)/2] ^= 1
	}
	return body, len(body)
}

// Request is one request as it arrived.
type Request struct {
	N      int    // its place in order of arrival, from 1
	Method string // the HTTP method, or "LIST"
	Key    string // at a proxy, with the owner's prefix and without the bucket
}

// Injector decides the fate of each request. The zero Injector passes all of
// them on. It is safe for concurrent use.
type Injector struct {
	// Delay holds every request back. Set it before use.
	Delay time.Duration

	mu       sync.Mutex
	plan     func(Request) Fault
	requests []Request
}

// Plan forgets the requests so far and lets choose decide on those to come; nil
// means no faults. choose is called concurrently, and may block to pause a request.
func (in *Injector) Plan(choose func(Request) Fault) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.plan, in.requests = choose, nil
}

// At is a Plan in which only request n goes wrong.
func (in *Injector) At(n int, f Fault) { in.Sequence(append(make([]Fault, n-1), f)...) }

// Always is a Plan in which every request goes wrong.
func (in *Injector) Always(f Fault) { in.Plan(func(Request) Fault { return f }) }

// FailFrom is a Plan in which request n goes wrong in that way, and the connection breaks for every later one.
func (in *Injector) FailFrom(n int, f Fault) {
	in.Plan(func(r Request) Fault {
		switch {
		case r.N < n:
			return None
		case r.N == n:
			return f
		}
		return Reset
	})
}

// Sequence is a Plan that gives the first requests these faults, in order.
func (in *Injector) Sequence(faults ...Fault) {
	in.Plan(func(r Request) Fault {
		if r.N > len(faults) {
			return None
		}
		return faults[r.N-1]
	})
}

// Requests returns those since the last Plan.
func (in *Injector) Requests() []Request {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.requests)
}

// Count is the number of Requests with that method; "" counts all.
func (in *Injector) Count(method string) int {
	return len(slices.DeleteFunc(in.Requests(), func(r Request) bool { return method != "" && r.Method != method }))
}

func (in *Injector) arrive(method, key string) Fault {
	in.mu.Lock()
	request, plan := Request{len(in.requests) + 1, method, key}, in.plan
	in.requests = append(in.requests, request)
	in.mu.Unlock()
	time.Sleep(in.Delay)
	if plan == nil {
		return None
	}
	return plan(request)
}
