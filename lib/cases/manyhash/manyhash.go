// Package manyhash computes the BLAKE3 of many messages at once.
//
// zeebo/blake3 vectorises only within one long message, and on cases of about 1 KB it
// costs more than parsing them. Where the processor has AVX-512, this package gives each of
// sixteen lanes a chunk of any message; elsewhere it calls that library.
package manyhash

import (
	"encoding/binary"
	"slices"

	"github.com/zeebo/blake3"
)

const (
	laneCount  = 16
	blockBytes = 64
	chunkBytes = 1024
	sumBytes   = 32

	flagChunkStart = 1
	flagChunkEnd   = 2
	flagParent     = 4
	flagRoot       = 8
)

// A Batch collects messages. The zero value is ready, and Reset keeps its memory.
type Batch struct {
	// Data ends with the message being written. Append to it, then call End.
	Data []byte

	start    int // of that message
	messages []message
	chunks   [chunkBytes/blockBytes + 1][]node // by their number of blocks, so that lanes finish together
	parents  []node
	values   []byte // chaining values, those of one message side by side
}

type message struct {
	start, length int
	slot, nodes   int // its chaining values at the current level of its tree
}

// A node is a chunk, or a pair of chaining values, to be compressed into a slot.
type node struct {
	offset, slot                int
	length, counter, start, end uint32 // start and end are the flags of its first and last block
}

// lanes is the argument of compress. Its layout is known to the assembly code.
type lanes struct {
	offset                      [laneCount]int
	length, counter, start, end [laneCount]uint32
	value                       [8][laneCount]uint32
}

// Reset empties b.
func (b *Batch) Reset() { b.Data, b.start, b.messages = b.Data[:0], 0, b.messages[:0] }

// End closes the message that was appended to Data, which must not be empty.
func (b *Batch) End() {
	b.messages = append(b.messages, message{start: b.start, length: len(b.Data) - b.start})
	var zeros [blockBytes]byte
	b.Data = append(b.Data, zeros[:-len(b.Data)&(blockBytes-1)]...)
	b.start = len(b.Data)
}

// Sum passes the index and hash of each message to set.
func (b *Batch) Sum(set func(i int, sum [32]byte)) {
	if !vectorised() {
		for i, m := range b.messages {
			set(i, blake3.Sum256(b.Data[m.start:m.start+m.length]))
		}
		return
	}
	b.hashChunks()
	for more := true; more; {
		more = b.hashLevel()
	}
	for i, m := range b.messages {
		set(i, [32]byte(b.values[m.slot*sumBytes:]))
	}
}

func (b *Batch) hashChunks() {
	slots := 0
	for i := range b.messages {
		m := &b.messages[i]
		m.slot, m.nodes = slots, (m.length+chunkBytes-1)/chunkBytes
		for n := range m.nodes {
			length := min(chunkBytes, m.length-n*chunkBytes)
			chunk := node{m.start + n*chunkBytes, slots + n, uint32(length), uint32(n), flagChunkStart, flagChunkEnd}
			if m.nodes == 1 {
				chunk.end |= flagRoot
			}
			blocks := (length + blockBytes - 1) / blockBytes
			b.chunks[blocks] = append(b.chunks[blocks], chunk)
		}
		slots += m.nodes
	}
	b.values = slices.Grow(b.values[:0], slots*sumBytes)[:slots*sumBytes]
	b.Data = slices.Grow(b.Data, chunkBytes) // a lane that has finished reads on, and drops the result
	all := b.parents[:0]
	for blocks, chunks := range b.chunks {
		all, b.chunks[blocks] = append(all, chunks...), chunks[:0]
	}
	b.parents = all
	b.run(b.Data, all)
}

// hashLevel halves the nodes of every message that has several, and reports whether any had.
func (b *Batch) hashLevel() bool {
	b.parents = b.parents[:0]
	for _, m := range b.messages {
		for n := range m.nodes / 2 {
			parent := node{offset: (m.slot + 2*n) * sumBytes, slot: m.slot + n, length: blockBytes, end: flagParent}
			if m.nodes == 2 {
				parent.end |= flagRoot
			}
			b.parents = append(b.parents, parent)
		}
	}
	b.run(b.values, b.parents) // in place: no slot is written before it has been read
	for i := range b.messages {
		m := &b.messages[i]
		if m.nodes > 1 && m.nodes%2 == 1 { // the odd one moves up unchanged
			copy(b.values[(m.slot+m.nodes/2)*sumBytes:][:sumBytes], b.values[(m.slot+m.nodes-1)*sumBytes:])
		}
		m.nodes = (m.nodes + 1) / 2
	}
	return len(b.parents) > 0
}

// run compresses nodes that lie in data and are sorted by their number of blocks.
func (b *Batch) run(data []byte, nodes []node) {
	for group := range slices.Chunk(nodes, laneCount) {
		var l lanes
		for i := range group {
			n := &group[i]
			l.offset[i], l.length[i], l.counter[i], l.start[i], l.end[i] = n.offset, n.length, n.counter, n.start, n.end
		}
		compress(&l, &data[0], (int(group[len(group)-1].length)+blockBytes-1)/blockBytes)
		for i := range group {
			value := (*[sumBytes]byte)(b.values[group[i].slot*sumBytes:])
			for word := range l.value {
				binary.LittleEndian.PutUint32(value[4*word:], l.value[word][i])
			}
		}
	}
}
