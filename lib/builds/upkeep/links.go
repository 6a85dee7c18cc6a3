package upkeep

import (
	"context"
	"errors"
	"strings"

	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/parallel"
)

// linkAreas lists the refs and mappings in the order of their removal.
func linkAreas() []store.Area {
	return []store.Area{store.FsTreeRefs, store.ObjectRefs, store.Builds, store.Reuses, store.Cached}
}

// eachLink reads the links of an area in parallel, and calls visit for them in order.
func eachLink(ctx context.Context, st *store.Store, area store.Area, visit func(name string, hash object.Hash, malformed error)) error {
	names, err := st.Names(area)
	if err != nil {
		return err
	}
	type link struct {
		name      string
		hash      object.Hash
		malformed error
	}
	return parallel.InOrder(ctx, names, func(name string) (link, error) {
		hash, _, err := st.ReadLink(area, name)
		if errors.Is(err, fault.Corrupt) {
			return link{name, hash, err}, nil
		}
		return link{name, hash, nil}, err
	}, func(l link) error {
		visit(l.name, l.hash, l.malformed)
		return nil
	})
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
