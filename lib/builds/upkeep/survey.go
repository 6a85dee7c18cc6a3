package upkeep

import (
	"context"
	"errors"
	"slices"
	"sort"
	"sync"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/fstree"
	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/observe"
	"bobr/lib/parallel"
)

// survey is the objects and fs-files of a store, with how many manifests name each fs-file.
type survey struct {
	ctx   context.Context
	store *store.Store

	objects []surveyed // in order of hash
	mu      sync.Mutex
	shards  [256][]fsFile // by the first byte, each in order of hash
	temps   []string      // temporary entries inside the shards
}

type surveyed struct {
	hash    object.Hash
	lastUse int64
	fsTree  bool
	lacking bool // some fs-file of the fs-tree is absent
	removed bool
	damage  error // why a manifest could not be read
}

type fsFile struct {
	hash  object.FsFileHash
	users int32
}

func takeSurvey(ctx context.Context, st *store.Store, withFsFiles bool) (*survey, error) {
	task := observe.Start(ctx, "surveying", 0, 0)
	defer task.Done()
	s := &survey{ctx: ctx, store: st}
	// Objects are listed before fs-files, which precede their manifest, for a dry run beside builds.
	hashes, err := st.Hashes(store.Objects)
	if err == nil && withFsFiles {
		err = s.listFsFiles(task)
	}
	if err != nil {
		return nil, err
	}
	s.objects = make([]surveyed, len(hashes))
	return s, parallel.Each(ctx, len(hashes), func(i int) error {
		task.Add(1, 0)
		s.objects[i].hash = hashes[i]
		return s.examine(&s.objects[i])
	})
}

func (s *survey) listFsFiles(task *observe.Task) error {
	err := eachFsFile(s.ctx, s.store, func(_ disk.Entry, hash object.FsFileHash) error {
		task.Add(1, 0)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.shards[hash[0]] = append(s.shards[hash[0]], fsFile{hash: hash})
		return nil
	}, func(e disk.Entry) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if isTemporary(e.Name) && e.Rel() != e.Name {
			s.temps = append(s.temps, within(store.FsFiles, e.Rel()))
		}
	})
	if err != nil {
		return err
	}
	return parallel.Each(s.ctx, len(s.shards), func(i int) error {
		slices.SortFunc(s.shards[i], func(a, b fsFile) int { return a.hash.Compare(b.hash) })
		return nil
	})
}

func (s *survey) examine(o *surveyed) error {
	used, err := s.store.LastUse(o.hash)
	if err != nil {
		return err
	}
	o.lastUse = used.UnixNano()
	files, err := s.fsFilesOf(o)
	if errors.Is(err, fault.Corrupt) {
		o.damage, err = err, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, file := range files {
		file.users++
	}
	return err
}

// fsFilesOf reads a manifest. That is done again on removal rather than
// remembered, since many manifests may each name most of the fs-files.
func (s *survey) fsFilesOf(o *surveyed) (files []*fsFile, err error) {
	kind, err := s.store.Examine(s.ctx, o.hash, func(e fstree.Entry) error {
		shard := s.shards[e.Hash[0]]
		// Only the hashes are read: other goroutines are counting the users.
		if i, found := sort.Find(len(shard), func(i int) int { return e.Hash.Compare(shard[i].hash) }); found {
			files = append(files, &shard[i])
		} else if e.Kind == object.File {
			o.lacking = true
		}
		return nil
	})
	o.fsTree = err == nil && kind == store.FsTree
	if !o.fsTree {
		return nil, err
	}
	return files, nil
}

// find returns an object that is here and is not to be removed.
func (s *survey) find(hash object.Hash) *surveyed {
	i, found := slices.BinarySearchFunc(s.objects, hash, func(o surveyed, hash object.Hash) int { return o.hash.Compare(hash) })
	if !found || s.objects[i].removed {
		return nil
	}
	return &s.objects[i]
}

// remove marks an object as removed, and returns the fs-files that only it used.
func (s *survey) remove(o *surveyed) (unused []*fsFile, err error) {
	o.removed = true
	if !o.fsTree {
		return nil, nil
	}
	files, err := s.fsFilesOf(o)
	for _, file := range files {
		file.users--
		if file.users == 0 {
			unused = append(unused, file)
		}
	}
	return unused, err
}
