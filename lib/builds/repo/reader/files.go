package reader

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"bobr/lib/builds/object"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/fault"
)

// PackThreshold is how many fs-files a run fetches singly before a locator pays for itself.
const PackThreshold = 16

// FileSink keeps one fs-file, and must fail with fault.Corrupt if the content has
// another hash. It is called concurrently, and again for a file that it refused.
type FileSink func(object.FsFileHash, *repoformat.Content) error

// Files hands sink every wanted fs-file that a current slot lists. A bad file
// does not stop the others, and the first such error is returned at the end.
func (r *Repository) Files(ctx context.Context, wanted []object.FsFileHash, sink FileSink) error {
	s, err := r.open(ctx)
	if err != nil {
		return err
	}
	usePacks := r.filesNeeded.Add(int64(len(wanted))) > PackThreshold
	var loose []object.FsFileHash
	var packed []repoformat.PackedFile
	for _, hash := range wanted {
		l, listed, err := r.find(ctx, repoformat.FileLists, hash)
		if err != nil {
			return err
		}
		var slice repoformat.Slice
		if listed && usePacks {
			slice = r.locator(ctx, s, l).At(l.at)
		}
		if slice.Packed() {
			packed = append(packed, repoformat.PackedFile{Hash: hash, Slice: slice})
		} else if listed {
			loose = append(loose, hash)
		}
	}
	var problem firstError
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return r.looseFiles(ctx, s, loose, sink, &problem) })
	group.Go(func() error {
		left, err := r.packedFiles(ctx, s, packed, sink)
		if err != nil {
			return err
		}
		return r.looseFiles(ctx, s, left, sink, &problem)
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return problem.err
}

// looseFiles makes a request for each file. Only damage to one file lets the rest go on.
func (r *Repository) looseFiles(ctx context.Context, s *snapshot, hashes []object.FsFileHash, sink FileSink, problem *firstError) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(r.opts.Network.Width(s.data.URL.Hostname()))
	for _, hash := range hashes {
		if running.Err() != nil {
			break
		}
		group.Go(func() error {
			err := r.envelope(running, repoformat.Files.Key(hash), func(content *repoformat.Content) error { return sink(hash, content) })
			if err != nil && fault.KindOf(err) == fault.Corrupt {
				problem.once.Do(func() { problem.err = err })
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

type firstError struct {
	once sync.Once
	err  error
}

// locator returns nil if the list has no usable locator, for whatever reason.
func (r *Repository) locator(ctx context.Context, s *snapshot, l listing) *repoformat.Locator {
	key := repoformat.Locators.Key(l.list.Hash)
	locator, _ := r.locators.of(key).get(ctx, func() (locator *repoformat.Locator, err error) {
		limit := repoformat.MaxLocator(l.size)
		_, err = r.cachedValue(ctx, s.data, key, limit, upTo(limit), func(data []byte) (err error) {
			locator, err = repoformat.DecodeLocator(data, l.size)
			return err
		})
		return locator, err
	})
	return locator
}
