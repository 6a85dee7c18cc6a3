package publisher

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"bobr/lib/canon"
	"bobr/lib/fault"
	"bobr/lib/network"
	"bobr/lib/objstore"
	"bobr/lib/observe"
)

// A holder stops writing well before anyone may take its lock over, which
// leaves a request that is already under way ten minutes to land.
const (
	lockKey       = "ctl/lock"
	renewEvery    = time.Minute
	trustedFor    = 5 * time.Minute
	abandonedFrom = 15 * time.Minute
	releaseTime   = 30 * time.Second
)

// holder is the content of the lock.
type holder struct {
	Token   string `json:"token"`
	Command string `json:"command"`
	Host    string `json:"host"`
	Renewal int    `json:"renewal,omitempty"` // makes each version's ETag differ
	PID     int    `json:"pid,omitempty"`
	PIDsOf  string `json:"pids_of,omitempty"` // the boot and namespace in which PID means something
}

// lock keeps publish and gc apart. A nil lock is always held: see Options.AssumeSingleWriter.
type lock struct {
	repo   *Repository
	holder holder
	etag   string

	mu      sync.Mutex
	renewed time.Time // from before the request
}

// locked runs work under the lock. Work must call held before each write.
func (r *Repository) locked(ctx context.Context, command string, work func(*lock) error) error {
	honoured, err := r.probe(ctx)
	if err != nil {
		return err
	}
	if !honoured {
		return work(nil)
	}
	host, _ := os.Hostname()
	l := &lock{repo: r, holder: holder{
		Token: rand.Text(), Command: command, Host: strings.ToValidUTF8(host, "?"), PID: os.Getpid(), PIDsOf: pidSpace(),
	}}
	// A lock written for a caller that has stopped listening would never be released.
	steady := context.WithoutCancel(ctx)
	if err := l.write(steady); err != nil {
		return err
	}
	renewing, stop := context.WithCancel(steady)
	var renewer sync.WaitGroup
	renewer.Go(func() {
		for network.Sleep(renewing, renewEvery) == nil {
			if errors.Is(l.write(steady), fault.Busy) {
				return
			}
		}
	})
	defer l.release(steady)
	defer renewer.Wait()
	defer stop()
	return work(l)
}

// write creates or renews the lock.
func (l *lock) write(ctx context.Context) error {
	for range 4 {
		started := l.repo.now()
		l.holder.Renewal++
		var etag string
		err := l.repo.retrying(ctx, func() (err error) {
			condition := objstore.PutOptions{IfAbsent: l.etag == "", IfMatch: l.etag}
			etag, err = l.repo.put(ctx, lockKey, objstore.Bytes(canon.MustMarshal(l.holder)), condition)
			return err
		})
		if err == nil {
			l.etag = etag
			l.setRenewed(started)
		}
		if !errors.Is(err, fault.Conflict) {
			return err
		}
		if l.etag, err = l.replaceable(ctx); err != nil {
			return err
		}
	}
	return fault.Busy.Errorf("the repository's lock keeps changing hands").WithHint("run the command again")
}

// replaceable returns the ETag of the lock that is in the way, "" if it has gone, or why it must stay.
func (l *lock) replaceable(ctx context.Context) (etag string, err error) {
	data, found, err := l.repo.at.Load(ctx, l.repo.network, lockKey, 1<<16)
	if err != nil && !errors.Is(err, fault.Missing) {
		return "", err
	}
	var other holder
	if value, err := canon.Parse(data); err == nil {
		_ = value.DecodeKnown(&other) // an unreadable lock is still a lock
	}
	switch {
	case other.Token == l.holder.Token: // our own write, whose reply was lost
		return found.ETag, nil
	case !l.renewed.IsZero():
		l.setRenewed(time.Time{})
		return "", errLockLost()
	case err != nil:
		return "", nil
	case found.Now.Sub(found.Modified) > abandonedFrom, l.repo.at.URL.Scheme == "file" && other.isDead():
		observe.Warnf(ctx, "taking over the lock that %q on %q left behind", other.Command, other.Host)
		return found.ETag, nil
	}
	return "", fault.Busy.Errorf("the repository is locked by %q on %q", other.Command, other.Host).
		WithHint("run the command again; if that one has died, its lock ends at %s", found.Modified.Add(abandonedFrom).UTC().Format(time.RFC3339))
}

func (l *lock) setRenewed(when time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewed = when
}

// held fails once the lock may be about to pass to another.
func (l *lock) held() error {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	// The monotonic clock stands still while a laptop sleeps, and the wall clock can be set back.
	now := l.repo.now()
	if max(now.Sub(l.renewed), now.Round(0).Sub(l.renewed)) > trustedFor {
		return errLockLost()
	}
	return nil
}

func errLockLost() error {
	return fault.Busy.Errorf("the repository's lock could not be renewed in time").WithHint("run the command again")
}

func (l *lock) release(ctx context.Context) {
	if l.held() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, releaseTime)
	defer cancel()
	err := l.repo.retrying(ctx, func() error {
		// After a lost reply the key may already be another's lock.
		current, err := l.repo.store.Get(ctx, lockKey, objstore.GetOptions{})
		if err != nil {
			return err
		}
		defer current.Body.Close()
		if text, err := io.ReadAll(io.LimitReader(current.Body, 1<<16)); err != nil || !strings.Contains(string(text), l.holder.Token) {
			return err
		}
		return l.repo.store.Delete(ctx, lockKey)
	})
	if err != nil && !errors.Is(err, fault.Missing) {
		observe.Warnf(ctx, "the repository stays locked for %v: %v", abandonedFrom, err)
	}
}

// isDead is certain or false. It settles the matter only in a directory, where
// a dead process has no write still on its way.
func (h holder) isDead() bool {
	return h.PID > 0 && h.PIDsOf != "" && h.PIDsOf == pidSpace() && errors.Is(syscall.Kill(h.PID, 0), syscall.ESRCH)
}

func pidSpace() string {
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, namespaceErr := os.Readlink("/proc/self/ns/pid")
	if bootErr != nil || namespaceErr != nil {
		return ""
	}
	return strings.TrimSpace(string(boot)) + " " + namespace
}
