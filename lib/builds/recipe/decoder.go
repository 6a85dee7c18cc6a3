package recipe

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"strings"

	"bobr/lib/canon"
	"bobr/lib/fault"
)

// Scope is what a config's decoder may know beside the config itself.
type Scope struct {
	Inputs []Input
	Pinner Pinner // nil for a request, where nothing may be left out

	pinErr  error
	pinPath string
}

// PinFailed reports an error of the Pinner, if there is one. Unlike Field.Fail, it keeps the error's category.
func (s *Scope) PinFailed(f canon.Field, err error) {
	if err != nil && !f.Failed() {
		s.pinErr, s.pinPath = err, f.Path()
		f.Fail(err)
	}
}

// Pinnable takes a member that only a recipe file may leave out.
func (s *Scope) Pinnable(o canon.Fields, name string) canon.Field {
	f := o.Get(name)
	if !f.Present() && s.Pinner == nil {
		o.Fail(fault.Invalid.Errorf("missing member %q", name).WithHint("a recipe file becomes a request with `bobr-hash pin FILE`"))
	}
	return f
}

// decoder reads one part of a request after another. Each goroutine has its own.
type decoder struct {
	canon.Decoder
	Scope
	request *Request

	buf          []byte
	sum          hash.Hash
	fingerprints fingerprinter
}

func (r *Request) newDecoder() *decoder {
	return &decoder{request: r, Scope: Scope{Pinner: r.pinner}, sum: sha256.New()}
}

func (d *decoder) startNode(n *Node) canon.Field {
	d.pinErr = nil
	return d.Start(n.value, "nodes", n.ID)
}

// failure returns the first problem, with the document's name and the place in it.
// Of a document without a name, which the user never saw, it names only a config's field.
func (d *decoder) failure() error {
	path, cause := d.pinPath, d.pinErr
	if cause == nil {
		problem, ok := errors.AsType[*canon.Error](d.Err())
		if !ok {
			return d.named("", d.Err())
		}
		path, cause = problem.Path, &canon.Error{Reason: problem.Reason, Hint: problem.Hint}
	}
	return d.named(path, cause)
}

func (d *decoder) named(path string, cause error) error {
	_, field, inConfig := strings.Cut(path, ".config.")
	switch name := d.request.name; {
	case cause == nil:
		return nil
	case name != "":
		return fmt.Errorf("%s: $%s: %w", name, path, cause)
	case inConfig:
		return fmt.Errorf("%s: %w", field, cause)
	}
	return cause
}
