package network

import (
	"context"
	"errors"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"bobr/lib/fault"
	"bobr/lib/parallel"
)

func status(code int, retryAfter string) error {
	return StatusError(&http.Response{StatusCode: code, Header: http.Header{"Retry-After": {retryAfter}}})
}

func TestPausesDoubleAndHonourRetryAfter(t *testing.T) {
	for retryAfter, seconds := range map[string][]time.Duration{
		"": {1, 2, 4}, "3": {3, 3, 4}, "9999": {30, 30, 30}, "-1": {1, 2, 4},
	} {
		synctest.Test(t, func(t *testing.T) {
			var times []time.Time
			err := NewPool(parallel.Limits{}).Do(t.Context(), "host", func() error {
				times = append(times, time.Now())
				return status(503, retryAfter)
			})
			if !errors.Is(err, fault.Transient) || len(times) != 4 {
				t.Fatalf("%d tries: %v", len(times), err)
			}
			for i, least := range seconds {
				if pause := times[i+1].Sub(times[i]); pause < least*time.Second || pause > least*time.Second*3/2 {
					t.Errorf("Retry-After %q: pause %d is %v", retryAfter, i+1, pause)
				}
			}
		})
	}
}

func TestLocalFailureTriesNoOtherMirror(t *testing.T) {
	errs := NewPool(parallel.Limits{}).First(t.Context(), []string{"a", "b", "c"}, func(i int) error {
		return []error{status(403, ""), os.ErrClosed, nil}[i]
	})
	if len(errs) != 3 || !errors.Is(errs[0], fault.Unauthorized) || !errors.Is(errs[1], os.ErrClosed) {
		t.Errorf("got %v", errs)
	}
}

func TestPermits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool(parallel.Limits{PerHostDefault: 2, PerHost: map[string]int{"Narrow": 1}, MaxConnections: 4})
		ctx, cancel := context.WithCancel(t.Context())
		var transfers sync.WaitGroup
		for _, c := range []struct {
			host string
			want int64
		}{{"narrow", 1}, {"usual", 2}, {"last", 1}} {
			var running atomic.Int64
			for range 5 {
				transfers.Go(func() {
					_ = pool.Hold(ctx, c.host, func() error {
						running.Add(1)
						<-ctx.Done()
						return nil
					})
				})
			}
			synctest.Wait()
			if running.Load() != c.want {
				t.Errorf("%d transfers from %s, want %d", running.Load(), c.host, c.want)
			}
		}
		cancel()
		transfers.Wait()
	})
}

func TestPauseHoldsNoPermitAndEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, start := NewPool(parallel.Limits{MaxConnections: 1}), time.Now()
		ctx, cancel := context.WithCancel(t.Context())
		result := make(chan error)
		go func() { result <- pool.Do(ctx, "host", func() error { return status(429, "") }) }()
		synctest.Wait()
		err := pool.Hold(t.Context(), "host", func() error {
			cancel()
			return <-result
		})
		if fault.KindOf(err) != fault.Cancelled || time.Since(start) > 0 {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}
