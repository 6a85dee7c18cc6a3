package dataset

import (
	"bytes"
	"slices"

	"github.com/zeebo/blake3"

	"bobr/lib/canon"
	"bobr/lib/cases/input/feed"
	"bobr/lib/fault"
)

// MaxUnknownNames bounds the warnings about members that mean nothing.
const MaxUnknownNames = 10

// largeCaseBytes is the size from which a case is hashed where it lies, and not as a copy.
const largeCaseBytes = 2 << 20

// A Block validates and hashes consecutive cases. The zero value is ready, and Reset keeps its memory.
type Block struct {
	First   int // the ordinal of Cases[0], in a Scan
	Cases   []Case
	Chunk   feed.Chunk // the records that Fill reads
	Unknown []string   // the first names of members that mean nothing

	sources []byte // each Source, after a comma
	parser  canon.Parser

	preimage []byte
	tags     []canon.Value
}

// Reset empties b. Its earlier cases are no longer valid.
func (b *Block) Reset() {
	b.Cases, b.sources, b.Unknown = b.Cases[:0], b.sources[:0], b.Unknown[:0]
}

// Grow makes room for n bytes of cases. Growing case by case would keep every outgrown buffer alive.
func (b *Block) Grow(n int) { b.sources = slices.Grow(b.sources, n) }

// Place returns where case i starts in its file, in a Scan.
func (b *Block) Place(i int) feed.Place { return b.Chunk.Place(i) }

// Add validates a case written as any JSON text, and appends a canonical copy to Cases.
func (b *Block) Add(text []byte) error {
	b.parser.MaxDepth = MaxDepth
	sources, err := b.parser.Append(append(b.sources, ','), text)
	if err != nil {
		return err
	}
	return b.accept(sources, b.parser.Members())
}

// AddStored is Add for a case that must be canonical already.
func (b *Block) AddStored(source []byte) error {
	if err := b.Add(source); err != nil {
		return err
	}
	if !bytes.Equal(b.Cases[len(b.Cases)-1].Source, source) {
		return fault.Invalid.Errorf("the case is not canonical JSON")
	}
	return nil
}

// accept takes sources, which is b.sources with one more case, if that case is valid.
func (b *Block) accept(sources []byte, members []canon.Member) error {
	c := Case{Source: slices.Clip(sources[len(b.sources)+1:])}
	if c.Source.Kind() != canon.Object {
		return wrongKind("a case", "an object", c.Source)
	}
	if err := c.read(members, b.noteUnknown); err != nil {
		return err
	}
	b.Cases, b.sources = append(b.Cases, c), sources
	return nil
}

func (b *Block) noteUnknown(name []byte) {
	if len(b.Unknown) < MaxUnknownNames && !slices.Contains(b.Unknown, string(name)) {
		b.Unknown = append(b.Unknown, string(name))
	}
}

// Hash sets the Hash of every case.
func (b *Block) Hash() {
	for i := range b.Cases {
		c := &b.Cases[i]
		if len(c.Source) > largeCaseBytes {
			hasher := blake3.New()
			_, _ = hasher.Write(b.appendPreimage(nil, c, hasher))
			c.Hash = CaseHash(hasher.Sum(nil))
			continue
		}
		b.preimage = b.appendPreimage(b.preimage[:0], c, nil)
		c.Hash = blake3.Sum256(b.preimage)
	}
}

// appendPreimage appends what a case's hash is taken of: its members with their
// defaults and sorted tags, and without its id. Given a hasher, it writes all but the end there instead.
func (b *Block) appendPreimage(dst []byte, c *Case, hasher *blake3.Hasher) []byte {
	member := func(prefix string, v canon.Value, absent string) {
		dst = append(dst, prefix...)
		if v == nil {
			dst = append(dst, absent...)
		}
		if hasher == nil {
			dst = append(dst, v...)
			return
		}
		_, _ = hasher.Write(dst)
		_, _ = hasher.Write(v)
		dst = dst[:0]
	}
	member(`{"case_group":`, c.Group, "null")
	member(`,"context":`, c.Context, "null")
	member(`,"expected_output":`, c.Expected, "null")
	member(`,"input":`, c.Input, "")
	member(`,"metadata":`, c.Metadata, "{}")

	b.tags = b.tags[:0]
	for _, tag := range c.Tags.Elements() {
		b.tags = append(b.tags, tag)
	}
	slices.SortFunc(b.tags, canon.CompareStrings)
	dst = append(dst, `,"tags":[`...)
	for _, tag := range b.tags {
		dst = append(canon.AppendComma(dst), tag...)
	}
	member(`],"task_type":`, c.TaskType, "")
	return append(dst, '}')
}
