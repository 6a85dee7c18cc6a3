package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/durable"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// Checkout replaces the target, whole and in one step, by an independent copy
// of a part, which is verified. The copy has the present time, so that Make sees it as new. An
// fs-tree is checked out as the tree it describes, with its owners and modes.
func (s *Store) Checkout(ctx context.Context, part Part, target Target) error {
	kind, err := s.Examine(ctx, part.Hash, nil)
	if err != nil {
		return err
	}
	var c checkout
	defer c.discard(ctx)
	if err := s.stageCheckout(ctx, &c, part, kind, target); err != nil {
		return err
	}
	if err := s.verifyCopy(ctx, part, kind, c.copied.Hash); err != nil {
		return err
	}
	// As cp reads it, a final slash asks for a file in that directory.
	if strings.HasSuffix(target.Path, "/") && c.copied.Kind != object.Dir {
		return fault.Invalid.Errorf("will not put a %s in place of %q, which names a directory", c.copied.Kind, target.Path).
			WithHint("give the whole path of the copy, without a slash at the end")
	}
	return s.install(ctx, &c)
}

func (s *Store) verifyCopy(ctx context.Context, part Part, kind Kind, copied object.Hash) error {
	switch {
	case kind == FsTree: // each file was verified as it was copied
		return nil
	case part.Inner == "":
		return CheckObject(part.Hash, copied)
	default: // a part has no hash of its own
		return s.Rehash(ctx, part.Hash)
	}
}

// Restore checks out each part of a directory object at the target of the same
// relative path. Together they are the whole object, so it is verified as it is
// copied, and no target is replaced unless every copy is there and right.
// A damaged object is set aside, and the error is then ErrSetAside.
func (s *Store) Restore(ctx context.Context, hash object.Hash, targets []Target) error {
	err := s.restore(ctx, hash, targets)
	if !errors.Is(err, fault.Corrupt) {
		return err
	}
	if gone, _ := s.SetAsideIfDamaged(ctx, hash); gone {
		return fault.Corrupt.Errorf("object %s was damaged, and %w", hash, ErrSetAside).WithHint("run the command again")
	}
	return err
}

func (s *Store) restore(ctx context.Context, hash object.Hash, targets []Target) error {
	kind, err := s.Examine(ctx, hash, nil)
	if err != nil {
		return err
	}
	checkouts := make([]checkout, len(targets))
	defer func() {
		for i := range checkouts {
			checkouts[i].discard(ctx)
		}
	}()
	var whole object.Tree
	for i, target := range targets {
		c := &checkouts[i]
		if err := s.stageCheckout(ctx, c, Part{hash, target.Path}, kind, target); errors.Is(err, fault.Missing) {
			return fault.Corrupt.Errorf("object %s has lost %q", hash, target.Path).WithHint(repairHint)
		} else if err != nil {
			return fmt.Errorf("restoring %q: %w", target.Path, err)
		}
		if err := whole.AddWhole(target.Path, c.copied.Kind, c.copied.Hash); err != nil {
			return err
		}
	}
	if err := CheckObject(hash, whole.Hash()); err != nil {
		return err
	}
	for i := range checkouts {
		if err := s.install(ctx, &checkouts[i]); err != nil {
			return err
		}
	}
	return nil
}

// checkout is a copy that waits beside its target.
type checkout struct {
	path   string
	temp   string // "" if the file at path already is the copy
	old    object.Kind
	target Target
	copied ondisk.Summary // of an fs-tree, only the Kind
}

func (s *Store) stageCheckout(ctx context.Context, c *checkout, part Part, kind Kind, target Target) error {
	path, old, err := s.checkTarget(ctx, target)
	if err != nil {
		return err
	}
	s.Use(part.Hash)
	c.path, c.old, c.target = path, old.Kind, target
	if kind != FsTree && old.Kind == object.File && s.isInPlace(ctx, c, part, old) {
		return nil
	}
	if old.Kind == 0 {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
	}
	flusher := durable.OpenFileSystem(filepath.Dir(path))
	defer flusher.Close()
	c.temp = durable.TempPath(filepath.Dir(path))
	if err := s.copyPart(ctx, c, part, kind); err != nil {
		return err
	}
	if err := c.finish(ctx, part); err != nil {
		return err
	}
	return flusher.FlushTrees(c.temp)
}

