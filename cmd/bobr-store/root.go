package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"bobr/lib/builds/store"
	"bobr/lib/tool"
)

var rootVerb = &tool.Verb{
	Name:    "root",
	Args:    "[OBJECT...]",
	Summary: "materialise an fs-tree inside the store and print its path",
	Description: "The files are hard links to the store's own, so never write to them; checkout makes a copy that you may change. " +
		"A tree that is named by its ref also gets an fs-tree ref.",
	Examples: []string{`ls -l "$(bobr-store root rootfs --field path)"`},
	Chains:   true,
	Flags:    []cli.Flag{tool.StoreFlag},
	Run: func(c *tool.Call) error {
		return withParts(c, operands(c), func(ctx context.Context, st *store.Store, operands []string, parts []store.Part) error {
			err := requireWhole(parts)
			for i := 0; err == nil && i < len(parts); i++ {
				var refs []string
				if _, isRef, _ := st.ReadLink(store.ObjectRefs, operands[i]); isRef && store.CheckName(operands[i]) == nil {
					refs = operands[i : i+1]
				}
				line := placed{Hash: parts[i].Hash}
				if line.Path, err = st.Materialise(ctx, line.Hash, refs...); err == nil {
					err = c.Emit(line)
				}
			}
			return err
		})
	},
}
