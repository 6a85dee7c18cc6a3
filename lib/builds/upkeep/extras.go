package upkeep

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/durable"
)

const (
	// historyAge is how long history refs, run logs and what was set aside are kept.
	historyAge = 30 * 24 * time.Hour
	// claimAge is how long a driver may take between claiming a run and starting
	// it, or ending it and writing its last note. It holds no lock meanwhile.
	claimAge = time.Hour
)

func (c *collector) retention() time.Duration {
	if c.OlderThan != nil {
		return min(*c.OlderThan, historyAge)
	}
	return historyAge
}

// modified returns the mtime of the entry at a path in the store; if that cannot be had, a time to come.
func (c *collector) modified(path string) int64 {
	stat, err := disk.At(c.store.Dir() + "/" + path).Stat()
	if err != nil {
		return c.now.UnixNano() + 1
	}
	return stat.Mtime
}

func (c *collector) isOld(path string, age time.Duration) bool {
	return c.isIdle(c.modified(path), age)
}

func isTemporary(name string) bool { return strings.HasPrefix(name, durable.TempPrefix) }

// mayRemove is false for another user's directory, as a shared store has them.
func mayRemove(path string) bool {
	stat, err := disk.At(path).Stat()
	if err != nil || stat.Kind != object.Dir || int(stat.UID) == os.Geteuid() {
		return true
	}
	return !errors.Is(unix.Access(path, unix.W_OK), fs.ErrPermission)
}

// namesIn lists an area. One that is closed to this user, or is somebody's file, is empty.
func (c *collector) namesIn(area store.Area) []string {
	names, err := c.store.AllNames(area)
	if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, unix.ENOTDIR) {
		c.err = cmp.Or(c.err, err)
	}
	return names
}

// planScratch takes temporary entries and scratch directories; with the store locked, all are dead.
// A store may have been made in a directory that had a work, logs or damaged of its own,
// so only what bobr can have put there goes, and only that counts towards the size.
func (c *collector) planScratch() error {
	for _, area := range slices.Concat(store.Areas(), store.OtherAreas(), []store.Area{"."}) {
		for _, name := range c.namesIn(area) {
			path := within(area, name)
			switch {
			case isTemporary(name), area == store.Work && c.isDeadScratch(name):
				if mayRemove(c.store.In(area, name)) {
					c.take(&c.plan.junk, path)
				}
			case c.isForeign(area, name):
				c.disown(path)
			}
		}
	}
	for _, path := range c.temps {
		c.take(&c.plan.junk, path)
	}
	c.result.Scratch = len(c.plan.junk)
	return nil
}

// disown leaves an entry alone, and counts it neither as used nor as freed.
func (c *collector) disown(path string) {
	was := c.ledger.DiskBytes
	c.release(path)
	c.before.DiskBytes -= was - c.ledger.DiskBytes
}

func (c *collector) isDeadScratch(run string) bool {
	return c.hasStarted(run) || (store.IsRunID(run) && c.isOld(within(store.Work, run), claimAge))
}

func (c *collector) isForeign(area store.Area, name string) bool {
	switch area {
	case store.Work, store.Logs:
		return !store.IsRunID(name) && !c.hasStarted(name)
	case store.Damaged:
		return !store.IsAsideName(name)
	default:
		return false
	}
}

func (c *collector) hasStarted(run string) bool {
	_, err := disk.At(c.store.In(store.Logs, run+"/events.jsonl")).Stat()
	return err == nil
}

// extra is a log or a cache: nothing refers to it, and it goes whole.
type extra struct {
	path    string
	lastUse int64
	expired bool // it goes whatever the size
	counter *int // in the result, or nil
}

func (c *collector) takeExtra(e extra) {
	c.take(&c.plan.junk, e.path)
	if e.counter != nil {
		*e.counter++
	}
}

// listExtras returns the logs and the caches that may go, each oldest first.
func (c *collector) listExtras() (logs, caches []extra) {
	each := func(area store.Area, visit func(name, path string)) {
		for _, name := range c.namesIn(area) {
			if !store.IsTemporary(area, name) && !c.isForeign(area, name) && mayRemove(c.store.In(area, name)) {
				visit(name, within(area, name))
			}
		}
	}
	each(store.Logs, func(run, path string) {
		if c.isOld(path, claimAge) || c.hasEnded(run) {
			logs = append(logs, extra{path, c.modified(path), c.isOld(path, max(c.retention(), claimAge)), &c.result.Runs})
		}
	})
	each(store.Damaged, func(_, path string) {
		if !c.spareDamaged {
			logs = append(logs, extra{path, c.modified(path), c.isOld(path, historyAge), &c.result.Scratch})
		}
	})
	each(store.Explain, func(name, path string) {
		if strings.HasSuffix(name, ".jsonl") {
			logs = append(logs, extra{path: path, lastUse: c.modified(path)})
		}
	})
	each(store.CacheNotes, func(name, path string) {
		if strings.HasPrefix(name, "runs") {
			logs = append(logs, extra{path: path, lastUse: c.modified(path)})
		}
	})
	each(store.CommandCache, func(_, path string) { caches = append(caches, c.cache(path, &c.result.Caches)) })
	// A repository's master stays: by it a reader refuses a rollback.
	each(store.RepositoryCache+"/repositories", func(_, path string) { caches = append(caches, c.cache(path+"/metadata", nil)) })
	if c.Hashes != "" {
		each(c.Hashes, func(_, path string) { caches = append(caches, extra{path: path, lastUse: c.modified(path)}) })
	}
	return c.idleOnes(logs), c.idleOnes(caches)
}

// hasEnded reports whether nothing will be added to a run's log. With the store locked
// no realiser is running, but a driver writes its last note afterwards.
func (c *collector) hasEnded(run string) bool {
	notes, _ := os.ReadFile(c.store.In(store.Logs, run+"/context.json"))
	return c.hasStarted(run) && !strings.Contains(string(notes), `"outcome":"running"`)
}

// cache takes the last change in a cache directory for its last use.
func (c *collector) cache(path string, counter *int) extra {
	e := extra{path: path, counter: counter}
	var mu sync.Mutex
	err := statAll(c.ctx, c.store.Dir()+"/"+path, func(stat disk.Stat) {
		mu.Lock()
		defer mu.Unlock()
		e.lastUse = max(e.lastUse, stat.Ctime)
	})
	if err != nil { // it is not ours to remove
		e.lastUse = c.now.UnixNano() + 1
	}
	e.expired = c.OlderThan != nil && c.isIdle(e.lastUse, *c.OlderThan)
	return e
}

func (c *collector) idleOnes(extras []extra) []extra {
	all := len(extras)
	extras = slices.DeleteFunc(extras, func(e extra) bool { return !c.isIdle(e.lastUse, 0) })
	c.spared = c.spared || len(extras) < all
	slices.SortStableFunc(extras, func(a, b extra) int { return cmp.Compare(a.lastUse, b.lastUse) })
	return extras
}
