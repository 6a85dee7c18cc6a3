package reader

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"bobr/lib/builds/repo/address"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/fault"
	"bobr/lib/objstore"
)

// A master is small, so it gets a deadline as a whole. After an outage it gets
// one short try: Make starts a process for each step, and none should sit out the retries again.
const (
	masterDeadline      = 30 * time.Second
	deadlineAfterOutage = 3 * time.Second
)

// snapshot is the master that serves a whole run.
type snapshot struct {
	master  *repoformat.Master
	etag    string
	current []repoformat.Slot
	data    *Location
}

// Master returns the verified master of the snapshot, and its ETag. Its error is a *MetadataError.
func (r *Repository) Master(ctx context.Context) (master *repoformat.Master, etag string, err error) {
	s, err := r.open(ctx)
	if err != nil {
		return nil, "", err
	}
	return s.master, s.etag, nil
}

func (r *Repository) open(ctx context.Context) (*snapshot, error) {
	return r.snapshot.get(ctx, func() (*snapshot, error) {
		master, etag, err := r.fetchMaster(ctx)
		if errors.Is(err, fault.Missing) {
			hint := "check the address; a new repository has no master until its first publication"
			if path.Base(r.opts.Master.Path) != repoformat.MasterKey {
				hint = "check the address; that of a master usually ends in /master"
			}
			unpublished := r.opts.MinSerial == 0 && !r.cache.has(masterFile)
			if !unpublished {
				hint = fmt.Sprintf("this repository has had a master; if it was emptied on purpose, delete %s and any min_serial", r.cache)
			}
			return nil, &MetadataError{Key: repoformat.MasterKey, Err: fault.Missing.Errorf("%w", err).WithHint("%s", hint), unpublished: unpublished}
		}
		if err != nil {
			return nil, &MetadataError{Key: repoformat.MasterKey, Err: err}
		}
		return &snapshot{master, etag, master.Current(), dataLocation(r.origin.peek(), master)}, nil
	})
}

// data needs no master at an Origin, where a first candidate has none.
func (r *Repository) data(ctx context.Context) (*Location, error) {
	if r.opts.Origin != nil {
		return r.opts.Origin, nil
	}
	s, err := r.open(ctx)
	if err != nil {
		return nil, err
	}
	return s.data, nil
}

// dataLocation follows data_base_url only from an https master: a bucket, a
// directory and a plain http server hold their data beside the master.
func dataLocation(origin *Location, master *repoformat.Master) *Location {
	if origin.URL.Scheme != "https" || master.DataBaseURL == repoformat.BesideMaster {
		return origin
	}
	base, _ := repoformat.ParseDataBaseURL(master.DataBaseURL) // checked with the master
	return &Location{URL: base, get: &webServer{base, origin.get.(*webServer).client}, breaker: origin.breaker}
}

func (r *Repository) fetchMaster(ctx context.Context) (*repoformat.Master, string, error) {
	cached := r.cachedMaster(ctx)
	var cachedETag string
	if cached != nil && r.opts.Origin == nil {
		text, _ := r.cache.read(ctx, etagFile, 1024)
		cachedETag = string(text)
		if strings.ContainsFunc(cachedETag, unicode.IsControl) {
			cachedETag = ""
		}
	}
	data, etag, err := r.downloadMaster(ctx, cachedETag)
	master := cached
	switch {
	case errors.Is(err, objstore.ErrNotModified):
	case err != nil:
		return nil, "", err
	case cached == nil || !bytes.Equal(data, cached.Bytes) || r.opts.Origin == nil && etag != cachedETag:
		if master, err = repoformat.Verify(data, r.opts.Keys); err != nil {
			return nil, "", fault.Corrupt.Errorf("%w", err).WithHint("check that the address and the trusted keys belong to the same repository")
		}
		if master, err = r.admitMaster(ctx, master, etag); err != nil {
			return nil, "", err
		}
	}
	if serial := master.Active().Serial; serial < r.opts.MinSerial {
		return nil, "", fault.Corrupt.Errorf("its serial is %d, below min_serial %d", serial, r.opts.MinSerial).
			WithHint("the server is replaying an old master, or min_serial is wrong")
	}
	return master, etag, nil
}

