package result

import (
	"bytes"
	"encoding/json"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/canon"
	"bobr/lib/fault"
)

// Parts are the objects that hold a chunk's outputs, in the order of their writing.
type Parts []ref.Ref

// MarshalJSON writes null, the only reference, or an array.
func (p Parts) MarshalJSON() ([]byte, error) {
	if len(p) == 1 {
		return json.Marshal(p[0])
	}
	return json.Marshal([]ref.Ref(p))
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (p *Parts) UnmarshalJSON(text []byte) error {
	if bytes.HasPrefix(text, []byte("{")) {
		*p = make(Parts, 1)
		return json.Unmarshal(text, &(*p)[0])
	}
	return json.Unmarshal(text, (*[]ref.Ref)(p))
}

// Keys returns the objects' keys.
func (p Parts) Keys() (keys []string) {
	for _, part := range p {
		keys = append(keys, part.Key)
	}
	return keys
}

// An outputs object is this line, then {binding_id, case_id, output} for each result that has one, in the record's order.
const outputsHeader = `{"schema":"` + string(ref.ChunkOutputs) + "\"}\n"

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

// attachOutputs gives the results parts of the object's own memory.
func attachOutputs(cases []Case, object *ref.Verified) error {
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
	var parser canon.Parser
	var checked []byte
	for text := range bytes.Lines(body) {
		line := canon.Value(bytes.TrimSuffix(text, []byte("\n")))
		var err error
		if checked, err = parser.Append(checked[:0], line); err != nil || !bytes.Equal(checked, line) {
			return invalid
		}
		id, err := uuid.Parse(line.Get("case_id").Text())
		r := results[pair{id, line.Get("binding_id").Text()}]
		if err != nil || r == nil {
			return invalid
		}
		r.Output = line.Get("output")
		if r.Output == nil {
			return invalid
		}
	}
	return nil
}
