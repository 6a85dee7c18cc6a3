package source

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"bobr/lib/builds/archive"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// copyPath hashes while it copies, so the hash is that of the copy and each file is read once.
func copyPath(ctx context.Context, st *store.Store, path string) (ondisk.Summary, error) {
	progress := observe.Start(ctx, "copy "+path, 0, 0)
	defer progress.Done()
	got, err := st.AdmitCopy(ctx, path, store.Admission{Options: ondisk.Options{Follow: true, Task: progress}})
	return got, explainPath(err)
}

func explainPath(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return fault.Build.Errorf("%w", err).WithHint("check the origin's path")
	}
	return err
}

func (f *fetch) unpackPath(ctx context.Context, path string) error {
	// Opening a FIFO would wait for a writer.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fault.Invalid.Errorf("%s is not a regular file, so it cannot be unpacked", path).WithHint("drop unpack")
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return f.unpack(ctx, file, path, func(sniffed archive.Format) (archive.Format, error) {
		if sniffed != "" && sniffed != archive.Tar {
			return "", fault.Invalid.Errorf("%s is %s, but a Path origin unpacks only an uncompressed tar", path, sniffed).
				WithHint("decompress it first")
		}
		return archive.Tar, nil
	})
}
