package treeops

import (
	"context"
	"strings"

	"bobr/lib/builds/builder"
	"bobr/lib/builds/fstree"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
)

// Move is TreeMove: what lies below a prefix moves up into the root, which stays as it was.
func Move(ctx context.Context, st *store.Store, job *builder.Job, cfg *MoveConfig) (builder.Output, error) {
	prefix := cfg.StripPrefix + "/"
	return admit(st, func(emit func(fstree.Entry) bool) error {
		moved := false
		for e, err := range entriesOf(ctx, st, job.Input("tree")) {
			rest, below := strings.CutPrefix(e.Path, prefix)
			switch {
			case err != nil:
				return err
			case below || e.Path == "":
				e.Path, moved = rest, below
				if !emit(e) {
					return nil
				}
			case !strings.HasPrefix(prefix, e.Path+"/"):
				return fault.Build.Errorf("%q lies outside strip_prefix %q", e.Path, cfg.StripPrefix).
					WithHint("take %q with TreeSubset first", prefix+"**")
			}
		}
		if !moved {
			return fault.Build.Errorf("nothing lies below strip_prefix %q", cfg.StripPrefix)
		}
		return nil
	})
}
