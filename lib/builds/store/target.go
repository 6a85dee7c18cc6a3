package store

import (
	"context"
	"errors"
	"io/fs"
	"strconv"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/fault"
)

// Target is where a checkout goes.
type Target struct {
	Path    string
	Force   bool     // replace a non-empty directory even if bobr did not put it there
	Inputs  []string // paths that it must not overlap
	Earlier Part     // what bobr last put there, if known, for a directory whose mark does not say
	Umask   uint32   // permissions that the top of the copy does not get
}

// ErrForeign is in the refusal of a directory that holds something which bobr did not put there.
var ErrForeign = errors.New("bobr did not put there")

// CheckTarget is the method, for a store that need not be open or even exist.
func CheckTarget(ctx context.Context, storeDir string, target Target) error {
	return (&Store{ctx: ctx, dir: storeDir}).CheckTarget(ctx, target)
}

// CheckTarget makes Checkout's refusals, for use before work whose result goes there.
func (s *Store) CheckTarget(ctx context.Context, target Target) error {
	_, _, err := s.checkTarget(ctx, target)
	return err
}

// checkTarget returns the absolute path and what is there now; a Kind of 0 is nothing.
func (s *Store) checkTarget(ctx context.Context, target Target) (path string, old disk.Stat, err error) {
	if target.Path == "" {
		return "", old, fault.Invalid.Errorf("the path to restore to is empty")
	}
	if path, err = physical(target.Path); err != nil {
		return "", old, err
	}
	switch old, err = disk.At(path).Stat(); {
	case errors.Is(err, fs.ErrNotExist):
		old = disk.Stat{}
	case errors.Is(err, unix.ENOTDIR):
		return "", old, fault.Invalid.Errorf("cannot restore to %q: %w", target.Path, err)
	case err != nil:
		return "", old, err
	}
	if reason := s.objection(path, old, target.Inputs); reason != "" {
		return "", old, fault.Invalid.Errorf("will not replace %q: it %s", target.Path, reason).
			WithHint("restore to a path of its own")
	}
	if old.Kind != object.Dir || target.Force {
		return path, old, nil
	}
	foreign, err := s.foreignPath(ctx, path, target.Earlier)
	if foreign != "" {
		err = fault.Invalid.Errorf("will not replace %q: it is a directory with content that %w, such as %q", target.Path, ErrForeign, foreign).
			WithHint("move that away, choose another path, or use --force to delete what is there")
	}
	return path, old, err
}

func (s *Store) objection(path string, old disk.Stat, inputs []string) string {
	site := newSite(path, old)
	switch {
	case old.Kind == object.Special:
		return "is a device, FIFO or socket"
	case old.Kind == object.Dir && encloses(path, "."):
		return "is the working directory or holds it"
	case site.overlaps(s.dir):
		return "overlaps the store"
	}
	for _, input := range inputs {
		if site.overlaps(input) {
			return "overlaps the input " + strconv.Quote(input)
		}
	}
	return ""
}
