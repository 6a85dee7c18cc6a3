package datasetformat

import (
	"bobr/lib/blob/ref"
	"bobr/lib/canon"
	"bobr/lib/cases/dataset"
)

const identityScheme = "vigilo/dataset-json/v1"

// Manifest is the root of a stored dataset.
type Manifest struct {
	dataset.Identity
	BatchLimits  ref.BatchLimits `json:"batch_limits"`
	SourceFields ref.Ref         `json:"source_fields"`
	Batches      Descriptor      `json:"batches"`
}

type manifestDocument struct {
	Manifest
	IdentityScheme string     `json:"identity_scheme"`
	Schema         ref.Schema `json:"schema"`
}

// Encode returns the manifest's stored bytes.
func (m *Manifest) Encode() []byte {
	return canon.MustMarshal(manifestDocument{*m, identityScheme, ref.DatasetManifest})
}

// DecodeManifest accepts only the canonical text of exactly a manifest's members.
func DecodeManifest(object *ref.Verified) (*Manifest, error) {
	var document manifestDocument
	if err := Decode(object, ref.DatasetManifest, &document); err != nil {
		return nil, err
	}
	if document.IdentityScheme != identityScheme {
		return nil, Damaged(object.Ref(), "its identity_scheme is not %s", identityScheme)
	}
	return &document.Manifest, nil
}

// Validate checks a manifest, stored at ref, against a reader's limits.
func (m *Manifest) Validate(reference ref.Ref, limits ref.Limits) error {
	own := limits
	own.Batch = m.BatchLimits
	if own.Check() != nil || own.Batch.MaxBytes > limits.Batch.MaxBytes || own.Batch.MaxCases > limits.Batch.MaxCases {
		return Damaged(reference, "its batch_limits are not within %d bytes and %d cases", limits.Batch.MaxBytes, limits.Batch.MaxCases)
	}
	if err := CheckLink(reference, m.SourceFields, ref.SourceFields, limits); err != nil {
		return err
	}
	return m.Batches.Check(reference, m.CaseCount, limits)
}
