package publisher

import (
	"context"
	"crypto/sha256"
	"hash"
	"io"
	"slices"

	"bobr/lib/builds/object"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/objstore"
)

// packSize is well below the format's limit, so that a large tree arrives over several connections.
const packSize = 16 << 20

// fileJob is one fs-file to encode, for its own key, for a pack, or for both.
type fileJob struct {
	at   int // its position in the slot's list
	pack bool
}

// fsFiles sends the selected fs-files that the bucket lacks, then their packs, then the locator.
func (u *upload) fsFiles(ctx context.Context, selected *part, how packing) (err error) {
	p := &packer{upload: u, places: make([]repoformat.Slice, how.list.Len())}
	defer func() { p.open.discard() }()
	var stored *repoformat.Locator
	var toPack []int
	if !how.NoPacks {
		if p.places, stored, err = u.earlier(ctx, how); err != nil {
			return err
		}
		toPack = u.choose(selected.trees, how, p.places)
	}
	if err := p.run(ctx, selected, how.list, u.jobs(selected, how.list, toPack)); err != nil {
		return err
	}
	for i, place := range p.places {
		if place != stored.At(i) {
			return u.send(ctx, repoformat.Locators.Key(sha256.Sum256(how.list)), objstore.Bytes(repoformat.EncodeLocator(p.places)))
		}
	}
	return nil
}

// choose returns the files to pack, in order. An append packs only what is new, so that an update is one range.
func (u *upload) choose(trees []tree, how packing, places []repoformat.Slice) []int {
	if len(trees) == 0 {
		return nil
	}
	rank(trees)
	anew := how.Action != repoformat.Append || scattered(trees[0].files, how.list, places)
	return slices.DeleteFunc(packOrder(trees, how.list), func(at int) bool {
		known := u.present.find(repoformat.Files.Key(how.list.At(at)))
		return places[at].Packed() && !anew || known != nil && known.size > repoformat.MaxPacked
	})
}

func (u *upload) jobs(selected *part, list repoformat.List, toPack []int) (jobs []fileJob) {
	covered := make([]bool, list.Len())
	for _, at := range toPack {
		jobs, covered[at] = append(jobs, fileJob{at, true}), true
	}
	for _, hash := range selected.files.All() {
		if at, _ := list.Find(hash); !covered[at] && u.lacks(repoformat.Files.Key(hash)) {
			jobs = append(jobs, fileJob{at, false})
		}
	}
	return jobs
}

// packer fills packs in order from envelopes that are encoded in parallel.
type packer struct {
	*upload
	places []repoformat.Slice
	open   pack
}

type pack struct {
	spool
	sum     hash.Hash
	members []int // positions in the list
}

func (p *packer) run(ctx context.Context, selected *part, list repoformat.List, jobs []fileJob) error {
	turn := newTurns()
	err := each(ctx, width, len(jobs), func(ctx context.Context, i int) error {
		key := repoformat.Files.Key(list.At(jobs[i].at))
		envelope, err := p.encoders.envelope(ctx, fsFileProducer(ctx, selected.from, key.Hash))
		if err != nil {
			return err
		}
		defer envelope.discard()
		var full pack
		err = turn.take(ctx, i, func() (err error) {
			if jobs[i].pack && envelope.size <= repoformat.MaxPacked {
				full, err = p.add(jobs[i].at, envelope)
			}
			return err
		})
		defer full.discard()
		if err == nil && p.lacks(key) {
			err = p.send(ctx, key, envelope.body())
		}
		if err != nil {
			return err
		}
		return p.finish(ctx, &full)
	})
	if err != nil {
		return err
	}
	return p.finish(ctx, &p.open)
}

// add appends an envelope to the open pack, and returns that pack if it is now full.
func (p *packer) add(at int, envelope *spool) (full pack, err error) {
	if p.open.sum == nil {
		p.open.sum = sha256.New()
	}
	p.places[at] = repoformat.Slice{Offset: uint32(p.open.size), Length: uint32(envelope.size)}
	p.open.members = append(p.open.members, at)
	_, err = io.Copy(io.MultiWriter(&p.open.spool, p.open.sum), objstore.NewReader(envelope.body()))
	if p.open.size >= packSize {
		full, p.open = p.open, pack{}
	}
	return full, err
}

func (p *packer) finish(ctx context.Context, done *pack) error {
	if len(done.members) == 0 {
		return nil
	}
	digest := object.Digest(done.sum.Sum(nil))
	for _, at := range done.members {
		p.places[at].Pack = digest
	}
	if key := repoformat.Packs.Key(digest); p.lacks(key) {
		return p.send(ctx, key, done.body())
	}
	return nil
}

// turns lets jobs that start in order, at most width of them waiting at once, each do one step in that order.
type turns [width]chan struct{}

func newTurns() *turns {
	var t turns
	for i := range t {
		t[i] = make(chan struct{}, 1)
	}
	t[0] <- struct{}{}
	return &t
}

func (t *turns) take(ctx context.Context, job int, step func() error) error {
	select {
	case <-t[job%width]:
	case <-ctx.Done():
		return ctx.Err()
	}
	err := step()
	t[(job+1)%width] <- struct{}{}
	return err
}
