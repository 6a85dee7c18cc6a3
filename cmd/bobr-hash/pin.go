package main

import (
	"path/filepath"

	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/buildcli"
	"bobr/lib/builds/pin"
	"bobr/lib/builds/recipe"
	"bobr/lib/canon"
	"bobr/lib/tool"
)

var pinVerb = &tool.Verb{
	Name:    "pin",
	Args:    "FILE",
	Summary: "turn a recipe file into a request",
	Description: "Reads YAML or JSON, fills in what it leaves out, and hashes its local sources, its tools and the host. " +
		"Relative paths start from the file's directory. Hashes are remembered, so an unchanged tree costs one stat a file.",
	Examples: []string{"bobr-hash pin bobr.yaml | bobr-realize", "bobr-hash pin bobr.yaml --goal docs --rehash > request.json"},
	Flags:    []cli.Flag{buildcli.GoalFlag, buildcli.RehashFlag},
	Run: func(c *tool.Call) error {
		in, err := c.Open(c.Arg(0))
		if err != nil {
			return err
		}
		defer in.Close()
		document, err := canon.ReadJSON(in, in.Name, recipe.MaxBytes)
		if err != nil {
			return err
		}
		dir := "."
		if in.Regular && c.Arg(0) != "/dev/stdin" {
			dir, _ = filepath.Split(c.Arg(0))
		}
		request, err := pin.File(c.Ctx, document, in.Name, dir, buildcli.Hashes(c.Bool("rehash")), c.StringSlice("goal")...)
		if err != nil {
			return err
		}
		return c.EmitLines(request)
	},
}
