// Package sample draws a reproducible random subset of a dataset.
package sample

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/google/uuid"
	"github.com/zeebo/blake3"

	"bobr/lib/cases/dataset"
	"bobr/lib/cases/dataset/pipeline"
	"bobr/lib/cases/input/convert"
	"bobr/lib/cases/scratch"
	"bobr/lib/observe"
)

// Options say what to draw.
type Options struct {
	Count   int // at least 1
	Seed    uint64
	Name    string // of the sample; by default made of the dataset's name, Count and Seed
	Scratch *scratch.Space
}

// rank orders the cases for a seed, and the sample is those that come first. So it does
// not depend on their order, and a larger sample holds every smaller one.
func rank(seed uint64, id uuid.UUID) uint64 {
	sum := blake3.Sum256(append(binary.BigEndian.AppendUint64(make([]byte, 0, 24), seed), id[:]...))
	return binary.BigEndian.Uint64(sum[:])
}

// Export passes emit the sample as lines of native JSONL: the cases unchanged and in their order, under a
// name of its own. Nothing is emitted until the whole dataset has proved valid.
func Export(ctx context.Context, from pipeline.Stream, o Options, emit func(lines []byte) error) error {
	name := cmp.Or(o.Name, fmt.Sprintf("%s-sample-%d-%d", cmp.Or(from.Fields.Name, from.Fields.ID.String()), o.Count, o.Seed))
	fields, err := convert.NamedFields(from.Fields.Text, name, *cmp.Or(from.Fields.Version, new("")))
	if err != nil {
		return err
	}
	spool, err := cmp.Or(o.Scratch, new(scratch.Space)).Create()
	if err != nil {
		return err
	}
	defer spool.Close()
	d := draw{Options: o, spool: spool, worst: math.MaxUint64}
	if err := from.Each(ctx, d.consider); err != nil {
		return err
	}
	d.trim()
	if len(d.ranks) < o.Count {
		observe.Warnf(ctx, "the dataset has only %d cases, so the sample is all of them", len(d.ranks))
	}
	if err := emit(fields.AppendHeader(nil)); err != nil {
		return err
	}
	return d.emitChosen(emit)
}

// A draw spools each case that may still be chosen, after its rank and length.
type draw struct {
	Options
	spool  *scratch.File
	ranks  []uint64
	worst  uint64 // no case with a greater rank can be chosen
	buffer []byte
}

const frameBytes = 16

func (d *draw) consider(b *dataset.Block) error {
	d.buffer = d.buffer[:0]
	for i := range b.Cases {
		c := &b.Cases[i]
		if r := rank(d.Seed, c.ID); r <= d.worst {
			d.ranks = append(d.ranks, r)
			d.buffer = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(d.buffer, r), uint64(len(c.Source)+1))
			d.buffer = append(append(d.buffer, c.Source...), '\n')
		}
	}
	if len(d.ranks)/2 >= d.Count {
		d.trim()
	}
	_, err := d.spool.Write(d.buffer)
	return err
}

func (d *draw) trim() {
	if len(d.ranks) > d.Count {
		slices.Sort(d.ranks)
		d.ranks, d.worst = d.ranks[:d.Count], d.ranks[d.Count-1]
	}
}

func (d *draw) emitChosen(emit func([]byte) error) error {
	spooled := bufio.NewReaderSize(d.spool.Reader(), 64<<10)
	var frame [frameBytes]byte
	for left := len(d.ranks); left > 0; {
		if _, err := io.ReadFull(spooled, frame[:]); err != nil {
			return err
		}
		length := int(binary.BigEndian.Uint64(frame[8:]))
		line := slices.Grow(d.buffer[:0], length)[:length]
		if _, err := io.ReadFull(spooled, line); err != nil {
			return err
		}
		d.buffer = line
		if binary.BigEndian.Uint64(frame[:]) > d.worst {
			continue
		}
		if err := emit(line); err != nil {
			return err
		}
		left--
	}
	return nil
}
