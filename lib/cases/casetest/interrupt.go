package casetest

import (
	"testing"

	"bobr/lib/objstore/faulty"
	"bobr/lib/testkit"
)

// Interruption arranges for step n of a process to fail, with all later ones, and returns a way to ask whether it did.
type Interruption func(p *Process, n int) (happened func() bool)

func atRequest(how faulty.Fault) Interruption {
	return func(p *Process, n int) func() bool {
		p.Requests.FailFrom(n, how)
		return func() bool { return p.Requests.Count("") >= n }
	}
}

func atOperation(loseReply bool) Interruption {
	return func(p *Process, n int) func() bool {
		return Outage{At: n, LoseReply: loseReply, Lasting: true}.Apply(p.Catalog)
	}
}

// Sweep calls try, on each backend, for each way to interrupt a process at step 1, 2 and so on, until it
// reports that the process had no such step. Outside a soak, each way takes only every seventh step.
func Sweep(t *testing.T, try func(t *testing.T, env *Env, interrupt func(*Process) func() bool) (happened bool)) {
	stride := 7
	if testkit.Soak() {
		stride = 1
	}
	for i, way := range []struct {
		name      string
		interrupt Interruption
	}{
		{"request fails", atRequest(faulty.Reset)},
		{"request loses its reply", atRequest(faulty.LoseReply)},
		{"process dies before a commit", atOperation(false)},
		{"process dies just after a commit", atOperation(true)},
	} {
		t.Run(way.name, func(t *testing.T) {
			Each(t, func(t *testing.T, env *Env) {
				n := 1 + 2*i%stride
				for try(t, env, func(p *Process) func() bool { return way.interrupt(p, n) }) {
					n += stride
				}
				t.Logf("about %d steps", n)
				if n < 8 {
					t.Fatal("too few steps were found")
				}
			})
		})
	}
}
