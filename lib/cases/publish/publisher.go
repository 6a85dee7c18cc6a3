// Package publish writes the objects of an upload or a run plan under a lease,
// and cleans up after one that was given up. A key is recorded in the catalog
// before it is written, and acknowledged only after it has been read back.
package publish

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"bobr/lib/blob"
	"bobr/lib/blob/ref"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/datasetformat"
)

const (
	groupFiles = 64
	groupBytes = 64 << 20
	// heldBytes bounds the content that a group keeps in memory until its turn.
	heldBytes = 8 << 20

	// A transfer must start and end within these times of a check of the lease. The lease
	// lasts longer, and cleanup waits longer still, so no write arrives after its key is deleted.
	startWithin = 30 * time.Second
	endWithin   = 150 * time.Second
)

// Publisher stores objects in groups, in the order given. Several groups are
// in flight at once, and one transaction acknowledges the finished ones and
// registers the next. Its methods are for one goroutine; after an error, only Close is of use.
type Publisher struct {
	datasetformat.Home
	// Stored, if set, is told of each object as it is read back, on any goroutine.
	Stored func(catalog.Object)

	ctx    context.Context
	cancel context.CancelCauseFunc
	lease  *catalog.Lease
	owner  *blob.Owner
	limits ref.Limits

	open         []*file // the next group
	openBytes    int64
	openHeld     int64
	registered   []*file // not yet acknowledged, in order
	leaseChecked time.Time
	transfers    transfers
}

// Start checks that owner is the lease's storage and probes it. Keys begin with prefix.
func Start(ctx context.Context, lease *catalog.Lease, owner *blob.Owner, limits ref.Limits, prefix string) (*Publisher, error) {
	if err := checkAndProbe(ctx, lease, owner); err != nil {
		return nil, err
	}
	p := &Publisher{Home: datasetformat.Home{Alias: owner.Alias(), Prefix: prefix}, lease: lease, owner: owner, limits: limits, leaseChecked: time.Now()}
	p.ctx, p.cancel = context.WithCancelCause(ctx)
	// Two more groups than keep every slot busy, so that no slot waits for SQL.
	p.transfers.queue = make(chan *file, owner.Concurrency()+2*groupFiles)
	p.transfers.memory = semaphore.NewWeighted(limits.ResidentBatchBytes)
	return p, nil
}

func checkAndProbe(ctx context.Context, lease *catalog.Lease, owner *blob.Owner) error {
	if err := owner.CheckBinding(ctx, lease.Binding); err != nil {
		return err
	}
	return owner.Probe(ctx, lease.ID.String(), lease)
}

// Put queues content and returns the reference that it will have. It is a datasetformat.Put.
func (p *Publisher) Put(slot datasetformat.Slot, schema ref.Schema, data []byte) (ref.Ref, error) {
	reference := p.Ref(slot, schema, ref.Sum(data), len(data))
	return reference, p.add(&file{Object: catalog.Object{Slot: slot, Ref: reference}, data: data})
}

// PutFrom queues content that load fills in when its turn comes, on another goroutine.
func (p *Publisher) PutFrom(slot datasetformat.Slot, reference ref.Ref, load func([]byte) error) error {
	return p.add(&file{Object: catalog.Object{Slot: slot, Ref: reference}, load: load})
}

func (p *Publisher) add(f *file) error {
	if err := f.Ref.Check(p.limits); err != nil {
		return err
	}
	held := int64(len(f.data))
	if len(p.open) == groupFiles || len(p.open) > 0 && (p.openBytes+f.Ref.Size > groupBytes || p.openHeld+held > heldBytes) {
		if err := p.dispatch(); err != nil {
			return err
		}
	}
	p.open, p.openBytes, p.openHeld = append(p.open, f), p.openBytes+f.Ref.Size, p.openHeld+held
	return nil
}

// dispatch waits for room, then registers the open group and starts its transfers.
func (p *Publisher) dispatch() error {
	group := p.open
	p.open, p.openBytes, p.openHeld = nil, 0, 0
	excess := len(p.registered) + len(group) - cap(p.transfers.queue)
	for i, held := len(p.registered)-1, 0; i >= excess && i >= 0; i-- {
		held += len(p.registered[i].data)
		if held > heldBytes {
			excess = i + 1
		}
	}
	if err := p.await(p.registered[:max(0, excess)]); err != nil {
		return err
	}
	if err := p.checkpoint(p.ctx, group); err != nil {
		return p.fail(err)
	}
	for _, f := range group {
		if err := p.await(p.childrenOf(f)); err != nil {
			return err
		}
		p.send(f)
	}
	return nil
}

// childrenOf returns the unacknowledged files that parent may refer to. They are
// stored first, so that no index or manifest ever exists without its content.
func (p *Publisher) childrenOf(parent *file) (children []*file) {
	if parent.height() == 0 {
		return nil
	}
	for _, f := range p.registered[:slices.Index(p.registered, parent)] {
		if f.height() < parent.height() {
			children = append(children, f)
		}
	}
	return children
}

// await waits until files are stored. One that was too late to start is sent again.
func (p *Publisher) await(files []*file) error {
	for _, f := range files {
		for !f.stored.Load() {
			select {
			case <-f.returned:
			case <-p.ctx.Done():
				return p.fail(p.ctx.Err())
			}
			if !f.stored.Load() {
				if err := p.resendLate(); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// checkpoint acknowledges the stored prefix of what is registered, and registers group.
func (p *Publisher) checkpoint(ctx context.Context, group []*file) error {
	var stored []catalog.Object
	for _, f := range p.registered {
		if !f.stored.Load() {
			break
		}
		stored = append(stored, f.Object)
	}
	next := make([]catalog.Object, len(group))
	for i, f := range group {
		next[i] = f.Object
	}
	// The time is taken before the check, so a process that is paused after it cannot start late.
	checked := time.Now()
	if err := p.lease.Checkpoint(ctx, stored, next); err != nil {
		return err
	}
	for i, f := range group {
		f.Object = next[i]
	}
	p.leaseChecked, p.registered = checked, append(p.registered[len(stored):], group...)
	return nil
}

// Flush returns once everything given so far is stored, read back and acknowledged.
func (p *Publisher) Flush() error {
	if len(p.open) > 0 {
		if err := p.dispatch(); err != nil {
			return err
		}
	}
	if len(p.registered) == 0 {
		return nil
	}
	if err := p.await(p.registered); err != nil {
		return err
	}
	return p.fail(p.checkpoint(p.ctx, nil))
}

// fail stops the transfers and returns the first failure, of which err may be only a consequence.
func (p *Publisher) fail(err error) error {
	if err == nil {
		return nil
	}
	p.cancel(err)
	return context.Cause(p.ctx)
}

// Close stops the transfers and acknowledges what they finished, so that a
// resume need not send it again. Defer it after the lease's Release.
func (p *Publisher) Close() {
	p.cancel(nil)
	p.transfers.stop()
	if len(p.registered) > 0 && p.registered[0].stored.Load() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(p.ctx), 5*time.Second)
		defer cancel()
		_ = p.checkpoint(ctx, nil)
	}
}
