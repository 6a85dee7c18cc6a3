package provider

import (
	"cmp"
	"context"
	"fmt"

	"bobr/lib/builds/limit"
	"bobr/lib/builds/provider/secondary"
	"bobr/lib/builds/runlog"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
)

// DefaultCache is where a store keeps the metadata of repositories.
func DefaultCache(working *store.Store) string {
	return working.AreaDir(store.RepositoryCache)
}

// Open checks the providers against each other and against the working store.
// It reads key files and opens local stores, but contacts no repository.
func Open(ctx context.Context, working *store.Store, config secondary.Config, pools *limit.Pools, run *runlog.Run) (*Set, error) {
	if len(config.Providers) == 0 {
		return nil, nil
	}
	return open(ctx, &Set{working: working, pools: pools, run: run}, config)
}

func open(ctx context.Context, s *Set, config secondary.Config) (*Set, error) {
	s.space.Dir = s.working.Dir()
	cache := cmp.Or(config.RepositoryCache, DefaultCache(s.working))
	for _, entry := range config.Providers {
		if err := s.add(ctx, entry, cache); err != nil {
			s.Close()
			return nil, fmt.Errorf("provider %q: %w", entry.Name, err)
		}
	}
	return s, nil
}

func (s *Set) add(ctx context.Context, entry secondary.Entry, cache string) (err error) {
	p := &provider{name: entry.Name, transport: byDownload}
	if entry.Backend.Kind == secondary.Remote {
		p.shared, err = s.openRemote(entry, cache)
	} else {
		p.shared, err = s.openLocal(ctx, entry.Backend)
	}
	if err != nil {
		return err
	}
	if entry.Backend.Kind == secondary.Local {
		entry.Backend.Store = p.identity
	}
	if entry.Backend.Transfer != nil {
		p.transport = transport(*entry.Backend.Transfer)
	}
	peers, others := &s.mappings, s.content
	if entry.Capability == secondary.Content {
		peers, others = &s.content, s.mappings
	}
	if err := p.checkAgainst(*peers, others, entry.Capability); err != nil {
		return err
	}
	*peers, s.entries = append(*peers, p), append(s.entries, entry)
	return nil
}

func (p *provider) checkAgainst(peers, others []*provider, capability secondary.Capability) error {
	for _, peer := range peers {
		switch {
		case peer.name == p.name:
			return fault.Invalid.Errorf("two providers of %s have this name", capability)
		case peer.shared == p.shared:
			return fault.Invalid.Errorf("%s already provides %s, as %q", p.identity, capability, peer.name)
		}
	}
	for _, other := range others {
		if other.name == p.name && other.shared != p.shared {
			return fault.Invalid.Errorf("the name stands for both %s and %s", other.identity, p.identity).WithHint("give each backend its own name")
		}
	}
	return nil
}

func (s *Set) share(identity string, b backend) *shared {
	s.backends = append(s.backends, &shared{backend: b, identity: identity})
	return s.backends[len(s.backends)-1]
}

// Describe lists the providers for a run's log, without the paths of keys and certificates.
func (s *Set) Describe() []secondary.Entry {
	described := []secondary.Entry{}
	if s == nil {
		return described
	}
	for _, entry := range s.entries {
		entry.Backend.TrustedKeys, entry.Backend.CABundle = nil, nil
		described = append(described, entry)
	}
	return described
}
