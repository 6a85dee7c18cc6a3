package datasetformat

import (
	"encoding/hex"
	"strconv"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/cases/dataset"
	"bobr/lib/fault"
)

// A record is these pieces around its hash, its ordinal and its source.
const (
	beforeHash    = `{"case_hash":"`
	beforeOrdinal = `","case_ordinal":`
	beforeSource  = `,"source":`
	afterSource   = "}\n"
)

// headerRoom holds the longest header line.
const headerRoom = 160

func appendHeader(dst []byte, datasetID uuid.UUID, r Range) []byte {
	dst = dataset.AppendUUID(append(dst, `{"dataset_id":"`...), datasetID)
	dst = strconv.AppendInt(append(dst, `","ordinal_end":`...), int64(r.End), 10)
	dst = strconv.AppendInt(append(dst, `,"ordinal_start":`...), int64(r.Start), 10)
	return append(dst, `,"schema":"`+ref.CaseBatch+"\"}\n"...)
}

// appendRecordStart appends what precedes a record's source.
func appendRecordStart(dst []byte, hash *dataset.CaseHash, ordinal int) []byte {
	dst = hex.AppendEncode(append(dst, beforeHash...), hash[:])
	return append(strconv.AppendInt(append(dst, beforeOrdinal...), int64(ordinal), 10), beforeSource...)
}

// Batcher packs a dataset's cases into batches, greedily and in order.
type Batcher struct {
	datasetID uuid.UUID
	limits    ref.BatchLimits
	emit      func(Range, []byte) error

	open       Range
	buffer     []byte // headerRoom, then the open batch's records
	headerBase int    // the length of a header without its two numbers
}

// NewBatcher returns a Batcher that hands each batch to emit. The bytes are valid during the call.
func NewBatcher(datasetID uuid.UUID, limits ref.BatchLimits, emit func(Range, []byte) error) *Batcher {
	base := len(appendHeader(nil, datasetID, Range{})) - 2
	return &Batcher{datasetID: datasetID, limits: limits, emit: emit, buffer: make([]byte, headerRoom), headerBase: base}
}

// Add takes the next case. One that does not fit a batch by itself is fault.Invalid.
func (b *Batcher) Add(c *dataset.Case) error {
	if b.open.Len() == b.limits.MaxCases || b.open.Len() > 0 && b.sizeWith(c) > b.limits.MaxBytes {
		if err := b.Flush(); err != nil {
			return err
		}
	}
	if b.open.Len() == 0 && b.sizeWith(c) > b.limits.MaxBytes {
		return &Oversized{Need: b.sizeWith(c), Limit: b.limits.MaxBytes}
	}
	b.buffer = append(append(appendRecordStart(b.buffer, &c.Hash, b.open.End), c.Source...), afterSource...)
	b.open.End++
	return nil
}

// sizeWith is the size of the open batch with c, under the header that it would then have.
func (b *Batcher) sizeWith(c *dataset.Case) int64 {
	const framing = len(beforeHash+beforeOrdinal+beforeSource+afterSource) + 2*len(dataset.CaseHash{})
	header := b.headerBase + digits(b.open.Start) + digits(b.open.End+1)
	return int64(header + len(b.buffer) - headerRoom + framing + digits(b.open.End) + len(c.Source))
}

func digits(n int) (count int) {
	for count = 1; n >= 10; n /= 10 {
		count++
	}
	return count
}

// Flush emits the open batch, if it has cases.
func (b *Batcher) Flush() error {
	if b.open.Len() == 0 {
		return nil
	}
	header := appendHeader(make([]byte, 0, headerRoom), b.datasetID, b.open)
	covered, batch := b.open, b.buffer[headerRoom-len(header):]
	copy(batch, header)
	b.open.Start, b.buffer = b.open.End, b.buffer[:headerRoom]
	return b.emit(covered, batch)
}

// Oversized is the error for a case that no batch can hold.
type Oversized struct{ Need, Limit int64 }

func (e *Oversized) Error() string {
	return "the case needs a batch of " + strconv.FormatInt(e.Need, 10) + " bytes, but the limit is " + strconv.FormatInt(e.Limit, 10)
}

func (e *Oversized) Unwrap() error { return fault.Invalid }
