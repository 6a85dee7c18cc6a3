package reader

import (
	"context"
	"errors"
	"testing"

	"bobr/lib/fault"
	"bobr/lib/network"
)

func TestOnlyTwoTimeoutsInARowGiveAServerUp(t *testing.T) {
	timeout := &network.Error{Kind: fault.Transient, Reason: network.ReasonTimeout, Err: errors.New("no data")}
	refusal := &network.Error{Kind: fault.Transient, Reason: network.ReasonServer, Err: errors.New("HTTP 500")}
	var p breaker
	// ends makes a request that ends so, once the requests in meanwhile have begun and ended.
	ends := func(outcome error, meanwhile ...error) error {
		return p.try(t.Context(), func(ctx context.Context) error {
			for _, other := range meanwhile {
				_ = p.try(ctx, func(context.Context) error { return other })
			}
			return outcome
		})
	}
	for i, err := range []error{
		ends(refusal), ends(refusal),
		ends(timeout, timeout), // under way together
		ends(timeout, nil),     // the server answered another
		ends(nil), ends(timeout),
	} {
		if errors.Is(err, fault.Timeout) {
			t.Fatalf("given up at request %d", i)
		}
	}
	for _, outcome := range []error{timeout, nil} {
		if err := ends(outcome); fault.KindOf(err) != fault.Timeout {
			t.Errorf("got %v", err)
		}
	}
}
