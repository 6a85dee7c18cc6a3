package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/filtercli"
	"bobr/lib/cases/score"
	"bobr/lib/tool"
)

var judgeVerb = &tool.Verb{
	Name:    "judge",
	Args:    "[FILE]",
	Summary: "have a model grade each output by a rubric",
	Description: `The judge sees the input, the context, the expected answer, the output and the rubric, and ends on ` +
		`"GRADE: C", "P" or "I", which score 1, 0.5 and 0. The last grade counts, and none is an error. Its reasoning ` +
		`becomes the result's "message", and what it took "judge_usage".` + "\n\n" +
		`--prompt replaces those instructions. Templates see the case, .output and .rubric.`,
	Examples: []string{`bobr-ask essays.jsonl --model small | bobr-score judge --model large --rubric 'Names two causes.'`},
	Flags: slices.Concat([]cli.Flag{
		&cli.StringFlag{Name: "rubric", Usage: "what makes an output correct, a `TEMPLATE` (default: it agrees with the expected answer)"},
		&cli.StringFlag{Name: "rubric-file", Usage: "read --rubric from `FILE`"},
	}, filtercli.ModelFlags, scorerFlags),
	Chains: true,
	Run:    judge,
}

func judge(c *tool.Call) error {
	scorer, err := newScorer(c)
	if err != nil {
		return err
	}
	rubric, err := filtercli.ReadTemplate(c, "rubric")
	if err != nil {
		return err
	}
	m, err := filtercli.ReadModel(c, program)
	if err != nil {
		return err
	}
	step, err := scorer.Judge(c.Ctx, score.Judge{Prompt: m.Prompt, Rubric: rubric, Client: m.Client})
	if err != nil {
		return err
	}
	defer scorer.Failures.Report(c.Ctx)
	return filtercli.Run(c, filtercli.Options{Program: program, Step: step, Jobs: m.Jobs, Activity: "judging", Drain: true})
}
