// Package source gets a Source's content from its origin: a local path, an HTTP
// mirror or an OCI registry. It only stages the content; the caller admits it
// and compares its hash.
package source

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"bobr/lib/build/archive"
	"bobr/lib/build/limit"
	"bobr/lib/build/recipe"
	"bobr/lib/build/runlog"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// Fetch stages the origin's content in the workspace's scratch directory and
// returns its path. It takes its own permits from pools. A service that is down
// is a fault.Transient; what is wrong with the origin is a fault.Build.
func Fetch(ctx context.Context, origin recipe.Origin, ws *runlog.Workspace, pools *limit.Pools) (string, error) {
	scratch, err := ws.Scratch()
	if err != nil {
		return "", err
	}
	f := &fetch{ws: ws, pools: pools, scratch: scratch, staged: filepath.Join(scratch, "source")}
	switch origin := origin.(type) {
	case *recipe.PathOrigin:
		err = pools.Local(ctx, func() error { return f.path(ctx, origin) })
	case *recipe.HTTPOrigin:
		err = f.http(f.logRetries(ctx), origin)
	case *recipe.OCIOrigin:
		err = f.registry(f.logRetries(ctx), origin)
	default:
		err = fmt.Errorf("unknown origin %T", origin)
	}
	if err != nil {
		return "", blame(err)
	}
	return f.staged, nil
}

type fetch struct {
	ws      *runlog.Workspace
	pools   *limit.Pools
	scratch string
	staged  string // where the content goes
}

// blame leaves their category to the errors that are not the origin's doing.
func blame(err error) error {
	if kind := fault.KindOf(err); kind.Temporary() || kind == fault.Cancelled || kind == fault.Local {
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
