package repoformat

import (
	"slices"

	"bobr/lib/builds/object"
)

// Version is the repository format that this package reads and writes.
const Version = 1

// Payload is what a master signs. Unsigned, in a file, it is a candidate.
type Payload struct {
	Slots       []Slot         `cbor:"slots"`
	DataBaseURL string         `cbor:"data_base_url"`
	Format      uint64         `cbor:"repository_format"`
	Previous    *object.Digest `cbor:"previous_master_hash"` // nil in the first master
}

// Slot is one immutable, closed state of the repository.
type Slot struct {
	Build       object.Digest `cbor:"build"`
	Reuse       object.Digest `cbor:"reuse"`
	Serial      uint64        `cbor:"serial"`
	FileList    object.Digest `cbor:"file_list"`
	ObjectList  object.Digest `cbor:"object_list"`
	RetainUntil *uint64       `cbor:"retain_until"` // Unix seconds; nil while the slot is current
}

// Retired reports whether readers ignore the slot.
func (s Slot) Retired() bool { return s.RetainUntil != nil }

// Expired reports whether the slot may be dropped at that Unix time.
func (s Slot) Expired(now uint64) bool { return s.Retired() && *s.RetainUntil <= now }

// Metadata returns the keys of the slot's two indexes and two lists.
func (s Slot) Metadata() [4]Key {
	return [4]Key{BuildIndexes.Key(s.Build), ReuseIndexes.Key(s.Reuse), ObjectLists.Key(s.ObjectList), FileLists.Key(s.FileList)}
}

// Current returns the slots that readers use, newest first.
func (p *Payload) Current() []Slot {
	current := slices.DeleteFunc(slices.Clone(p.Slots), Slot.Retired)
	slices.Reverse(current)
	return current
}

// Active returns the newest current slot; a valid payload has one.
func (p *Payload) Active() Slot { return p.Current()[0] }

// Encode returns the bytes to sign.
func (p *Payload) Encode() []byte { return marshal(p) }

// DecodePayload accepts exactly the bytes that Encode gives for a valid payload.
func DecodePayload(data []byte) (*Payload, error) {
	if len(data) > MaxMaster {
		return nil, invalid("larger than %d MiB", MaxMaster>>20)
	}
	var p Payload
	rest, err := unmarshalExact(data, &p)
	switch {
	case p.Format > Version:
		return nil, invalid("repository format %d is newer than this program, which reads format %d", p.Format, Version)
	case err != nil:
		return nil, err
	case len(rest) > 0:
		return nil, invalid("bytes follow the payload")
	}
	if err := p.check(); err != nil {
		return nil, err
	}
	return &p, nil
}

func (p *Payload) check() error {
	if p.Format != Version {
		return invalid("unknown repository format %d", p.Format)
	}
	if _, err := ParseDataBaseURL(p.DataBaseURL); err != nil {
		return invalid("data_base_url: %v", err)
	}
	for i := 1; i < len(p.Slots); i++ {
		if p.Slots[i].Serial <= p.Slots[i-1].Serial {
			return invalid("slot serials do not increase at %d", p.Slots[i].Serial)
		}
	}
	if len(p.Current()) == 0 {
		return invalid("no slot is current")
	}
	return nil
}
