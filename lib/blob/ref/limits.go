package ref

import (
	"bobr/lib/fault"
)

const (
	kib = 1 << 10
	mib = 1 << 20
	gib = 1 << 30
)

// Schema says what an object holds, and so how large it may be.
type Schema string

// The schemas.
const (
	CaseBatch        Schema = "vigilo/case-batch/v1"
	SourceFields     Schema = "vigilo/dataset-source-fields/v1"
	DatasetManifest  Schema = "vigilo/dataset-manifest/v1"
	OrdinalIndex     Schema = "vigilo/ordinal-index/v1"
	RunConfiguration Schema = "vigilo/run-configuration/v1"
	RunPlanManifest  Schema = "vigilo/run-plan-manifest/v1"
	RunChunks        Schema = "vigilo/run-chunks/v1"
	GateCounts       Schema = "vigilo/gate-counts/v1"
	ChunkOutputs     Schema = "bobr/chunk-outputs/v1"
)

// MaxOutputBytes caps a ChunkOutputs object, whatever the limits.
const MaxOutputBytes = 128 * mib

// Limits shape the objects of one upload or plan, and are recorded with it.
// The fields are in key order, so encoding/json writes canonical JSON.
type Limits struct {
	Batch              BatchLimits `json:"batch"`
	IndexHeight        int         `json:"index_height"`
	PageBytes          int64       `json:"page_bytes"`
	PageEntries        int         `json:"page_entries"`
	ResidentBatchBytes int64       `json:"resident_batch_bytes"`
	ResidentBatches    int         `json:"resident_batches"`
	RootBytes          int64       `json:"root_bytes"`
	SourceBytes        int64       `json:"source_bytes"`
	StagingSpoolBytes  int64       `json:"staging_spool_bytes"`
}

// BatchLimits bound one batch of cases.
type BatchLimits struct {
	MaxBytes int64 `json:"max_bytes"`
	MaxCases int   `json:"max_cases"`
}

// DefaultLimits are those of a new upload.
func DefaultLimits() Limits {
	return Limits{
		Batch:       BatchLimits{MaxBytes: 8 * mib, MaxCases: 100},
		IndexHeight: 8, PageBytes: mib, PageEntries: 256,
		ResidentBatchBytes: 32 * mib, ResidentBatches: 4,
		RootBytes: 256 * kib, SourceBytes: 8 * mib, StagingSpoolBytes: 256 * mib,
	}
}

// WidestLimits holds the highest allowed value of each limit that caps a schema.
func WidestLimits() Limits {
	return Limits{Batch: BatchLimits{MaxBytes: 64 * mib}, PageBytes: 8 * mib, RootBytes: mib, SourceBytes: 64 * mib}
}

// Check refuses a limit that is missing or out of range. None means "unlimited".
func (l Limits) Check() error {
	top := WidestLimits()
	return CheckRanges(
		Range{"batch.max_cases", int64(l.Batch.MaxCases), 1, 65536},
		Range{"batch.max_bytes", l.Batch.MaxBytes, 256, top.Batch.MaxBytes},
		Range{"page_entries", int64(l.PageEntries), 1, 4096},
		Range{"page_bytes", l.PageBytes, 256, top.PageBytes},
		Range{"root_bytes", l.RootBytes, 256, top.RootBytes},
		Range{"source_bytes", l.SourceBytes, 256, top.SourceBytes},
		Range{"index_height", int64(l.IndexHeight), 1, 8},
		Range{"resident_batches", int64(l.ResidentBatches), 1, 16},
		Range{"resident_batch_bytes", l.ResidentBatchBytes, int64(l.ResidentBatches) * l.Batch.MaxBytes, gib},
		Range{"staging_spool_bytes", l.StagingSpoolBytes, l.Batch.MaxBytes, 4 * gib},
	)
}

// Cap is the greatest size of an object of that schema, or 0 for an unknown one.
func (l Limits) Cap(schema Schema) int64 {
	switch schema {
	case CaseBatch:
		return l.Batch.MaxBytes
	case SourceFields, RunConfiguration:
		return l.SourceBytes
	case DatasetManifest, RunPlanManifest:
		return l.RootBytes
	case OrdinalIndex, RunChunks, GateCounts:
		return l.PageBytes
	case ChunkOutputs:
		return MaxOutputBytes
	}
	return 0
}

// Range is a named setting and its bounds.
type Range struct {
	Name             string
	Value, Low, High int64
}

// CheckRanges refuses the first setting that lies outside its bounds.
func CheckRanges(values ...Range) error {
	for _, b := range values {
		if b.Value < b.Low || b.Value > b.High {
			return fault.Invalid.Errorf("%s is %d, but must be from %d to %d", b.Name, b.Value, b.Low, b.High)
		}
	}
	return nil
}
