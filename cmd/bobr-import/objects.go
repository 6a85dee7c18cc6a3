package main

import (
	"cmp"
	"context"

	"github.com/urfave/cli/v2"

	"bobr/lib/builds/idmap"
	"bobr/lib/builds/provider"
	"bobr/lib/builds/provider/secondary"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

var objectsVerb = &tool.Verb{
	Name:    "objects",
	Args:    "[HASH...]",
	Summary: "import complete objects, an fs-tree with all its files",
	Description: "Every byte is checked against its hash before it is named. From a store, ref names and hash prefixes work too. " +
		"An object that cannot be had gets no line and makes the command fail, after the others are imported.",
	Examples: []string{
		"bobr-import --from /mnt/ci/store --transfer hardlink app",
		"bobr-import --from https://cache.example.org/master --trusted-key ci.key.pub --all --mappings",
		"bobr-store ls --store ../other | bobr-import --from ../other",
	},
	Chains: true,
	Flags: []cli.Flag{
		&cli.StringFlag{Name: "from", Usage: "the `SOURCE`: a store, a repository's directory, or the https://, s3:// or file:// URL of its master"},
		tool.StoreFlag,
		&cli.BoolFlag{Name: "all", Usage: "import every object that it has"},
		&cli.BoolFlag{Name: "mappings", Usage: "also believe its build and reuse keys for the imported objects"},
		&cli.BoolFlag{Name: "keep", Usage: "spare the objects from bobr-store gc"},
		&cli.StringFlag{Name: "transfer", Usage: "from a store, `HOW` to take files: copy (the default) or hardlink"},
		&cli.StringSliceFlag{Name: "trusted-key", Usage: "public key `FILE` that may have signed the repository; repeatable"},
		&cli.StringFlag{Name: "ca-bundle", Usage: "PEM `FILE` of certificates to trust beside the system's"},
		&cli.Uint64Flag{Name: "min-serial", Usage: "refuse a master whose serial is below `N`"},
		&cli.BoolFlag{Name: "allow-http", Usage: "accept a plain http:// URL; signatures and hashes are still checked"},
		&cli.StringFlag{Name: "cache", Usage: "`DIR` for the repository's metadata (default: repository-cache in the store)"},
	},
	Run: func(c *tool.Call) error {
		if c.Bool("all") && len(c.Args) > 0 {
			return fault.Usage.Errorf("--all takes no hashes")
		}
		from, err := secondary.Source{
			From: c.String("from"), Transfer: secondary.Transfer(c.String("transfer")), TrustedKeys: c.StringSlice("trusted-key"),
			CABundle: c.String("ca-bundle"), MinSerial: c.Uint64("min-serial"), AllowHTTP: c.Bool("allow-http"),
		}.Backend()
		if err != nil {
			return err
		}
		job := provider.Import{From: from, Cache: c.String("cache"), All: c.Bool("all"), Mappings: c.Bool("mappings"), Keep: c.Bool("keep")}
		return idmap.Run(c.Ctx, nil, func(ctx context.Context) error { return importObjects(ctx, c, job) })
	},
}

func importObjects(ctx context.Context, c *tool.Call, job provider.Import) (err error) {
	if !job.All {
		if job.Objects, err = c.Operands("object_hash"); fault.KindOf(err) == fault.Usage {
			return fault.Usage.Errorf("%w", err).WithHint("name what to import, or pass --all")
		} else if err != nil {
			return err
		}
	}
	path, err := c.StorePath("")
	if err != nil {
		return err
	}
	working, err := store.Open(ctx, path, store.Create)
	if err != nil {
		return err
	}
	results, failure := job.Into(ctx, working)
	if err := working.Close(); err != nil {
		return cmp.Or(failure, err)
	}
	for _, result := range results {
		if err := c.Emit(result); err != nil {
			return err
		}
	}
	return failure
}
