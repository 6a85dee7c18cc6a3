package main

import (
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"bobr/cmd/internal/site"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/bundle"
	"bobr/lib/durable"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

var exportVerb = &tool.Verb{
	Name:    "export",
	Args:    "[RUN]",
	Summary: "write a run, with its dataset, results and outputs, as one stream",
	Description: `The stream is a tar archive compressed with zstd, which import reads into any catalog and storage. ` +
		`All of it is verified on the way out. A run that is not finished is exported as far as it is, and can be worked on after its import.`,
	Examples: []string{"bobr-runplan export nightly --output nightly.tar.zst", "bobr-runplan export nightly | ssh team bobr-runplan import"},
	Flags:    site.Flags(&cli.StringFlag{Name: "output", Usage: "write `FILE`, whole or not at all, instead of stdout, and print a line about it"}),
	Chains:   true,
	Run:      runExport,
}

func runExport(call *tool.Call) error {
	output := call.String("output")
	toStdout := output == "" || output == "-"
	if toStdout && term.IsTerminal(int(os.Stdout.Fd())) {
		return fault.Usage.Errorf("an export is compressed, and not for a terminal").WithHint("give --output FILE, or redirect stdout")
	}
	operands, err := call.Operands("run_id")
	if err != nil || len(operands) == 0 {
		return err
	}
	if len(operands) > 1 {
		return fault.Usage.Errorf("an export holds one run, but %d were given", len(operands))
	}
	s, err := site.Reading(call)
	if err != nil {
		return err
	}
	defer s.Close()
	run, err := s.Catalog.FindRun(call.Ctx, operands[0])
	if err != nil {
		return err
	}
	if toStdout {
		_, err := bundle.Export(call.Ctx, s.Catalog, s.Storage, run, call.Stdout())
		return err
	}
	return printer(call)(exportToFile(call, s, run, output))
}

func exportToFile(call *tool.Call, s *site.Site, run catalog.Run, path string) (bundle.Exported, error) {
	// Renaming onto a device or a pipe would replace it.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return bundle.Exported{}, fault.Usage.Errorf("--output: %s is not a regular file", path).WithHint("name a file, or redirect stdout")
	}
	file, err := durable.Stage(filepath.Dir(path), 0o600) // it holds all the cases and outputs
	if err != nil {
		return bundle.Exported{}, err
	}
	defer file.Discard()
	exported, err := bundle.Export(call.Ctx, s.Catalog, s.Storage, run, file)
	if err != nil {
		return exported, err
	}
	return exported, file.Replace(path)
}
