package planformat

import (
	"bobr/lib/blob/ref"
	"bobr/lib/cases/datasetformat"
	"bobr/lib/fault"
)

const advice = "create a new run"

// document is what every stored object of a plan has.
type document struct {
	Schema ref.Schema `json:"schema"`
	ref    ref.Ref
}

func (d *document) header() *document { return d }

// damaged reports an object that matches its digest but breaks the format.
func (d *document) damaged(reason string, args ...any) error {
	return fault.Corrupt.Errorf("%w", datasetformat.Damaged(d.ref, reason, args...)).WithHint(advice)
}

func decode[T any, P interface {
	*T
	header() *document
}](object *ref.Verified, schema ref.Schema) (P, error) {
	doc := P(new(T))
	if err := datasetformat.Decode(object, schema, doc); err != nil {
		return nil, fault.Corrupt.Errorf("%w", err).WithHint(advice)
	}
	doc.header().ref = object.Ref()
	return doc, nil
}