func (r *Repository) downloadMaster(ctx context.Context, cachedETag string) (data []byte, etag string, err error) {
	name := repoformat.MasterKey
	origin, err := r.origin.get(ctx, func() (*Location, error) {
		if r.opts.Origin != nil {
			return r.opts.Origin, nil
		}
		return r.locate()
	})
	if err != nil {
		return nil, "", err
	}
	deadline, run := masterDeadline, r.opts.Network.Do
	if r.opts.Origin == nil {
		name = path.Base(r.opts.Master.Path)
		if r.cache.recent(outageFile) {
			deadline, run = deadlineAfterOutage, r.opts.Network.Hold
		}
	}
	waiting := ctx
	if r.opts.MasterWait > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, r.opts.MasterWait)
		defer cancel()
	}
	err = run(waiting, origin.URL.Hostname(), func() error {
		ctx, cancel := context.WithTimeout(waiting, deadline)
		defer cancel()
		err := origin.read(ctx, name, objstore.GetOptions{IfNoneMatch: cachedETag}, func(object *objstore.Object) (err error) {
			etag = object.ETag
			data, err = readAll(object, repoformat.MaxMaster)
			return err
		})
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return fault.Timeout.Errorf("no answer within %v", deadline)
		}
		return err
	})
	if err != nil && waiting.Err() != nil && ctx.Err() == nil {
		err = fault.Timeout.Errorf("no answer within %v", r.opts.MasterWait)
	}
	r.noteOutage(deadline == deadlineAfterOutage, err != nil && fault.KindOf(err).Temporary())
	if err == nil && r.opts.Fetched != nil {
		r.opts.Fetched(ctx, repoformat.MasterKey, len(data))
	}
	return data, etag, err
}

// locate passes on to later runs that a server went silent, though its master may arrive.
func (r *Repository) locate() (*Location, error) {
	origin, err := Locate(address.Beside(r.opts.Master), r.opts.CABundle)
	origin.breaker.shortStall = r.cache.recent(silenceFile)
	if !origin.breaker.shortStall {
		origin.breaker.onGiveUp = func() { _ = r.cache.write(silenceFile, nil) }
	}
	return origin, err
}

// noteOutage does not renew a note, so a repository that is merely slow gets its full time again later.
func (r *Repository) noteOutage(noted, down bool) {
	switch {
	case down && !noted:
		_ = r.cache.write(outageFile, nil)
	case noted && !down:
		r.cache.remove(outageFile)
	}
}

func (r *Repository) cachedMaster(ctx context.Context) *repoformat.Master {
	data, ok := r.cache.read(ctx, masterFile, repoformat.MaxMaster)
	if !ok {
		return nil
	}
	master, _ := repoformat.Verify(data, r.opts.Keys)
	return master
}

// admitMaster caches a fetched master unless it is older than the cached one, and returns the one to use.
func (r *Repository) admitMaster(ctx context.Context, fetched *repoformat.Master, etag string) (*repoformat.Master, error) {
	unlock, err := r.cache.lock()
	defer unlock()
	if cached := r.cachedMaster(ctx); cached != nil {
		const reset = "if the repository was reset on purpose, delete %s"
		was, is := cached.Active().Serial, fetched.Active().Serial
		switch {
		case is == was && !slices.Equal(cached.Current(), fetched.Current()):
			return nil, fault.Corrupt.Errorf("it differs from the master with serial %d seen before", is).WithHint(reset, r.cache)
		case is < was && r.opts.Origin != nil:
			return nil, fault.Corrupt.Errorf("it went back from serial %d to %d", was, is).WithHint(reset, r.cache)
		case is < was:
			r.warnOnce(ctx, "rollback", "refusing a master with serial %d, and using the one with serial %d seen before; "+reset, is, was, r.cache)
			return cached, nil
		}
	}
	if err == nil {
		err = r.cache.storeMaster(fetched, etag)
	}
	r.warnUncached(ctx, err)
	return fetched, nil
}

func (r *Repository) warnUncached(ctx context.Context, err error) {
	if err != nil {
		r.warnOnce(ctx, "cache", "cannot cache metadata, so a later rollback would go unnoticed: %v", err)
	}
}
