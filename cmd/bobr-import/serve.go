package main

import (
	"context"
	"os"

	"github.com/urfave/cli/v2"

	"bobr/lib/builds/cache"
	"bobr/lib/builds/cache/fetch"
	"bobr/lib/builds/cache/relay"
	"bobr/lib/builds/provider/secondary"
	"bobr/lib/fault"
	"bobr/lib/observe"
	"bobr/lib/tool"
)

var serveVerb = &tool.Verb{
	Name:        relay.ServerVerb,
	Args:        "BUILD",
	Summary:     "fetch cached commands for the steps of one build; bobr-cache starts this itself",
	Description: "The first step of a build that misses the local cache starts it, with a listening socket as stdin. It ends with that build.",
	Examples:    []string{"BOBR_PROVIDERS=providers.yaml bobr-cache make"},
	Flags:       []cli.Flag{tool.StoreFlag, tool.ProvidersFlag},
	Run: func(c *tool.Call) error {
		build, running := relay.ParseBuild(c.Arg(0))
		if !running {
			return fault.Usage.Errorf("%q is no running build", c.Arg(0)).WithHint("set BOBR_PROVIDERS and run bobr-cache, which starts this verb")
		}
		local, err := cache.Open(c.String(tool.StoreFlag.Name))
		if err != nil {
			return err
		}
		return relay.Serve(c.Ctx, int(os.Stdin.Fd()), build, func(ctx context.Context) cache.Remote {
			config, err := secondary.Load(c.ProvidersPath())
			if err != nil {
				observe.Warnf(ctx, "going on without providers: %v", err)
			}
			return fetch.New(local.Store, config)
		})
	},
}
