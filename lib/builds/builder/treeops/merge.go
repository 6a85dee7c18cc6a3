package treeops

import (
	"container/heap"
	"context"
	"fmt"
	"iter"

	"bobr/lib/builds/builder"
	"bobr/lib/builds/fstree"
	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
)

// Merge is TreeMerge: the union of fs-trees that agree wherever they overlap.
func Merge(ctx context.Context, st *store.Store, job *builder.Job) (builder.Output, error) {
	pending := make(cursors, len(job.Inputs))
	for i, input := range job.Inputs {
		next, stop := iter.Pull2(entriesOf(ctx, st, input))
		defer stop()
		root, err, _ := next()
		if err != nil {
			return nil, err
		}
		pending[i] = &cursor{root, input.Name, next}
	}
	heap.Init(&pending)
	return admit(st, pending.drain)
}

// cursor is an input and the first of its entries that is not merged yet.
type cursor struct {
	entry fstree.Entry
	input string
	next  func() (fstree.Entry, error, bool)
}

// cursors is a heap with the smallest path on top.
type cursors []*cursor

func (h *cursors) drain(emit func(fstree.Entry) bool) error {
	var last cursor
	for len(*h) > 0 {
		top := (*h)[0]
		if last.input == "" || top.entry.Path != last.entry.Path {
			last = *top
			if !emit(top.entry) {
				return nil
			}
		} else if top.entry != last.entry {
			return conflict(last, *top)
		}
		entry, err, more := top.next()
		if err != nil {
			return err
		}
		top.entry = entry
		if more {
			heap.Fix(h, 0)
		} else {
			heap.Pop(h)
		}
	}
	return nil
}

func (h *cursors) Len() int      { return len(*h) }
func (h *cursors) Swap(i, j int) { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *cursors) Push(any)      { panic("treeops: inputs only ever leave the heap") }

func (h *cursors) Less(i, j int) bool {
	a, b := (*h)[i], (*h)[j]
	return a.entry.Path < b.entry.Path || a.entry.Path == b.entry.Path && a.input < b.input
}

func (h *cursors) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

func conflict(a, b cursor) error {
	return fault.Build.Errorf("the inputs disagree on %q: %s has %s, %s has %s",
		"/"+a.entry.Path, a.input, describe(a.entry), b.input, describe(b.entry)).
		WithHint("give it the same content, owner and mode in both, or drop it from one with TreeSubset")
}

func describe(e fstree.Entry) string {
	switch e.Kind {
	case object.Dir:
		return fmt.Sprintf("a directory (%d:%d, mode %04o)", e.UID, e.GID, e.Mode)
	case object.Symlink:
		return fmt.Sprintf("a symlink to %q (%d:%d)", e.Target, e.UID, e.GID)
	default:
		return "the fs-file " + e.Hash.String()
	}
}
