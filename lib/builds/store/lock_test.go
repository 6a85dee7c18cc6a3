package store

import (
	"context"
	"errors"
	"sync"
	"testing"

	"bobr/lib/fault"

	"golang.org/x/sys/unix"
)

// While another exclusive locker has the turn, the gate is never shut, however many wait.
func TestOnlyOneWaiterCyclesTheGate(t *testing.T) {
	st, err := Open(t.Context(), t.TempDir(), ReadWrite)
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()
	turn, err := flock(t.Context(), st.AreaDir(Builds), unix.LOCK_EX, func() {})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var waiters sync.WaitGroup
	defer waiters.Wait()
	defer cancel()
	for range 12 {
		waiters.Go(func() { _, _ = Open(ctx, st.Dir(), Exclusive) })
	}
	if _, err := Open(ctx, st.Dir(), ExclusiveIfIdle); !errors.Is(err, fault.Busy) {
		t.Errorf("a store in use: %v", err)
	}
	isShut := func() bool {
		pause(ctx, gateShut/1000)
		pass, err := flock(ctx, st.AreaDir(Objects), unix.LOCK_SH, nil)
		_ = pass.Close()
		return err != nil
	}
	for range 100 {
		if isShut() {
			t.Fatal("a waiter shut the gate out of turn")
		}
	}
	_ = turn.Close()
	for !isShut() { // the next waiter takes over
		continue
	}
}
