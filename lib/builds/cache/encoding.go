package cache

import (
	"encoding/binary"

	"bobr/lib/fault"
)

// Path sets and results are sequences of varints and of strings with their length before them.
// A hit reads hundreds of paths, which need not be UTF-8.

type encoder struct{ data []byte }

func (e *encoder) number(n uint64) { e.data = binary.AppendUvarint(e.data, n) }

func (e *encoder) text(s string) {
	e.number(uint64(len(s)))
	e.data = append(e.data, s...)
}

func (e *encoder) bytes(b []byte) {
	e.number(uint64(len(b)))
	e.data = append(e.data, b...)
}

// decoder returns zero values once it has failed.
type decoder struct {
	data   []byte
	failed bool
}

var errMalformed = fault.Corrupt.Errorf("an entry of the command cache is malformed")

// number reads a number of at most limit.
func (d *decoder) number(limit uint64) uint64 {
	n, size := binary.Uvarint(d.data)
	if size <= 0 || n > limit {
		d.fail()
		return 0
	}
	d.data = d.data[size:]
	return n
}

func (d *decoder) bytes() []byte {
	size := d.number(uint64(len(d.data)))
	if size > uint64(len(d.data)) {
		d.fail()
		return nil
	}
	text := d.data[:size]
	d.data = d.data[size:]
	return text
}

func (d *decoder) fail() { d.data, d.failed = nil, true }

// finish returns an error unless all was read, and no more.
func (d *decoder) finish() error {
	if d.failed || len(d.data) > 0 {
		return errMalformed
	}
	return nil
}
