// Package explain remembers what each build was made from, and says what made
// a later one necessary. Its journal lies beside the store's format: it enters
// no identity, no cache decision reads it, and it may be deleted at any time.
package explain

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"bobr/lib/builds/object"
	"bobr/lib/builds/recipe"
)

const recordSchema = "bobr-explain-v1"

// Record describes one build. It holds digests of config fields, never their values.
type Record struct {
	Name     string            `json:"name"` // first, so that a reader can pick lines by prefix
	Schema   string            `json:"schema"`
	Started  time.Time         `json:"started"`
	Finished time.Time         `json:"finished"`
	RunID    string            `json:"run_id"`
	Builder  string            `json:"builder"` // the tag and the version token
	Config   object.Digest     `json:"config"`
	Fields   map[string]string `json:"fields,omitempty"`
	Inputs   []Input           `json:"inputs,omitempty"`
	Hash     object.Hash       `json:"object_hash"`
	// Lost is the result that a mapping named, but whose content could not be had.
	Lost object.Hash `json:"lost,omitzero"`
}

// Input is an object that a build consumed.
type Input struct {
	Label string      `json:"label"`          // the input's name or, for a Command, its place
	Name  string      `json:"name,omitempty"` // of the recipe that built it; "" for a Source
	Hash  object.Hash `json:"object_hash"`    // zero in a forecast, if not yet known
}

// Describe returns the record of a builder applied to these objects, without its result.
func Describe(node *recipe.Node, inputs []object.Hash) *Record {
	r := &Record{
		Name: node.Name, Schema: recordSchema, Started: time.Now().UTC(),
		Builder: node.Tag + " " + node.Version, Config: node.ConfigDigest,
		Fields: map[string]string{}, Inputs: make([]Input, len(inputs)),
	}
	node.Config.Fields(func(name string, value []byte) {
		sum := sha256.Sum256(value)
		r.Fields[name] = hex.EncodeToString(sum[:8])
	})
	labels, hasLabels := node.Config.(interface{ InputLabel(name string) string })
	for i, input := range node.Inputs {
		r.Inputs[i] = Input{Label: input.Name, Hash: inputs[i]}
		if hasLabels {
			r.Inputs[i].Label = labels.InputLabel(input.Name)
		}
		if !input.Node.IsSource() {
			r.Inputs[i].Name = input.Node.Name
		}
	}
	return r
}
