package planformat

import (
	"bytes"

	"bobr/lib/blob"
	"bobr/lib/canon"
	"bobr/lib/fault"
)

// document is what every stored object of a plan has.
type document struct {
	Schema blob.Schema `json:"schema"`
	ref    blob.Ref
}

func (d *document) header() *document { return d }

// damaged reports an object that matches its digest but breaks the format.
func (d *document) damaged(reason string, args ...any) error {
	return fault.Corrupt.Errorf("%v is not valid: "+reason, append([]any{d.ref}, args...)...).WithHint("create a new run")
}

// decode accepts only the canonical text of exactly a T's members. Encoding
// again is the test, since it also catches another spelling of an id.
func decode[T any, P interface {
	*T
	header() *document
}](object *blob.Verified, schema blob.Schema) (P, error) {
	doc := P(new(T))
	err := canon.Unmarshal(object.Bytes(), doc)
	head := doc.header()
	head.ref = object.Ref()
	if err != nil {
		return nil, head.damaged("%v", err)
	}
	if again, err := canon.Marshal(doc); err != nil || !bytes.Equal(again, object.Bytes()) || head.Schema != schema || head.ref.Schema != schema {
		return nil, head.damaged("it is not the canonical JSON of a %s", schema)
	}
	return doc, nil
}
