package main

import (
	"github.com/urfave/cli/v2"

	"bobr/lib/builds/inspect"
	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/observe"
	"bobr/lib/parallel"
	"bobr/lib/tool"
)

var objectVerb = &tool.Verb{
	Name:    "object",
	Args:    "[PATH...]",
	Summary: "print the object hash of files and directories",
	Description: "The hash covers bytes, names, symlink targets and the executable bit, and nothing else. " +
		"For a plain file it is what sha256sum prints.",
	Examples: []string{"bobr-hash src", "bobr-hash src docs > hashes.jsonl", "bobr-hash --check hashes.jsonl"},
	Chains:   true,
	Flags:    []cli.Flag{&cli.BoolFlag{Name: "check", Usage: "read earlier output from the files or stdin, and exit 1 unless it still holds"}},
	Run: func(c *tool.Call) error {
		if c.Bool("check") {
			return checkObjects(c)
		}
		paths, err := c.Operands("path")
		if err != nil {
			return err
		}
		return hashPaths(c, paths, func(i int, sum ondisk.Summary, err error) error {
			if err != nil {
				return err
			}
			return c.Emit(objectLine{inspect.PathOf(paths[i]), sum.Kind, sum.Hash})
		})
	},
}

type objectLine struct {
	inspect.Path
	Kind object.Kind `json:"kind"`
	Hash object.Hash `json:"object_hash"`
}

// hashPaths hashes several paths at once, and reports them in order.
func hashPaths(c *tool.Call, paths []string, report func(i int, sum ondisk.Summary, err error) error) error {
	task := observe.Start(c.Ctx, "hashing", 0, 0)
	defer task.Done()
	type result struct {
		sum ondisk.Summary
		err error
	}
	done := 0
	return parallel.InOrder(c.Ctx, paths, func(path string) (result, error) {
		sum, err := ondisk.HashPath(c.Ctx, path, ondisk.Options{Task: task})
		return result{sum, err}, nil
	}, func(r result) error {
		done++
		return report(done-1, r.sum, r.err)
	})
}
