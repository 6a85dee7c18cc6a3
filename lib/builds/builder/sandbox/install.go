package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/builder"
	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
)

// internAdditions makes an fs-tree of an overlay's upper layer, which may only add to the lower.
func internAdditions(ctx context.Context, st *store.Store, upper, rootfs string) (builder.Output, error) {
	root, err := disk.Walk(ctx, disk.At(upper))
	if err != nil {
		return nil, err
	}
	if _, err := keepAdditions(root, disk.At(rootfs)); err != nil {
		return nil, err
	}
	tree, err := st.Intern(ctx, upper, store.OwnAttrs)
	if errors.Is(err, fault.Invalid) {
		return nil, fault.Build.Errorf("the steps added what no fs-tree can hold: %w", err)
	}
	return builder.Admitted{Hash: tree.Hash}, err
}

// keepAdditions checks a directory that both layers have, removes from it the directories that
// lead to nothing new, and reports whether anything is left.
func keepAdditions(upper disk.Entry, lower disk.Place) (bool, error) {
	original, err := lower.OpenDir()
	if err != nil {
		return false, err
	}
	defer original.Close()
	added, err := disk.Children(upper, func(child disk.Entry) (bool, error) {
		before, err := original.At(child.Name).Stat()
		if errors.Is(err, fs.ErrNotExist) {
			return true, nil
		}
		if err == nil {
			err = checkUnchanged(child, before)
		}
		if err != nil {
			return false, err
		}
		if added, err := keepAdditions(child, original.At(child.Name)); added || err != nil {
			return added, err
		}
		return false, os.Remove(child.Path())
	})
	return slices.Contains(added, true), err
}

// checkUnchanged accepts an upper entry over a lower one only as the same directory, copied up.
func checkUnchanged(e disk.Entry, before disk.Stat) error {
	after, err := e.Stat()
	if err != nil {
		return err
	}
	var change string
	switch {
	case after.Kind == object.Special: // a whiteout
		change = "deleted or moved"
	case after.Kind != before.Kind:
		change = "replaced"
	case after.Kind != object.Dir:
		change = "wrote to, touched or replaced"
	case after.UID != before.UID || after.GID != before.GID || after.Mode != before.Mode:
		change = "changed the owner or mode of"
	default:
		if opaque, err := isOpaque(e.Path()); !opaque {
			return err
		}
		change = "deleted and made again"
	}
	return fault.Build.Errorf("the steps %s %q, which belongs to _rootfs", change, "/"+e.Rel()).
		WithHint("SandboxInstall may only add; leave that path out of _rootfs with TreeSubset, or install elsewhere")
}

// isOpaque reports whether an upper directory hides the lower one.
func isOpaque(dir string) (bool, error) {
	value := make([]byte, 8)
	n, err := unix.Lgetxattr(dir, "user.overlay.opaque", value)
	if errors.Is(err, unix.ENODATA) {
		return false, nil
	} else if err != nil {
		return false, &fs.PathError{Op: "getxattr", Path: dir, Err: err}
	}
	return string(value[:n]) == "y", nil
}
