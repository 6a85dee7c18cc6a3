// Package bundle writes a run, with its dataset, profile, results and outputs, as one
// stream, and reads such a stream into any catalog and storage.
//
// The stream is a tar archive compressed with zstd. Its entries come in a fixed order, and
// none names a storage. The last is a BLAKE3 digest of the others.
package bundle

import (
	"fmt"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/run/profile"
)

const schema = "bobr/run-export/v1"

// The names of the entries.
const (
	headerEntry        = "export.json"
	configurationEntry = "configuration.json"
	digestEntry        = "BLAKE3"
)

// datasetEntry names a piece of the dataset. Joined in order, the pieces are native JSONL.
func datasetEntry(n int) string { return fmt.Sprintf("dataset/%08d.jsonl", n) }

func chunkEntry(chunk int) string   { return fmt.Sprintf("chunks/%08d/chunk.json", chunk) }
func resultsEntry(chunk int) string { return fmt.Sprintf("chunks/%08d/results.jsonl", chunk) }

// objectEntry names the objects of a chunk: first its outputs, then those that are sent with its cases.
func objectEntry(chunk, n int) string { return fmt.Sprintf("chunks/%08d/outputs-%d.jsonl", chunk, n) }

// Limits of a stream. The dataset's cases have those that the header gives.
const (
	maxDocumentBytes = 16 << 20 // the header, and each chunk.json
	maxResultsBytes  = 128 << 20
	maxChunkObjects  = 1 << 16
	maxWindowBytes   = 32 << 20 // of the compression
)

// A batch of transfers holds this many objects or bytes in memory, or else one object.
const (
	batchObjects = 64
	batchBytes   = 16 << 20
)

type header struct {
	Schema  string           `json:"schema"`
	Dataset datasetHeader    `json:"dataset"`
	Run     catalog.RunState `json:"run"`
}

type datasetHeader struct {
	ID uuid.UUID `json:"id"`
	dataset.Identity
	Limits ref.Limits `json:"limits"`
	catalog.Creation
	Naming *catalog.Move `json:"naming"`
}

// chunkHeader is followed by the chunk's results, if it has a summary, and then by its objects.
type chunkHeader struct {
	Status     catalog.ChunkStatus `json:"status"`
	Recoveries int32               `json:"recovery_count"`
	Crashes    int32               `json:"crash_count"`
	Tally      *profile.Tally      `json:"summary"`
	Digest     string              `json:"results_digest"`
	Outputs    int                 `json:"outputs"`
	Given      int                 `json:"given_outputs"`
}

// progress digests how far a run's chunks are and what their results are, wherever they are stored.
type progress ref.Digest

func (p *progress) add(s catalog.ChunkState) {
	var results string
	if s.Record != nil {
		results = s.Record.Digest
	}
	*p = progress(ref.Sum(fmt.Appendf(p[:], "%s %s", s.Status, results)))
}
