package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"bobr/lib/builds/idmap"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

// hashField is what a verb takes from another command's lines.
const hashField = "object_hash"

// errNoStore is why a verb did not run when nothing has been stored yet.
var errNoStore = errors.New("nothing has been stored yet")

// withStore runs work on the open store. Only store.Create makes a store that does not exist.
func withStore(ctx context.Context, c *tool.Call, access store.Access, work func(*store.Store) error) error {
	dir, err := c.StorePath("")
	if err != nil {
		return err
	}
	if access != store.Create && !store.Exists(dir) {
		if _, err := os.Stat(dir); err != nil && c.IsSet(tool.StoreFlag.Name) {
			return fault.Invalid.Errorf("there is no store at %q", dir).WithHint("check the path after --store")
		}
		return fault.Missing.Errorf("%w in %q", errNoStore, dir).WithHint("build, add or import something, or name another --store")
	}
	st, err := store.Open(ctx, dir, access)
	if err != nil {
		return err
	}
	err = work(st)
	return cmp.Or(err, st.Close())
}

// withAnyStore is withStore for verbs to which a store that does not exist yet is simply empty.
func withAnyStore(ctx context.Context, c *tool.Call, access store.Access, work func(*store.Store) error) error {
	if err := withStore(ctx, c, access, work); !errors.Is(err, errNoStore) {
		return err
	}
	return nil
}

// partsFunc works on the parts that the operands name.
type partsFunc func(ctx context.Context, st *store.Store, operands []string, parts []store.Part) error

// withParts reads the operands before it opens the store, which an earlier
// command of the pipe may yet have to make. Only for fs-trees does it take the
// privilege over logical owners, since that starts the command a second time.
func withParts(c *tool.Call, read func() ([]string, error), work partsFunc) (err error) {
	carried, privileged := idmap.Carried()
	operands := strings.Split(string(carried), "\x00")
	if !privileged {
		if operands, err = read(); err != nil {
			return err
		}
	}
	needsPrivilege := false
	run := func(ctx context.Context) error {
		return withStore(ctx, c, store.ReadWrite, func(st *store.Store) error {
			parts, err := resolve(st, operands)
			needsPrivilege = err == nil && !privileged && os.Geteuid() != 0 && anyFsTree(st, parts)
			if err != nil || needsPrivilege {
				return err
			}
			return work(ctx, st, operands, parts)
		})
	}
	if !privileged {
		if err := run(c.Ctx); err != nil || !needsPrivilege {
			return err
		}
	}
	privileged = true
	return idmap.Run(c.Ctx, []byte(strings.Join(operands, "\x00")), run)
}

func resolve(st *store.Store, operands []string) (parts []store.Part, err error) {
	parts = make([]store.Part, len(operands))
	for i := 0; err == nil && i < len(parts); i++ {
		parts[i], err = st.Resolve(operands[i])
	}
	return parts, err
}

func anyFsTree(st *store.Store, parts []store.Part) bool {
	for _, part := range parts {
		for _, err := range st.Entries(part.Hash) {
			if err == nil {
				return true
			}
		}
	}
	return false
}

// operands reads any number of operands, and operand exactly one.
func operands(c *tool.Call) func() ([]string, error) {
	return func() ([]string, error) { return c.Operands(hashField) }
}

func operand(c *tool.Call) func() ([]string, error) {
	return func() ([]string, error) {
		only, err := c.Operand(hashField)
		return []string{only}, err
	}
}

func requireWhole(parts []store.Part) error {
	for _, part := range parts {
		if part.Inner != "" {
			return fault.Usage.Errorf("this works on whole objects, not on %q inside one", part.Inner)
		}
	}
	return nil
}

func emitAll[T any](c *tool.Call, lines []T) error {
	for i := range lines {
		if err := c.Emit(&lines[i]); err != nil {
			return err
		}
	}
	return nil
}
