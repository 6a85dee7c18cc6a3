package network

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestBackoffDoublesUpToItsLimit(t *testing.T) {
	backoff := Backoff{First: time.Second, Limit: 5 * time.Second}
	for range 2 {
		for _, least := range []time.Duration{1, 2, 4, 5, 5} {
			if pause := backoff.Next(nil); pause < least*time.Second || pause > least*time.Second*3/2 {
				t.Errorf("got %v, want %d seconds and up to half more", pause, least)
			}
		}
		backoff.Reset()
	}
}

func TestRetryEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		backoff := Backoff{First: time.Second, Limit: time.Second}
		for _, last := range []error{nil, io.ErrClosedPipe, io.EOF} { // success, a final error, the deadline
			tries := 0
			err := backoff.Retry(ctx, func() error {
				tries++
				if tries < 3 {
					return io.EOF
				}
				return last
			}, func(err error) bool { return errors.Is(err, io.EOF) })
			if !errors.Is(err, last) || (tries == 3) == errors.Is(last, io.EOF) {
				t.Errorf("got %v after %d tries, want %v", err, tries, last)
			}
		}
	})
}
