package cache

import (
	"bytes"
	"crypto/sha256"
	"math"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/object"
	"bobr/lib/builds/trace"
)

// An index is the object of a first key: its path sets, the latest first.
const (
	indexHeader = "bobr-command-paths-v1\n"
	maxPathSets = 8
	// Older path sets are left out of an index above this size.
	crowdedIndexBytes = 4 << 20
	maxIndexBytes     = 128 << 20
	maxFacts          = 2 * trace.MaxPaths
	// A path shares its start with the one before, so a short index could otherwise spell out gigabytes.
	maxPathSetBytes = 256 << 20
)

// pathSet is the facts that one run depended on. It is decoded only when it is tried.
type pathSet struct {
	duration time.Duration // of its last run
	facts    []byte
	// outlines has the first bytes of a hash of each fact's state in that run, for explaining a miss.
	outlines []byte
}

func (s pathSet) equals(other pathSet) bool { return bytes.Equal(s.facts, other.facts) }

const outlineBytes = 4

func outline(s state) string {
	sum := sha256.Sum256([]byte(s))
	return string(sum[:outlineBytes])
}

func newPathSet(facts []fact, states []state, duration time.Duration) pathSet {
	var e encoder
	var outlines []byte
	e.number(uint64(len(facts)))
	previous := ""
	for i, f := range facts {
		shared := 0
		for shared < min(len(previous), len(f.path)) && previous[shared] == f.path[shared] {
			shared++
		}
		e.number(uint64(f.kind))
		e.number(uint64(f.arg))
		e.number(uint64(shared))
		e.text(f.path[shared:])
		previous = f.path
		if !f.isSettledByType() {
			outlines = append(outlines, outline(states[i])...)
		}
	}
	return pathSet{duration, e.data, outlines}
}

func (s pathSet) decode() ([]fact, error) {
	const leastFactBytes = 4
	d := decoder{data: s.facts}
	facts := make([]fact, d.number(min(maxFacts, uint64(len(s.facts)/leastFactBytes))))
	var paths strings.Builder // one block for many; it never grows, since its paths would keep every old copy alive
	blockBytes := min(3*len(s.facts), 1<<20)
	previous, outlined, spelled := "", 0, 0
	for i := range facts {
		f := &facts[i]
		f.kind, f.arg = factKind(d.number(uint64(lastFactKind))), uint32(d.number(math.MaxUint32))
		shared := previous[:d.number(uint64(min(len(previous), unix.PathMax)))]
		rest := d.bytes()
		size := len(shared) + len(rest)
		spelled += size
		if spelled > maxPathSetBytes {
			return nil, errMalformed
		}
		if paths.Len()+size > paths.Cap() {
			paths.Reset()
			paths.Grow(max(size, blockBytes))
		}
		start := paths.Len()
		paths.WriteString(shared)
		paths.Write(rest)
		f.path = paths.String()[start:]
		previous = f.path
		if !f.isSettledByType() {
			outlined++
		}
	}
	if len(s.outlines) != outlined*outlineBytes {
		return nil, errMalformed
	}
	return facts, d.finish()
}

// stateKey is the second key.
func (s pathSet) stateKey(first object.BuildKey, states []state) object.ReuseKey {
	sum := sha256.New()
	e := encoder{make([]byte, 0, 256)}
	e.text(keySchema + " state")
	e.text(string(first[:]))
	e.number(uint64(len(s.facts)))
	sum.Write(e.data)
	sum.Write(s.facts)
	for _, state := range states {
		e.data = e.data[:0]
		e.text(string(state))
		sum.Write(e.data)
	}
	return object.ReuseKey(sum.Sum(nil))
}

// encodeIndex puts a path set before the earlier ones of its command.
func encodeIndex(latest pathSet, earlier []pathSet) []byte {
	e := encoder{[]byte(indexHeader)}
	count := 0
	for i, s := range append([]pathSet{latest}, earlier...) {
		if i > 0 && (s.equals(latest) || count == maxPathSets || len(e.data)+len(s.facts) > crowdedIndexBytes) {
			continue
		}
		e.number(uint64(s.duration))
		e.bytes(s.facts)
		e.bytes(s.outlines)
		count++
	}
	return e.data
}

func decodeIndex(data []byte) (sets []pathSet, _ error) {
	body, found := bytes.CutPrefix(data, []byte(indexHeader))
	d := decoder{data: body}
	for found && len(d.data) > 0 && len(sets) < maxPathSets {
		sets = append(sets, pathSet{time.Duration(d.number(math.MaxInt64)), d.bytes(), d.bytes()})
	}
	if err := d.finish(); err != nil || !found {
		return nil, errMalformed
	}
	return sets, nil
}
