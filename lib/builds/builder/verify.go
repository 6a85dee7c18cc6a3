package builder

import (
	"context"
	"fmt"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/builds/recipe"
	"bobr/lib/fault"
)

// IsRoot reports whether Path is a materialised fs-tree.
func (in Input) IsRoot() bool { return recipe.Input{Name: in.Name}.WantsRoot() }

// Verify refuses an input that was damaged in the store. A result made from it
// would be sound in itself, so no later check could tell that its key is a lie.
//
// An object is hashed. A root was hashed when the run first asked for it, so it
// is only shown that nothing has written to it since.
func (in Input) Verify(ctx context.Context) error {
	if in.IsRoot() {
		root, err := disk.Walk(ctx, disk.At(in.Path))
		if err == nil {
			err = root.RequireUntouched()
		}
		return in.named(err)
	}
	stored, err := ondisk.HashPath(ctx, in.Path, ondisk.Options{})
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

func damaged(format string, args ...any) error {
	return fault.Corrupt.Errorf(format, args...).WithHint("run bobr-store verify --repair")
}

func (in Input) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("input %s: %w", in.Name, err)
}
