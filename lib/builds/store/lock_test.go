package store

import (
	"context"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

// While another exclusive locker has the turn, the gate is never shut, however many wait.
func TestOnlyOneWaiterWorksTheGate(t *testing.T) {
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
	isShut := func() (shut bool) {
		try, stop := context.WithCancel(ctx)
		defer stop()
		if passage, err := flock(try, st.AreaDir(Objects), unix.LOCK_SH, func() { shut = true; stop() }); err == nil {
			_ = passage.Close()
		}
		pause(ctx, gateShut/1000)
		return shut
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
