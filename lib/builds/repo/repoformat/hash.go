package repoformat

import (
	"context"
	"io"

	"bobr/lib/builds/fstree"
	"bobr/lib/builds/object"
)

// Hash reads the content to its end, keeping nothing, and returns the hash that its key must have.
func (c *Content) Hash(ctx context.Context) ([32]byte, error) {
	switch c.Shape {
	case FsFile:
		scan, err := object.Sum(ctx, nil, c)
		return fstree.FileHash(c.Attrs, scan.Content), err
	case FileObject:
		return CopyFile(ctx, nil, c, TarEntry{Executable: c.Executable})
	}
	return ReadTar(c, func(e TarEntry, content io.Reader) (object.Hash, error) {
		if e.Kind != object.File {
			return object.Hash{}, nil
		}
		return CopyFile(ctx, nil, content, e)
	})
}

// CopyFile copies a file of an object to dst, unless that is nil, and returns its
// hash. The root has the empty path. A file that could pose as another kind is refused.
func CopyFile(ctx context.Context, dst io.Writer, src io.Reader, e TarEntry) (object.Hash, error) {
	scan, err := object.Sum(ctx, dst, src)
	if err != nil {
		return object.Hash{}, err
	}
	if !e.Executable {
		if err := object.CheckUnambiguous(e.Path, scan.Head(), scan.Size, e.Path == ""); err != nil {
			return object.Hash{}, invalid("%v", err)
		}
	}
	return scan.Hash(e.Executable), nil
}
