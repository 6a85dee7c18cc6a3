package provider

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"bobr/lib/builds/object"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/builds/runlog"
	"bobr/lib/builds/store"
)

// mappingKind says which keys are asked about. The names are logged.
type mappingKind string

const (
	buildKeys mappingKind = "build"
	reuseKeys mappingKind = "reuse"
)

func (k mappingKind) area() store.Area {
	if k == buildKeys {
		return store.Builds
	}
	return store.Reuses
}

func (k mappingKind) namespace() repoformat.Namespace {
	if k == buildKeys {
		return repoformat.BuildIndexes
	}
	return repoformat.ReuseIndexes
}

// BuildAnswers returns the candidates for a builder's build key, in order and without repeats.
func (s *Set) BuildAnswers(ctx context.Context, key object.BuildKey) ([]object.Hash, error) {
	return s.answers(ctx, buildKeys, key)
}

// ReuseAnswers returns the candidates for a reuse key, in order and without repeats.
func (s *Set) ReuseAnswers(ctx context.Context, key object.ReuseKey) ([]object.Hash, error) {
	return s.answers(ctx, reuseKeys, key)
}

type answer struct {
	Name string      `json:"name"`
	Hash object.Hash `json:"object_hash"`
}

func (s *Set) answers(ctx context.Context, in mappingKind, key [32]byte) (hashes []object.Hash, _ error) {
	if s == nil {
		return nil, nil
	}
	var answers []answer
	for _, p := range s.mappings {
		found, err := s.answersOf(ctx, p, in, key)
		if err != nil {
			return nil, err
		}
		for _, hash := range found {
			answers, hashes = append(answers, answer{p.name, hash}), append(hashes, hash)
		}
	}
	hashes = repoformat.Unique(hashes)
	if len(hashes) > 0 {
		s.logAnswers(ctx, in, object.Digest(key), answers, len(hashes) > 1)
	}
	return hashes, nil
}

func (s *Set) answersOf(ctx context.Context, p *provider, in mappingKind, key [32]byte) (hashes []object.Hash, _ error) {
	err := s.ask(ctx, p, func() error {
		found, err := p.answers(s.loggingRetries(ctx, runlog.Subject{}), in, key)
		if err == nil {
			hashes = slices.DeleteFunc(found, func(hash object.Hash) bool { return hash == key }) // such a key is a Source's
		}
		return err
	})
	return hashes, err
}

func (s *Set) logAnswers(ctx context.Context, in mappingKind, key object.Digest, answers []answer, disagree bool) {
	event := runlog.Event{
		Op: "secondary-" + string(in), Message: fmt.Sprintf("provider %q knows the %s key", answers[0].Name, in),
		Details: runlog.Details{"mapping_kind": in, "key": key, "mapping_providers": answers},
	}
	if disagree {
		var said []string
		for _, a := range answers[:min(len(answers), 4)] {
			said = append(said, fmt.Sprintf("%s from %q", a.Hash, a.Name))
		}
		event.Level = runlog.Warn
		event.Message = fmt.Sprintf("%s key %s has several results, so its builder may not be deterministic: %s", in, key, strings.Join(said, ", "))
	}
	s.run.Log(ctx, event)
}
