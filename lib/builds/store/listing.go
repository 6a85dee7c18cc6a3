package store

import (
	"bobr/lib/builds/object"
	"bobr/lib/fault"
)

// Mapping is a build key or a reuse key, and the object that it maps to.
type Mapping struct {
	Key    [32]byte
	Object object.Hash
}

// Mappings lists Builds or Reuses, in order of key.
func (s *Store) Mappings(area Area) ([]Mapping, error) {
	links, err := s.Links(area)
	mappings := make([]Mapping, 0, len(links))
	for _, link := range links {
		if key, ok := object.Decode[[32]byte](link.Name); ok {
			mappings = append(mappings, Mapping{key, link.Hash})
		}
	}
	return mappings, err
}

// AllFsFiles lists every fs-file, in order.
func (s *Store) AllFsFiles() (files []object.FsFileHash, _ error) {
	shards, err := s.Names(FsFiles)
	if err != nil {
		return nil, err
	}
	for _, shard := range shards {
		names, err := s.Names(FsFiles + "/" + Area(shard))
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if hash, ok := object.Decode[object.FsFileHash](name); ok && name[:2] == shard {
				files = append(files, hash)
			}
		}
	}
	return files, nil
}

// ResolveWhole is Resolve for callers that deal only in whole objects.
func (s *Store) ResolveWhole(text string) (object.Hash, error) {
	part, err := s.Resolve(text)
	if err == nil && part.Inner != "" {
		err = fault.Invalid.Errorf("%q is a part of an object, and a whole one is needed", text)
	}
	return part.Hash, err
}
