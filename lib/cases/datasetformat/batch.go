package datasetformat

import (
	"bytes"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/cases/dataset"
)

// Batch is a stored batch whose every record has been validated: Cases[i] has
// the ordinal First+i. The zero value is ready for Load, which reuses its memory.
type Batch struct {
	dataset.Block

	starts  [][]byte // what precedes each source
	ids     map[uuid.UUID]struct{}
	scratch []byte
}

// Range returns the ordinals of the batch's cases.
func (b *Batch) Range() Range { return Range{b.First, b.First + len(b.Cases)} }

// Within returns the cases whose ordinals lie in r, and the first one's ordinal.
func (b *Batch) Within(r Range) (first int, cases []dataset.Case) {
	first = min(max(r.Start, b.First), b.Range().End)
	return first, b.Cases[first-b.First : max(first, min(r.End, b.Range().End))-b.First]
}

// Load decodes the batch that an index lists at covered, and validates it to its
// end. The cases are copies, and outlive object. After an error b has none.
func (b *Batch) Load(object *ref.Verified, covered Range, datasetID uuid.UUID, limits ref.BatchLimits) error {
	b.Reset()
	b.First, b.starts = covered.Start, b.starts[:0]
	err := b.load(object, covered, datasetID, limits)
	clear(b.starts)
	if err != nil {
		b.Reset()
	}
	return err
}

func (b *Batch) load(object *ref.Verified, covered Range, datasetID uuid.UUID, limits ref.BatchLimits) error {
	reference := object.Ref()
	if reference.Schema != ref.CaseBatch || !covered.Valid() || covered.Len() > limits.MaxCases || reference.Size > limits.MaxBytes {
		return Damaged(reference, "it is not a batch of at most %d cases and %d bytes", limits.MaxCases, limits.MaxBytes)
	}
	b.scratch = appendHeader(b.scratch[:0], datasetID, covered)
	records, ok := bytes.CutPrefix(object.Bytes(), b.scratch)
	if !ok {
		return Damaged(reference, "its header is not that of cases %v of dataset %v", covered, datasetID)
	}
	b.Grow(len(records))
	for line := range bytes.Lines(records) {
		ordinal := b.Range().End
		if ordinal == covered.End {
			return Damaged(reference, "it has more than %d records", covered.Len())
		}
		startLen := len(beforeHash+beforeOrdinal+beforeSource) + 2*len(dataset.CaseHash{}) + digits(ordinal)
		record, ok := bytes.CutSuffix(line, []byte(afterSource))
		if !ok || len(record) <= startLen {
			return Damaged(reference, "line %d is not a whole record", len(b.Cases)+2)
		}
		if err := b.AddStored(record[startLen:]); err != nil {
			return Damaged(reference, "case %d: %v", ordinal, err)
		}
		b.starts = append(b.starts, record[:startLen])
	}
	if len(b.Cases) != covered.Len() {
		return Damaged(reference, "it has %d records, not %d", len(b.Cases), covered.Len())
	}
	return b.checkCases(reference)
}

// checkCases requires that each record starts as its source and place imply, and that no id repeats.
func (b *Batch) checkCases(reference ref.Ref) error {
	b.Hash()
	if b.ids == nil {
		b.ids = make(map[uuid.UUID]struct{}, len(b.Cases))
	}
	clear(b.ids)
	for i := range b.Cases {
		c := &b.Cases[i]
		b.scratch = appendRecordStart(b.scratch[:0], &c.Hash, b.First+i)
		if !bytes.Equal(b.scratch, b.starts[i]) {
			return Damaged(reference, "line %d does not hold the case_hash of its source and the case_ordinal %d", i+2, b.First+i)
		}
		b.ids[c.ID] = struct{}{}
		if len(b.ids) == i {
			return Damaged(reference, "case %d repeats an earlier id", b.First+i)
		}
	}
	return nil
}
