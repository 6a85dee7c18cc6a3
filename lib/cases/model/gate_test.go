package model

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestRatesSpaceTheCallsOut(t *testing.T) {
	for name, c := range map[string]struct {
		limits Limits
		want   time.Duration
	}{
		"requests": {Limits{Jobs: 4, RPM: 30}, 20 * time.Second},
		"tokens":   {Limits{Jobs: 4, TPM: 1000}, time.Minute}, // by the server's count, not the estimate
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, started := newGate(c.limits), time.Now()
				for range 11 {
					ticket, err := g.enter(t.Context(), 40)
					if err != nil {
						t.Fatal(err)
					}
					g.leave(ticket, &Usage{InputTokens: new(int64(60)), OutputTokens: new(int64(40))}, nil)
				}
				if took := time.Since(started); (took - c.want).Abs() > 100*time.Millisecond {
					t.Errorf("the eleventh call started after %v, want %v", took, c.want)
				}
			})
		})
	}
}

func TestTheWindowOpensForASlowModel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, started := newGate(Limits{Jobs: 64}), time.Now()
		for n := 1; n <= 64; n++ {
			if _, err := g.enter(t.Context(), 1); err != nil {
				t.Fatal(err)
			}
			want, checked := map[int]time.Duration{4: 0, 5: time.Second, 64: 4 * time.Second}[n]
			if took := time.Since(started); checked && took != want {
				t.Errorf("call %d started after %v, want %v", n, took, want)
			}
		}
	})
}

func TestEveryCallWaitsWhenTheServerAcceptsNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, started := newGate(Limits{Jobs: 64}), time.Now()
		ticket, _ := g.enter(t.Context(), 1)
		g.leave(ticket, nil, &failure{action: slowDown, retryAfter: time.Minute})
		if _, err := g.enter(t.Context(), 1); err != nil || time.Since(started) != time.Minute {
			t.Errorf("the next call started after %v: %v", time.Since(started), err)
		}
	})
}

func TestTheWindowFindsTheServersLimitAndRecovers(t *testing.T) {
	w, now := newWindow(128), time.Now()
	// round fills the window, and the server refuses what is above its limit.
	round := func(limit int) (accepted, refused int) {
		for size := w.size; size > limit; size-- {
			w.throttled(now, size-1)
			refused++
		}
		accepted = w.size
		for range accepted {
			w.replied(now)
		}
		return accepted, refused
	}
	for _, limit := range []int{24, 2} {
		accepted, refused := 0, 0
		for range 400 {
			a, r := round(limit)
			accepted, refused = accepted+a, refused+r
		}
		if accepted < 395*limit || refused*8 > accepted {
			t.Errorf("at a limit of %d: %d accepted, %d refused", limit, accepted, refused)
		}
	}
	for range 16 {
		round(1000)
	}
	if w.size != 128 {
		t.Errorf("16 rounds after the limit was lifted, the window is %d", w.size)
	}
}
