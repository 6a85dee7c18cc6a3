package repoformat

import (
	"bytes"
	"encoding/binary"

	"bobr/lib/builds/object"
)

const (
	locatorMagic     = "bobrpi1\x00"
	locatorHeaderLen = len(locatorMagic) + 8
	locatorRecordLen = 12
)

// Slice is where a pack holds one fs-file's envelope. The zero Slice means not packed.
type Slice struct {
	Pack           object.Digest
	Offset, Length uint32
}

// Packed reports whether the slice locates anything.
func (s Slice) Packed() bool { return s.Length > 0 }

// End is the offset after the slice.
func (s Slice) End() uint32 { return s.Offset + s.Length }

// Locator gives the slice of each hash in one fs-file list. It is an unsigned hint.
type Locator struct {
	Packs   []object.Digest
	records []byte
}

// MaxLocator is the largest locator for a list of that many files.
func MaxLocator(files int) int64 {
	return int64(locatorHeaderLen) + int64(files)*(hashLen+locatorRecordLen)
}

// EncodeLocator encodes the slices of a list's files, given in the list's order.
func EncodeLocator(slices []Slice) []byte {
	var packs, records []byte
	numbers := map[object.Digest]uint32{}
	for _, s := range slices {
		number, known := numbers[s.Pack]
		if s.Packed() && !known {
			number = uint32(len(numbers))
			numbers[s.Pack] = number
			packs = append(packs, s.Pack[:]...)
		}
		records = appendUint32s(records, number, s.Offset, s.Length)
	}
	header := appendUint32s([]byte(locatorMagic), uint32(len(numbers)), uint32(len(slices)))
	return append(append(header, packs...), records...)
}

func appendUint32s(dst []byte, values ...uint32) []byte {
	for _, value := range values {
		dst = binary.BigEndian.AppendUint32(dst, value)
	}
	return dst
}

// AnyList stands for the length of a list that is not at hand.
const AnyList = -1

// DecodeLocator checks a locator for a list of that many files.
func DecodeLocator(data []byte, files int) (*Locator, error) {
	body, ok := bytes.CutPrefix(data, []byte(locatorMagic))
	if !ok || len(data) < locatorHeaderLen {
		return nil, invalid("not a pack locator")
	}
	packs, records, body := int64(binary.BigEndian.Uint32(body)), int64(binary.BigEndian.Uint32(body[4:])), body[8:]
	if files != AnyList && records != int64(files) || packs > records || int64(len(body)) != packs*hashLen+records*locatorRecordLen {
		return nil, invalid("the locator does not have the size that its header and its list demand")
	}
	l := &Locator{records: body[packs*hashLen:]}
	for _, pack := range List(body[:packs*hashLen]).All() {
		l.Packs = append(l.Packs, pack)
	}
	for i := range int(records) {
		pack, offset, length := l.record(i)
		unpacked := pack|offset|length == 0
		if !unpacked && (int64(pack) >= packs || length == 0 || length > MaxPacked || offset > MaxPack-length) {
			return nil, invalid("record %d of the locator lies outside its pack", i)
		}
	}
	return l, nil
}

func (l *Locator) record(i int) (pack, offset, length uint32) {
	r := l.records[i*locatorRecordLen:]
	return binary.BigEndian.Uint32(r), binary.BigEndian.Uint32(r[4:]), binary.BigEndian.Uint32(r[8:])
}

// At returns the slice of the list's hash i. A nil Locator has packed nothing.
func (l *Locator) At(i int) Slice {
	if l == nil {
		return Slice{}
	}
	pack, offset, length := l.record(i)
	if length == 0 {
		return Slice{}
	}
	return Slice{l.Packs[pack], offset, length}
}
