package upkeep

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/fstree"
	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/observe"
	"bobr/lib/parallel"
)

// Policy says how far a collection goes beyond what nothing refers to.
type Policy struct {
	MinAge    time.Duration  // nothing used more recently is removed
	OlderThan *time.Duration // evict what was not used for this long
	MaxSize   *int64         // evict until the store takes at most this many bytes of disk
	DryRun    bool
	Hashes    store.Area // a cache of file hashes that counts with the store, by its path from the root; or ""
}

// Removed is one object that a collection removed.
type Removed struct {
	Hash      object.Hash `json:"object_hash"`
	Reason    string      `json:"reason"` // "unreferenced", "age" or "size"
	Bytes     int64       `json:"bytes"`  // freed by it, with the fs-files that only it used
	LastUsed  time.Time   `json:"last_used"`
	DiskBytes int64       `json:"disk_bytes"` // with its links and record too
}

// Collection counts what was removed, or in a dry run would be. Sizes are as in Usage.
type Collection struct {
	DryRun             bool  `json:"dry_run"`
	Objects            int   `json:"objects"`
	FsFiles            int   `json:"fs_files"`
	Bytes              int64 `json:"bytes"`
	RemainingBytes     int64 `json:"remaining_bytes"`
	Mappings           int   `json:"mappings"`
	Refs               int   `json:"refs"`
	FsTrees            int   `json:"fs_trees"`
	Caches             int   `json:"command_caches"`
	Runs               int   `json:"runs"`
	Scratch            int   `json:"scratch"`
	DiskBytes          int64 `json:"disk_bytes"`
	RemainingDiskBytes int64 `json:"remaining_disk_bytes"`

	Removed []Removed `json:"-"` // least recently used first, within each reason

	emptied bool // little is left but the store's own directories, which no limit can take
}

type collector struct {
	*survey
	Policy
	ledger *ledger
	before Size
	now    time.Time
	roots  store.Roots
	links  linkTable
	trees  map[object.Hash]bool // the materialised trees that stay so far
	plan   removal
	result Collection
	err    error // the first failure of the ledger

	ownsFsTrees bool // not so for the other users of a shared store
	// spareFsFiles is set when a kept object is gone: if it was a manifest, its files may be all that is left of it.
	spareFsFiles bool
	spareDamaged bool // something kept is gone or incomplete, and what was set aside may be its only copy
	spared       bool // some log or cache is too recent to go
	orphans      bool // some fs-file is named by no manifest
}

// Collect removes what the policy lets go. The store must be open as
// store.Exclusive, except for a dry run. The whole removal is planned first, so a
// root that cannot be read stops it with nothing removed.
func Collect(ctx context.Context, st *store.Store, policy Policy) (Collection, error) {
	c, err := newCollector(ctx, st, policy)
	if err != nil {
		return Collection{}, err
	}
	c.before = c.ledger.Size
	for _, step := range []func() error{c.checkRoots, c.planScratch, c.planLinks, c.planTrees, c.planOrphans, c.planEvictions, c.checkPlainRoots} {
		if err := cmp.Or(step(), c.err); err != nil {
			return Collection{}, err
		}
	}
	before, after := c.before, c.ledger.Size
	c.result.emptied = !c.spared && len(c.plan.objects) == len(c.objects)
	c.result.Objects, c.result.FsFiles = len(c.plan.objects), len(c.plan.fsFiles)
	c.result.Bytes, c.result.RemainingBytes = before.Bytes-after.Bytes, after.Bytes
	c.result.DiskBytes, c.result.RemainingDiskBytes = before.DiskBytes-after.DiskBytes, after.DiskBytes
	if policy.DryRun {
		return c.result, nil
	}
	return c.result, c.plan.run(ctx, st)
}

func newCollector(ctx context.Context, st *store.Store, policy Policy) (c *collector, err error) {
	c = &collector{Policy: policy, now: time.Now(), result: Collection{DryRun: policy.DryRun}}
	c.ownsFsTrees = mayRemove(st.AreaDir(store.FsFiles))
	c.roots, err = st.Roots()
	if err != nil {
		return nil, err
	}
	c.survey, err = takeSurvey(ctx, st, c.ownsFsTrees)
	if err != nil {
		return nil, err
	}
	c.ledger, _, err = newLedger(ctx, st, policy.Hashes, func(name string) bool {
		return slices.Contains(store.OtherAreas(), store.Area(name)) || isTemporary(name)
	})
	return c, err
}

// CheckSize is the error for a collection that could not meet its size.
func (c Collection) CheckSize(policy Policy) error {
	if policy.MaxSize == nil || c.emptied || c.RemainingDiskBytes <= *policy.MaxSize {
		return nil
	}
	return fault.Failed.Errorf("%d bytes of disk remain, above the limit of %d: the rest is kept or was used in the last %v",
		c.RemainingDiskBytes, *policy.MaxSize, policy.MinAge).
		WithHint("lower --min-age, or release objects with bobr-store keep --remove")
}

// take adds a path to one of the plan's lists.
func (c *collector) take(list *[]string, path string) {
	*list = append(*list, path)
	c.release(path)
}

func (c *collector) release(path string) { c.err = cmp.Or(c.err, c.ledger.release(path)) }

// isIdle reports whether a time of last use is at least that long ago, and at least MinAge.
func (c *collector) isIdle(lastUse int64, age time.Duration) bool {
	return lastUse <= c.now.Add(-max(age, c.MinAge)).UnixNano()
}

