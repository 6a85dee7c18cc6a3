package site

import (
	"bobr/lib/blob"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/ingest"
	"bobr/lib/tool"
)

// Publish is a verb that checks its input for the default storage, and then stores it. The verb has Flags and --wait.
// The catalog is opened between the two steps, so that bad input does not even create one.
func Publish[Checked interface{ Close() }](call *tool.Call, check func(*blob.Owner) (Checked, error), store func(Checked, ingest.Target) error) error {
	storage, err := OpenStorage(call, Writer)
	if err != nil {
		return err
	}
	defer storage.Close()
	owner, err := storage.Default()
	if err != nil {
		return err
	}
	checked, err := check(owner)
	if err != nil {
		return err
	}
	defer checked.Close()
	c, err := OpenCatalog(call, catalog.Create)
	if err != nil {
		return err
	}
	defer func() { _ = c.Close() }()
	return store(checked, ingest.Target{Catalog: c, Storage: storage, Alias: owner.Alias(), Wait: call.Bool("wait"), RefuseNew: RefuseDefaultStorage(call)})
}
