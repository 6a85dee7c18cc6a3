package reader

import (
	"context"
	"sync"

	"bobr/lib/builds/repo/repoformat"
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
	byKey map[repoformat.Key]*lazy[T]
}

func (l *lazies[T]) of(key repoformat.Key) *lazy[T] {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byKey == nil {
		l.byKey = map[repoformat.Key]*lazy[T]{}
	}
	if l.byKey[key] == nil {
		l.byKey[key] = new(lazy[T])
	}
	return l.byKey[key]
}

func (l *lazies[T]) forget(key repoformat.Key) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.byKey, key)
}
