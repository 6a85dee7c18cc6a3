package main

import (
	"cmp"
	"context"
	"time"

	"github.com/urfave/cli/v2"

	"bobr/lib/builds/idmap"
	"bobr/lib/builds/store"
	"bobr/lib/builds/upkeep"
	"bobr/lib/tool"
)

var gcVerb = &tool.Verb{
	Name:    "gc",
	Summary: "remove what nothing refers to, and evict by size or age",
	Description: "Waits until no other command uses the store. What add or keep named is never removed. " +
		"Exits 1 if the size cannot be met.",
	Examples: []string{"bobr-store gc", "bobr-store gc --max-size 20G --older-than 30d", "bobr-store gc --dry-run --list --table"},
	Flags: []cli.Flag{
		tool.StoreFlag,
		&cli.BoolFlag{Name: "dry-run", Usage: "change nothing, and report what would go"},
		&cli.StringFlag{Name: "max-size", Usage: "evict logs, caches and the least recently used results until the store takes `SIZE` of disk, such as 500M or 20G"},
		&cli.StringFlag{Name: "older-than", Usage: "evict what was not used for `AGE`, such as 12h or 30d"},
		&cli.StringFlag{Name: "min-age", Value: "1h", Usage: "remove nothing used within `AGE`"},
		&cli.BoolFlag{Name: "list", Usage: "print a line for each removed object, in place of the totals"},
	},
	Run: func(c *tool.Call) error {
		policy, err := policyOf(c)
		if err != nil {
			return err
		}
		return idmap.Run(c.Ctx, nil, func(ctx context.Context) error { return collect(ctx, c, policy) })
	},
}

func policyOf(c *tool.Call) (policy upkeep.Policy, err error) {
	policy.DryRun = c.Bool("dry-run")
	policy.MinAge, err = tool.ParseAge("min-age", c.String("min-age"))
	if err == nil && c.IsSet("older-than") {
		policy.OlderThan = new(time.Duration)
		*policy.OlderThan, err = tool.ParseAge("older-than", c.String("older-than"))
	}
	if err == nil && c.IsSet("max-size") {
		policy.MaxSize = new(int64)
		*policy.MaxSize, err = tool.ParseSize("max-size", c.String("max-size"))
	}
	return policy, err
}

func collect(ctx context.Context, c *tool.Call, policy upkeep.Policy) error {
	access := store.Exclusive
	if policy.DryRun {
		access = store.ReadWrite
	}
	result := upkeep.Collection{DryRun: policy.DryRun}
	err := withAnyStore(ctx, c, access, func(st *store.Store) (err error) {
		policy.Hashes = hashesOf(c, st)
		result, err = upkeep.Collect(ctx, st, policy)
		return err
	})
	switch {
	case err != nil:
	case c.Bool("list"):
		err = emitAll(c, result.Removed)
	default:
		err = c.Emit(result)
	}
	return cmp.Or(err, result.CheckSize(policy))
}
