package dataset

import (
	"github.com/google/uuid"

	"bobr/lib/canon"
	"bobr/lib/fault"
)

const (
	// UploadSchema marks the first line of native JSONL.
	UploadSchema = "vigilo/dataset-upload/v1"
	// MaxDepth is how deep a case or the fields may nest: stored, they lie one level down.
	MaxDepth = canon.MaxDepth - 1
	// MaxCases is the most that a dataset holds.
	MaxCases = 1<<31 - 1
	// CasesKey is the member of a document that lists them.
	CasesKey = "cases"

	maxVersionBytes = 1024
)

// Fields are a dataset's top-level members, without its cases.
type Fields struct {
	Text    canon.Value // all of them, as an object
	ID      uuid.UUID   // dataset_id
	Version *string     // dataset_version
	Name    string      // name, if it is a string
}

// ParseFields checks a dataset's top-level members.
func ParseFields(object canon.Value) (Fields, error) {
	if object.Kind() != canon.Object {
		return Fields{}, wrongKind("fields", "an object", object)
	}
	text, err := (&canon.Parser{MaxDepth: MaxDepth}).Append(nil, object)
	if err != nil {
		return Fields{}, fault.Invalid.Errorf("the top-level fields nest more than %d deep", MaxDepth)
	}
	f := Fields{Text: text, Name: object.Get("name").Text()}
	if f.ID, err = parseID("dataset_id", object.Get("dataset_id")); err != nil {
		return Fields{}, err
	}
	if object.Get(CasesKey) != nil {
		return Fields{}, fault.Invalid.Errorf("the top-level fields may not include %q", CasesKey).
			WithHint("in JSONL, each case is a line of its own")
	}
	switch version := object.Get("dataset_version"); version.Kind() {
	case canon.Absent, canon.Null:
	case canon.Text:
		f.Version = new(version.Text())
		if len(*f.Version) > maxVersionBytes {
			return Fields{}, fault.Invalid.Errorf("dataset_version is longer than %d bytes", maxVersionBytes)
		}
	default:
		return Fields{}, wrongKind("dataset_version", "a string or null", version).WithHint("put it in quotes")
	}
	return f, nil
}

// AppendHeader appends the first line of native JSONL, with its line feed.
func (f Fields) AppendHeader(dst []byte) []byte {
	dst = append(append(dst, `{"schema":"`+UploadSchema+`","fields":`...), f.Text...)
	return append(dst, "}\n"...)
}

func parseID(name string, v canon.Value) (uuid.UUID, error) {
	id, ok := ParseUUID(v.Bytes())
	switch {
	case ok:
		return id, nil
	case v.Kind() == canon.Text:
		return id, fault.Invalid.Errorf("%s is not a UUID", name).WithHint(convertHint)
	}
	return id, wrongKind(name, "a UUID", v).WithHint(convertHint)
}

const convertHint = "a native dataset has UUIDs; for other records, give bobr-ingest --input COLUMN and it derives them"

func wrongKind(name, want string, v canon.Value) *fault.Error {
	if v == nil {
		return fault.Invalid.Errorf("%s is missing", name)
	}
	return fault.Invalid.Errorf("%s must be %s, not %v", name, want, v.Kind())
}
