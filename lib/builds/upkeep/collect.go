package upkeep

import (
	"cmp"
	"context"
	"slices"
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
	MaxSize   *int64         // evict the least recently used until the content fits
	DryRun    bool
}

// Removed is one object that a collection removed.
type Removed struct {
	Hash     object.Hash `json:"object_hash"`
	Reason   string      `json:"reason"` // "unreferenced", "age" or "size"
	Bytes    int64       `json:"bytes"`  // freed by it, with the fs-files that only it used
	LastUsed time.Time   `json:"last_used"`
}

// Collection counts what was removed, or in a dry run would be.
type Collection struct {
	DryRun         bool  `json:"dry_run"`
	Objects        int   `json:"objects"`
	FsFiles        int   `json:"fs_files"`
	Bytes          int64 `json:"bytes"` // as in Usage
	RemainingBytes int64 `json:"remaining_bytes"`
	Mappings       int   `json:"mappings"`
	Refs           int   `json:"refs"`
	FsTrees        int   `json:"fs_trees"`
	Caches         int   `json:"command_caches"`
	Runs           int   `json:"runs"`
	Scratch        int   `json:"scratch"`

	Removed []Removed `json:"-"` // least recently used first, within each reason
}

type collector struct {
	*survey
	Policy
	now    time.Time
	roots  store.Roots
	plan   removal
	result Collection
	// spareFsFiles is set when a kept object is gone: if it was a manifest, its files may be all that is left of it.
	spareFsFiles bool
	spareDamaged bool // something kept is gone or incomplete, and what repair moved aside may be its only copy
	orphans      bool // some fs-file is named by no manifest
}

// Collect removes what the policy lets go. The store must be open as
// store.Exclusive, except for a dry run. The whole removal is planned first, so a
// root that cannot be read stops it with nothing removed.
func Collect(ctx context.Context, st *store.Store, policy Policy) (Collection, error) {
	c := &collector{Policy: policy, now: time.Now(), result: Collection{DryRun: policy.DryRun}}
	var err error
	if c.roots, err = st.Roots(); err != nil {
		return Collection{}, err
	}
	if c.survey, err = takeSurvey(ctx, st); err != nil {
		return Collection{}, err
	}
	before := c.bytes
	for _, step := range []func() error{c.checkRoots, c.planContent, c.checkPlainRoots, c.planLinks, c.planTrees, c.planJunk} {
		if err := step(); err != nil {
			return Collection{}, err
		}
	}
	c.result.Objects, c.result.FsFiles, c.result.FsTrees = len(c.plan.objects), len(c.plan.fsFiles), len(c.plan.trees)-c.result.Caches
	c.result.Bytes, c.result.RemainingBytes = before-c.bytes, c.bytes
	if policy.DryRun {
		return c.result, nil
	}
	return c.result, c.plan.run(ctx, st)
}

// CheckSize is the error for a collection that could not meet its size.
func (c Collection) CheckSize(policy Policy) error {
	if policy.MaxSize == nil || c.RemainingBytes <= *policy.MaxSize {
		return nil
	}
	return fault.Failed.Errorf("%d bytes remain, above the limit of %d: the rest is kept or was used in the last %v",
		c.RemainingBytes, *policy.MaxSize, policy.MinAge).
		WithHint("lower --min-age, or release objects with bobr-store keep --remove")
}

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
		if o := &c.objects[i]; o.damage != nil && (c.roots[o.hash] != nil || o.usedSince(c.ago(c.MinAge))) {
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
		if o.removed || o.fsTree || c.roots[o.hash] == nil || (!c.orphans && o.ownBytes > int64(len(fstree.Header))) {
			return nil
		}
		at := disk.At(c.store.ObjectPath(o.hash))
		if stat, err := at.Stat(); err != nil || stat.Kind != disk.File {
			return err
		}
		scan, stat, err := object.SumFile(c.ctx, at)
		if err != nil {
			return err
		}
		return store.CheckObject(o.hash, scan.Hash(object.Executable(stat.Mode)))
	})
}

func (c *collector) ago(d time.Duration) time.Time { return c.now.Add(-d) }

func (c *collector) planContent() error {
	c.planOrphans()
	objects := c.candidates(c.objects)
	unreferenced := func(o *surveyed) bool { return c.roots[o.hash] == nil }
	stale := func(o *surveyed) bool { return c.OlderThan != nil && !o.usedSince(c.ago(*c.OlderThan)) }
	tooBig := func(*surveyed) bool { return c.MaxSize != nil && c.bytes > *c.MaxSize }
	for _, pass := range []struct {
		reason string
		among  []*surveyed
		goes   func(*surveyed) bool
	}{
		{"unreferenced", objects, unreferenced},
		{"age", append(c.candidates(c.caches), objects...), stale},
		{"size", append(c.candidates(c.caches), objects...), tooBig}, // a cache only saves time in a build that runs anyway
	} {
		for _, o := range pass.among {
			if !o.removed && pass.goes(o) {
				if err := c.evict(o, pass.reason); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// candidates returns those that may go, least recently used first.
func (c *collector) candidates(all []surveyed) (candidates []*surveyed) {
	for i := range all {
		if o := &all[i]; !c.roots.IsKept(o.hash) && !o.usedSince(c.ago(c.MinAge)) {
			candidates = append(candidates, o)
		}
	}
	slices.SortStableFunc(candidates, func(a, b *surveyed) int { return cmp.Compare(a.lastUse, b.lastUse) })
	return candidates
}

// planOrphans takes the fs-files that no manifest names. Recent ones stay, for an interrupted import to resume from.
func (c *collector) planOrphans() {
	cutoff := c.ago(c.MinAge).UnixNano()
	for _, shard := range c.shards {
		for i := range shard {
			c.orphans = c.orphans || shard[i].users == 0
			if shard[i].users == 0 && shard[i].changed <= cutoff {
				c.drop(&shard[i])
			}
		}
	}
}

func (c *collector) drop(file *fsFile) {
	if !c.spareFsFiles {
		c.plan.fsFiles = append(c.plan.fsFiles, &file.hash)
		c.bytes -= file.size
	}
}

func (c *collector) evict(o *surveyed, reason string) error {
	before := c.bytes
	unused, err := c.release(o)
	for _, file := range unused {
		c.drop(file)
	}
	if o.cache != "" {
		c.plan.trees = append(c.plan.trees, within(store.CommandCache, o.cache))
		c.result.Caches++
		return err
	}
	c.plan.objects = append(c.plan.objects, within(store.Objects, o.hash.String()))
	c.result.Removed = append(c.result.Removed, Removed{o.hash, reason, before - c.bytes, time.Unix(o.lastUse/1e9, 0).UTC()})
	return err
}
