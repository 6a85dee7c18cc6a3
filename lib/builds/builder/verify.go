package builder

import (
	"context"
	"fmt"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/recipe"
	"bobr/lib/fault"
)

// IsRoot reports whether Path is a materialised fs-tree.
func (in Input) IsRoot() bool { return recipe.Input{Name: in.Name}.WantsRoot() }

// Verify refuses an input that was damaged in the store. A result made from it
// would be sound in itself, so no later check could tell that its key is a lie.
//
// An object is hashed. A root may be a whole system, of which a build reads
// little, so it is only shown that nothing has written to it.
func (in Input) Verify(ctx context.Context) error {
	if in.IsRoot() {
		root, err := disk.Walk(ctx, disk.At(in.Path))
		if err == nil {
			err = requireUntouched(root)
		}
		return in.named(err)
	}
	stored, err := object.HashPath(ctx, in.Path, object.Options{})
	if err != nil {
		return in.named(err)
	}
	return in.VerifyCopy(ctx, stored.Hash)
}

// VerifyCopy is Verify for a builder that has hashed the input in copying it.
func (in Input) VerifyCopy(ctx context.Context, copied object.Hash) error {
	switch {
	case in.IsRoot():
		return in.Verify(ctx)
	case copied != in.Hash:
		return in.named(damaged("the store's object %s is damaged", in.Hash))
	}
	return nil
}

// requireUntouched need not look at symlinks: one cannot change unless its directory does.
func requireUntouched(e disk.Entry) error {
	if e.Kind == disk.Symlink {
		return nil
	}
	switch stat, err := e.Stat(); {
	case err != nil:
		return err
	case stat.Mtime != disk.CanonicalTime:
		return damaged("%q was changed in the store", e.Path())
	case e.Kind == disk.Dir:
		return e.EachChild(requireUntouched)
	}
	return nil
}

func damaged(format string, args ...any) error {
	return fault.Corrupt.Errorf(format, args...).WithHint("run bobr-store verify --repair")
}

func (in Input) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("input %s: %w", in.Name, err)
}
