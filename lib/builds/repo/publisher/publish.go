package publisher

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"time"

	"bobr/lib/builds/object"
	"bobr/lib/builds/repo/reader"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/fault"
	"bobr/lib/objstore"
	"bobr/lib/observe"
)

// Publication is a master that now stands.
type Publication struct {
	Result     string        `json:"result"` // "published"
	MasterHash object.Digest `json:"master_hash"`
	KeyID      object.Digest `json:"kid"`
	Serial     uint64        `json:"serial"`
}

// Confirm is shown what a candidate would do, and refuses it by returning an error.
type Confirm func(candidate *repoformat.Payload, change repoformat.Change) error

// Publish signs a candidate and makes it the master, if the master is still the
// one it was prepared from; otherwise the error is a fault.Conflict. Repeating
// a publication that took effect succeeds.
func (r *Repository) Publish(ctx context.Context, candidate []byte, key ed25519.PrivateKey, confirm Confirm) (Publication, error) {
	if public := key.Public().(ed25519.PublicKey); len(r.opts.Keys) == 0 {
		r.opts.Keys = []ed25519.PublicKey{public}
	} else if !slices.ContainsFunc(r.opts.Keys, func(trusted ed25519.PublicKey) bool { return trusted.Equal(public) }) {
		return Publication{}, fault.Invalid.Errorf("the signing key is not among the trusted keys, so readers would refuse its master").
			WithHint("to move to a new key, give it to the readers first, then add its public half with --trusted-key")
	}
	next, err := repoformat.Sign(candidate, key)
	if err != nil {
		return Publication{}, fault.Invalid.Errorf("the candidate is not valid: %v", err).WithHint("give the file that `bobr-repo prepare` wrote")
	}
	done := Publication{"published", next.Hash, next.KeyID, next.Active().Serial}
	s, stands, err := r.predecessor(ctx, next)
	if err != nil || stands {
		return done, err
	}
	if err := r.review(ctx, s, next, confirm); err != nil {
		return done, err
	}
	return done, r.locked(ctx, "publish", func(l *lock) error {
		s, stands, err := r.predecessor(ctx, next)
		if err != nil || stands {
			return err
		}
		if err := r.checkComplete(ctx, s, next); err != nil {
			return err
		}
		return r.replaceMaster(ctx, l, s, next)
	})
}

// predecessor reads the master, which must be the one that next follows, or next itself.
func (r *Repository) predecessor(ctx context.Context, next *repoformat.Master) (s state, stands bool, err error) {
	s, err = r.read(ctx)
	switch {
	case err != nil, s.master == nil && next.Previous == nil:
		return s, false, err
	case s.master != nil && s.master.Hash == next.Hash:
		return s, true, nil
	case s.master != nil && next.Previous != nil && s.master.Hash == *next.Previous:
		return s, false, nil
	}
	return s, false, fault.Conflict.Errorf("the master is not the one that the candidate was prepared from").
		WithHint("run `bobr-repo prepare` again, and publish its candidate")
}

func (r *Repository) review(ctx context.Context, s state, next *repoformat.Master, confirm Confirm) error {
	var old *repoformat.Payload
	if s.master != nil {
		old = s.master.Payload
	}
	now := uint64(r.now().Unix())
	change, err := next.ChangeFrom(old, now)
	if err != nil {
		return err
	}
	for _, slot := range change.Retired {
		if slot.Expired(now) {
			observe.Warnf(ctx, "slot %d is retained only until %s, which has passed: the next publication drops it",
				slot.Serial, time.Unix(int64(*slot.RetainUntil), 0).UTC().Format(time.RFC3339))
		}
	}
	return confirm(next.Payload, change)
}

// checkComplete runs under the lock, since gc may have taken what prepare uploaded or relied on.
// No gc takes from a slot that is published already, so only what the new slot adds is looked for.
func (r *Repository) checkComplete(ctx context.Context, s state, next *repoformat.Master) error {
	active, err := loadContents(ctx, s.Metadata, next.Active())
	if errors.Is(err, fault.Missing) {
		return lostRace(fmt.Errorf("an index or list of slot %d %w", next.Active().Serial, errAbsent))
	} else if err != nil {
		return err
	}
	if err := active.checkClosed(); err != nil {
		return err
	}
	published := s.activeContent(ctx)
	added := contents{objects: active.objects.Without(published.objects), files: active.files.Without(published.files)}
	inv, err := r.listFor(ctx, added, published)
	if err != nil {
		return err
	}
	metadata := next.Active().Metadata()
	needed := metadata[:]
	for namespace, list := range added.lists() {
		for _, hash := range list.All() {
			needed = append(needed, namespace.Key(hash))
		}
	}
	for _, key := range needed {
		if inv.find(key) == nil {
			return lostRace(fmt.Errorf("%s, which slot %d needs, %w", key, next.Active().Serial, errAbsent))
		}
	}
	_, whole, err := r.packsOf(ctx, inv, next.Active().FileList)
	if usesPacks := len(inv[repoformat.Locators])+len(inv[repoformat.Packs]) > 0; err == nil && !whole && usesPacks && active.files.Len() > reader.PackThreshold {
		observe.Warnf(ctx, "the new slot's packs are incomplete, so readers will fetch more files singly; `bobr-repo prepare` rebuilds them")
	}
	return err
}

// activeContent returns the lists of the published active slot. One that cannot be read counts as
// empty, so that a slot which has lost its lists can still be given up.
func (s state) activeContent(ctx context.Context) (c contents) {
	if s.master != nil {
		c.objects, _ = s.Metadata(ctx, repoformat.ObjectLists.Key(s.master.Active().ObjectList))
		c.files, _ = s.Metadata(ctx, repoformat.FileLists.Key(s.master.Active().FileList))
	}
	return c
}

func lostRace(cause error) error {
	return fault.Conflict.Errorf("%w", cause).WithHint("run `bobr-repo prepare` again, and publish its candidate")
}

// replaceMaster decides by reading back, because a PUT that seems to have failed may have landed.
func (r *Repository) replaceMaster(ctx context.Context, l *lock, s state, next *repoformat.Master) error {
	opts := withHeaders(repoformat.MasterHeaders())
	opts.IfAbsent, opts.IfMatch = s.master == nil, s.etag
	putErr := r.retrying(ctx, func() error {
		if err := l.held(); err != nil {
			return err
		}
		_, err := r.put(ctx, repoformat.MasterKey, objstore.Bytes(next.Bytes), opts)
		return err
	})
	switch _, stands, err := r.predecessor(ctx, next); {
	case err != nil || stands:
		return err
	case putErr != nil:
		return putErr
	}
	return fault.Failed.Errorf("the server accepted the new master, but still returns the old one")
}
