package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/filtercli"
	"bobr/lib/cases/score"
	"bobr/lib/tool"
)

var exactVerb = compareVerb(&tool.Verb{
	Name:     "exact",
	Summary:  "right if the output equals the expected text after trimming",
	Examples: []string{`echo '{"output": " Paris", "expected": "paris"}' | bobr-score exact --ignore-case`},
	Flags:    []cli.Flag{&cli.BoolFlag{Name: "ignore-case", Usage: "let upper and lower case be equal"}},
}, func(c *tool.Call) score.Method { return score.Exact(c.Bool("ignore-case")) })

var includesVerb = compareVerb(&tool.Verb{
	Name:     "includes",
	Summary:  "right if the expected text occurs in the output, in any case",
	Examples: []string{`bobr-ask capitals.jsonl --model small | bobr-score includes`},
}, func(*tool.Call) score.Method { return score.Includes() })

var numberVerb = compareVerb(&tool.Verb{
	Name:     "number",
	Summary:  "right if the last numbers of output and expected are equal",
	Examples: []string{`bobr-ask sums.jsonl --model small | bobr-score number --extract '#### (.*)'`},
}, func(*tool.Call) score.Method { return score.Number() })

var choiceVerb = compareVerb(&tool.Verb{
	Name:     "choice",
	Summary:  "right if the output chooses the expected letter",
	Examples: []string{`bobr-ask quiz.jsonl --model small --system 'End with ANSWER: and the letter.' | bobr-score choice`},
}, func(*tool.Call) score.Method { return score.Choice() })

var f1Verb = compareVerb(&tool.Verb{
	Name:     "f1",
	Summary:  "score the overlap of words, without case, punctuation or articles",
	Examples: []string{`bobr-score f1 answers.jsonl --field value`},
}, func(*tool.Call) score.Method { return score.F1() })

// compareVerb completes a verb that scores by a method.
func compareVerb(verb *tool.Verb, method func(*tool.Call) score.Method) *tool.Verb {
	verb.Args, verb.Chains = "[FILE]", true
	verb.Description = `Reads the lines of bobr-ask, and prints a result for each, with its "value" and the "answer" that was ` +
		`compared. A list in "expected" means any of them. An output with no answer is wrong, and marked "unparsed".`
	verb.Flags = slices.Concat(verb.Flags, scorerFlags)
	verb.Run = func(c *tool.Call) error {
		scorer, err := newScorer(c)
		if err != nil {
			return err
		}
		defer scorer.Failures.Report(c.Ctx)
		return filtercli.Run(c, filtercli.Options{Program: program, Step: scorer.Compare(c.Ctx, method(c)), Drain: true})
	}
	return verb
}
