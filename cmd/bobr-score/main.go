// Command bobr-score turns a model's outputs into results.
package main

import (
	"regexp"

	"github.com/urfave/cli/v2"

	"bobr/lib/cases/score"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

const program = "bobr-score"

func main() {
	tool.Main(&tool.Program{
		Name:    program,
		Summary: "score a model's outputs",
		Verbs:   []*tool.Verb{exactVerb, includesVerb, numberVerb, choiceVerb, f1Verb, judgeVerb},
	})
}

var scorerFlags = []cli.Flag{
	&cli.StringFlag{Name: "extract", Usage: "first narrow the output to the group of the last match of `REGEX`"},
	&cli.StringFlag{Name: "extract-expected", Usage: "the same for the expected text, with `REGEX`"},
	&cli.StringSliceFlag{Name: "binding", Usage: "answer only the binding with this `ID`; repeatable"},
}

func newScorer(c *tool.Call) (*score.Scorer, error) {
	extract, err := readPattern(c, "extract")
	if err != nil {
		return nil, err
	}
	extractExpected, err := readPattern(c, "extract-expected")
	if err != nil {
		return nil, err
	}
	return &score.Scorer{Extract: extract, ExtractExpected: extractExpected, Bindings: c.StringSlice("binding")}, nil
}

func readPattern(c *tool.Call, flag string) (*regexp.Regexp, error) {
	if !c.IsSet(flag) {
		return nil, nil
	}
	if c.String(flag) == "" {
		return nil, fault.Usage.Errorf("--%s is empty", flag)
	}
	pattern, err := regexp.Compile(c.String(flag))
	if err != nil {
		return nil, fault.Usage.Errorf("--%s: %w", flag, err).WithHint("the syntax is RE2's, without look-around; put a group around the part to keep")
	}
	return pattern, nil
}
