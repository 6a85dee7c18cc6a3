package planformat

import (
	"errors"
	"slices"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/canon"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/datasetformat"
)

// Manifest is the root of a plan.
type Manifest struct {
	document
	Hashes
	Run           uuid.UUID                `json:"run_id"`
	Dataset       ref.Ref                  `json:"dataset"`
	Configuration ref.Ref                  `json:"configuration"`
	ChunkCount    int                      `json:"chunk_count"`
	Chunks        datasetformat.Descriptor `json:"chunks"`
	Shards        []Shard                  `json:"shards"`
}

// Shard is a manifest's account of one shard.
type Shard struct {
	Totals
	Gates GateChain `json:"gate_counts"`
}

// Encode returns the stored object.
func (m Manifest) Encode() []byte {
	m.Schema = ref.RunPlanManifest
	return canon.MustMarshal(m)
}

// DecodeManifest decodes a manifest, which must then be validated.
func DecodeManifest(object *ref.Verified) (*Manifest, error) {
	return decode[Manifest](object, ref.RunPlanManifest)
}

// Validate checks the manifest by itself, so that its references may be followed.
func (m *Manifest) Validate(l Layout, limits ref.Limits) error {
	if m.Run != l.Run || m.ChunkCount != l.Chunks() {
		return m.damaged("it plans %d chunks of run %s, not %d of run %s", m.ChunkCount, m.Run, l.Chunks(), l.Run)
	}
	if !slices.EqualFunc(m.Shards, l.Totals(), func(s Shard, t Totals) bool { return s.Totals == t }) {
		return m.damaged("its shards are not those of %d cases in chunks of %d", l.Cases, l.ChunkSize)
	}
	return errors.Join(
		datasetformat.CheckLink(m.ref, m.Dataset, ref.DatasetManifest, limits),
		datasetformat.CheckLink(m.ref, m.Configuration, ref.RunConfiguration, limits),
		m.Chunks.Check(m.ref, m.ChunkCount, limits))
}

// Agree checks the manifest against the hashes in the catalog, its configuration, and the identity in its dataset's manifest.
func (m *Manifest) Agree(l Layout, recorded Hashes, c *Configuration, stored dataset.Identity) error {
	if m.Hashes != recorded || m.Hashes != HashesOf(c.Profile) || c.ChunkSize != l.ChunkSize || c.Dataset.CaseCount != l.Cases || !c.Dataset.Equal(stored) {
		return m.damaged("it disagrees with its run, its configuration or its dataset")
	}
	return nil
}
