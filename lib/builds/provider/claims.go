package provider

import (
	"slices"
	"sync"
	"sync/atomic"

	"bobr/lib/builds/object"
)

// claims keeps concurrent imports of related trees from fetching their common files twice.
type claims struct {
	mu     sync.Mutex
	active []*claim
	ended  atomic.Int64
}

type claim struct {
	files   []object.FsFileHash // to fetch; sorted
	theirs  []object.FsFileHash // wanted too, but claimed by others
	awaited map[*claim]bool
	done    chan struct{}
}

// take claims those of the sorted files that nobody else has.
func (c *claims) take(files []object.FsFileHash) *claim {
	c.mu.Lock()
	defer c.mu.Unlock()
	own := &claim{awaited: map[*claim]bool{}, done: make(chan struct{})}
	for _, hash := range files {
		holder := slices.IndexFunc(c.active, func(other *claim) bool {
			_, found := slices.BinarySearchFunc(other.files, hash, object.FsFileHash.Compare)
			return found
		})
		if holder < 0 {
			own.files = append(own.files, hash)
		} else {
			own.theirs, own.awaited[c.active[holder]] = append(own.theirs, hash), true
		}
	}
	c.active = append(c.active, own)
	return own
}

func (c *claims) release(own *claim) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended.Add(1)
	c.active = slices.DeleteFunc(c.active, func(other *claim) bool { return other == own })
	close(own.done)
}

// await returns the files left to others once those have had their try. Release first, so that no two wait for each other.
func (own *claim) await() []object.FsFileHash {
	for other := range own.awaited {
		<-other.done
	}
	return own.theirs
}
