package upkeep

import (
	"slices"

	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
)

// link is a ref, a mapping or a record.
type link struct {
	area    store.Area
	name    string
	hash    object.Hash
	history []*link // of a ref
	taken   bool
}

// linkTable holds the links to each object.
type linkTable map[object.Hash][]*link

// planLinks reads all links, and takes old history, malformed mappings and the links of what is gone.
func (c *collector) planLinks() error {
	c.links = linkTable{}
	var useless []*link
	add := func(area store.Area, name string, hash object.Hash, goes bool) *link {
		l := &link{area: area, name: name, hash: hash}
		c.links[hash] = append(c.links[hash], l)
		if goes || c.find(hash) == nil {
			useless = append(useless, l)
		}
		return l
	}
	for _, area := range []store.Area{store.FsTreeRefs, store.ObjectRefs} {
		refs, err := c.store.Links(area)
		if err != nil {
			return err
		}
		byName := map[string]*link{}
		for _, ref := range refs { // a ref comes before its history
			byName[ref.Name] = add(area, ref.Name, ref.Hash, ref.History && c.isOld(within(area, ref.Name), c.retention()))
			if base, _ := store.HistoryBase(ref.Name); ref.History && byName[base] != nil {
				byName[base].history = append(byName[base].history, byName[ref.Name])
			}
		}
	}
	for _, area := range []store.Area{store.Builds, store.Reuses, store.Cached} {
		err := eachLink(c.ctx, c.store, area, func(name string, hash object.Hash, malformed error) { add(area, name, hash, malformed != nil) })
		if err != nil {
			return err
		}
	}
	err := eachRecord(c.store, func(name string, hash object.Hash) { add(store.Records, name, hash, false) })
	for _, l := range useless {
		c.takeLink(l)
	}
	return err
}

// isCacheEntry reports whether an object is bobr-cache's own, and a key still leads to it. Such an object needs no ref.
func (c *collector) isCacheEntry(hash object.Hash) bool {
	in := func(areas ...store.Area) bool {
		return slices.ContainsFunc(c.links[hash], func(l *link) bool { return !l.taken && slices.Contains(areas, l.area) })
	}
	return in(store.Cached) && in(store.Builds, store.Reuses)
}

func (c *collector) takeLinksTo(hash object.Hash) {
	for _, l := range c.links[hash] {
		c.takeLink(l)
	}
}

// takeLink spares the refs of a kept object. With a ref goes its history, which would otherwise pass for current refs.
func (c *collector) takeLink(l *link) {
	isRef := l.area == store.ObjectRefs || l.area == store.FsTreeRefs
	if l.taken || (isRef && c.roots.IsKept(l.hash)) {
		return
	}
	l.taken = true
	c.take(&c.plan.links, within(l.area, l.name))
	if isRef {
		c.result.Refs++
	} else if l.area == store.Builds || l.area == store.Reuses {
		c.result.Mappings++
	}
	for _, earlier := range l.history {
		c.takeLink(earlier)
	}
}
