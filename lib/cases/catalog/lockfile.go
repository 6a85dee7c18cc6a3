package catalog

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"

	"bobr/lib/network"
)

// lockFile recognises dead lease holders on one machine. A holder locks the
// byte of an empty file that its token selects, and the kernel unlocks it when
// the process ends, however it ends. Byte 0 guards migrations.
type lockFile struct {
	path string // "" for a catalog in memory

	once sync.Once
	err  error
	// A description does not see its own locks, so holding and asking use two.
	holding, asking *os.File
}

func (l *lockFile) open() error {
	l.once.Do(func() {
		if l.holding, l.err = os.OpenFile(l.path, os.O_RDWR|os.O_CREATE, 0o666); l.err == nil {
			l.asking, l.err = os.Open(l.path)
		}
	})
	return l.err
}

func (l *lockFile) set(kind int16, offset int64) error {
	if l.path == "" {
		return nil
	}
	if err := l.open(); err != nil {
		return err
	}
	return unix.FcntlFlock(l.holding.Fd(), setDescriptionLock, &unix.Flock_t{Type: kind, Start: offset, Len: 1})
}

func offsetOf(token uuid.UUID) int64 { return int64(binary.BigEndian.Uint64(token[8:])>>2) + 1 }

func (l *lockFile) newToken() uuid.UUID        { return uuid.New() }
func (l *lockFile) hold(token uuid.UUID) error { return l.set(unix.F_WRLCK, offsetOf(token)) }
func (l *lockFile) drop(token uuid.UUID)       { _ = l.set(unix.F_UNLCK, offsetOf(token)) }

func (l *lockFile) gone(token uuid.UUID) bool {
	if l.path == "" || l.open() != nil {
		return false
	}
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: offsetOf(token), Len: 1}
	return unix.FcntlFlock(l.asking.Fd(), getDescriptionLock, &lock) == nil && lock.Type == unix.F_UNLCK
}

func (l *lockFile) present(*tx, uuid.UUID) (bool, error) { return true, nil }

func (l *lockFile) lockSchema(ctx context.Context) (unlock func(), err error) {
	return func() { _ = l.set(unix.F_UNLCK, 0) }, awaitLock(ctx, func() error { return l.set(unix.F_WRLCK, 0) })
}

// awaitLock polls, because a blocking lock could not be interrupted.
func awaitLock(ctx context.Context, try func() error) error {
	poll := network.Backoff{First: time.Millisecond, Limit: 20 * time.Millisecond}
	err := poll.Retry(ctx, try, func(err error) bool { return errors.Is(err, unix.EAGAIN) })
	if errors.Is(err, unix.EAGAIN) {
		return ctx.Err()
	}
	return err
}

func (l *lockFile) close() error {
	if l.asking == nil {
		return nil
	}
	return errors.Join(l.holding.Close(), l.asking.Close())
}
