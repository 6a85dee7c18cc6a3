package storage

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/fdlimit"
	"bobr/lib/parallel"
)

const (
	// trimmerName is argv[0] of this program when it is started to trim a cache.
	trimmerName = "bobr-cache-trimmer"
	trimmerLock = 3

	// A trim goes this far below the limit, so that the next one is a while away.
	trimPercent = 90
	// The store is locked for this many objects at a time.
	evictionBatch = 200
	// A trim gives up on a store that others hold for so long. A later write starts another.
	trimPatience = 10 * time.Minute
)

func init() {
	if len(os.Args) == 3 && os.Args[0] == trimmerName {
		maxSize, _ := strconv.ParseInt(os.Args[2], 10, 64)
		Store{os.Args[1], maxSize}.trimInBackground()
		unix.Exit(0)
	}
}

// startTrim starts a process that holds nothing of the caller's, unless one is at work.
func (s Store) startTrim() {
	lock, err := s.openNote("trim", unix.O_RDWR, 0o664)
	if err != nil {
		return
	}
	defer unix.Close(lock) //nolint:errcheck // nothing was written
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return
	}
	defer null.Close()
	self, err := os.Executable()
	if err != nil || unix.Flock(lock, unix.LOCK_EX|unix.LOCK_NB) != nil {
		return
	}
	_, _ = syscall.ForkExec(self, []string{trimmerName, s.Dir, strconv.FormatInt(s.MaxSize, 10)}, &syscall.ProcAttr{
		Dir: "/", Files: []uintptr{null.Fd(), null.Fd(), null.Fd(), uintptr(lock)}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
}

func (s Store) trimInBackground() {
	for _, fd := range fdlimit.Inherited() { // such as a pipe whose end a build waits for
		if fd != trimmerLock {
			_ = unix.Close(fd)
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), trimPatience)
	defer cancel()
	for s.Trim(ctx) == nil {
		// What was written meanwhile started no trim, so look again once the lock is free.
		_ = unix.Flock(trimmerLock, unix.LOCK_UN)
		if s.Counters()[Bytes] <= s.MaxSize || unix.Flock(trimmerLock, unix.LOCK_EX|unix.LOCK_NB) != nil {
			return
		}
	}
}

// entry is an object of the cache.
type entry struct {
	hash    object.Hash
	size    int64
	lastUse int64
}

// Size is the disk space of the cache. Measuring a large one takes seconds, so the counter answers unless it may be out of date.
func (s Store) Size(ctx context.Context) (size int64, err error) {
	if !store.Exists(s.Dir) {
		return 0, nil
	}
	counted := s.Counters()[Bytes]
	if _, err := disk.Lstat(s.in(store.CacheNotes, store.CacheMeasured)); err == nil && counted > 0 {
		return counted, nil
	}
	err = s.reading(ctx, func(st *store.Store) error {
		_, size, err = survey(ctx, st)
		if err != nil || size == 0 && counted == 0 {
			return err
		}
		if _, err := s.Update(func(totals Counters) { totals[Bytes] += size - counted }); err == nil {
			_ = os.WriteFile(s.in(store.CacheNotes, store.CacheMeasured), nil, 0o644) // otherwise it is measured again
		}
		return nil
	})
	return size, err
}

func (s Store) reading(ctx context.Context, read func(*store.Store) error) error {
	st, err := store.Open(ctx, s.Dir, store.ReadOnly)
	if err != nil {
		return err
	}
	return errors.Join(read(st), st.Close())
}

// survey lists the objects that nothing but the cache holds.
func survey(ctx context.Context, st *store.Store) (entries []entry, total int64, err error) {
	roots, err := st.Roots()
	if err != nil {
		return nil, 0, err
	}
	hashes, err := st.Hashes(store.Cached)
	if err != nil {
		return nil, 0, err
	}
	for _, hash := range hashes {
		if roots[hash] == nil {
			entries = append(entries, entry{hash: hash})
		}
	}
	if len(entries) == 0 {
		return nil, 0, nil
	}
	err = measure(ctx, st, entries)
	for _, e := range entries {
		total += e.size
	}
	return entries, total, err
}

// measure fills in each entry with one call, as a rule: all marks have one size, and few of these objects have a record.
func measure(ctx context.Context, st *store.Store, entries []entry) error {
	records, err := st.Names(store.Records)
	if err != nil {
		return err
	}
	objects, err := disk.At(st.AreaDir(store.Objects)).OpenDir()
	if err != nil {
		return err
	}
	defer objects.Close()
	markSize := diskSize(st.In(store.Cached, entries[0].hash.String()))
	return parallel.Each(ctx, len(entries), func(i int) error {
		e := &entries[i]
		name := e.hash.String()
		stat, _ := objects.At(name).Stat() // what is gone takes no space, and goes first
		e.size, e.lastUse = stat.Allocated+markSize, stat.Ctime
		if _, recorded := slices.BinarySearch(records, name+".json"); recorded {
			e.lastUse = lastUse(st, e.hash)
		}
		return nil
	})
}

// lastUse is 0 for an object that is gone.
func lastUse(st *store.Store, hash object.Hash) int64 {
	used, err := st.LastUse(hash)
	if err != nil {
		return 0
	}
	return used.UnixNano()
}

// Trim removes the least recently used objects, with their mappings, if the cache is past its size.
func (s Store) Trim(ctx context.Context) error {
	counted := s.Counters()[Bytes]
	var victims []entry
	var remaining int64
	var mappings map[object.Hash][]mapping
	err := s.reading(ctx, func(st *store.Store) (err error) {
		victims, remaining, err = survey(ctx, st)
		victims = s.oldest(victims, remaining)
		if err == nil && len(victims) > 0 {
			mappings, err = mappingsOf(ctx, st, victims)
		}
		return err
	})
	for batch := range slices.Chunk(victims, evictionBatch) {
		if err == nil {
			err = s.exclusively(ctx, func(st *store.Store) error {
				freed, err := evict(st, batch, mappings)
				remaining -= freed
				return err
			})
		}
	}
	if err != nil {
		return err
	}
	_, err = s.Update(func(totals Counters) { totals[Bytes] += remaining - counted })
	return err
}

// oldest returns the entries that have to go.
func (s Store) oldest(entries []entry, total int64) []entry {
	target := s.MaxSize / 100 * trimPercent
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.lastUse, b.lastUse) })
	n := 0
	for ; total > target; n++ {
		total -= entries[n].size
	}
	return entries[:n]
}

