package upkeep

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/fstree"
	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/durable"
	"bobr/lib/fault"
	"bobr/lib/observe"
	"bobr/lib/parallel"
)

// survey is the content of a store, with who shares what, so that the bytes
// that a removal frees are known before anything is removed.
type survey struct {
	ctx   context.Context
	store *store.Store
	bytes int64 // of all content that is still held

	objects []surveyed // in order of hash
	caches  []surveyed
	mu      sync.Mutex
	shards  [256][]fsFile // by the first byte, each in order of hash
	shared  map[inode]*sharedFile
	junk    []string // temporary entries among the fs-files
}

// surveyed is an object, or one of the command caches.
type surveyed struct {
	cache    string
	hash     object.Hash
	lastUse  int64
	ownBytes int64         // of the files that have one link
	shared   []*sharedFile // the others
	fsTree   bool
	lacking  bool // some fs-file of the fs-tree is absent
	removed  bool
	damage   error // why a manifest could not be read
}

type sharedFile struct {
	size  int64
	users int
}

type fsFile struct {
	hash    object.FsFileHash
	size    int64
	changed int64
	users   int32
}

func takeSurvey(ctx context.Context, st *store.Store) (*survey, error) {
	task := observe.Start(ctx, "surveying", 0, 0)
	defer task.Done()
	s := &survey{ctx: ctx, store: st, shared: map[inode]*sharedFile{}}
	// Objects are listed before fs-files, which precede their manifest, for a dry run beside builds.
	hashes, err := st.Hashes(store.Objects)
	if err == nil {
		err = errors.Join(s.listFsFiles(task), s.measureCaches())
	}
	if err != nil {
		return nil, err
	}
	s.objects = make([]surveyed, len(hashes))
	return s, parallel.Each(ctx, len(hashes), func(i int) error {
		task.Add(1, 0)
		s.objects[i].hash = hashes[i]
		return s.measure(&s.objects[i])
	})
}

func (s *survey) listFsFiles(task *observe.Task) error {
	err := eachFsFile(s.ctx, s.store, func(e disk.Entry, hash object.FsFileHash) error {
		stat, err := e.Stat()
		task.Add(1, 0)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.shards[hash[0]] = append(s.shards[hash[0]], fsFile{hash: hash, size: stat.Size, changed: stat.Ctime})
		s.bytes += stat.Size
		return err
	}, func(e disk.Entry) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if strings.HasPrefix(e.Name, durable.TempPrefix) {
			s.junk = append(s.junk, within(store.FsFiles, e.Rel()))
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

func (s *survey) measure(o *surveyed) error {
	used, err := s.store.LastUse(o.hash)
	if err != nil {
		return err
	}
	o.lastUse = used.UnixNano()
	if err := statAll(s.ctx, s.store.ObjectPath(o.hash), func(stat disk.Stat) { s.count(o, stat) }); err != nil {
		return err
	}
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

// measureCaches takes the last change in a cache for its last use.
func (s *survey) measureCaches() error {
	names, err := s.store.Names(store.CommandCache)
	s.caches = make([]surveyed, len(names))
	for i := 0; err == nil && i < len(names); i++ {
		cache := &s.caches[i]
		cache.cache = names[i]
		err = statAll(s.ctx, s.store.In(store.CommandCache, names[i]), func(stat disk.Stat) {
			s.count(cache, stat)
			s.mu.Lock()
			defer s.mu.Unlock()
			cache.lastUse = max(cache.lastUse, stat.Ctime)
		})
	}
	return err
}

func (s *survey) count(o *surveyed, stat disk.Stat) {
	if stat.Kind != disk.File {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if stat.Links == 1 {
		o.ownBytes += stat.Size
		s.bytes += stat.Size
		return
	}
	file := s.shared[inode{stat.Dev, stat.Ino}]
	if file == nil {
		file = &sharedFile{size: stat.Size}
		s.shared[inode{stat.Dev, stat.Ino}] = file
		s.bytes += stat.Size
	}
	file.users++
	o.shared = append(o.shared, file)
}

// fsFilesOf reads a manifest. That is done again on removal rather than
// remembered, since many manifests may each name most of the fs-files.
func (s *survey) fsFilesOf(o *surveyed) (files []*fsFile, err error) {
	kind, err := s.store.Examine(s.ctx, o.hash, func(e fstree.Entry) error {
		shard := s.shards[e.Hash[0]]
		if i, found := slices.BinarySearchFunc(shard, &e.Hash, compareFsFile); found {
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

func compareFsFile(file fsFile, hash *object.FsFileHash) int { return file.hash.Compare(*hash) }

// find returns an object that is here and has not been released.
func (s *survey) find(hash object.Hash) *surveyed {
	i, found := slices.BinarySearchFunc(s.objects, hash, func(o surveyed, hash object.Hash) int { return o.hash.Compare(hash) })
	if !found || s.objects[i].removed {
		return nil
	}
	return &s.objects[i]
}

// release takes an object out of the account, and returns the fs-files that only it used.
func (s *survey) release(o *surveyed) (unused []*fsFile, err error) {
	o.removed = true
	s.bytes -= o.ownBytes
	for _, file := range o.shared {
		file.users--
		if file.users == 0 {
			s.bytes -= file.size
		}
	}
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

func (o *surveyed) usedSince(t time.Time) bool { return o.lastUse > t.UnixNano() }
