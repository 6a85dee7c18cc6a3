package main

import (
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/site"
	"bobr/lib/cases/datasetformat"
	"bobr/lib/cases/ingest"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

var catVerb = &tool.Verb{
	Name:    "cat",
	Args:    "[DATASET]",
	Summary: "print a dataset's verified cases as native JSONL",
	Description: `DATASET is an upload's id, a dataset_version_id, NAME or NAME@LABEL. The output uploads to the same identities.

No case is printed before the whole batch that holds it has been verified. After damage the output is incomplete and the exit code is 1.`,
	Examples: []string{"bobr-ingest cat gsm8k > copy.jsonl", "bobr-ingest cat gsm8k@v2 --range 0:10 --field input"},
	Flags: site.Flags(
		&cli.StringFlag{Name: "range", Usage: "print only the cases with ordinals `A:B`, from A up to but not including B, and no header"},
	),
	Chains: true,
	Run:    runCat,
}

func runCat(call *tool.Call) error {
	name, err := call.Operand(datasetFields...)
	if err != nil {
		return err
	}
	s, err := site.Open(call, site.Reader)
	if err != nil {
		return err
	}
	defer s.Close()
	d, err := openDataset(call, s, name)
	if err != nil {
		return err
	}
	if !call.IsSet("range") {
		return ingest.Cat(call.Ctx, d, call.EmitLines)
	}
	within, err := parseRange(call.String("range"), d.All())
	if err != nil {
		return err
	}
	return ingest.CatRange(call.Ctx, d, within, call.EmitLines)
}

// parseRange reads A:B, where either may be left out and B may lie past the end.
func parseRange(text string, all datasetformat.Range) (datasetformat.Range, error) {
	start, end, ok := strings.Cut(text, ":")
	ordinal := func(text string, absent int) int {
		n, err := strconv.Atoi(text)
		if text == "" {
			return absent
		}
		ok = ok && err == nil
		return n
	}
	r := datasetformat.Range{Start: ordinal(start, all.Start), End: min(ordinal(end, all.End), all.End)}
	if !ok || !r.Valid() {
		return r, fault.Invalid.Errorf("--range %q is not a range among %d cases", text, all.End).
			WithHint("write A:B with 0 <= A < B; --range 0:10 is the first ten cases")
	}
	return r, nil
}
