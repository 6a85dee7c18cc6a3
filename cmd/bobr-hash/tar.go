package main

import (
	"cmp"
	"fmt"
	"io"

	"bobr/lib/builds/inspect"
	"bobr/lib/builds/object"
	"bobr/lib/observe"
	"bobr/lib/tool"
)

var tarVerb = &tool.Verb{
	Name:        "tar",
	Args:        "[FILE]",
	Summary:     "print the object hash of the tree in a tar archive",
	Description: "The archive is uncompressed and is not extracted. It hashes like the directory it would extract to.",
	Examples:    []string{"bobr-hash tar src.tar", "gzip -dc src.tar.gz | bobr-hash tar -"},
	Run: func(c *tool.Call) error {
		return readWatched(c, c.Arg(0), func(name string, r io.Reader) error {
			hash, err := object.HashTar(c.Ctx, r)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			_, _ = io.Copy(io.Discard, r) // the padding, so that a writer in the pipe is not cut off
			return c.Emit(objectLine{inspect.PathOf(cmp.Or(c.Arg(0), "-")), object.Dir, hash})
		})
	},
}

// readWatched opens a file or stdin, and shows how far read has got.
func readWatched(c *tool.Call, path string, read func(name string, r io.Reader) error) error {
	in, err := c.Open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	task := observe.Start(c.Ctx, in.Name, 0, 0)
	defer task.Done()
	if info, err := in.File.Stat(); err == nil && in.Regular {
		task.TotalBytes.Store(info.Size())
	}
	return read(in.Name, io.TeeReader(in, task))
}
