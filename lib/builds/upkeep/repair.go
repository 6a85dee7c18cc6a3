package upkeep

import (
	"context"
	"slices"
	"strings"

	"bobr/lib/builds/store"
)

// Repair verifies a store that is open as store.Exclusive, and turns every fault
// into a plain cache miss: what is damaged moves to damaged/, and whatever named
// it is removed. A kept object stays wanted, so its faults remain unrepaired
// until it is added again or released.
func Repair(ctx context.Context, st *store.Store) (Findings, error) {
	found, err := Verify(ctx, st)
	if err != nil {
		return found, err
	}
	var plan removal
	var aside []string
	stillWanted := false
	for i := range found.Faults {
		f := &found.Faults[i]
		kept := slices.Contains(found.names[f.Object], within(store.Kept, f.Object.String()))
		f.Repaired, stillWanted = new(!kept), stillWanted || kept
		if !f.Object.IsZero() {
			plan.trees = append(plan.trees, within(store.FsTrees, f.Object.String()))
		}
		if !kept {
			plan.links = append(plan.links, found.names[f.Object]...)
		}
		switch {
		case strings.HasPrefix(f.Path, within(store.FsTrees, "")):
			plan.trees = append(plan.trees, f.Path)
		case f.Problem != Missing && (f.Problem != Incomplete || !kept):
			aside = append(aside, f.Path)
		}
	}
	if err := plan.run(ctx, st); err != nil {
		return found, err
	}
	if err := st.MoveAside(aside...); err != nil || !stillWanted {
		return found, err
	}
	return found, markRemaining(ctx, st, found.Faults)
}

// markRemaining finds out which fs-files a kept fs-tree still lacks.
func markRemaining(ctx context.Context, st *store.Store, faults []Fault) error {
	after, err := Verify(ctx, st)
	for i, f := range faults {
		_, remains := slices.BinarySearchFunc(after.Faults, f.Path, func(f Fault, path string) int { return strings.Compare(f.Path, path) })
		faults[i].Repaired = new(!remains)
	}
	return err
}
