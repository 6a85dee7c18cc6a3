package main

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/urfave/cli/v2"

	"bobr/lib/cases/dataset/pipeline"
	"bobr/lib/cases/input"
	"bobr/lib/cases/input/convert"
	"bobr/lib/cases/input/feed"
	"bobr/lib/cases/scratch"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

// inputHelp describes the operands of every verb that reads files.
const inputHelp = `A native dataset needs no flags. Any other table of records is converted, and needs --input: JSONL, a JSON or YAML list, CSV, TSV, Parquet or an .xlsx workbook, plain or compressed with gzip or zstd. Several files make one dataset; none, or -, is stdin. A COLUMN is a name or a JSON Pointer such as /answers/0/text. Columns that no flag names are kept in metadata.

Limits: 8 GiB a file, 16 MiB for YAML, 128 MiB for a workbook once unpacked; --batch-bytes a record; 126 levels of nesting in a case.`

// inputFlags say how to read files and what their columns mean, after a verb's own flags.
func inputFlags(own ...cli.Flag) []cli.Flag {
	return append([]cli.Flag{
		&cli.StringSliceFlag{Name: "input", Usage: "the `COLUMN` that is a case's input; several make an object"},
		&cli.StringSliceFlag{Name: "expected", Usage: "the `COLUMN` that is its expected output; several make an object"},
		&cli.StringSliceFlag{Name: "context", Usage: "the `COLUMN` that is its context; several make an object"},
		&cli.StringFlag{Name: "id", Usage: "derive case ids from this `COLUMN` instead of from positions"},
		&cli.StringSliceFlag{Name: "tags", Usage: "a `COLUMN` that holds a tag or a list of them"},
		&cli.StringFlag{Name: "tags-separator", Usage: "split a string of tags at `TEXT`"},
		&cli.BoolFlag{Name: "file-tag", Usage: "tag each case with its file's name, without extensions"},
		&cli.StringFlag{Name: "group", Usage: "the `COLUMN` that is a case's group"},
		&cli.StringFlag{Name: "task-type", Usage: "the `TYPE` of every case (default: " + convert.DefaultTaskType + ")"},
		&cli.StringFlag{Name: "name", Usage: "the dataset's `NAME` (default: the file's, without extensions)"},
		&cli.StringFlag{Name: "label", Usage: "the `LABEL` of this version"},
		&cli.StringFlag{Name: "records", Usage: "the `KEY` under which a JSON or YAML document lists its records"},
		&cli.StringSliceFlag{Name: "unnest", Usage: "make a record of each element of the list in `COLUMN`, or with * of each member; repeat to go deeper"},
		&cli.StringSliceFlag{Name: "json", Usage: "read the text in this `COLUMN` as JSON"},
		&cli.StringFlag{Name: "input-format", Usage: "read files as `FORMAT`: jsonl, json, yaml, csv, tsv, parquet or xlsx (default: by content and name)"},
		&cli.StringFlag{Name: "sheet", Usage: "the `NAME` of the workbook's sheet to read (default: the first)"},
		&cli.StringFlag{Name: "encoding", Usage: "the `ENCODING` of text that is not UTF-8, such as windows-1252"},
		&cli.StringFlag{Name: "delimiter", Usage: "the `CHARACTER` between CSV cells, or tab (default: found from the header)"},
		&cli.IntFlag{Name: "header-line", Usage: "the header is on line `N` of CSV, or in that row of a sheet (default: found by the columns named)"},
		&cli.StringFlag{Name: "columns", Usage: "the `NAMES`, joined by commas, of the columns of CSV or a sheet that has no header"},
		&cli.BoolFlag{Name: "quotes", Usage: "quotes in CSV or TSV enclose cells, even where the rows suggest otherwise"},
		&cli.BoolFlag{Name: "no-quotes", Usage: "quotes in CSV or TSV are ordinary characters"},
	}, own...)
}

// sizeFlags are inputFlags with the limits, for a verb that stores nothing.
func sizeFlags(own ...cli.Flag) []cli.Flag {
	return append(inputFlags(own...),
		&cli.IntFlag{Name: "batch-bytes", Value: feed.DefaultRecordBytes, Usage: "refuse a record of more than `N` bytes"},
		&cli.Int64Flag{Name: "scratch-bytes", Value: scratch.DefaultQuota, Usage: "keep at most `N` bytes in temporary files"},
	)
}

// sizes reads the limits of sizeFlags.
func sizes(call *tool.Call) input.Options {
	return input.Options{RecordBytes: call.Int("batch-bytes"), Scratch: &scratch.Space{Quota: call.Int64("scratch-bytes")}}
}

// openInput opens paths, or stdin if there are none, as one dataset by the inputFlags.
func openInput(call *tool.Call, paths []string, limits input.Options) (*pipeline.Source, error) {
	options, err := inputOptions(call, limits)
	if err != nil {
		return nil, err
	}
	return openFiles(call, paths, options)
}

func openFiles(call *tool.Call, paths []string, options convert.Options) (_ *pipeline.Source, err error) {
	switch {
	case len(paths) == 0:
		paths = []string{"-"}
		options.Read.Stdin, err = call.Open("")
	case slices.Contains(paths, "-"):
		options.Read.Stdin, err = call.Open("-")
	}
	if err != nil {
		return nil, err
	}
	return convert.Open(call.Ctx, paths, options)
}

func inputOptions(call *tool.Call, limits input.Options) (convert.Options, error) {
	o := convert.Options{
		Mapping: mapping(call), Read: limits,
		Name: call.String("name"), Label: call.String("label"), Records: call.String("records"),
		HeaderLine: call.Int("header-line"), Quotes: call.Bool("quotes"), NoQuotes: call.Bool("no-quotes"),
		Unnest: call.StringSlice("unnest"), Sheet: call.String("sheet"),
	}
	if o.Quotes && o.NoQuotes {
		return o, fault.Usage.Errorf("give --quotes or --no-quotes, not both")
	}
	if names := call.String("columns"); names != "" {
		if !utf8.ValidString(names) {
			return o, fault.Usage.Errorf("the names in --columns are not UTF-8")
		}
		for name := range strings.SplitSeq(names, ",") {
			o.Columns = append(o.Columns, strings.TrimSpace(name))
		}
	}
	if o.HeaderLine < 0 || limits.RecordBytes < 0 || limits.Scratch != nil && limits.Scratch.Quota < 0 {
		return o, fault.Usage.Errorf("--header-line, --batch-bytes and --scratch-bytes cannot be negative")
	}
	var formatErr, encodingErr, delimiterErr error
	o.Read.Format, formatErr = input.ParseFormat(call.String("input-format"))
	o.Read.Encoding, encodingErr = convert.ParseEncoding(call.String("encoding"))
	o.Delimiter, delimiterErr = convert.ParseDelimiter(call.String("delimiter"))
	return o, cmp.Or(formatErr, encodingErr, delimiterErr)
}

func mapping(call *tool.Call) convert.Mapping {
	return convert.Mapping{
		Input: call.StringSlice("input"), Expected: call.StringSlice("expected"), Context: call.StringSlice("context"),
		ID: call.String("id"), Group: call.String("group"), TaskType: call.String("task-type"),
		Tags: call.StringSlice("tags"), TagsSeparator: call.String("tags-separator"), FileTag: call.Bool("file-tag"),
		JSON: call.StringSlice("json"),
	}
}
