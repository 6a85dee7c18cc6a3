package upkeep

import (
	"errors"
	"slices"
	"strings"
	"time"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/durable"
)

const (
	// historyAge is how long history refs, run logs and what repair moved aside are kept.
	historyAge = 30 * 24 * time.Hour
	// claimAge is how long a driver may take between claiming a run and starting
	// it, or ending it and writing its last note. It holds no lock meanwhile.
	claimAge = time.Hour
)

// isOld reports whether the entry at a path in the store was last changed at least that long ago.
func (c *collector) isOld(path string, age time.Duration) bool {
	stat, err := disk.At(c.store.Dir() + "/" + path).Stat()
	return err == nil && stat.Mtime <= c.ago(max(age, c.MinAge)).UnixNano()
}

func (c *collector) retention() time.Duration {
	if c.OlderThan != nil {
		return min(*c.OlderThan, historyAge)
	}
	return historyAge
}

// planLinks takes the refs, mappings and records of what is or will be gone, and old history.
func (c *collector) planLinks() error {
	for _, area := range []store.Area{store.FsTreeRefs, store.ObjectRefs} {
		if err := c.planRefs(area); err != nil {
			return err
		}
	}
	for _, area := range []store.Area{store.Builds, store.Reuses} {
		err := eachLink(c.ctx, c.store, area, func(name string, hash object.Hash, malformed error) {
			if malformed != nil || c.find(hash) == nil {
				c.plan.links = append(c.plan.links, within(area, name))
				c.result.Mappings++
			}
		})
		if err != nil {
			return err
		}
	}
	return eachRecord(c.store, func(name string, hash object.Hash) {
		if c.find(hash) == nil {
			c.plan.links = append(c.plan.links, within(store.Records, name))
		}
	})
}

func (c *collector) planRefs(area store.Area) error {
	links, err := c.store.Links(area)
	gone := map[string]bool{}
	for _, link := range links { // a ref comes before its history
		goes := c.find(link.Hash) == nil
		if link.History { // without its ref it would pass for a current one
			base, _ := store.HistoryBase(link.Name)
			goes = goes || gone[base] || c.isOld(within(area, link.Name), c.retention())
		}
		if goes && !c.roots.IsKept(link.Hash) {
			gone[link.Name] = true
			c.plan.links = append(c.plan.links, within(area, link.Name))
			c.result.Refs++
		}
	}
	return err
}

// planTrees takes the materialised trees that neither a current ref nor a recent use asks for.
func (c *collector) planTrees() error {
	hashes, err := c.store.Hashes(store.FsTrees)
	for _, hash := range hashes {
		named := slices.ContainsFunc(c.roots[hash], func(root string) bool { return strings.HasPrefix(root, store.FsTreeRoot) })
		if o := c.find(hash); o == nil || (!named && !o.usedSince(c.ago(c.MinAge))) {
			c.plan.trees = append(c.plan.trees, within(store.FsTrees, hash.String()))
		}
	}
	return err
}

// planJunk takes old logs and dead scratch. With the store locked, all scratch is dead.
// A store may have been made in a directory that had a work or logs of its own, so
// only what bobr can have put there goes.
func (c *collector) planJunk() error {
	c.plan.junk = c.junk
	take := func(area store.Area, goes func(name, path string) bool) error {
		names, err := c.store.AllNames(area)
		for _, name := range names {
			if path := within(area, name); goes(name, path) {
				c.plan.junk = append(c.plan.junk, path)
			}
		}
		return err
	}
	var errs []error
	for _, area := range append(store.Areas(), ".", store.Kept, store.KeptNames, store.CommandCache) {
		errs = append(errs, take(area, isTemporary))
	}
	errs = append(errs,
		take(store.Work, func(id, path string) bool {
			return c.hasStarted(id) || isTemporary(id, path) || (store.IsRunID(id) && c.isOld(path, claimAge))
		}),
		take(store.Damaged, func(name, path string) bool { return !c.spareDamaged && isRepair(name) && c.isOld(path, historyAge) }))
	c.result.Scratch = len(c.plan.junk)
	errs = append(errs, take(store.Logs, func(id, path string) bool {
		return isTemporary(id, path) || (c.isOld(path, max(c.retention(), claimAge)) && (store.IsRunID(id) || c.hasStarted(id)))
	}))
	c.result.Runs = len(c.plan.junk) - c.result.Scratch
	return errors.Join(errs...)
}

func isTemporary(name, _ string) bool { return strings.HasPrefix(name, durable.TempPrefix) }

func (c *collector) hasStarted(run string) bool {
	_, err := disk.At(c.store.In(store.Logs, run+"/events.jsonl")).Stat()
	return err == nil
}
