package plan

import (
	"context"
	"strconv"

	"github.com/google/uuid"

	"bobr/lib/canon"
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/run/result"
	"bobr/lib/fault"
)

// Question is a sample with the bindings that need a result.
type Question struct {
	result.Sample
	Bindings []*profile.Binding
}

type sampleID struct {
	caseID uuid.UUID
	repeat int
}

// ReadGiven fetches the outputs of another run that are sent with the chunk's cases.
func (c *Chunk) ReadGiven(ctx context.Context, parts result.Parts) error {
	if len(parts) == 0 {
		return nil
	}
	objects, err := c.plan.readOutputs(ctx, parts)
	if err != nil {
		return err
	}
	c.given = map[sampleID]canon.Value{}
	for _, object := range objects {
		c.Bytes += object.Ref().Size
		err := result.EachOutput(object, func(origin result.Origin, output canon.Value) bool {
			c.given[sampleID{origin.CaseID, origin.Repeat}] = output
			return true
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Restore enters the results that the catalog has of the chunk into its sheet.
func (c *Chunk) Restore(record *result.Record) error {
	if err := c.Sheet.Restore(record); err != nil {
		return fault.Corrupt.Errorf("run %s: the kept results of chunk %d do not fit it: %w", c.plan.Run.ID, c.Index, err)
	}
	return nil
}

// Ask writes the line that an evaluator reads for each question, in the order given.
func (c *Chunk) Ask(ctx context.Context, questions []Question, write func(line []byte) error) error {
	var line []byte
	for len(questions) > 0 {
		rising := 1 // these are served by one pass over the cases
		for rising < len(questions) && questions[rising].Row >= questions[rising-1].Row {
			rising++
		}
		batch := questions[:rising]
		questions = questions[rising:]
		err := c.Sources(ctx, batch[0].Row, batch[rising-1].Row+1, func(row int, source canon.Value) error {
			for ; len(batch) > 0 && batch[0].Row == row; batch = batch[1:] {
				line = c.appendLine(line[:0], batch[0], source)
				if err := write(line); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Chunk) appendLine(dst []byte, q Question, source canon.Value) []byte {
	key := c.Sheet.Key(q.Row)
	dst = key.AppendMembers(append(dst, '{'))
	if c.plan.Run.Repeat > 1 {
		dst = strconv.AppendInt(append(dst, `,"repeat":`...), int64(q.Repeat), 10)
	}
	dst = append(append(append(dst, `,"source":`...), source...), `,"bindings":[`...)
	for _, b := range q.Bindings {
		dst = append(canon.AppendComma(dst), b.JSON...)
	}
	dst = append(dst, ']')
	if output := c.given[sampleID{key.ID, q.Repeat}]; output != nil {
		dst = append(append(dst, `,"output":`...), output...)
	}
	return append(dst, "}\n"...)
}
