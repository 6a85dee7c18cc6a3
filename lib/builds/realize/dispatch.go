package realize

import (
	"bobr/lib/builds/builder"
	"bobr/lib/builds/builder/command"
	"bobr/lib/builds/builder/oci"
	"bobr/lib/builds/builder/treeops"
	"bobr/lib/builds/recipe"
	"bobr/lib/fault"
)

// dispatch runs the builder that a config belongs to.
func (r *run) dispatch(job *builder.Job, config recipe.Config) (builder.Output, error) {
	switch config := config.(type) {
	case *recipe.Tree:
		return builder.Tree(r.ctx, job, config)
	case *recipe.Bundle:
		return builder.Bundle(r.ctx, job)
	case *recipe.Group:
		return builder.Group(), nil
	case *recipe.Command:
		return command.Build(r.ctx, r.store, job, config, command.Options{Cache: r.Hashes, Output: r.Output})
	case *recipe.Sandbox:
		return r.sandboxes.Build(r.ctx, r.store, job, config)
	case *recipe.FsTreeImport:
		return treeops.Import(r.ctx, r.store, job, config)
	case *recipe.FsTreeExport:
		return treeops.Export(r.ctx, r.store, job, config)
	case *recipe.TreeMerge:
		return treeops.Merge(r.ctx, r.store, job)
	case *recipe.TreeSubset:
		return treeops.Subset(r.ctx, r.store, job, config)
	case *recipe.TreeMove:
		return treeops.Move(r.ctx, r.store, job, config)
	case *recipe.OciExtract:
		return oci.Extract(r.ctx, r.store, job)
	default:
		return nil, fault.Unsupported.Errorf("no builder runs a %T", config)
	}
}

// readsPaths reports whether a builder opens its inputs, rather than asking the store by hash.
func readsPaths(config recipe.Config) bool {
	switch config.(type) {
	case *recipe.Group, *recipe.FsTreeExport, *recipe.TreeMerge, *recipe.TreeSubset, *recipe.TreeMove:
		return false
	}
	return true
}
