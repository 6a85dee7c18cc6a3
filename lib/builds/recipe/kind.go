// Package recipe reads requests and plans them: nodes and origins, every check that
// needs no input content, and build and reuse keys. Each builder decodes its own
// config (see Kind). The package runs nothing and touches no file.
package recipe

import (
	"slices"
	"strings"

	"bobr/lib/canon"
)

// Kind is what planning knows about a builder.
type Kind struct {
	Tag     string
	Version string // part of every key
	Inputs  InputRule
	// Decode reads a config, with every check that needs no input content.
	Decode func(canon.Field, *Scope) Config
}

// InputRule says which inputs a builder takes.
type InputRule struct {
	Required []string
	Others   bool // any other name is allowed too
	AtLeast  int
}

// Config is a builder's checked configuration, with its defaults filled in.
// It is a pointer to a struct whose canonical JSON is what the keys cover.
type Config interface {
	// Fields splits the config into the parts that a person would name, so that `why`
	// can compare two configs part by part. The values may be secret.
	Fields(each func(name string, value []byte))
}

// Pinned is a Config that pinning completes, so that a request cannot hold it as it was written.
type Pinned interface {
	// InRequest returns the value whose JSON is the config in a request.
	InRequest() any
}

// The Fields that stand for a variable, a tool and the host.
const (
	EnvField  = "env."
	ToolField = "tools."
	HostField = "host"
)

// NoConfig is the config of a builder that has no settings.
type NoConfig struct{}

// DecodeNoConfig accepts the empty object.
func DecodeNoConfig(f canon.Field, _ *Scope) *NoConfig {
	f.Object().Done()
	return &NoConfig{}
}

// Fields yields nothing.
func (*NoConfig) Fields(func(string, []byte)) {}

// kindOf returns nil after reporting a tag that names no builder.
func (r *Request) kindOf(f canon.Field) *Kind {
	tag := f.Value.Bytes()
	for i := range r.kinds {
		// Equal lengths keep out the letters that fold to ASCII ones.
		if kind := &r.kinds[i]; len(tag) == len(kind.Tag) && strings.EqualFold(string(tag), kind.Tag) {
			return kind
		}
	}
	f.Check(!strings.EqualFold(f.Text(), "HostBundle"), "HostBundle is an unsupported builder")
	tags := []string{SourceTag}
	for _, kind := range r.kinds {
		tags = append(tags, kind.Tag)
	}
	f.Failf("unknown tag %q; the tags are %s", tag, strings.Join(tags, ", "))
	return nil
}

func (k *Kind) checkInputs(f canon.Field, inputs []Input) {
	for _, name := range k.Inputs.Required {
		if !slices.ContainsFunc(inputs, func(in Input) bool { return in.Name == name }) {
			f.Failf("%s needs the input %q", k.Tag, name)
		}
	}
	for _, in := range inputs {
		if !k.Inputs.Others && !slices.Contains(k.Inputs.Required, in.Name) {
			f.Object().Get(in.Name).Failf("%s takes no input %q", k.Tag, in.Name)
			break
		}
	}
	if len(inputs) < k.Inputs.AtLeast {
		f.Failf("%s needs %d or more inputs", k.Tag, k.Inputs.AtLeast)
	}
}
