// Command bobr-ask adds a model's reply to each case.
package main

import (
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/filtercli"
	"bobr/lib/cases/model"
	"bobr/lib/cases/run/journal"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

const program = "bobr-ask"

func main() {
	tool.Main(&tool.Program{Name: program, Summary: "ask a model about each case", Verbs: []*tool.Verb{askVerb}})
}

var askVerb = &tool.Verb{
	Name:    "ask",
	Args:    "[FILE]",
	Summary: "add a model's reply to each case",
	Description: `Reads a worker's lines or native JSONL, and prints each line as its reply arrives, with "output" and ` +
		`"usage" added, or with "outcome": "error" and a "message". A line that has an output passes through.` + "\n\n" +
		`The server is any that speaks OpenAI's chat completions. Its key is read from OPENAI_API_KEY.`,
	Examples: []string{
		`echo '{"input": "2 + 2?"}' | bobr-ask --model small --field output`,
		`bobr-ask cases.jsonl --model small --prompt 'Solve: {{.input}}' --param temperature=0 --dry-run`,
		`bobr-runplan work nightly --stream -- sh -c 'bobr-ask --model small | bobr-score number'`,
	},
	Flags: slices.Concat(filtercli.ModelFlags, []cli.Flag{
		&cli.StringFlag{Name: "failures", Usage: "append the lines of failed cases, and a stop line, to `FILE` and not to stdout"},
	}),
	Chains: true,
	Run:    ask,
}

func ask(c *tool.Call) error {
	m, err := filtercli.ReadModel(c, program)
	if err != nil {
		return err
	}
	asker := &model.Asker{Prompt: &m.Prompt, Client: m.Client}
	defer asker.Failures.Report(c.Ctx)
	options := filtercli.Options{Program: program, Step: asker.Step(c.Ctx), Jobs: m.Jobs, Activity: "asking", Narrow: true}
	if start := journal.CurrentStart(); start != nil {
		asker.Replies, options.Finish = start.Replies(), true
	}
	if c.IsSet("failures") {
		file, err := os.OpenFile(c.String("failures"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
		if err != nil {
			return fault.Invalid.Errorf("--failures: %w", err)
		}
		defer file.Close()
		asker.PrintFailure = func(line []byte) error {
			_, err := file.Write(line)
			return err
		}
		options.PrintStop = asker.PrintFailure
	}
	return filtercli.Run(c, options)
}
