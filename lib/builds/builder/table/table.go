// Package table lists the builders. Planning, keys, dispatch and privilege all follow from its rows.
package table

import (
	"context"
	"slices"

	"bobr/lib/builds/builder"
	"bobr/lib/builds/builder/command"
	"bobr/lib/builds/builder/oci"
	"bobr/lib/builds/builder/plain"
	"bobr/lib/builds/builder/sandbox"
	"bobr/lib/builds/builder/treeops"
	"bobr/lib/builds/recipe"
	"bobr/lib/builds/store"
	"bobr/lib/canon"
)

// Table is the builders of one run. Close it after the last build.
type Table struct {
	rows      []Row
	sandboxes sandbox.Pool
}

// New returns the builders. A change to what one yields needs a new number after the slash in its version.
func New(commands command.Builder) *Table {
	t := new(Table)
	arch := "@" + recipe.Arch()
	rootfs := recipe.InputRule{Required: []string{sandbox.RootfsInput}, Others: true}
	t.rows = []Row{
		row("Tree", "2/1", only(), byHash, noOwners, plain.DecodeTree, plain.Tree),
		row("Command", "2/1"+arch, atLeast(0), byPath, noOwners, command.Decode, commands.Build),
		rowWithoutConfig("Bundle", "2/2", atLeast(1), byPath, noOwners, plain.Bundle),
		rowWithoutConfig("Group", "2/1", atLeast(1), byHash, noOwners, plain.Group),
		row("FsTreeImport", "2/1", only("input"), byPath, usesOwners, treeops.DecodeImport, treeops.Import),
		row("FsTreeExport", "2/2", only("input"), byHash, usesOwners, treeops.DecodeExport, treeops.Export),
		rowWithoutConfig("TreeMerge", "2/1", atLeast(2), byHash, usesOwners, treeops.Merge),
		row("TreeSubset", "2/1", only("tree"), byHash, usesOwners, treeops.DecodeSubset, treeops.Subset),
		row("TreeMove", "2/1", only("tree"), byHash, usesOwners, treeops.DecodeMove, treeops.Move),
		rowWithoutConfig("OciExtract", "2/1b", only("image"), byPath, usesOwners, oci.Extract),
		row("Sandbox", "2/5"+arch, rootfs, byPath, usesOwners, sandbox.Decode, t.sandboxes.Build),
		row("SandboxInstall", "2/6"+arch, rootfs, byPath, usesOwners, sandbox.DecodeInstall, t.sandboxes.Build),
	}
	return t
}

// Row is one builder.
type Row struct {
	kind   recipe.Kind
	reads  reading
	owners ownership
	Build  func(context.Context, *store.Store, *builder.Job, recipe.Config) (builder.Output, error)
}

// reading is how a builder gets at its inputs.
type reading bool

const (
	byPath reading = true  // it opens Input.Path
	byHash reading = false // it asks the store, or reads nothing
)

// ownership says whether a builder may read or set logical owners, for which a user needs a user namespace.
type ownership bool

const (
	usesOwners ownership = true
	noOwners   ownership = false
)

// row takes every property as an argument, so that none can be left to a default.
func row[C recipe.Config](tag, version string, inputs recipe.InputRule, reads reading, owners ownership,
	decode func(canon.Field, *recipe.Scope) C, build func(context.Context, *store.Store, *builder.Job, C) (builder.Output, error),
) Row {
	kind := recipe.Kind{Tag: tag, Version: version, Inputs: inputs}
	kind.Decode = func(f canon.Field, scope *recipe.Scope) recipe.Config { return decode(f, scope) }
	return Row{kind, reads, owners, func(ctx context.Context, st *store.Store, job *builder.Job, config recipe.Config) (builder.Output, error) {
		return build(ctx, st, job, config.(C))
	}}
}

func rowWithoutConfig(tag, version string, inputs recipe.InputRule, reads reading, owners ownership,
	build func(context.Context, *store.Store, *builder.Job) (builder.Output, error),
) Row {
	return row(tag, version, inputs, reads, owners, recipe.DecodeNoConfig,
		func(ctx context.Context, st *store.Store, job *builder.Job, _ *recipe.NoConfig) (builder.Output, error) {
			return build(ctx, st, job)
		})
}

func only(names ...string) recipe.InputRule { return recipe.InputRule{Required: names} }
func atLeast(n int) recipe.InputRule        { return recipe.InputRule{Others: true, AtLeast: n} }

// ReadsPaths reports whether the builder opens its inputs.
func (r *Row) ReadsPaths() bool { return r.reads == byPath }

// Of returns the builder of a planned node that is no Source.
func (t *Table) Of(node *recipe.Node) *Row {
	for i := range t.rows {
		if t.rows[i].kind.Tag == node.Tag {
			return &t.rows[i]
		}
	}
	panic("table: no builder " + node.Tag)
}

// Close ends the processes that builders keep between builds.
func (t *Table) Close() { t.sandboxes.Close() }

// Kinds returns what planning needs to know of each builder.
func Kinds() (kinds []recipe.Kind) {
	for _, row := range New(command.Builder{}).rows {
		kinds = append(kinds, row.kind)
	}
	return kinds
}

// UsesOwners reports whether realising the plan may read or set logical owners.
func UsesOwners(plan *recipe.Plan) bool {
	t := New(command.Builder{})
	return slices.ContainsFunc(plan.Nodes, func(n *recipe.Node) bool {
		return !n.IsSource() && t.Of(n).owners == usesOwners || slices.ContainsFunc(n.Inputs, recipe.Input.WantsRoot)
	})
}
