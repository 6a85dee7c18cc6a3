// Package planformat divides a run into chunks and shards, and encodes, decodes
// and validates the stored objects of its plan. It does no I/O.
package planformat

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"

	"github.com/google/uuid"
	"github.com/zeebo/blake3"

	"bobr/lib/blob/ref"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/datasetformat"
)

// Constants of the format.
const (
	MaxChunkSize = 100 // also the default
	MaxShards    = 128
)

// The kinds of object that only plans have.
const (
	KindChunks        datasetformat.Kind = "chunks"
	KindGates         datasetformat.Kind = "gates"
	KindConfiguration datasetformat.Kind = "configuration"
	KindOutputs       datasetformat.Kind = "outputs"
)

// Layout is all that decides which case lies in which chunk and shard.
type Layout struct {
	Run       uuid.UUID
	Cases     int
	ChunkSize int
}

// Place says where a chunk lies in its run.
type Place struct {
	Index int       `json:"chunk_index"`
	ID    uuid.UUID `json:"chunk_id"`
	Shard int       `json:"run_shard"`
	Start int       `json:"ordinal_start"`
	End   int       `json:"ordinal_end"`
}

// Range returns the ordinals of the chunk's cases.
func (p Place) Range() datasetformat.Range { return datasetformat.Range{Start: p.Start, End: p.End} }

// Home returns where the run's objects go.
func (l Layout) Home(alias string) datasetformat.Home {
	return datasetformat.Home{Alias: alias, Prefix: "runs/" + l.Run.String()}
}

// Chunks is the number of chunks.
func (l Layout) Chunks() int { return (l.Cases + l.ChunkSize - 1) / l.ChunkSize }

// Place returns the place of chunk k.
func (l Layout) Place(k int) Place {
	return Place{
		Index: k,
		ID:    dataset.DeriveUUID(fmt.Appendf(nil, `{"chunk_index":%d,"run_id":"%s"}`, k, l.Run)),
		Shard: k % MaxShards,
		Start: k * l.ChunkSize,
		End:   min((k+1)*l.ChunkSize, l.Cases),
	}
}

// Totals returns the totals of every shard that has a chunk.
func (l Layout) Totals() (f Fold) {
	for k := range l.Chunks() {
		f.Add(l.Place(k))
	}
	return f
}

// Totals sum the chunks of one shard.
type Totals struct {
	Shard  int    `json:"run_shard"`
	Cases  int    `json:"case_count"`
	Chunks int    `json:"chunk_count"`
	Hash   string `json:"planned_chunk_hash"`
}

// Fold is the totals of each shard, by number. Two folds are equal only if they
// were given the same chunks in the same order.
type Fold []Totals

// Add takes the next chunk in ordinal order. Its shard must be below MaxShards.
func (f *Fold) Add(p Place) {
	for len(*f) <= p.Shard {
		*f = append(*f, Totals{Shard: len(*f)})
	}
	t := &(*f)[p.Shard]
	t.Cases += p.End - p.Start
	t.Chunks++
	// The format fixes this order of members; it is not canonical JSON.
	t.Hash = ref.Sum(fmt.Appendf(nil,
		`["vigilo/chunk-plan:1","%s",{"chunk_id":"%s","run_shard":%d,"ordinal_start":%d,"ordinal_end":%d}]`,
		t.Hash, p.ID, p.Shard, p.Start, p.End)).String()
}

// ProjectedBytes is the length of what AppendProjected appends.
const ProjectedBytes = 94

// AppendProjected appends what a projection hash takes of one case.
func AppendProjected(dst []byte, shard, ordinal int, id uuid.UUID, hash dataset.CaseHash) []byte {
	dst = binary.BigEndian.AppendUint16(dst, uint16(shard))
	dst = binary.BigEndian.AppendUint32(dst, uint32(ordinal))
	dst = binary.BigEndian.AppendUint64(append(dst, id[:]...), uint64(hex.EncodedLen(len(hash))))
	return hex.AppendEncode(dst, hash[:])
}

// Projection hashes the cases of a chunk or a shard, as AppendProjected gives them.
type Projection struct{ hasher *blake3.Hasher }

const projectionDomain = "vigilo/run-shard-cases/v1"

// NewProjection returns the projection of no cases.
func NewProjection() Projection {
	p := Projection{blake3.New()}
	p.Reset()
	return p
}

// Reset forgets all cases.
func (p Projection) Reset() {
	p.hasher.Reset()
	_, _ = p.hasher.WriteString(projectionDomain)
}

// Add takes the next cases.
func (p Projection) Add(projected []byte) { _, _ = p.hasher.Write(projected) }

// Sum returns the hash of the cases so far.
func (p Projection) Sum() ref.Digest { return ref.Digest(p.hasher.Sum(nil)) }
