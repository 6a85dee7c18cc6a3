package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"bobr/lib/builds/object"
	"bobr/lib/builds/runlog"
	"bobr/lib/fault"
	"bobr/lib/network"
)

// transfer is the import of one object.
type transfer struct {
	*Set
	hash         object.Hash
	started      time.Time
	used         []*provider // those that supplied something
	files, bytes atomic.Int64
	complete     bool
	lacking      int // fs-files that no provider had
}

// Obtain completes an object in the working store from the content providers,
// and reports false if they cannot. It writes no record and no mapping.
// Concurrent calls for one hash share an attempt.
func (s *Set) Obtain(ctx context.Context, hash object.Hash) (bool, error) {
	if s == nil || len(s.content) == 0 {
		return false, nil
	}
	t, err := s.obtain(ctx, hash)
	return err == nil && t.complete, err
}

func (s *Set) obtain(ctx context.Context, hash object.Hash) (*transfer, error) {
	t, err, _ := s.imports.Do(string(hash[:]), func() (any, error) {
		t := &transfer{Set: s, hash: hash, started: time.Now()}
		err := t.do(s.loggingRetries(ctx, t.subject()))
		if err == nil && t.complete && len(t.used) > 0 {
			t.logDone(ctx)
		}
		return t, err
	})
	return t.(*transfer), err
}

func (t *transfer) do(ctx context.Context) error {
	if t.hash.IsZero() { // nothing has this hash, and admission would take it to mean "any"
		return nil
	}
	missing, err := t.working.MissingFsFiles(ctx, t.hash)
	if !errors.Is(err, fault.Missing) {
		if err == nil {
			t.complete, err = t.fetchFiles(ctx, missing)
		}
		return err
	}
	for _, p := range t.content {
		if settled, err := t.tryProvider(ctx, p); settled || err != nil {
			return err
		}
	}
	return nil
}

// tryProvider reports whether the outcome is settled, so that another provider's copy would change nothing.
func (t *transfer) tryProvider(ctx context.Context, p *provider) (settled bool, err error) {
	var offered *offer
	var files []object.FsFileHash
	var isTree, valid bool
	err = t.ask(ctx, p, func() (err error) {
		if offered, err = p.offer(ctx, t.hash, p.transport); offered != nil {
			files, isTree, err = manifestFiles(offered.path, t.hash)
			valid = err == nil
		}
		return err
	})
	if offered != nil {
		defer offered.discard()
	}
	if !valid {
		return false, err
	}
	if whole, err := t.fetchFiles(ctx, files); !whole {
		return true, err
	}
	// The object comes last, so that a manifest is never named before its files.
	err = t.ask(ctx, p, func() error {
		return t.pools.Local(ctx, func() error {
			summary, err := offered.admit()
			t.complete = err == nil
			if t.complete {
				t.use(ctx, p)
			}
			if t.complete && !isTree {
				t.count(summary.Files, summary.Bytes)
			}
			return err
		})
	})
	return t.complete, err
}

func (t *transfer) count(files, bytes int64) {
	t.files.Add(files)
	t.bytes.Add(bytes)
}

func (t *transfer) subject() runlog.Subject {
	return runlog.Subject{Tag: "SecondaryContent", Name: t.hash.String()[:12], BuildKey: t.hash.String(), Hash: t.hash}
}

func (t *transfer) use(ctx context.Context, p *provider) {
	if slices.Contains(t.used, p) {
		return
	}
	t.used = append(t.used, p)
	t.run.Log(ctx, runlog.Event{
		Op: "fetch", Subject: t.subject(), Message: fmt.Sprintf("taking content from provider %q", p.name),
		Details: runlog.Details{"content_provider": p.name, "transfer_mode": p.transport},
	})
}

func (t *transfer) logDone(ctx context.Context) {
	counters := map[transport]runlog.Counter{byHardlink: runlog.Hardlinked, byCopy: runlog.Copied, byDownload: runlog.Remote}
	var names []string
	for _, p := range t.used {
		names = append(names, p.name)
		if counter, first := counters[p.transport]; first {
			t.run.Count(counter)
			delete(counters, p.transport)
		}
	}
	t.run.Log(ctx, runlog.Event{
		Status: runlog.Done, Op: "repository-content", Subject: t.subject(), Message: "imported",
		Details: runlog.Details{
			"content_providers": names, "files": t.files.Load(), "bytes": t.bytes.Load(), "duration_ms": time.Since(t.started).Milliseconds(),
		},
	})
}

func (s *Set) loggingRetries(ctx context.Context, subject runlog.Subject) context.Context {
	return network.OnRetry(ctx, func(retry network.Retry) {
		s.run.Log(ctx, runlog.Event{Op: "fetch", Subject: subject, Message: retry.String(), Details: retry.Details()})
	})
}
