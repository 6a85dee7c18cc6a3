package datasetformat

import (
	"bytes"

	"bobr/lib/blob/ref"
	"bobr/lib/canon"
	"bobr/lib/cases/dataset"
)

// Decode reads a metadata object into document, a struct with a "schema" member.
// It accepts only canonical JSON of that schema with exactly the struct's members.
func Decode(object *ref.Verified, schema ref.Schema, document any) error {
	value, err := canon.Parse(object.Bytes())
	if err != nil || object.Ref().Schema != schema || value.Get("schema").Text() != string(schema) {
		return notCanonical(object.Ref(), schema)
	}
	if err := value.Decode(document); err != nil {
		return Damaged(object.Ref(), "%v", err)
	}
	// Writing it again also refuses a second spelling, such as a UUID in upper case.
	if again, err := canon.Marshal(document); err != nil || !bytes.Equal(again, object.Bytes()) {
		return notCanonical(object.Ref(), schema)
	}
	return nil
}

type sourceFields struct {
	CasesPresent bool        `json:"cases_present"`
	Fields       canon.Value `json:"fields"`
	Schema       ref.Schema  `json:"schema"`
}

// EncodeFields returns the object that keeps a dataset's top-level fields.
func EncodeFields(fields dataset.Fields) []byte {
	return canon.MustMarshal(sourceFields{true, fields.Text, ref.SourceFields})
}

// DecodeFields reads and validates that object.
func DecodeFields(object *ref.Verified) (dataset.Fields, error) {
	var document sourceFields
	if err := Decode(object, ref.SourceFields, &document); err != nil {
		return dataset.Fields{}, err
	}
	if !document.CasesPresent || document.Fields.Get("cases") != nil {
		return dataset.Fields{}, Damaged(object.Ref(), "it does not describe a dataset whose cases are in batches")
	}
	fields, err := dataset.ParseFields(document.Fields)
	if err != nil {
		return fields, Damaged(object.Ref(), "%v", err)
	}
	return fields, nil
}
