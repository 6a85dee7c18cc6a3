package inspect

import (
	"context"
	"errors"
	"os"
	"sync"

	"bobr/lib/builds/object"
	"bobr/lib/builds/runlog"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/parallel"
)

// Line is one line of a listing: an object, and the ref or mapping that leads to it, if any.
type Line struct {
	Name    string `json:"name,omitempty"`
	History bool   `json:"history,omitempty"`
	Mapping string `json:"mapping,omitempty"` // "build" or "reuse"
	Key     string `json:"key,omitempty"`
	Object
}

// The kinds that a listing gives to what it cannot read.
const (
	Missing store.Kind = "missing"
	Damaged store.Kind = "damaged"
)

// Objects lists the objects in store.Objects or store.Kept.
func Objects(ctx context.Context, st *store.Store, area store.Area, emit func(Line) error) error {
	hashes, err := st.Hashes(area)
	if err != nil {
		return err
	}
	return parallel.InOrder(ctx, hashes, func(hash object.Hash) (Line, error) {
		measured, err := measureAny(ctx, st, hash)
		return Line{Object: measured}, err
	}, emit)
}

// Refs lists the current refs and, if asked, their history.
func Refs(ctx context.Context, st *store.Store, history bool, emit func(Line) error) error {
	return links(ctx, st, store.ObjectRefs, func(link store.Link, target Object) error {
		if link.History && !history {
			return nil
		}
		return emit(Line{Name: link.Name, History: link.History, Object: target})
	})
}

// Mappings lists the build mappings, then the reuse mappings.
func Mappings(ctx context.Context, st *store.Store, emit func(Line) error) error {
	list := func(area store.Area, mapping string) error {
		return links(ctx, st, area, func(link store.Link, target Object) error {
			return emit(Line{Mapping: mapping, Key: link.Name, Object: target})
		})
	}
	if err := list(store.Builds, "build"); err != nil {
		return err
	}
	return list(store.Reuses, "reuse")
}

func links(ctx context.Context, st *store.Store, area store.Area, use func(store.Link, Object) error) error {
	all, err := st.Links(area)
	if err != nil {
		return err
	}
	var trees sync.Map // many links may lead to one tree, which is measured once
	next := 0
	return parallel.InOrder(ctx, all, func(link store.Link) (Object, error) {
		if known, ok := trees.Load(link.Hash); ok {
			return known.(Object), nil
		}
		measured, err := measureAny(ctx, st, link.Hash)
		if measured.Files > 1 {
			trees.Store(link.Hash, measured)
		}
		return measured, err
	}, func(target Object) error {
		next++
		return use(all[next-1], target)
	})
}

func measureAny(ctx context.Context, st *store.Store, hash object.Hash) (Object, error) {
	switch measured, err := Measure(ctx, st, hash); {
	case errors.Is(err, fault.Missing):
		return Object{Hash: hash, Kind: Missing}, nil
	case errors.Is(err, fault.Corrupt):
		return Object{Hash: hash, Kind: Damaged}, nil
	default:
		return measured, err
	}
}

// Runs summarises the logs of the runs with those ids.
func Runs(ctx context.Context, st *store.Store, ids []string, emit func(runlog.Summary) error) error {
	return parallel.InOrder(ctx, ids, func(id string) (runlog.Summary, error) {
		if err := store.CheckName(id); err != nil {
			return runlog.Summary{}, err
		}
		if _, err := os.Stat(st.In(store.Logs, id)); err != nil {
			return runlog.Summary{}, fault.Missing.Errorf("there is no run %q: %w", id, err).WithHint("bobr-store runs lists them")
		}
		return runlog.Read(st.In(store.Logs, id))
	}, emit)
}
