package main

import (
	"context"
	"slices"

	"github.com/urfave/cli/v2"

	"bobr/lib/builds/inspect"
	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

var lsVerb = &tool.Verb{
	Name:        "ls",
	Args:        "[OBJECT...]",
	Summary:     "list objects, refs or mappings, or what an object holds",
	Description: "An OBJECT is a hash, a unique prefix of one or a ref name, optionally followed by /inner/path.",
	Examples:    []string{"bobr-store ls --table", "bobr-store ls --refs --field name", "bobr-store ls rootfs/etc"},
	Flags: []cli.Flag{
		tool.StoreFlag,
		&cli.BoolFlag{Name: "refs", Usage: "list the current refs"},
		&cli.BoolFlag{Name: "history", Usage: "list the refs with their earlier targets"},
		&cli.BoolFlag{Name: "mappings", Usage: "list the build and reuse mappings"},
		&cli.BoolFlag{Name: "kept", Usage: "list only the objects that are never collected"},
	},
	Run: func(c *tool.Call) error {
		refs := c.Bool("refs") || c.Bool("history")
		if err := atMostOne(len(c.Args) > 0, refs, c.Bool("mappings"), c.Bool("kept")); err != nil {
			return err
		}
		if len(c.Args) > 0 {
			return withParts(c, operands(c), func(ctx context.Context, st *store.Store, _ []string, parts []store.Part) error {
				return listInside(ctx, c, st, parts)
			})
		}
		return withAnyStore(c.Ctx, c, store.ReadWrite, func(st *store.Store) error {
			emit := func(line inspect.Line) error { return c.Emit(line) }
			switch {
			case refs:
				return inspect.Refs(c.Ctx, st, c.Bool("history"), emit)
			case c.Bool("mappings"):
				return inspect.Mappings(c.Ctx, st, emit)
			case c.Bool("kept"):
				return inspect.Objects(c.Ctx, st, store.Kept, emit)
			default:
				return inspect.Objects(c.Ctx, st, store.Objects, emit)
			}
		})
	},
}

func atMostOne(choices ...bool) error {
	if first := slices.Index(choices, true); slices.Contains(choices[first+1:], true) {
		return fault.Usage.Errorf("give only one of OBJECT, --refs, --mappings and --kept")
	}
	return nil
}

func listInside(ctx context.Context, c *tool.Call, st *store.Store, parts []store.Part) error {
	for _, part := range parts {
		items, err := inspect.Items(ctx, st, part)
		if err != nil {
			return err
		}
		if items[0].Kind == object.Dir {
			items = items[1:]
		}
		if err := emitAll(c, items); err != nil {
			return err
		}
	}
	return nil
}
