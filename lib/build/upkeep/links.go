package upkeep

import (
	"context"
	"errors"
	"slices"
	"strings"

	"bobr/lib/build/object"
	"bobr/lib/build/store"
	"bobr/lib/fault"
	"bobr/lib/parallel"
)

// linkAreas lists the refs and mappings in the order of their removal.
func linkAreas() []store.Area {
	return []store.Area{store.FsTreeRefs, store.ObjectRefs, store.Builds, store.Reuses}
}

// eachLink reads the links of an area in parallel, and calls visit for them in order.
func eachLink(ctx context.Context, st *store.Store, area store.Area, visit func(name string, hash object.Hash, malformed error)) error {
	names, err := st.Names(area)
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(names, 4096) {
		hashes, problems := make([]object.Hash, len(batch)), make([]error, len(batch))
		err := parallel.Each(ctx, len(batch), func(i int) error {
			if hashes[i], _, problems[i] = st.ReadLink(area, batch[i]); errors.Is(problems[i], fault.Corrupt) {
				return nil
			}
			return problems[i]
		})
		if err != nil {
			return err
		}
		for i, name := range batch {
			visit(name, hashes[i], problems[i])
		}
	}
	return nil
}

func eachRecord(st *store.Store, visit func(name string, hash object.Hash)) error {
	names, err := st.Names(store.Records)
	for _, name := range names {
		if hash, ok := object.Decode[object.Hash](strings.TrimSuffix(name, ".json")); ok {
			visit(name, hash)
		}
	}
	return err
}
