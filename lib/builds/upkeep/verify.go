package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/observe"
	"bobr/lib/parallel"
)

// Problem is what is wrong with an entry. The names are printed.
type Problem string

// The problems.
const (
	Damaged    Problem = "damaged"    // it is not what its name says
	Missing    Problem = "missing"    // something names it, and it is gone
	Incomplete Problem = "incomplete" // an fs-tree with a damaged or missing file
	Malformed  Problem = "malformed"  // a mapping or ref that is no link to an object
	Stray      Problem = "stray"      // its name has no meaning there
)

// Fault is one thing wrong in a store.
type Fault struct {
	Problem  Problem           `json:"fault"`
	Path     string            `json:"path"` // from the store's root
	Object   object.Hash       `json:"object_hash,omitzero"`
	FsFile   object.FsFileHash `json:"fs_file_hash,omitzero"`
	Detail   string            `json:"detail"`
	Repaired *bool             `json:"repaired,omitempty"` // set by Repair
}

// Findings is the result of verification.
type Findings struct {
	Faults       []Fault // in order of path
	Files, Bytes int64   // rehashed

	names map[object.Hash][]string // the mappings, refs and record of each object
}

// Err is a fault.Corrupt if any fault was not repaired.
func (f Findings) Err() error {
	remaining := slices.DeleteFunc(slices.Clone(f.Faults), func(f Fault) bool { return f.Repaired != nil && *f.Repaired })
	if len(remaining) == 0 {
		return nil
	}
	first := remaining[0]
	err := fault.Corrupt.Errorf("faults in the store: %d; the first: %s is %s", len(remaining), first.Path, first.Problem)
	if first.Repaired == nil {
		return err.WithHint("run bobr-store verify --repair; the next build or import then restores what it needs")
	}
	return err.WithHint("this content is kept: add, build or import it again, or release it with bobr-store keep --remove")
}

type verifier struct {
	ctx   context.Context
	store *store.Store
	task  *observe.Task

	mu sync.Mutex
	Findings
	// Every fs-file that was found is in one of these. They only grow while those are read.
	sound   [256][]object.FsFileHash // by the first byte; sorted once all are read
	damaged map[object.FsFileHash]bool
}

func (v *verifier) isSound(hash object.FsFileHash) bool {
	_, found := slices.BinarySearchFunc(v.sound[hash[0]], hash, object.FsFileHash.Compare)
	return found
}

// Verify rehashes all content, and checks that every mapping, ref, record and
// manifest leads to content. It changes nothing, and builds may go on beside it.
func Verify(ctx context.Context, st *store.Store) (Findings, error) {
	if err := requireOwnFsFiles(st); err != nil {
		return Findings{}, err
	}
	v := &verifier{ctx: ctx, store: st, task: observe.Start(ctx, "verifying", 0, 0)}
	defer v.task.Done()
	v.names, v.damaged = map[object.Hash][]string{}, map[object.FsFileHash]bool{}
	// Names come first: whatever has one by now was complete before, so a build beside us is never blamed.
	for _, step := range []func() error{v.readNames, v.checkFsFiles, v.checkObjects, v.checkRoots} {
		if err := step(); err != nil {
			return Findings{}, err
		}
	}
	slices.SortFunc(v.Faults, func(a, b Fault) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Detail, b.Detail)) })
	v.Faults = slices.CompactFunc(v.Faults, func(a, b Fault) bool { return a.Path == b.Path })
	v.Files, v.Bytes = v.task.Items.Load(), v.task.Bytes.Load()
	observe.Count(ctx, "files", v.Files)
	observe.Count(ctx, "read_bytes", v.Bytes)
	return v.Findings, nil
}

// requireOwnFsFiles lets anyone verify a store that has no fs-files.
func requireOwnFsFiles(st *store.Store) error {
	if shards, err := st.Names(store.FsFiles); err == nil && len(shards) == 0 {
		return nil
	}
	return st.RequireOwnFsFiles()
}

func (v *verifier) report(f Fault) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.Faults = append(v.Faults, f)
}

