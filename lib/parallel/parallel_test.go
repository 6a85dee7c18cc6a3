package parallel_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"bobr/lib/parallel"
)

func TestNestedLoopsVisitEveryIndexOnce(t *testing.T) {
	const width, depth, leaves = 5, 5, 5 * 5 * 5 * 5 * 5
	visits := make([]atomic.Int32, leaves)
	group := parallel.New(t.Context())
	var descend func(level, index int) error
	descend = func(level, index int) error {
		if level == depth {
			visits[index].Add(1)
			return nil
		}
		return group.Each(width, func(i int) error { return descend(level+1, index*width+i) })
	}
	if err := descend(0, 0); err != nil {
		t.Fatal(err)
	}
	for i := range visits {
		if n := visits[i].Load(); n != 1 {
			t.Fatalf("index %d was visited %d times", i, n)
		}
	}
}

func TestCallsOverlap(t *testing.T) {
	var arrived sync.WaitGroup
	arrived.Add(3)
	err := parallel.Each(t.Context(), 3, func(int) error {
		arrived.Done()
		arrived.Wait() // returns only if all three run at once
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestAnErrorOrCancellationEndsTheLoop(t *testing.T) {
	const endless = 1 << 50
	broken := errors.New("broken")
	err := parallel.Each(t.Context(), endless, func(i int) error {
		if i == 10 {
			return broken
		}
		return nil
	})
	if !errors.Is(err, broken) {
		t.Errorf("got %v, want the call's error", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	if err := parallel.Each(ctx, endless, func(int) error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want cancellation", err)
	}
}

func TestInOrderKeepsTheOrderAcrossBatches(t *testing.T) {
	items := make([]int, 3000)
	for i := range items {
		items[i] = i
	}
	var got []int
	err := parallel.InOrder(t.Context(), items, func(i int) (int, error) { return i, nil }, func(i int) error {
		got = append(got, i)
		return nil
	})
	if err != nil || !slices.Equal(got, items) {
		t.Fatalf("got %d items, %v", len(got), err)
	}
}
