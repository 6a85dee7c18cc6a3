package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"syscall"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/builds/provider/secondary"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/parallel"
)

// local is another store on this machine, which is only read.
type local struct {
	set  *Set
	from *store.Store
}

func (s *Set) openLocal(ctx context.Context, config secondary.Backend) (*shared, error) {
	from, err := store.Open(ctx, config.Store, store.ReadOnly)
	if err != nil && ctx.Err() == nil && !s.alone {
		return s.unavailable(config.Store, err), nil
	}
	if err != nil {
		return nil, err
	}
	if err := s.checkLocal(from, config); err != nil {
		return nil, errors.Join(err, from.Close())
	}
	for _, b := range s.backends {
		if other, ok := b.backend.(*local); ok && sameStore(other.from, from) {
			return b, from.Close()
		}
	}
	return s.share(from.Dir(), &local{s, from}), nil
}

// unavailable stands for a store that cannot be opened, such as one that is not mounted. Asking it is an outage.
func (s *Set) unavailable(path string, cause error) *shared {
	for _, b := range s.backends {
		if b.identity == path {
			return b
		}
	}
	b := s.share(path, nil)
	b.unopened = cause
	return b
}

func (s *Set) checkLocal(from *store.Store, config secondary.Backend) error {
	if sameStore(from, s.working) {
		return fault.Invalid.Errorf("%s is the working store itself", config.Store).WithHint("name another store")
	}
	if config.Transfer == nil || *config.Transfer != secondary.Hardlink {
		return nil
	}
	for _, area := range []store.Area{store.Objects, store.FsFiles} {
		theirs, theirErr := disk.At(from.AreaDir(area)).Stat()
		ours, ourErr := disk.At(s.working.AreaDir(area)).Stat()
		if err := cmp.Or(theirErr, ourErr); err != nil {
			return err
		}
		if theirs.Dev != ours.Dev {
			return fault.Invalid.Errorf("%s and %s are on different file systems, so files cannot be hard-linked between them",
				from.AreaDir(area), s.working.AreaDir(area)).WithHint("use the transfer copy")
		}
	}
	return nil
}

// sameStore compares inodes, since a bind mount gives a store a second real path.
func sameStore(a, b *store.Store) bool {
	x, errX := disk.At(a.AreaDir(store.Objects)).Stat()
	y, errY := disk.At(b.AreaDir(store.Objects)).Stat()
	return errX == nil && errY == nil && x.Dev == y.Dev && x.Ino == y.Ino
}

func (l *local) close() { _ = l.from.Close() }

// isOurs blames the provider for all but a full disk, since a copy has an end in each store.
func (l *local) isOurs(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

func (l *local) answers(_ context.Context, in mappingKind, key [32]byte) ([]object.Hash, error) {
	hash, ok, err := l.from.ReadLink(in.area(), object.Digest(key).String())
	if !ok {
		return nil, err
	}
	return []object.Hash{hash}, nil
}

func (l *local) offer(ctx context.Context, hash object.Hash, by transport) (*offer, error) {
	path := l.from.ObjectPath(hash)
	switch stat, err := disk.At(path).Stat(); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case stat.Kind != object.File && stat.Kind != object.Dir:
		return nil, fault.Corrupt.Errorf("object %s is a %s", hash, stat.Kind)
	}
	admit := func() (ondisk.Summary, error) {
		summary, err := l.set.working.AdmitCopy(ctx, path, store.Admission{Want: hash, Options: ondisk.Options{Link: by == byHardlink}})
		return summary, explainRefusedLink(err, by)
	}
	return &offer{path: path, admit: admit, discard: func() {}}, nil
}

// readFile passes over a private object, whose copy would not be private.
func (l *local) readFile(_ context.Context, hash object.Hash, consume func(io.Reader, int64) error) (bool, error) {
	file, err := disk.At(l.from.ObjectPath(hash)).Open()
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer file.Close()
	if file.Stat.Mode&0o004 == 0 {
		return false, nil
	}
	return true, consume(file, file.Stat.Size)
}

func (l *local) files(ctx context.Context, wanted []object.FsFileHash, by transport, got func(object.FsFileHash, int64)) error {
	var damage error
	var once sync.Once
	done := func(hash object.FsFileHash, size int64, err error) error {
		switch {
		case err == nil:
			got(hash, size)
		case l.isOurs(err) || ctx.Err() != nil:
			return err
		case !errors.Is(err, fault.Missing): // one bad file does not spoil the others
			once.Do(func() { damage = err })
		}
		return nil
	}
	err := l.set.pools.Local(ctx, func() error {
		if by == byHardlink {
			return l.set.working.LinkFsFiles(ctx, l.from, wanted, done)
		}
		return parallel.Each(ctx, len(wanted), func(i int) error {
			size, err := l.set.working.CopyFsFile(ctx, l.from, wanted[i])
			return done(wanted[i], size, err)
		})
	})
	return cmp.Or(err, explainRefusedLink(damage, by))
}

// explainRefusedLink puts its advice in the text, which is all that a warning shows.
func explainRefusedLink(err error, by transport) error {
	if by != byHardlink || !errors.Is(err, syscall.EPERM) {
		return err
	}
	return fmt.Errorf("%w; where files cannot be hard-linked, such as another user's, use the transfer copy", err)
}

func (l *local) allObjects(context.Context) ([]object.Hash, error) {
	return l.from.Hashes(store.Objects)
}

func (l *local) allMappings(_ context.Context, in mappingKind) ([]store.Mapping, error) {
	return l.from.Mappings(in.area())
}