// reportDamage reports err as damage if the content is its cause. Any other error is returned.
func (v *verifier) reportDamage(f Fault, err error) error {
	for _, damage := range []error{fault.Corrupt, fault.Invalid, fs.ErrPermission, unix.EIO, unix.EBADMSG, unix.ENXIO} {
		if errors.Is(err, damage) {
			f.Problem, f.Detail = Damaged, err.Error()
			v.report(f)
			return nil
		}
	}
	return err
}

func (v *verifier) stray(area store.Area, name string) {
	if !strings.HasPrefix(filepath.Base(name), ".") {
		v.report(Fault{Problem: Stray, Path: within(area, name), Detail: "this name is not a hash"})
	}
}

func within(area store.Area, name string) string { return string(area) + "/" + name }

// readNames checks the form of all links, and notes which objects they and the records name.
func (v *verifier) readNames() error {
	for _, area := range linkAreas() {
		err := eachLink(v.ctx, v.store, area, func(name string, hash object.Hash, malformed error) {
			if malformed != nil {
				v.report(Fault{Problem: Malformed, Path: within(area, name), Detail: malformed.Error()})
			} else {
				v.names[hash] = append(v.names[hash], within(area, name))
			}
		})
		if err != nil {
			return err
		}
	}
	kept, err := v.store.Hashes(store.Kept)
	if err != nil {
		return err
	}
	for _, hash := range kept {
		v.names[hash] = append(v.names[hash], within(store.Kept, hash.String()))
	}
	return eachRecord(v.store, func(name string, hash object.Hash) {
		v.names[hash] = append(v.names[hash], within(store.Records, name))
	})
}

func (v *verifier) checkFsFiles() error {
	err := eachFsFile(v.ctx, v.store, func(e disk.Entry, hash object.FsFileHash) (err error) {
		var size int64
		if e.Kind == object.File {
			size, err = store.CheckFsFileAt(v.ctx, e.Place, hash)
		} else {
			err = fault.Corrupt.Errorf("fs-file %s is a %s", hash, e.Kind)
		}
		v.task.Add(1, size)
		v.mu.Lock()
		if err == nil {
			v.sound[hash[0]] = append(v.sound[hash[0]], hash)
		} else {
			v.damaged[hash] = true
		}
		v.mu.Unlock()
		if err == nil {
			return nil
		}
		if errors.Is(err, fault.Unsupported) { // we lack its owner's id, which says nothing against the file
			return fmt.Errorf("%s: %w", e.Path(), err)
		}
		return v.reportDamage(Fault{Path: within(store.FsFiles, e.Rel()), FsFile: hash}, err)
	}, func(e disk.Entry) { v.stray(store.FsFiles, e.Rel()) })
	for _, shard := range v.sound {
		slices.SortFunc(shard, object.FsFileHash.Compare)
	}
	return err
}

func (v *verifier) checkObjects() error {
	names, err := v.store.Names(store.Objects)
	if err != nil {
		return err
	}
	for hash, namers := range v.names {
		if _, present := slices.BinarySearch(names, hash.String()); !present {
			v.report(Fault{Problem: Missing, Path: within(store.Objects, hash.String()), Object: hash, Detail: "named by " + namers[0]})
		}
	}
	return parallel.Each(v.ctx, len(names), func(i int) error {
		hash, ok := object.Decode[object.Hash](names[i])
		if !ok {
			v.stray(store.Objects, names[i])
			return nil
		}
		return v.reportDamage(Fault{Path: within(store.Objects, names[i]), Object: hash}, v.checkObject(hash))
	})
}

func (v *verifier) checkObject(hash object.Hash) error {
	actual, err := ondisk.HashPath(v.ctx, v.store.ObjectPath(hash), ondisk.Options{Admissible: true, Task: v.task})
	if errors.Is(err, fs.ErrPermission) {
		if stat, _ := disk.At(v.store.ObjectPath(hash)).Stat(); store.IsOthersPrivate(stat) {
			return nil
		}
	}
	if err == nil {
		err = store.CheckObject(hash, actual.Hash)
	}
	if err != nil || actual.Kind != object.File || v.names[hash] == nil {
		return err // a manifest without a name is still being completed, or was refused
	}
	return v.checkClosure(hash)
}
