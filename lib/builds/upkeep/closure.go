package upkeep

import (
	"errors"
	"fmt"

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
				Problem: Missing, Path: fsFilePath(v.store, e.Hash), FsFile: e.Hash,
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

// checkRoots compares the materialised trees with their manifests.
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
		if err := v.reportDamage(Fault{Path: within(store.FsTrees, hash.String())}, v.checkRoot(hash)); err != nil {
			return err
		}
	}
	return nil
}

func (v *verifier) checkRoot(hash object.Hash) error {
	err := v.store.CheckRoot(v.ctx, hash, v.isSound)
	if errors.Is(err, fault.Missing) {
		return fault.Corrupt.Errorf("its manifest is gone")
	}
	return err
}