type mapping struct {
	area store.Area
	key  string
}

func mappingsOf(ctx context.Context, st *store.Store, victims []entry) (map[object.Hash][]mapping, error) {
	mappings := make(map[object.Hash][]mapping, len(victims))
	for _, victim := range victims {
		mappings[victim.hash] = nil
	}
	for _, area := range []store.Area{store.Builds, store.Reuses} {
		keys, err := st.Names(area)
		if err != nil {
			return nil, err
		}
		targets, err := targetsOf(ctx, st.AreaDir(area), keys)
		if err != nil {
			return nil, err
		}
		for i, target := range targets {
			if others, doomed := mappings[target]; doomed {
				mappings[target] = append(others, mapping{area, keys[i]})
			}
		}
	}
	return mappings, nil
}

func targetsOf(ctx context.Context, area string, keys []string) ([]object.Hash, error) {
	dir, err := disk.At(area).OpenDir()
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	targets := make([]object.Hash, len(keys))
	return targets, parallel.Each(ctx, len(keys), func(i int) error {
		text, _ := dir.At(keys[i]).Readlink() // a malformed one leads to no victim
		targets[i], _ = store.ParseLink(store.Objects, text)
		return nil
	})
}

// exclusively waits for a moment at which nobody else has the store open. It
// tries often, since a standing request would hold newcomers back.
func (s Store) exclusively(ctx context.Context, do func(*store.Store) error) error {
	const pause = 50 * time.Millisecond
	for {
		st, err := store.Open(ctx, s.Dir, store.ExclusiveIfIdle)
		if err == nil {
			return errors.Join(do(st), st.Close())
		}
		if ctx.Err() != nil || !errors.Is(err, fault.Busy) {
			return err
		}
		time.Sleep(pause)
	}
}

// evict spares an object that was used after the survey: whatever maps, names or keeps one also uses it.
func evict(st *store.Store, victims []entry, mappings map[object.Hash][]mapping) (freed int64, err error) {
	for _, victim := range victims {
		if lastUse(st, victim.hash) > victim.lastUse {
			continue
		}
		var paths []string
		for _, m := range mappings[victim.hash] {
			if target, _, _ := st.ReadLink(m.area, m.key); target == victim.hash {
				paths = append(paths, st.In(m.area, m.key))
			}
		}
		for _, path := range append(paths, st.RecordPath(victim.hash), st.In(store.Cached, victim.hash.String()), st.ObjectPath(victim.hash)) {
			if err := disk.IgnoreAbsent(disk.At(path).Unlink()); err != nil {
				return freed, err
			}
		}
		freed += victim.size
	}
	return freed, nil
}
