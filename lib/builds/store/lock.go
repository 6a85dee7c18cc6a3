package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"bobr/lib/fault"
	"bobr/lib/observe"
)

// The lock is a flock on the root directory, so it needs no file, works on a
// read-only or full disk, and dies with its process.
//
// Overlapping users could keep an exclusive locker out for ever. So they first
// pass a gate, a flock on objects/, which the exclusive locker shuts while the
// store drains. It does so only part of the time: a user may be waiting for a newcomer,
// as in a pipeline, and an hour's build must not hold up everybody else. Of several
// exclusive lockers only one cycles the gate, the holder of a flock on builds/.
const (
	gateShut = 2 * time.Second
	gateOpen = 8 * time.Second
)

func lock(ctx context.Context, root string, access Access) (*os.File, error) {
	gate := root + "/" + string(Objects)
	switch access {
	case Exclusive:
		return lockExclusive(ctx, root, gate)
	case ExclusiveIfIdle:
		return flock(ctx, root, unix.LOCK_EX, nil)
	}
	waiting := func() { observe.Infof(ctx, "waiting for maintenance of %s to end", root) }
	if pass, err := flock(ctx, gate, unix.LOCK_SH, waiting); err == nil {
		_ = pass.Close()
	}
	return flock(ctx, root, unix.LOCK_SH, waiting)
}

func lockExclusive(ctx context.Context, root, gate string) (*os.File, error) {
	locked, cancel := context.WithCancel(ctx)
	defer cancel()
	return flock(ctx, root, unix.LOCK_EX, func() {
		observe.Warnf(ctx, "waiting for other commands to finish with %s", root)
		go cycleGate(locked, root, gate)
	})
}

func cycleGate(ctx context.Context, root, gate string) {
	if turn, err := flock(ctx, root+"/"+string(Builds), unix.LOCK_EX, func() {}); err == nil {
		defer turn.Close()
	}
	for ctx.Err() == nil {
		if shut, err := flock(ctx, gate, unix.LOCK_EX, func() {}); err == nil {
			pause(ctx, gateShut)
			_ = shut.Close()
		}
		pause(ctx, gateOpen)
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// flock locks a directory, calling waiting first if that takes a wait. With a nil waiting, it is a fault.Busy instead.
func flock(ctx context.Context, dir string, how int, waiting func()) (*os.File, error) {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENOTDIR) {
		return nil, fault.Invalid.Errorf("%q is not a store: it is no directory", dir)
	} else if err != nil {
		return nil, &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	file := os.NewFile(uintptr(fd), dir)
	if unix.Flock(fd, how|unix.LOCK_NB) == nil {
		return file, nil
	}
	if waiting == nil {
		_ = file.Close()
		return nil, fault.Busy.Errorf("%q is in use", dir)
	}
	waiting()
	done := make(chan error, 1)
	go func() {
		err := error(unix.EINTR)
		for errors.Is(err, unix.EINTR) {
			err = unix.Flock(fd, how)
		}
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			return nil, errors.Join(&fs.PathError{Op: "lock", Path: dir, Err: err}, file.Close())
		}
		return file, nil
	case <-ctx.Done():
		go func() { // the system call cannot be cancelled, so let go when it returns
			<-done
			_ = file.Close()
		}()
		return nil, ctx.Err()
	}
}
