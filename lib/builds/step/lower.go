package step

import (
	"context"
	"fmt"
	"path/filepath"

	"bobr/lib/builds/builder/command"
	"bobr/lib/builds/pin"
	"bobr/lib/builds/recipe"
	"bobr/lib/builds/statcache"
	"bobr/lib/builds/store"
	"bobr/lib/builds/trace"
	"bobr/lib/canon"
	"bobr/lib/fault"
)

// MustLower reports whether only the step's declarations can tell what it uses, since commands cannot be traced here.
func (s *Step) MustLower() bool { return len(s.Outputs) > 0 && trace.Check() != nil }

// Lower plans a prepared step as a Command node, with one Source for each input.
func (s *Step) Lower(ctx context.Context, hashes *statcache.Cache) (*recipe.Plan, error) {
	for _, path := range s.Inputs {
		if !filepath.IsLocal(path) {
			return nil, fault.Invalid.Errorf("--in %q does not lie in the working directory, as it must where commands cannot be traced", path).
				WithHint("run from a directory that holds every input and output; a program or an installation elsewhere is a --tool")
		}
	}
	// Slots are numbered in order of path, so that the order of flags enters no key.
	nodes, inputs, places := map[string]any{}, map[string]string{}, map[string]string{}
	for i, path := range command.Outermost(s.Inputs) {
		slot, id := fmt.Sprintf("in%d", i), "--in "+path
		inputs[slot], places[slot] = id, path
		nodes[id] = map[string]any{"tag": recipe.SourceTag, "name": recipe.NameOfPath("input." + path),
			"origin": map[string]string{"tag": "Path", "path": path}}
	}
	config := map[string]any{"argv": s.Argv, "outputs": s.Outputs, "paths": places,
		"env": s.declaredVariables(), "tools": s.Tools, "cache_dirs": s.CacheDirs}
	if s.Host != "" {
		config["host"] = s.Host
	}
	nodes[s.Name] = map[string]any{"tag": "Command", "config": config, "inputs": inputs}
	document, err := canon.Marshal(map[string]any{"goals": []string{s.Name}, "nodes": nodes})
	if err != nil {
		return nil, fault.Invalid.Errorf("arguments, paths and variables must be UTF-8: %w", err).
			WithHint("a file with another name can be reached through the directory that holds it")
	}
	return pin.Plan(ctx, document, hashes)
}

// Targets says where the outputs of the lowered step go.
func (s *Step) Targets(umask uint32) []store.Target {
	targets := s.targets()
	for i := range targets {
		targets[i].Umask = umask
	}
	return targets
}
