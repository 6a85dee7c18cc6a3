package step

import (
	"context"

	"bobr/lib/builds/cache"
	"bobr/lib/builds/cache/fetch"
	"bobr/lib/builds/cache/relay"
	"bobr/lib/observe"
)

// withProviders returns the step's cache with its providers, which a local hit leaves untouched.
// The steps of a build share one reader of them, and a step on its own is its own reader.
func (s *Step) withProviders(ctx context.Context) (_ *cache.Cache, release func()) {
	with := *s.Cache
	switch {
	case len(s.Providers.Providers) == 0:
	case relay.CurrentBuild().IsThisProcess():
		fetcher := fetch.New(with.Store, s.Providers)
		with.Remote = fetcher
		return &with, fetcher.Close
	default:
		warn := func(_ relay.Build, message string) { observe.Warnf(ctx, "%s", message) }
		with.Remote = &relay.Client{Store: with.Store.Dir, Providers: s.ProvidersFile, Warn: warn}
	}
	return &with, func() {}
}
