package scratch

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"unsafe"
)

const (
	runBytes   = 1 << 20 // sorted in memory at a time
	mergeBytes = 1 << 20 // of buffers while merging, shared by the runs
	minRefill  = 32      // items read from a run at a time, however many runs there are
)

// A Sorter sorts more items than fit in memory. T must hold no pointers: its bytes go
// to disk as they are. The first error sticks, and Err returns it.
type Sorter[T any] struct {
	space *Space
	key   func(*T) uint64
	tie   func(a, b *T) int
	items []T
	file  *File // whole sorted runs, end to end
	err   error

	order []keyed // reused by sortRun
	spare []T
}

// keyed stands for an item while its run is sorted, so that comparisons neither copy it nor compute its key.
type keyed struct {
	key   uint64
	index int
}

// NewKeyedSorter returns an empty Sorter, which the caller must Close. It orders by key and then by tie, unless that is nil.
func NewKeyedSorter[T any](space *Space, key func(*T) uint64, tie func(a, b *T) int) *Sorter[T] {
	if tie == nil {
		tie = func(_, _ *T) int { return 0 }
	}
	return &Sorter[T]{space: space, key: key, tie: tie}
}

func sizeOf[T any]() int {
	var item T
	return int(unsafe.Sizeof(item))
}

func bytesOf[T any](items []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), len(items)*sizeOf[T]())
}

// Add adds an item.
func (s *Sorter[T]) Add(item T) {
	s.items = append(s.items, item)
	if len(s.items) < runBytes/sizeOf[T]() {
		return
	}
	if s.err == nil && s.file == nil {
		s.file, s.err = s.space.Create()
	}
	if s.err == nil {
		s.sortRun()
		_, s.err = s.file.Write(bytesOf(s.items))
	}
	s.items = s.items[:0]
}

func (s *Sorter[T]) sortRun() {
	s.order = s.order[:0]
	for i := range s.items {
		s.order = append(s.order, keyed{s.key(&s.items[i]), i})
	}
	slices.SortFunc(s.order, func(a, b keyed) int {
		if a.key != b.key {
			return cmp.Compare(a.key, b.key)
		}
		return s.tie(&s.items[a.index], &s.items[b.index])
	})
	sorted := s.spare[:0]
	for _, k := range s.order {
		sorted = append(sorted, s.items[k.index])
	}
	s.items, s.spare = sorted, s.items
}

// Err returns the first failure of Add or Sorted.
func (s *Sorter[T]) Err() error { return s.err }

// Close discards the items.
func (s *Sorter[T]) Close() {
	if s.file != nil {
		_ = s.file.Close()
	}
	*s = Sorter[T]{err: s.err}
}

// run is the unread part of a sorted run.
type run[T any] struct {
	items, buffer []T
	key           uint64 // of items[0]
	offset, end   int64
}

// Sorted yields the items in order. It stops early if Err is set.
func (s *Sorter[T]) Sorted() iter.Seq[T] {
	return func(yield func(T) bool) {
		for heap := s.runs(); len(heap) > 0 && s.err == nil; s.siftDown(heap) {
			least := heap[0]
			if !yield(least.items[0]) {
				return
			}
			least.items = least.items[1:]
			if len(least.items) > 0 || s.refill(least) {
				least.key = s.key(&least.items[0])
			} else {
				heap[0], heap = heap[len(heap)-1], heap[:len(heap)-1]
			}
		}
	}
}

// runs returns the runs that have items, as a heap by their first.
func (s *Sorter[T]) runs() (heap []*run[T]) {
	if len(s.items) > 0 {
		s.sortRun()
		heap = append(heap, &run[T]{items: s.items})
	}
	if s.file != nil {
		size := int64(runBytes / sizeOf[T]() * sizeOf[T]())
		share := max(minRefill, mergeBytes/sizeOf[T]()/int(1+s.file.Size()/size))
		for offset := int64(0); offset < s.file.Size(); offset += size {
			if r := (&run[T]{buffer: make([]T, share), offset: offset, end: offset + size}); s.refill(r) {
				heap = append(heap, r)
			}
		}
	}
	for _, r := range heap {
		r.key = s.key(&r.items[0])
	}
	sort.Slice(heap, func(i, j int) bool { return s.before(heap[i], heap[j]) })
	return heap
}

func (s *Sorter[T]) before(a, b *run[T]) bool {
	return a.key < b.key || a.key == b.key && s.tie(&a.items[0], &b.items[0]) < 0
}

func (s *Sorter[T]) refill(r *run[T]) bool {
	if r.offset == r.end || s.err != nil {
		return false
	}
	r.items = r.buffer[:min(len(r.buffer), int(r.end-r.offset)/sizeOf[T]())]
	var n int
	n, s.err = s.file.ReadAt(bytesOf(r.items), r.offset)
	r.offset += int64(n)
	return s.err == nil
}

// siftDown restores the heap after its root changed.
func (s *Sorter[T]) siftDown(heap []*run[T]) {
	for parent, child := 0, 1; child < len(heap); parent, child = child, 2*child+1 {
		if child+1 < len(heap) && s.before(heap[child+1], heap[child]) {
			child++
		}
		if !s.before(heap[child], heap[parent]) {
			return
		}
		heap[parent], heap[child] = heap[child], heap[parent]
	}
}
