package planformat

import (
	"fmt"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/canon"
	"bobr/lib/cases/datasetformat"
)

// Chunk is a place with the hash of the cases that belong in it.
type Chunk struct {
	Place
	ProfileGroup string `json:"profile_group_id"`
	Projection   string `json:"case_projection_hash"`
}

// defaultGroup fills a member that the format keeps and never varies.
const defaultGroup = "default"

// ChunkPage lists consecutive chunks.
type ChunkPage struct {
	document
	Run    uuid.UUID `json:"run_id"`
	Start  int       `json:"chunk_index_start"`
	End    int       `json:"chunk_index_end"`
	Chunks []Chunk   `json:"chunks"`
}

// PutChunks puts a run's chunk pages and their index. Next gives each chunk's projection hash in turn.
func PutChunks(l Layout, limits ref.Limits, next func() (ref.Digest, error), put datasetformat.Put) (datasetformat.Descriptor, error) {
	index := datasetformat.NewIndexBuilder(datasetformat.RunChunks, limits, put)
	pager := datasetformat.Pager{Limits: limits, Emit: func(covered datasetformat.Range, entries []byte) error {
		page := fmt.Appendf(nil, `{"chunk_index_end":%d,"chunk_index_start":%d,"chunks":[%s],"run_id":"%s","schema":%q}`,
			covered.End, covered.Start, entries, l.Run, ref.RunChunks)
		reference, err := put(datasetformat.Slot{Kind: KindChunks, Range: covered}, ref.RunChunks, page)
		if err != nil {
			return err
		}
		return index.Add(covered, reference)
	}}
	for k := range l.Chunks() {
		projection, err := next()
		if err == nil {
			err = pager.Add(datasetformat.Range{Start: k, End: k + 1}, canon.MustMarshal(Chunk{l.Place(k), defaultGroup, projection.String()}))
		}
		if err != nil {
			return datasetformat.Descriptor{}, err
		}
	}
	if err := pager.Flush(); err != nil {
		return datasetformat.Descriptor{}, err
	}
	return index.Finish()
}

// DecodeChunkPage decodes a page, which must then be validated.
func DecodeChunkPage(object *ref.Verified) (*ChunkPage, error) {
	return decode[ChunkPage](object, ref.RunChunks)
}

// Validate checks the page against its index entry, and each chunk against the layout.
func (p *ChunkPage) Validate(l Layout, from datasetformat.Entry, limits ref.Limits) error {
	if covered := (datasetformat.Range{Start: p.Start, End: p.End}); p.Run != l.Run || covered != from.Range() || p.End > l.Chunks() {
		return p.damaged("it holds chunks %v of run %s, but its index lists %v of run %s", covered, p.Run, from.Range(), l.Run)
	}
	if len(p.Chunks) != p.End-p.Start || len(p.Chunks) > limits.PageEntries {
		return p.damaged("it has %d chunks for the range %v, with page_entries %d", len(p.Chunks), from.Range(), limits.PageEntries)
	}
	for i, chunk := range p.Chunks {
		if _, err := ref.ParseDigest(chunk.Projection); err != nil || chunk.Place != l.Place(p.Start+i) || chunk.ProfileGroup != defaultGroup {
			return p.damaged("chunk %d is not the one that the run has there", p.Start+i)
		}
	}
	return nil
}
