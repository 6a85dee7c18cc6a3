package dataset

import (
	"bytes"

	"github.com/google/uuid"

	"bobr/lib/canon"
	"bobr/lib/fault"
)

// A Case is one validated case. Its Values share the memory of its Block.
type Case struct {
	ID     uuid.UUID
	Hash   CaseHash
	Source canon.Value // the whole case, as parsed

	// The members of Source; nil where it has none.
	TaskType, Group, Tags              canon.Value
	Input, Expected, Context, Metadata canon.Value
	SourceID                           canon.Value
}

// read fills c from the members of its source and checks them. It passes the names
// that mean nothing to unknown.
func (c *Case) read(members []canon.Member, unknown func(name []byte)) (err error) {
	var id, misnamed canon.Value
	for _, m := range members {
		switch string(m.Name) {
		case "id":
			id = m.Value
		case "task_type":
			c.TaskType = m.Value
		case "input":
			c.Input = m.Value
		case "expected":
			c.Expected = m.Value
		case "context":
			c.Context = m.Value
		case "case_group":
			c.Group = m.Value
		case "tags":
			c.Tags = m.Value
		case "metadata":
			c.Metadata = m.Value
		case "source_id":
			c.SourceID = m.Value
		case "expected_output":
			misnamed = m.Value
			fallthrough
		default:
			unknown(m.Name)
		}
	}
	if c.ID, err = parseID("the case's id", id); err != nil {
		return err
	}
	if misnamed != nil && c.Expected == nil {
		return fault.Invalid.Errorf("the case has expected_output, which would not count as its answer").
			WithHint("rename expected_output to expected")
	}
	return c.checkKinds()
}

func (c *Case) checkKinds() error {
	switch group := c.Group.Kind(); {
	case c.TaskType.Kind() != canon.Text:
		return wrongKind("task_type", "a string", c.TaskType)
	case len(bytes.TrimSpace(c.TaskType.Bytes())) == 0:
		return fault.Invalid.Errorf("task_type is blank")
	case c.Input == nil:
		return wrongKind("input", "", nil)
	case group != canon.Absent && group != canon.Null && group != canon.Text:
		return wrongKind("case_group", "a string or null", c.Group)
	case c.Metadata != nil && c.Metadata.Kind() != canon.Object:
		return wrongKind("metadata", "an object", c.Metadata)
	case c.Tags != nil && c.Tags.Kind() != canon.Array:
		return wrongKind("tags", "an array of strings", c.Tags)
	}
	for _, tag := range c.Tags.Elements() {
		if tag.Kind() != canon.Text {
			return wrongKind("each tag", "a string", tag)
		}
	}
	return nil
}
