package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/idmap"
	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/observe"
	"bobr/lib/tool"
)

var nameFlag = &cli.StringFlag{Name: "name", Usage: "also point the ref `NAME` at the object"}

var addVerb = &tool.Verb{
	Name:        "add",
	Args:        "PATH...",
	Summary:     "copy files or directories into the store and keep them",
	Description: "What is added is never collected, until bobr-store keep --remove releases it.",
	Examples:    []string{"bobr-store add model.bin --name model", "bobr-store add --fs-tree rootfs/ --name rootfs"},
	Flags: []cli.Flag{
		tool.StoreFlag, nameFlag,
		&cli.BoolFlag{Name: "fs-tree", Usage: "store a directory as an fs-tree, with its own owners and modes"},
	},
	Run: func(c *tool.Call) error {
		refs, err := refsOf(c, len(c.Args))
		for i := 0; err == nil && i < len(c.Args); i++ {
			var root disk.Entry
			if root, err = ondisk.Root(c.Ctx, c.Args[i], true); err == nil && root.Kind == object.Dir && c.Bool("fs-tree") {
				err = idmap.CheckTree(c.Args[i])
			}
		}
		if err != nil {
			return err
		}
		work := func(ctx context.Context) error {
			return withStore(ctx, c, store.Create, func(st *store.Store) error { return addAll(ctx, c, st, refs) })
		}
		if c.Bool("fs-tree") {
			return idmap.Run(c.Ctx, nil, work)
		}
		return work(c.Ctx)
	},
}

// refsOf returns the ref that --name asks for, if any.
func refsOf(c *tool.Call, objects int) ([]string, error) {
	if !c.IsSet(nameFlag.Name) {
		return nil, nil
	}
	if objects > 1 {
		return nil, fault.Usage.Errorf("--name names one object, but %d were given", objects)
	}
	return []string{c.String(nameFlag.Name)}, store.CheckName(c.String(nameFlag.Name))
}

type added struct {
	Hash  object.Hash `json:"object_hash"`
	Kind  store.Kind  `json:"kind"`
	Files int64       `json:"files"`
	Bytes int64       `json:"bytes"`
	Name  string      `json:"name,omitempty"`
	Path  string      `json:"path"`
}

// addAll keeps nothing unless every path could be read.
func addAll(ctx context.Context, c *tool.Call, st *store.Store, refs []string) error {
	lines := make([]added, len(c.Args))
	for i, path := range c.Args {
		sum, kind, err := add(ctx, st, path, c.Bool("fs-tree"))
		if err != nil {
			st.Abandon(err)
			return err
		}
		lines[i] = added{sum.Hash, kind, sum.Files, sum.Bytes, c.String(nameFlag.Name), st.ObjectPath(sum.Hash)}
	}
	for _, line := range lines {
		if err := st.Publish(ctx, store.Publication{Hash: line.Hash, Refs: refs, Keep: true}); err != nil {
			return err
		}
	}
	if err := st.Sync(); err != nil {
		return err
	}
	return emitAll(c, lines)
}

func add(ctx context.Context, st *store.Store, path string, asFsTree bool) (ondisk.Summary, store.Kind, error) {
	if asFsTree {
		sum, err := st.Intern(ctx, path, store.OwnAttrs)
		return sum.Summary, store.FsTree, err
	}
	task := observe.Start(ctx, "adding", 0, 0)
	defer task.Done()
	sum, err := st.AdmitCopy(ctx, path, store.Admission{Recheck: true, Options: ondisk.Options{Follow: true, Task: task}})
	return sum, store.Kind(sum.Kind.String()), err
}
