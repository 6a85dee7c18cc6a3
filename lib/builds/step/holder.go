package step

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/trace"
	"bobr/lib/durable"
)

// holder is a private directory that has the old version of one output while a step is at work on it.
// Its name follows from the output's path, and it is locked. So two steps with one output
// take turns, and a holder that is found unlocked was left by a process that died.
type holder struct {
	dir       string
	lock      *os.File
	abandoned bool
}

func (h *holder) old() string     { return h.dir + "/old" }
func (h *holder) cleared() string { return h.dir + "/cleared" }

// newHolder prefers the home, where the command does not come across it. The output's directory must exist.
func newHolder(ctx context.Context, home, output string) (*holder, error) {
	parent, err := filepath.Abs(filepath.Dir(output))
	if err != nil {
		return nil, err
	}
	parent = trace.RealPath(parent)
	name := fmt.Sprintf("%.12x", sha256.Sum256([]byte(filepath.Join(parent, filepath.Base(output)))))
	if trace.Active() { // the step around this one may hold the same output
		return lockHolder(ctx, durable.TempPath(parent))
	}
	if inHome := filepath.Join(home, "outputs"); home != "" && durable.MakeRoot(inHome, 0o700) == nil && canRename(parent, inHome) {
		if h, err := lockHolder(ctx, filepath.Join(inHome, name)); err == nil || ctx.Err() != nil {
			return h, err
		}
	}
	return lockHolder(ctx, filepath.Join(parent, durable.TempPrefix+name))
}

// canRename asks the kernel, which compares the mounts before it looks for the entry.
func canRename(fromDir, toDir string) bool {
	return errors.Is(durable.Replace(durable.TempPath(fromDir), durable.TempPath(toDir)), fs.ErrNotExist)
}

func lockHolder(ctx context.Context, dir string) (*holder, error) {
	for ctx.Err() == nil {
		err := os.Mkdir(dir, 0o700)
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		h := &holder{dir: dir}
		locked, err := h.tryLock()
		if err != nil {
			return nil, err
		}
		if locked {
			names, _ := h.lock.Readdirnames(1)
			h.abandoned = len(names) > 0
			return h, nil
		}
		time.Sleep(10 * time.Millisecond)
	}
	return nil, ctx.Err()
}

// tryLock reports false if another process has the holder, or has just removed it.
func (h *holder) tryLock() (locked bool, err error) {
	if h.lock, err = os.Open(h.dir); err != nil {
		return false, disk.IgnoreAbsent(err)
	}
	busy := errors.Is(unix.Flock(int(h.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) // a file system may have no locks
	opened, openedErr := h.lock.Stat()
	named, namedErr := os.Lstat(h.dir)
	if busy || openedErr != nil || namedErr != nil || !os.SameFile(opened, named) {
		h.unlock()
		return false, nil
	}
	return true, nil
}

// noteCleared records that nothing of the user's is at the output's path.
func (h *holder) noteCleared() error { return os.WriteFile(h.cleared(), nil, 0o600) }

func (h *holder) wasCleared() bool { return look(h.cleared()).Kind != 0 }

func (h *holder) empty() error {
	return errors.Join(disk.RemoveAll(h.cleared()), disk.RemoveAll(h.old()))
}

func (h *holder) unlock() { _ = h.lock.Close() }

func (h *holder) remove() error {
	defer h.unlock()
	if err := h.empty(); err != nil {
		return err
	}
	return os.Remove(h.dir)
}
