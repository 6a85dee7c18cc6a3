package provider

import (
	"io"

	"bobr/lib/builds/archive"
	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/fault"
)

// unpack leaves hashing to admission, which reads what was really written.
func unpack(path string, h repoformat.Header, content io.Reader) error {
	if h.Shape == repoformat.FileObject {
		return disk.At(path).MakeFile(disk.Form{Mode: object.StoredMode(object.File, h.Executable)}, func(w *disk.Writer) error {
			_, err := io.Copy(w, content)
			return err
		})
	}
	return disk.At(path).MakeDir(disk.Form{Mode: object.StoredMode(object.Dir, false)}, func(*disk.Directory) error {
		tree, err := archive.NewExtractor(path)
		if err != nil {
			return err
		}
		defer tree.Close()
		_, err = repoformat.ReadTar(content, func(e repoformat.TarEntry, content io.Reader) (object.Hash, error) {
			return object.Hash{}, extract(tree, e, content)
		})
		return err
	})
}

func extract(tree *archive.Extractor, e repoformat.TarEntry, content io.Reader) (err error) {
	switch e.Kind {
	case object.Dir:
		err = tree.Dir(e.Path)
	case object.Symlink:
		err = tree.Symlink(e.Path, e.Target)
	default:
		err = tree.File(e.Path, e.Executable, content)
	}
	if err != nil && fault.KindOf(err) == fault.Invalid {
		return fault.Corrupt.Errorf("%v", err)
	}
	return err
}
