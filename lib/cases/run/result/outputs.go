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

// An outputs object is this line, then {binding_id, case_id, output, repeat} for each result, with no repeat for 0.
const outputsHeader = `{"schema":"` + string(ref.ChunkOutputs) + "\"}\n"

// PartBytes is the size at which outputs spill into a further object.
const PartBytes = 16 << 20

// PartWriter encodes outputs as objects. The zero value is ready.
type PartWriter struct {
	objects [][]byte
	due     int // about how many bytes are still to come, if that is known
}

// Add appends one output.
func (w *PartWriter) Add(origin Origin, output canon.Value) {
	if len(w.objects) == 0 || len(w.objects[len(w.objects)-1]) >= PartBytes {
		room := min(max(w.due, 0), PartBytes+2*MaxOutputBytes)
		w.objects = append(w.objects, append(make([]byte, 0, len(outputsHeader)+room), outputsHeader...))
	}
	object := &w.objects[len(w.objects)-1]
	line := appendID(appendText(append(*object, '{'), "binding_id", origin.BindingID), origin.CaseID)
	line = appendValue(line, "output", output)
	if origin.Repeat > 0 {
		line = appendInt(line, "repeat", origin.Repeat)
	}
	w.due -= len(line) - len(*object)
	*object = append(line, "}\n"...)
}

// Take returns the objects so far, to which describe gives references, and starts again.
func (w *PartWriter) Take(describe func(object []byte) *ref.Verified) (objects []*ref.Verified, parts Parts) {
	for _, object := range w.objects {
		described := describe(object)
		objects, parts = append(objects, described), append(parts, described.Ref())
	}
	*w = PartWriter{}
	return objects, parts
}

// takeOutputs encodes the outputs that the sheet holds, and lets go of them.
func (s *Sheet) takeOutputs() *PartWriter {
	const framing = 128 // the usual text around an output
	w := &PartWriter{due: s.outputBytes + framing*s.outputCount}
	for i := range s.rows {
		for j := range s.rows[i].slots {
			if r := &s.rows[i].slots[j].Result; r.Output != nil {
				w.Add(Origin{s.rows[i].ID, r.Repeat, r.BindingID}, r.Output)
				s.dropOutput(r)
			}
		}
	}
	return w
}

// Origin says which result an output belongs to.
type Origin struct {
	CaseID    uuid.UUID
	Repeat    int
	BindingID string
}

// EachOutput calls visit with each output of an object, in the object's own memory.
// Visit reports whether the output belongs there.
func EachOutput(object *ref.Verified, visit func(Origin, canon.Value) bool) error {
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
		members := parser.Members()
		id, err := uuid.Parse(member(members, "case_id").Text())
		repeat, _ := member(members, "repeat").Int()
		origin, output := Origin{id, int(repeat), member(members, "binding_id").Text()}, line.Get("output")
		if err != nil || output == nil || !visit(origin, output) {
			return invalid
		}
	}
	return nil
}

// attachOutputs gives the results their outputs. Where a result was replaced, the later object counts.
func attachOutputs(cases []Case, objects []*ref.Verified) error {
	results := map[Origin]*Result{}
	for _, c := range cases {
		for j := range c.Results {
			r := &c.Results[j]
			results[Origin{c.ID, r.Repeat, r.BindingID}] = r
		}
	}
	for _, object := range objects {
		err := EachOutput(object, func(origin Origin, output canon.Value) bool {
			r := results[origin]
			if r != nil {
				r.Output = output
			}
			return r != nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
