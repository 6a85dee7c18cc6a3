package main

import (
	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/buildcli"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

var keysVerb = &tool.Verb{
	Name:        "keys",
	Args:        "[REQUEST]",
	Summary:     "print the keys of a request without building",
	Description: "Prints a line for each node that the goals reach, inputs first. The reuse key is known only if every input is a Source.",
	Examples:    []string{"bobr-hash pin bobr.yaml | bobr-hash keys --table", "bobr-hash keys request.json --format dot | dot -Tsvg > graph.svg"},
	Flags: []cli.Flag{
		buildcli.GoalFlag,
		&cli.BoolFlag{Name: "goals-only", Usage: "print only the goals, in their order"},
		&cli.StringFlag{Name: "format", Usage: "print the graph as `FORMAT`: dot for Graphviz, or catalog for a run's recipe-catalog.json"},
	},
	Chains: true,
	Run:    keys,
}

func keys(c *tool.Call) error {
	format := c.String("format")
	if format != "" && format != "dot" && format != "catalog" {
		return fault.Usage.Errorf("--format is dot or catalog, not %q", format)
	}
	text, err := buildcli.ReadRequest(c)
	if text == nil {
		return err
	}
	_, plan, err := buildcli.Plan(c, text)
	if err != nil {
		return err
	}
	switch format {
	case "dot":
		_, err = c.Stdout().Write(plan.Dot())
		return err
	case "catalog":
		catalog, err := plan.Catalog()
		if err != nil {
			return err
		}
		return c.EmitLines(catalog)
	}
	nodes := plan.Nodes
	if c.Bool("goals-only") {
		nodes = plan.Goals
	}
	for _, node := range nodes {
		if err := c.Emit(node.Keys()); err != nil {
			return err
		}
	}
	return nil
}
