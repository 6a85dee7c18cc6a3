package recipe

import (
	"slices"
	"strings"

	"bobr/lib/canon"
)

// builderKind is everything that planning knows about a tag.
type builderKind struct {
	tag, version string
	perArch      bool     // the version token ends in the architecture
	required     []string // input names
	extras       bool     // other input names are allowed
	minInputs    int
	decode       func(d *decoder, config canon.Value, inputs []Input) Config
}

// A change to what a builder yields needs a new number after the slash.
var builderKinds = [...]builderKind{
	{tag: "Tree", version: "2/1", decode: (*decoder).tree},
	{tag: "Command", version: "2/1", perArch: true, extras: true, decode: (*decoder).command},
	{tag: "Bundle", version: "2/2", extras: true, minInputs: 1, decode: (*decoder).bundle},
	{tag: "Group", version: "2/1", extras: true, minInputs: 1, decode: (*decoder).group},
	{tag: "FsTreeImport", version: "2/1", required: []string{"input"}, decode: (*decoder).fsTreeImport},
	{tag: "FsTreeExport", version: "2/2", required: []string{"input"}, decode: (*decoder).fsTreeExport},
	{tag: "TreeMerge", version: "2/1", extras: true, minInputs: 2, decode: (*decoder).treeMerge},
	{tag: "TreeSubset", version: "2/1", required: []string{"tree"}, decode: (*decoder).treeSubset},
	{tag: "TreeMove", version: "2/1", required: []string{"tree"}, decode: (*decoder).treeMove},
	{tag: "OciExtract", version: "2/1b", required: []string{"image"}, decode: (*decoder).ociExtract},
	{tag: "Sandbox", version: "2/5", perArch: true, required: []string{RootfsInput}, extras: true, decode: (*decoder).sandbox},
	{tag: "SandboxInstall", version: "2/6", perArch: true, required: []string{RootfsInput}, extras: true, decode: (*decoder).sandboxInstall},
}

// builderOf returns nil after reporting a tag that names no builder.
func (d *decoder) builderOf(at canon.Value, tag string) *builderKind {
	for i := range builderKinds {
		// Equal lengths keep out the letters that fold to ASCII ones.
		if kind := &builderKinds[i]; len(tag) == len(kind.tag) && strings.EqualFold(tag, kind.tag) {
			return kind
		}
	}
	if strings.EqualFold(tag, "HostBundle") {
		d.fail(at, "HostBundle is an unsupported builder")
		return nil
	}
	tags := []string{SourceTag}
	for _, kind := range builderKinds {
		tags = append(tags, kind.tag)
	}
	d.fail(at, "unknown tag %q; the tags are %s", tag, strings.Join(tags, ", "))
	return nil
}

func (d *decoder) checkInputs(at canon.Value, kind *builderKind, inputs []Input) {
	for _, name := range kind.required {
		if !slices.ContainsFunc(inputs, func(in Input) bool { return in.Name == name }) {
			d.fail(at, "%s needs the input %q", kind.tag, name)
		}
	}
	for _, in := range inputs {
		if !kind.extras && !slices.Contains(kind.required, in.Name) {
			d.fail(at.Get(in.Name), "%s takes no input %q", kind.tag, in.Name)
			break
		}
	}
	if len(inputs) < kind.minInputs {
		d.fail(at, "%s needs %d or more inputs", kind.tag, kind.minInputs)
	}
}

func (d *decoder) bundle(v canon.Value, _ []Input) Config     { return d.empty(v, &Bundle{}) }
func (d *decoder) group(v canon.Value, _ []Input) Config      { return d.empty(v, &Group{}) }
func (d *decoder) treeMerge(v canon.Value, _ []Input) Config  { return d.empty(v, &TreeMerge{}) }
func (d *decoder) ociExtract(v canon.Value, _ []Input) Config { return d.empty(v, &OciExtract{}) }

func (d *decoder) empty(v canon.Value, config Config) Config {
	d.object(v, 0)
	return config
}
