package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"bobr/lib/builds/cache"
	"bobr/lib/builds/cache/gocache"
	"bobr/lib/tool"
)

var gocacheprogVerb = &tool.Verb{
	Name:        cache.GoVerb,
	Summary:     "keep Go's build and test cache in the store, and share it through providers",
	Description: "The go command starts it and talks to it on stdin and stdout. all and env set GOCACHEPROG for you.",
	Examples:    []string{`GOCACHEPROG="bobr-cache gocacheprog" go test ./...`},
	Flags:       []cli.Flag{tool.StoreFlag, tool.ProvidersFlag},
	Run: func(c *tool.Call) error {
		opened, err := open(c)
		if err != nil {
			return err
		}
		// These reach the go command too, which may go on, and fails if its cache is gone.
		signal.Ignore(syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP)
		return gocache.Serve(context.WithoutCancel(c.Ctx), opened, os.Stdin, os.Stdout)
	},
}
