package main

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

var keepVerb = &tool.Verb{
	Name:     "keep",
	Args:     "[OBJECT...]",
	Summary:  "spare objects from collection, or release them",
	Examples: []string{"bobr-realize request.json | bobr-store keep --name release-1.0", "bobr-store keep --remove release-1.0"},
	Chains:   true,
	Flags: []cli.Flag{
		tool.StoreFlag, nameFlag,
		&cli.BoolFlag{Name: "remove", Usage: "release the objects, and take back the names they were kept under"},
	},
	Run: func(c *tool.Call) error {
		if c.Bool("remove") && c.IsSet(nameFlag.Name) {
			return fault.Usage.Errorf("--remove takes the name as its argument, not after --name")
		}
		operands, err := c.Operands(hashField)
		if err != nil {
			return err
		}
		refs, err := refsOf(c, len(operands))
		if err != nil {
			return err
		}
		return withStore(c.Ctx, c, store.ReadWrite, func(st *store.Store) error {
			parts, err := resolve(st, operands)
			if err = cmp.Or(err, requireWhole(parts)); err != nil {
				return err
			}
			return keepAll(c, st, parts, refs)
		})
	},
}

type keptLine struct {
	Hash object.Hash `json:"object_hash"`
	Kept bool        `json:"kept"`
	Name string      `json:"name,omitempty"`
}

func keepAll(c *tool.Call, st *store.Store, parts []store.Part, refs []string) (err error) {
	lines := make([]keptLine, len(parts))
	hashes := make([]object.Hash, len(parts))
	for i, part := range parts {
		hashes[i], lines[i] = part.Hash, keptLine{part.Hash, !c.Bool("remove"), c.String(nameFlag.Name)}
	}
	if c.Bool("remove") {
		err = st.Release(hashes...)
	} else {
		for i := 0; err == nil && i < len(hashes); i++ {
			err = st.Publish(c.Ctx, store.Publication{Hash: hashes[i], Refs: refs, Keep: true})
		}
	}
	if err = cmp.Or(err, st.Sync()); err != nil {
		return err
	}
	return emitAll(c, lines)
}