func (c *collector) tooBig() bool { return c.MaxSize != nil && c.ledger.DiskBytes > *c.MaxSize }

func (c *collector) checkRoots() error {
	for hash := range c.roots {
		o := c.find(hash)
		if o == nil && c.roots.IsKept(hash) {
			observe.Warnf(c.ctx, "the kept object %s is gone, so no fs-file is removed; add it again, or use bobr-store keep --remove", hash)
			c.spareFsFiles = true
		}
		if c.roots.IsKept(hash) && (o == nil || o.lacking) {
			c.spareDamaged = true
		}
	}
	for i := range c.objects {
		if o := &c.objects[i]; o.damage != nil && (c.roots[o.hash] != nil || !c.isIdle(o.lastUse, 0)) {
			return o.damage
		}
	}
	return nil
}

// checkPlainRoots looks for a manifest that has lost its first line, and so passes
// for a plain file, before its fs-files go. Such a file is next to empty, or leaves
// orphans behind; only then is it worth hashing the files that stay.
func (c *collector) checkPlainRoots() error {
	if len(c.plan.fsFiles) == 0 {
		return nil
	}
	return parallel.Each(c.ctx, len(c.objects), func(i int) error {
		o := &c.objects[i]
		if o.removed || o.fsTree || c.roots[o.hash] == nil {
			return nil
		}
		stat, err := disk.At(c.store.ObjectPath(o.hash)).Stat()
		if err != nil || stat.Kind != object.File || store.IsOthersPrivate(stat) || (!c.orphans && stat.Size > int64(len(fstree.Header))) {
			return err
		}
		return c.store.Rehash(c.ctx, o.hash)
	})
}

// planEvictions takes objects, logs and caches. For size, results go last: all else only explains a build or speeds it up.
func (c *collector) planEvictions() error {
	objects := c.candidates()
	for _, o := range objects {
		if c.roots[o.hash] == nil && !c.isCacheEntry(o.hash) {
			c.evict(o, "unreferenced")
		}
	}
	for _, o := range objects {
		if c.OlderThan != nil && c.isIdle(o.lastUse, *c.OlderThan) {
			c.evict(o, "age")
		}
	}
	extras := slices.Concat(c.listExtras())
	for _, e := range extras {
		if e.expired {
			c.takeExtra(e)
		}
	}
	for _, e := range extras {
		if !e.expired && c.tooBig() {
			c.takeExtra(e)
		}
	}
	for _, o := range objects {
		if c.tooBig() {
			c.evict(o, "size")
		}
	}
	return nil
}

// candidates returns the objects that may go, least recently used first.
func (c *collector) candidates() (candidates []*surveyed) {
	for i := range c.objects {
		if o := &c.objects[i]; !c.roots.IsKept(o.hash) && c.isIdle(o.lastUse, 0) && (c.ownsFsTrees || !o.fsTree) {
			candidates = append(candidates, o)
		}
	}
	slices.SortStableFunc(candidates, func(a, b *surveyed) int { return cmp.Compare(a.lastUse, b.lastUse) })
	return candidates
}

// evict takes an object with all that only it needs.
func (c *collector) evict(o *surveyed, reason string) {
	if o.removed || !mayRemove(c.store.ObjectPath(o.hash)) {
		return
	}
	before := c.ledger.Size
	unused, err := c.remove(o)
	c.err = cmp.Or(c.err, err)
	for _, file := range unused {
		c.takeFsFile(file)
	}
	c.takeLinksTo(o.hash)
	c.takeTree(o.hash)
	c.take(&c.plan.objects, within(store.Objects, o.hash.String()))
	c.result.Removed = append(c.result.Removed, Removed{
		Hash: o.hash, Reason: reason, LastUsed: time.Unix(o.lastUse/1e9, 0).UTC(),
		Bytes: before.Bytes - c.ledger.Bytes, DiskBytes: before.DiskBytes - c.ledger.DiskBytes,
	})
}

// planOrphans takes the fs-files that no manifest names. Recent ones stay, for an interrupted import to resume from.
func (c *collector) planOrphans() error {
	for _, shard := range c.shards {
		for i := range shard {
			if shard[i].users > 0 {
				continue
			}
			c.orphans = true
			stat, err := disk.At(c.store.FsFilePath(shard[i].hash)).Stat()
			if err != nil {
				return err
			}
			if c.isIdle(stat.Ctime, 0) {
				c.takeFsFile(&shard[i])
			}
		}
	}
	return nil
}

func (c *collector) takeFsFile(file *fsFile) {
	if !c.spareFsFiles {
		c.plan.fsFiles = append(c.plan.fsFiles, &file.hash)
		c.release(fsFilePath(c.store, file.hash))
	}
}

// planTrees takes the materialised trees that neither a current ref nor a recent use asks for.
func (c *collector) planTrees() error {
	if !c.ownsFsTrees {
		return nil
	}
	hashes, err := c.store.Hashes(store.FsTrees)
	c.trees = map[object.Hash]bool{}
	for _, hash := range hashes {
		c.trees[hash] = true
		named := slices.ContainsFunc(c.roots[hash], func(root string) bool { return strings.HasPrefix(root, store.FsTreeRoot) })
		if o := c.find(hash); o == nil || (!named && c.isIdle(o.lastUse, 0)) {
			c.takeTree(hash)
		}
	}
	return err
}

func (c *collector) takeTree(hash object.Hash) {
	if c.trees[hash] {
		delete(c.trees, hash)
		c.take(&c.plan.trees, within(store.FsTrees, hash.String()))
		c.result.FsTrees++
	}
}
