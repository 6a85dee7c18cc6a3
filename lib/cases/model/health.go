package model

import (
	"sync"

	"bobr/lib/fault"
)

const (
	// firstCases is how many cases must be refused alike for the request itself to count as wrong.
	firstCases = 8
	// outageCases is how many cases must fail, with no reply between them, for the server to count as down.
	outageCases = 16
)

// health tells the fault of one case from a fault that every case will meet.
type health struct {
	mu      sync.Mutex
	changed *sync.Cond

	cases   int  // begun so far
	active  int  // begun, and neither ended nor held back
	replied bool // some call has succeeded
	streak  int  // cases that began to fail since the last reply

	decided  bool   // whether the first cases were all refused alike is known
	refusal  string // what the refusals so far said
	refusals int    // among the first cases
	verdict  error  // set if they were
}

func newHealth() *health {
	h := &health{}
	h.changed = sync.NewCond(&h.mu)
	return h
}

// begin numbers a case, from 1. The caller must call end.
func (h *health) begin() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.cases++
	h.active++
	return h.cases
}

func (h *health) end() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.active--
	h.changed.Broadcast()
}

func (h *health) succeeded() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.replied, h.decided, h.streak = true, true, 0
}

// failing records the first failed try of a case.
func (h *health) failing() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.streak++
}

func (h *health) status() (replied, down bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.replied, h.streak >= outageCases
}

// refused returns an error if the first cases were all refused with these words. Until that is known it
// holds the case back while others are under way, so that a wrong parameter turns no case into an error.
func (h *health) refused(number int, cause error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.decided && number <= firstCases {
		h.decided = h.refusals > 0 && h.refusal != cause.Error()
		h.refusal = cause.Error()
		h.refusals++
	}
	if !h.decided && h.refusals == firstCases {
		h.decided = true
		h.verdict = fault.Failed.Errorf("the first %d cases all failed alike: %w", firstCases, cause).
			WithHint("check --model, --param and the base URL; --dry-run prints the requests")
	}
	h.active--
	h.changed.Broadcast()
	for !h.decided && h.active > 0 {
		h.changed.Wait()
	}
	h.active++
	return h.verdict
}
