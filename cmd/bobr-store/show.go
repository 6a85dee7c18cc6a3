package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"bobr/lib/builds/inspect"
	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/tool"
)

var showVerb = &tool.Verb{
	Name:     "show",
	Args:     "[OBJECT...]",
	Summary:  "describe an object and what keeps it, or one entry inside it",
	Examples: []string{"bobr-store show app", "bobr-store show rootfs/etc/passwd", "bobr-store ls | bobr-store show --field kept_by"},
	Chains:   true,
	Flags:    []cli.Flag{tool.StoreFlag},
	Run: func(c *tool.Call) error {
		return withParts(c, operands(c), func(ctx context.Context, st *store.Store, _ []string, parts []store.Part) error {
			hashes := make([]object.Hash, len(parts))
			for i, part := range parts {
				hashes[i] = part.Hash
			}
			roots, err := st.RootsOf(hashes...)
			for i := 0; err == nil && i < len(parts); i++ {
				var line any
				if line, err = describe(ctx, st, parts[i], roots); err == nil {
					err = c.Emit(line)
				}
			}
			return err
		})
	},
}

func describe(ctx context.Context, st *store.Store, part store.Part, roots store.Roots) (any, error) {
	if part.Inner == "" {
		return inspect.Describe(ctx, st, part.Hash, roots)
	}
	item, err := inspect.ItemAt(ctx, st, part)
	return struct {
		Hash object.Hash `json:"object_hash"`
		inspect.Item
	}{part.Hash, item}, err
}