func (s *Store) copyPart(ctx context.Context, c *checkout, part Part, kind Kind) error {
	if kind == FsTree {
		return s.copyFsTree(ctx, part, c.temp)
	}
	task := observe.Start(ctx, "copying", 0, 0)
	defer task.Done()
	return s.Visit(ctx, part, func(e disk.Entry) (err error) {
		c.copied, err = ondisk.CopyEntry(ctx, e, disk.At(c.temp), ondisk.Options{Task: task})
		return err
	})
}

// finish marks a directory as bobr's, and applies the umask to the top of the copy.
func (c *checkout) finish(ctx context.Context, source Part) error {
	stat, err := disk.At(c.temp).Stat()
	if err != nil {
		return err
	}
	c.copied.Kind = stat.Kind
	if stat.Kind == object.Dir {
		if err := markRestored(ctx, c.temp, c.path, source); err != nil {
			return err
		}
	}
	if stat.Mode&c.target.Umask == 0 {
		return nil
	}
	return disk.At(c.temp).Shape(stat.Kind, disk.Form{Mode: stat.Mode &^ c.target.Umask})
}

// isInPlace reports whether the file at the target is already what a checkout would put there.
func (s *Store) isInPlace(ctx context.Context, c *checkout, part Part, stat disk.Stat) (same bool) {
	if stat.Links != 1 || int(stat.UID) != os.Geteuid() {
		return false
	}
	_ = s.Visit(ctx, part, func(e disk.Entry) error {
		stored, err := e.Stat()
		executable := object.Executable(stored.Mode)
		if err != nil || stored.Kind != object.File || stored.Size != stat.Size || stat.Mode != object.StoredMode(object.File, executable)&^c.target.Umask {
			return err
		}
		have, _, err := ondisk.SumFile(ctx, disk.At(c.path))
		c.copied = ondisk.Summary{Kind: object.File, Hash: have.Hash(executable)}
		if err != nil || part.Inner == "" {
			same = err == nil && c.copied.Hash == part.Hash
			return err
		}
		want, _, err := ondisk.SumFile(ctx, e.Place)
		same = err == nil && have.Content == want.Content
		return err
	})
	return same
}

func (s *Store) copyFsTree(ctx context.Context, part Part, to string) error {
	entries, err := s.Subtree(part)
	if err != nil {
		return err
	}
	task := observe.Start(ctx, "copying", 0, 0)
	defer task.Done()
	return layOut(ctx, entries, FormOf, func(hash object.FsFileHash, to disk.Place) error {
		task.Add(1, 0)
		return s.ExportFsFile(ctx, hash, to, FormOf)
	}).create(0, disk.At(to))
}

// install puts the copy in place. What was there may be left at temp.
func (s *Store) install(ctx context.Context, c *checkout) error {
	if c.temp == "" {
		return disk.At(c.path).Touch()
	}
	if c.old != object.Dir && c.copied.Kind != object.Dir {
		return durable.Replace(c.temp, c.path)
	}
	if err := durable.Rename(c.temp, c.path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	if c.old != object.Dir { // a directory may have come while the copy was made
		if err := s.CheckTarget(ctx, c.target); err != nil {
			return err
		}
	}
	if err := durable.Exchange(c.temp, c.path); err != nil {
		return err
	}
	return durable.Flush(filepath.Dir(c.path)) // or a power cut could bring the old name back half emptied
}

func (c *checkout) discard(ctx context.Context) {
	if c.temp == "" {
		return
	}
	if err := disk.RemoveAll(c.temp); err != nil {
		observe.Warnf(ctx, "could not remove %q: %v", c.temp, err)
	}
}
