package stored

import (
	"context"
	"sync"

	"bobr/lib/blob/ref"
	"bobr/lib/cases/datasetformat"
)

// Read fetches a verified object. An owner's Read and ReadCached are both one.
type Read func(context.Context, ref.Ref, ref.Limits) (*ref.Verified, error)

// Index reads an ordinal index of either kind. It is safe for concurrent use.
type Index struct {
	Kind   datasetformat.IndexKind
	Root   datasetformat.Descriptor
	Limits ref.Limits
	Read   Read

	// latest is the last page of each level, already validated: neighbouring ranges share most of their path.
	latest sync.Map // of level to validPage
}

type validPage struct {
	from    datasetformat.Descriptor
	entries []datasetformat.Entry
}

// Walk calls visit, in order, for each leaf that overlaps within. It reads only
// the pages on the way to them, and validates every edge.
func (x *Index) Walk(ctx context.Context, within datasetformat.Range, visit func(datasetformat.Entry) error) error {
	return x.descend(ctx, x.Root, within, visit)
}

func (x *Index) descend(ctx context.Context, from datasetformat.Descriptor, within datasetformat.Range, visit func(datasetformat.Entry) error) error {
	entries, err := x.page(ctx, from)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		switch {
		case !entry.Range().Overlaps(within):
		case from.Level == 0:
			err = visit(entry)
		default:
			err = x.descend(ctx, datasetformat.Descriptor{Level: from.Level - 1, Entry: entry}, within, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (x *Index) page(ctx context.Context, from datasetformat.Descriptor) ([]datasetformat.Entry, error) {
	if held, ok := x.latest.Load(from.Level); ok && held.(validPage).from == from {
		return held.(validPage).entries, nil
	}
	object, err := x.Read(ctx, from.Object, x.Limits)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	page, err := datasetformat.DecodeIndexPage(object)
	if err != nil {
		return nil, err
	}
	if err := page.Validate(x.Kind, from, x.Limits); err != nil {
		return nil, err
	}
	x.latest.Store(from.Level, validPage{from, page.Entries})
	return page.Entries, nil
}
