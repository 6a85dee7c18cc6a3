// Package source gets a Source's content from its origin: a local path, an HTTP
// mirror or an OCI registry. The caller compares its hash with the declared one.
package source

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"bobr/lib/builds/archive"
	"bobr/lib/builds/limit"
	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/builds/recipe"
	"bobr/lib/builds/runlog"
	"bobr/lib/builds/space"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// Fetch admits the origin's content to the store under its real hash. It takes
// its own permits from pools. A service that is down is a fault.Transient; what
// is wrong with the origin is a fault.Build.
func Fetch(ctx context.Context, st *store.Store, origin recipe.Origin, ws *runlog.Workspace, pools *limit.Pools) (got Fetched, err error) {
	got.origin = origin
	defer func() { err = categorise(err) }()
	var admit func() (ondisk.Summary, error)
	if local, ok := origin.(*recipe.PathOrigin); ok && !local.Unpack {
		admit = func() (ondisk.Summary, error) { return copyPath(ctx, st, local.Path) }
	} else {
		f := &fetch{ws: ws, pools: pools}
		if err := f.stage(ctx, origin); err != nil {
			return got, err
		}
		got.archive = f.archive
		admit = func() (ondisk.Summary, error) { return st.Admit(ctx, f.staged, store.Admission{}) }
	}
	err = pools.Local(ctx, func() (err error) {
		got.Summary, err = admit()
		return err
	})
	return got, err
}

type fetch struct {
	ws      *runlog.Workspace
	pools   *limit.Pools
	space   space.Guard
	scratch string
	staged  string      // where the content goes
	archive object.Hash // of a download that is unpacked
}

func (f *fetch) stage(ctx context.Context, origin recipe.Origin) (err error) {
	if f.scratch, err = f.ws.Scratch(); err != nil {
		return err
	}
	f.staged, f.space.Dir = filepath.Join(f.scratch, "source"), f.scratch
	switch origin := origin.(type) {
	case *recipe.PathOrigin:
		return f.pools.Local(ctx, func() error { return explainPath(f.unpackPath(ctx, origin.Path)) })
	case *recipe.HTTPOrigin:
		return f.http(f.logRetries(ctx), origin)
	case *recipe.OCIOrigin:
		return f.registry(f.logRetries(ctx), origin)
	}
	return fmt.Errorf("unknown origin %T", origin)
}

// categorise makes an error a fault.Build, unless it is temporary or lies with this machine.
func categorise(err error) error {
	if kind := fault.KindOf(err); err == nil || kind.Temporary() || kind == fault.Cancelled || kind == fault.Local {
		return err
	}
	return fault.Build.Errorf("%w", err)
}

// unpack extracts file to the staged path. choose gets the format that its leading bytes show, if any.
func (f *fetch) unpack(ctx context.Context, file *os.File, name string, choose func(archive.Format) (archive.Format, error)) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	head := make([]byte, min(info.Size(), archive.SniffLen))
	if _, err := file.ReadAt(head, 0); err != nil {
		return err
	}
	format, err := choose(archive.Sniff(head))
	if err != nil {
		return err
	}
	if err := os.Mkdir(f.staged, 0o755); err != nil {
		return err
	}
	f.ws.Log(ctx, runlog.Event{Op: "extract", Message: "unpacking " + name})
	progress := observe.Start(ctx, "unpack "+filepath.Base(name), 0, info.Size())
	defer progress.Done()
	if err := archive.Unpack(ctx, io.NewSectionReader(file, 0, info.Size()), format, f.staged, progress); err != nil {
		return fmt.Errorf("unpacking %s as %s: %w", name, format, err)
	}
	return nil
}
