// Package command holds the Command builder, which runs a program of the host on private copies
// of its inputs. It needs no root file system and no namespaces; where the kernel has Landlock,
// whatever the recipe does not declare is out of the program's reach. A trace of the run
// shows what it did without, and a result that may be wrong for that reason is refused.
package command

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"bobr/lib/builds/builder"
	"bobr/lib/builds/builder/host"
	"bobr/lib/builds/statcache"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
)

// Builder runs Command recipes. None of its fields affects a result.
type Builder struct {
	Cache  *statcache.Cache // for checking tools and the host
	Output io.Writer        // gets what the program prints, as it does; if nil, an error quotes the end of it
}

// Build runs a Command recipe.
func (b Builder) Build(ctx context.Context, st *store.Store, job *builder.Job, cfg *Config) (builder.Output, error) {
	if err := checkPins(ctx, b.Cache, cfg); err != nil {
		return nil, err
	}
	dir, err := job.Scratch()
	if err != nil {
		return nil, err
	}
	s := scratch(dir)
	if err := s.fill(ctx, job, cfg); err != nil {
		return nil, err
	}
	req, err := s.request(st, job, cfg)
	if err != nil {
		return nil, err
	}
	log, err := run(ctx, job, req, b.Output)
	if err != nil {
		return nil, err
	}
	if log.Failure != "" {
		return nil, log.explain(cfg.Argv[0] + " " + log.Failure)
	}
	// A tool that changed during the run would put a result under a key that does not describe it.
	if err := checkPins(ctx, b.Cache, cfg); err != nil {
		return nil, err
	}
	if log.Usage != nil {
		if err := cfg.audit(log.Usage); err != nil {
			return nil, err
		}
	}
	for _, output := range cfg.Outputs {
		if _, err := os.Lstat(filepath.Join(s.work(), output)); errors.Is(err, os.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			return nil, log.explain(cfg.Argv[0] + " exited with status 0 but did not write its output " + output)
		}
	}
	for _, output := range Outermost(cfg.Outputs) {
		if err := s.collect(output); err != nil {
			return nil, fault.Build.Errorf("output %s: %w", output, err)
		}
	}
	return builder.Staged{Path: s.out()}, s.auditLinks(ctx)
}

// checkPins refuses a host or a tool that is not the one in the key.
func checkPins(ctx context.Context, cache *statcache.Cache, cfg *Config) error {
	const hint = "run bobr-hash pin, or the exec command, again"
	if cfg.Host != AnyHost {
		digest, err := host.Digest(ctx, cache)
		if err != nil {
			return fault.Build.Errorf("the recipe is pinned to another host: %w", err)
		}
		if digest != cfg.Host {
			return fault.Build.Errorf("the host changed: its digest is %s, and the recipe is pinned to %s", digest, cfg.Host).WithHint(hint)
		}
	}
	for _, tool := range cfg.Tools {
		hash, err := cache.Hash(ctx, tool.Path)
		if err != nil {
			return fault.Build.Errorf("tool %s: %w", tool.Name, err).WithHint(hint)
		}
		if hash != tool.Hash {
			return fault.Build.Errorf("tool %s changed: %s has the hash %s, and the recipe is pinned to %s", tool.Name, tool.Path, hash, tool.Hash).
				WithHint(hint)
		}
	}
	return nil
}
