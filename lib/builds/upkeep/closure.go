package upkeep

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/fstree"
	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
)

// checkClosure reports the files that an fs-tree lacks.
func (v *verifier) checkClosure(hash object.Hash) error {
	var lacking []fstree.Entry
	kind, err := v.store.Examine(v.ctx, hash, func(e fstree.Entry) error {
		if e.Kind == object.File && !v.isSound(e.Hash) {
			lacking = append(lacking, e)
		}
		return nil
	})
	if err != nil || kind != store.FsTree || len(lacking) == 0 {
		return err
	}
	for _, e := range lacking {
		if !v.damaged[e.Hash] {
			v.report(Fault{
				Problem: Missing, Path: strings.TrimPrefix(v.store.FsFilePath(e.Hash), v.store.Dir()+"/"), FsFile: e.Hash,
				Detail: fmt.Sprintf("it is %q in the fs-tree %s", e.Path, hash),
			})
		}
	}
	v.report(Fault{
		Problem: Incomplete, Path: within(store.Objects, hash.String()), Object: hash,
		Detail: fmt.Sprintf("files damaged or missing: %d, the first of them %q", len(lacking), lacking[0].Path),
	})
	return nil
}

// checkRoots compares the materialised trees with their manifests, since builds look only at their times.
func (v *verifier) checkRoots() error {
	hashes, err := v.store.Hashes(store.FsTrees)
	if err != nil {
		return err
	}
	faulty := map[object.Hash]bool{}
	for _, f := range v.Faults {
		faulty[f.Object] = true
	}
	for _, hash := range hashes {
		if faulty[hash] {
			continue // it goes with its manifest
		}
		if err := v.blame(Fault{Path: within(store.FsTrees, hash.String())}, v.checkRoot(hash)); err != nil {
			return err
		}
	}
	return nil
}

func (v *verifier) checkRoot(hash object.Hash) error {
	manifest, err := v.store.Manifest(hash)
	if errors.Is(err, fault.Missing) {
		return fault.Corrupt.Errorf("its manifest is gone")
	} else if err != nil {
		return err
	}
	root, err := disk.Walk(v.ctx, disk.At(v.store.In(store.FsTrees, hash.String())))
	if err != nil {
		return err
	}
	var found atomic.Int64
	var visit func(disk.Entry) error
	visit = func(e disk.Entry) error {
		found.Add(1)
		want, listed := manifest.Find(e.Rel())
		if !listed || want.Kind != e.Kind {
			return fault.Corrupt.Errorf("the %s %q is not in the manifest", e.Kind, e.Rel())
		}
		if err := v.checkEntry(e, want); err != nil || e.Kind != disk.Dir {
			return err
		}
		return e.EachChild(visit)
	}
	if err := visit(root); err != nil || found.Load() == int64(len(manifest)) {
		return err
	}
	return fault.Corrupt.Errorf("it has %d of the manifest's %d entries", found.Load(), len(manifest))
}

func (v *verifier) checkEntry(e disk.Entry, want fstree.Entry) error {
	stat, err := e.Stat()
	if err != nil {
		return err
	}
	if e.Kind == disk.File {
		if stored, err := disk.At(v.store.FsFilePath(want.Hash)).Stat(); err == nil && stored.Ino == stat.Ino && v.isSound(want.Hash) {
			return nil
		}
		_, err = store.CheckFsFileAt(v.ctx, e.Place, want.Hash)
		return err
	}
	if e.Kind == disk.Dir && stat.Mtime != disk.CanonicalTime {
		return fault.Corrupt.Errorf("the directory %q was changed", want.Path)
	}
	attrs, err := store.AttrsOf(stat)
	actual := fstree.Dir(want.Path, attrs)
	if err == nil && e.Kind == disk.Symlink {
		var target string
		target, err = e.Readlink()
		actual = fstree.Symlink(want.Path, attrs.UID, attrs.GID, target)
	}
	if err == nil && actual != want {
		err = fault.Corrupt.Errorf("the %s %q differs from the manifest", e.Kind, want.Path)
	}
	return err
}
