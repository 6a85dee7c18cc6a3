package disk

import (
	"context"

	"bobr/lib/builds/object"
	"bobr/lib/fault"
	"bobr/lib/parallel"
)

// Entry is something met on a walk. A walk is an ordinary recursive function
// that calls Children on the directories it wants to enter.
type Entry struct {
	Place
	Kind object.Kind
	walk *walk
}

type walk struct {
	group    *parallel.Group
	anyDepth bool
}

// Walk starts a walk at p.
func Walk(ctx context.Context, p Place) (Entry, error) {
	stat, err := p.Stat()
	return Entry{p, stat.Kind, &walk{group: parallel.New(ctx)}}, err
}

// Children calls visit for everything in the directory e, concurrently, and
// returns the results in no particular order. The first error ends the whole walk.
func Children[R any](e Entry, visit func(Entry) (R, error)) ([]R, error) {
	dir, err := e.OpenDir()
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	if dir.depth >= object.MaxDepth && !e.walk.anyDepth {
		return nil, fault.Invalid.Errorf("%.200q…: more than %d directories deep", e.Path(), object.MaxDepth)
	}
	listed, err := dir.list()
	if err != nil {
		return nil, err
	}
	results := make([]R, len(listed.ends))
	return results, e.walk.group.Each(len(results), func(i int) (err error) {
		name, kind := listed.at(i)
		results[i], err = visit(Entry{dir.At(name), kind, e.walk})
		return err
	})
}

// EachChild is Children for visitors without a result.
func (e Entry) EachChild(visit func(Entry) error) error {
	_, err := Children(e, func(child Entry) (struct{}, error) { return struct{}{}, visit(child) })
	return err
}

// RefuseSpecial is the error for a device, FIFO or socket at p.
func (p Place) RefuseSpecial() error {
	return fault.Invalid.Errorf("%q is a device, FIFO or socket", p.Path()).
		WithHint("a tree can hold only files, directories and symlinks")
}

// StatAll calls visit, concurrently, with the metadata of e and of all below it.
// What disappears meanwhile is passed over.
func (e Entry) StatAll(visit func(Stat)) error {
	stat, err := e.Stat()
	if err == nil {
		visit(stat)
	}
	if err == nil && e.Kind == object.Dir {
		err = e.EachChild(func(child Entry) error { return child.StatAll(visit) })
	}
	return IgnoreAbsent(err)
}

// RequireUntouched is a fault.Corrupt unless e and all below it have the canonical time.
// It need not look at symlinks: one cannot change unless its directory does.
func (e Entry) RequireUntouched() error {
	if e.Kind == object.Symlink {
		return nil
	}
	switch stat, err := e.Stat(); {
	case err != nil:
		return err
	case stat.Mtime != object.CanonicalTime:
		return fault.Corrupt.Errorf("%q was changed in the store", e.Path()).WithHint("run bobr-store verify --repair")
	case e.Kind == object.Dir:
		return e.EachChild(Entry.RequireUntouched)
	}
	return nil
}
