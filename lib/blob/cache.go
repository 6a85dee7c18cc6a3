package blob

import (
	"bytes"
	"container/list"
	"context"
	"sync"

	"bobr/lib/blob/ref"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

const (
	cacheObjects     = 256
	cacheBytes       = 8 << 20
	cacheObjectBytes = 1 << 20
)

// ReadCached is Read through the process's cache of small verified objects. A
// hit is a private copy, verified again, and needs no request.
func (o *Owner) ReadCached(ctx context.Context, reference ref.Ref, limits ref.Limits) (*ref.Verified, error) {
	if reference.Size > cacheObjectBytes {
		return o.Read(ctx, reference, limits)
	}
	if cause := o.checkRef(reference, limits); cause != nil {
		return nil, newError("read", reference, cause)
	}
	if err := ctx.Err(); err != nil {
		return nil, newError("read", reference, fault.KindOf(err).Errorf("%w", err))
	}
	binding, err := o.Binding(ctx)
	if err != nil {
		return nil, err
	}
	key := cacheKey{binding, reference}
	if data := o.storage.cache.get(key); data != nil {
		observe.Count(ctx, "object_cache_hits", 1)
		return ref.Verify(reference, bytes.Clone(data))
	}
	object, err := o.Read(ctx, reference, limits)
	if err == nil {
		o.storage.cache.add(key, bytes.Clone(object.Bytes()))
	}
	return object, err
}

type cacheKey struct {
	binding   ref.Binding
	reference ref.Ref
}

// cost counts the content and the reference.
func (k cacheKey) cost() int64 {
	return k.reference.Size + int64(len(k.binding)+len(k.reference.AppendJSON(nil)))
}

type cacheEntry struct {
	key  cacheKey
	data []byte
}

// cache drops the least recently used object first.
type cache struct {
	mu      sync.Mutex
	entries map[cacheKey]*list.Element
	byUse   list.List // of cacheEntry, latest first
	bytes   int64
}

func (c *cache) get(key cacheKey) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	element := c.entries[key]
	if element == nil {
		return nil
	}
	c.byUse.MoveToFront(element)
	return element.Value.(cacheEntry).data
}

func (c *cache) add(key cacheKey, data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[key] != nil {
		return
	}
	c.entries[key] = c.byUse.PushFront(cacheEntry{key, data})
	c.bytes += key.cost()
	for len(c.entries) > cacheObjects || c.bytes > cacheBytes {
		oldest := c.byUse.Remove(c.byUse.Back()).(cacheEntry).key
		delete(c.entries, oldest)
		c.bytes -= oldest.cost()
	}
}
