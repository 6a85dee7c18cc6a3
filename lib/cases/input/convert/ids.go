package convert

import (
	"strconv"

	"github.com/google/uuid"

	"bobr/lib/canon"
	"bobr/lib/cases/dataset"
)

// IDs derives the ids of one dataset's converted cases. It is not safe for concurrent use.
type IDs struct {
	preimage []byte
	prefix   int
}

// NewIDs returns the IDs of a dataset.
func NewIDs(datasetID uuid.UUID) *IDs {
	prefix := `{"dataset_id":"` + datasetID.String() + `"`
	return &IDs{[]byte(prefix), len(prefix)}
}

// Derive returns the id that follows from a record's own or, if that is nil, from its position.
func (ids *IDs) Derive(sourceID canon.Value, ordinal int) uuid.UUID {
	text := ids.preimage[:ids.prefix]
	if sourceID == nil {
		text = strconv.AppendInt(append(text, `,"record":`...), int64(ordinal), 10)
	} else {
		text = append(append(text, `,"source_id":`...), sourceID...)
	}
	ids.preimage = append(text, '}')
	return dataset.DeriveUUID(ids.preimage)
}
