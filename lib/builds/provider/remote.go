package provider

import (
	"context"
	"crypto/ed25519"
	"errors"
	"io"
	"slices"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/builds/provider/secondary"
	"bobr/lib/builds/repo/reader"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/builds/runlog"
	"bobr/lib/builds/space"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// remote is a signed repository.
type remote struct {
	working *store.Store
	opts    reader.Options
	repo    *reader.Repository
	space   *space.Guard
}

func (s *Set) openRemote(entry secondary.Entry, cache string) (_ *shared, err error) {
	config := entry.Backend
	opts := reader.Options{MinSerial: config.MinSerial, Cache: cache, Network: s.pools.Network}
	if s.forCache {
		opts.MasterWait = cacheMasterWait
	}
	if opts.Master, err = reader.ParseMaster(config.MasterURL); err != nil {
		return nil, fault.Invalid.Errorf("master_url: %w", err)
	}
	if opts.Keys, err = reader.LoadKeys(config.TrustedKeys); err != nil {
		return nil, err
	}
	if config.CABundle != nil {
		opts.CABundle = *config.CABundle
		if err := reader.CheckCABundle(opts.CABundle); err != nil {
			return nil, err
		}
	}
	for _, b := range s.backends {
		if other, ok := b.backend.(*remote); ok && b.identity == opts.Master.String() {
			return b, other.checkSameTrust(opts)
		}
	}
	opts.Warn = func(ctx context.Context, message string) { s.warn(ctx, entry.Name, opts.Master.String()+": "+message) }
	opts.Fetched = func(ctx context.Context, key string, bytes int) {
		s.run.Log(ctx, runlog.Event{
			Status: runlog.Done, Op: "repository-metadata", Message: "fetched " + key, Details: runlog.Details{"key": key, "bytes": bytes},
			Subject: runlog.Subject{Tag: "RepositoryMetadata", Name: entry.Name, BuildKey: key},
		})
	}
	return s.share(opts.Master.String(), &remote{s.working, opts, reader.New(opts), &s.space}), nil
}

func (r *remote) checkSameTrust(opts reader.Options) error {
	sameKeys := slices.EqualFunc(r.opts.Keys, opts.Keys, func(a, b ed25519.PublicKey) bool { return a.Equal(b) })
	if !sameKeys || r.opts.CABundle != opts.CABundle || r.opts.MinSerial != opts.MinSerial {
		return fault.Invalid.Errorf("another entry for %s has other trusted_keys, ca_bundle or min_serial", opts.Master).
			WithHint("entries with one master_url share a snapshot, so give them the same settings")
	}
	return nil
}

func (r *remote) close() { r.repo.Close() }

func (r *remote) isOurs(err error) bool { return reader.IsLocal(err) }

func (r *remote) answers(ctx context.Context, in mappingKind, key [32]byte) ([]object.Hash, error) {
	return r.repo.Candidates(ctx, in.namespace(), key)
}

func (r *remote) offer(ctx context.Context, hash object.Hash, _ transport) (*offer, error) {
	o := &offer{}
	o.discard = func() {
		if o.path != "" {
			_ = disk.RemoveAll(o.path) // closing the store removes what is left
		}
	}
	o.admit = func() (ondisk.Summary, error) {
		summary, err := r.working.Admit(ctx, o.path, store.Admission{Want: hash})
		if errors.Is(err, fault.Invalid) { // a file that poses as another kind
			err = fault.Corrupt.Errorf("what was sent as object %s is refused: %v", hash, err)
		}
		return summary, err
	}
	listed, err := r.repo.Object(ctx, hash, func(content *repoformat.Content) (err error) {
		o.discard()
		if o.path, err = r.working.Scratch(); err != nil {
			return err
		}
		task := observe.Start(ctx, "downloading "+hash.String()[:12], 0, content.DecodedSize)
		defer task.Done()
		return r.space.With(content.DecodedSize, func() error {
			return unpack(o.path, content.Header, io.TeeReader(content, task))
		})
	})
	if !listed || err != nil {
		o.discard()
		return nil, err
	}
	return o, nil
}

func (r *remote) readFile(ctx context.Context, hash object.Hash, consume func(io.Reader, int64) error) (bool, error) {
	return r.repo.Object(ctx, hash, func(content *repoformat.Content) error {
		return r.space.With(content.DecodedSize, func() error { return consume(content, content.DecodedSize) })
	})
}

func (r *remote) files(ctx context.Context, wanted []object.FsFileHash, _ transport, got func(object.FsFileHash, int64)) error {
	return r.repo.Files(ctx, wanted, func(hash object.FsFileHash, content *repoformat.Content) error {
		err := r.space.With(content.DecodedSize+space.Node, func() error {
			_, err := r.working.AdmitFsFile(ctx, store.NewFsFile{Attrs: content.Attrs, Size: content.DecodedSize, Want: hash}, content)
			return err
		})
		if err == nil {
			got(hash, content.DecodedSize)
		}
		return err
	})
}

func (r *remote) allObjects(ctx context.Context) (hashes []object.Hash, err error) {
	lists, err := r.repo.Current(ctx, repoformat.ObjectLists)
	var all repoformat.List
	for _, list := range lists {
		all = all.Union(list)
	}
	for _, hash := range all.All() {
		hashes = append(hashes, hash)
	}
	return hashes, err
}

func (r *remote) allMappings(ctx context.Context, in mappingKind) (records []store.Mapping, err error) {
	indexes, err := r.repo.Current(ctx, in.namespace())
	for _, index := range indexes {
		for record := range repoformat.Index(index).All() {
			records = append(records, store.Mapping(record))
		}
	}
	return records, err
}
