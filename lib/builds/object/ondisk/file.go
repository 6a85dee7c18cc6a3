package ondisk

import (
	"context"
	"io"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
)

// cloneFrom is the size below which copying is as cheap as asking for a reflink.
const cloneFrom = 32 << 10

// SumFile hashes the regular file at p.
func SumFile(ctx context.Context, p disk.Place) (object.Scan, disk.Stat, error) {
	r, err := p.Open()
	if err != nil {
		return object.Scan{}, disk.Stat{}, err
	}
	defer r.Close()
	scan, err := object.Sum(ctx, nil, r)
	return scan, r.Stat, err
}

// WriteFile creates a file from src, by a reflink where possible. The result
// describes the new file, even if src changes meanwhile.
func WriteFile(ctx context.Context, to disk.Place, form disk.Form, src io.Reader) (scan object.Scan, err error) {
	err = to.MakeFile(form, func(w *disk.Writer) (err error) {
		if file, ok := src.(*disk.Reader); ok && file.Stat.Size >= cloneFrom && w.Clone(file) {
			scan, _, err = SumFile(ctx, to)
		} else {
			scan, err = object.Sum(ctx, w, src)
		}
		return err
	})
	return scan, err
}
