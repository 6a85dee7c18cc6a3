package step

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/builds/trace"
	"bobr/lib/durable"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// output is a declared output while its step is at work. A directory starts absent. A file stays
// in place, since the command may update it. Either way the old one comes back if the command fails.
type output struct {
	store.Target
	*holder
	before   disk.Stat // Kind is 0 if nothing was there
	setAside bool      // the old one is in the holder, itself or as a copy
}

type outputs []*output

// holdOutputs checks the targets and clears those that start absent. End with finish or release.
func (s *Step) holdOutputs(ctx context.Context) (held outputs, err error) {
	for _, target := range s.targets() { // in order of path, so that two steps cannot wait for each other
		o := &output{Target: target}
		if err = o.hold(ctx, s); o.holder != nil {
			held = append(held, o)
		}
		if err != nil {
			return nil, errors.Join(err, held.release(ctx, true))
		}
	}
	return held, nil
}

func (o *output) hold(ctx context.Context, s *Step) (err error) {
	if look(filepath.Dir(o.Path)).Kind == 0 {
		// Its parents are made only once it is known not to lie in an input.
		if err := store.CheckTarget(ctx, s.Cache.Store.Dir, o.Target); err != nil {
			return err
		}
		if err := os.MkdirAll(filepath.Dir(o.Path), 0o777); err != nil {
			return err
		}
	}
	if o.holder, err = newHolder(ctx, s.Cache.Home, o.Path); err != nil {
		return fmt.Errorf("preparing the output %q: %w", o.Path, err)
	}
	if o.abandoned {
		if err := o.recoverFromKill(ctx, s.Cache.Store.Dir); err != nil {
			o.unlock() // and leave what it has
			o.holder = nil
			return err
		}
	}
	o.before = look(o.Path)
	err = store.CheckTarget(ctx, s.Cache.Store.Dir, o.Target)
	if err == nil && s.startsAbsent(o.Target, o.before) {
		err = move(o.Path, o.old())
		o.setAside = err == nil
	}
	return err
}

// startsAbsent is true of a directory, and of the very link that the step made last time, since ln replaces none.
func (s *Step) startsAbsent(target store.Target, before disk.Stat) bool {
	if before.Kind != object.Symlink {
		return before.Kind == object.Dir
	}
	present, _ := os.Readlink(target.Path)
	made, _ := os.Readlink(filepath.Join(s.Cache.Store.Path(target.Earlier.Hash), target.Earlier.Inner))
	return present == made
}

// recoverFromKill takes up after a process that died at work on this output. A directory that is
// not known as bobr's is most likely its half-made result, but the user may have added to it since.
func (o *output) recoverFromKill(ctx context.Context, storeDir string) error {
	present := look(o.Path)
	if present.Kind == object.Dir && errors.Is(store.CheckTarget(ctx, storeDir, o.Target), store.ErrForeign) && o.wasCleared() {
		aside := o.Path + ".interrupted~" + time.Now().Format("060102150405.000")
		if err := move(o.Path, aside); err != nil {
			return err
		}
		observe.Warnf(ctx, "an earlier run was killed while it made %q; what it left is now %q, which you can delete", o.Path, aside)
		present.Kind = 0
	}
	if old := look(o.old()); old.Kind == object.Dir && present.Kind == 0 {
		if err := move(o.old(), o.Path); err != nil {
			return err
		}
	}
	return o.empty()
}

// begin notes that whatever appears at the outputs from now on is the step's own doing.
func (held outputs) begin() error {
	for _, o := range held {
		if o.setAside || o.before.Kind == 0 {
			if err := o.noteCleared(); err != nil {
				return err
			}
		}
	}
	return nil
}

// backUp copies the outputs that stay in place. A hit does without, since it undoes itself if it fails.
func (held outputs) backUp() error {
	for _, o := range held {
		if o.setAside || o.before.Kind == 0 {
			continue
		}
		if err := copyEntry(o.Path, o.old(), o.before); err != nil {
			return fmt.Errorf("keeping the older %q in case the command fails: %w", o.Path, err)
		}
		o.setAside = true
	}
	return nil
}

func copyEntry(from, to string, stat disk.Stat) error {
	if stat.Kind == object.Symlink {
		return disk.At(to).Link(disk.At(from))
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, unix.Fchmod(int(copied.Fd()), stat.Mode), copied.Close(), os.Chtimes(to, time.Time{}, time.Unix(0, stat.Mtime)))
}

// finish keeps the new outputs, or after a failure brings back the old ones.
// Those of a hit always stay: they are whole, and the files that they replaced have no copy.
func (held outputs) finish(ctx context.Context, result object.Hash, failed, hit bool) error {
	if failed && !hit {
		return held.release(ctx, true)
	}
	err := held.markDirectories(context.WithoutCancel(ctx), result)
	if err != nil && hit {
		for _, o := range held {
			o.unlock() // the holder stays, so that the next run does not take the directory for the user's
		}
		return err
	}
	return errors.Join(err, held.release(ctx, err != nil))
}

// markDirectories notes that they are bobr's, and may be replaced.
func (held outputs) markDirectories(ctx context.Context, result object.Hash) error {
	for _, o := range held {
		if look(o.Path).Kind != object.Dir {
			continue
		}
		if err := store.MarkRestored(ctx, o.Path, store.Part{Hash: result, Inner: o.Path}); err != nil {
			return err
		}
	}
	return nil
}

// release ends the hold. With undo, each output is again what it was.
func (held outputs) release(ctx context.Context, undo bool) (err error) {
	for _, o := range held {
		if undo {
			if undoErr := o.undo(); undoErr != nil {
				// The holder stays, so that the next run brings the old one back.
				err = errors.Join(err, fault.Local.Errorf("the older %q could not be put back from %q: %w", o.Path, o.old(), undoErr))
				o.unlock()
				continue
			}
		}
		if err := o.remove(); err != nil {
			observe.Warnf(ctx, "could not remove the older %q: %v", o.Path, err)
		}
	}
	return err
}

func (o *output) undo() error {
	present := look(o.Path)
	if trace.SameVersion(present, o.before) || !o.setAside && !o.wasCleared() {
		return nil
	}
	if present.Kind == object.File && o.before.Kind == object.File {
		return durable.Replace(o.old(), o.Path)
	}
	if err := disk.RemoveAll(o.Path); err != nil || !o.setAside {
		return err
	}
	return move(o.old(), o.Path)
}

// move renames, also a read-only directory, whose entry ".." has to be written.
func move(from, to string) error {
	stat := look(from)
	if stat.Kind != object.Dir || stat.Mode&0o200 != 0 {
		return durable.Rename(from, to)
	}
	if err := unix.Chmod(from, stat.Mode|0o200); err != nil {
		return os.NewSyscallError("chmod", err)
	}
	if err := durable.Rename(from, to); err != nil {
		return errors.Join(err, unix.Chmod(from, stat.Mode))
	}
	return unix.Chmod(to, stat.Mode)
}

// look returns what is at a path, with a Kind of 0 if nothing can be seen there.
func look(path string) disk.Stat {
	stat, err := disk.At(path).Stat()
	if err != nil {
		return disk.Stat{}
	}
	return stat
}
