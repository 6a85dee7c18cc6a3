package result

import (
	"bytes"

	"github.com/google/uuid"

	"bobr/lib/blob"
	"bobr/lib/canon"
	"bobr/lib/fault"
)

// An outputs object is this line, then an outputLine for each result that has one, in the record's order.
const outputsHeader = `{"schema":"` + string(blob.ChunkOutputs) + "\"}\n"

type outputLine struct {
	BindingID string      `json:"binding_id"`
	CaseID    uuid.UUID   `json:"case_id"`
	Output    canon.Value `json:"output"`
}

func encodeOutputs(cases []Case, size int) (object []byte) {
	for _, c := range cases {
		for _, r := range c.Results {
			if r.Output == nil {
				continue
			}
			if object == nil {
				object = append(make([]byte, 0, size), outputsHeader...)
			}
			object = appendText(appendText(append(object, '{'), "binding_id", r.BindingID), "case_id", c.ID.String())
			object = append(appendValue(object, "output", r.Output), "}\n"...)
		}
	}
	return object
}

func attachOutputs(cases []Case, object *blob.Verified) error {
	type pair struct {
		id      uuid.UUID
		binding string
	}
	results := map[pair]*Result{}
	for _, c := range cases {
		for j := range c.Results {
			results[pair{c.ID, c.Results[j].BindingID}] = &c.Results[j]
		}
	}
	invalid := fault.Corrupt.Errorf("%v does not hold the outputs of its chunk", object.Ref())
	body, headed := bytes.CutPrefix(object.Bytes(), []byte(outputsHeader))
	if !headed {
		return invalid
	}
	for text := range bytes.Lines(body) {
		var line outputLine
		err := canon.Unmarshal(text, &line)
		r := results[pair{line.CaseID, line.BindingID}]
		if err != nil || r == nil {
			return invalid
		}
		r.Output = line.Output
	}
	return nil
}
