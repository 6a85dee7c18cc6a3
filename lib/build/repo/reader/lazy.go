package reader

import (
	"context"
	"sync"

	"bobr/lib/build/repo/format"
)

// lazy computes a value once. A failure is remembered too, unless its caller had given up.
type lazy[T any] struct {
	mu    sync.Mutex
	done  bool
	value T
	err   error
}

func (l *lazy[T]) get(ctx context.Context, compute func() (T, error)) (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.done {
		l.value, l.err = compute()
		l.done = l.err == nil || ctx.Err() == nil
	}
	return l.value, l.err
}

func (l *lazy[T]) peek() T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.value
}

// lazies holds a lazy value for each key.
type lazies[T any] struct {
	mu    sync.Mutex
	byKey map[format.Key]*lazy[T]
}

func (l *lazies[T]) of(key format.Key) *lazy[T] {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byKey == nil {
		l.byKey = map[format.Key]*lazy[T]{}
	}
	if l.byKey[key] == nil {
		l.byKey[key] = new(lazy[T])
	}
	return l.byKey[key]
}

func (l *lazies[T]) forget(key format.Key) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.byKey, key)
}
