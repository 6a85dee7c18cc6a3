package main

import (
	"cmp"
	"strings"

	"github.com/google/uuid"
	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/site"
	"bobr/lib/blob"
	"bobr/lib/blob/ref"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/ingest"
	"bobr/lib/cases/input"
	"bobr/lib/fault"
	"bobr/lib/observe"
	"bobr/lib/tool"
)

var uploadVerb = &tool.Verb{
	Name:    "upload",
	Args:    "[FILE...]",
	Summary: "validate a dataset, store it and publish it",
	Description: `All of the input is validated before anything is written, and readers see the whole dataset or none of it. ` +
		`The same command again returns the published dataset, or continues an upload that was interrupted.

` + inputHelp,
	Examples: []string{
		"bobr-ingest gsm8k.jsonl --input question --expected answer",
		"bobr-ingest native.jsonl --storage team.toml --catalog postgres://db.example/bobr --wait",
	},
	Flags: uploadFlags(&cli.StringFlag{Name: "upload-id", Usage: "begin or continue the upload with this `UUID`, even if an equal one exists"}),
	Run:   runUpload,
}

func uploadFlags(own ...cli.Flag) []cli.Flag {
	limits := ref.DefaultLimits()
	return site.Flags(append(sizeFlags(own...),
		&cli.IntFlag{Name: "batch-cases", Value: limits.Batch.MaxCases, Usage: "store at most `N` cases in one object, up to 65536"},
		&cli.IntFlag{Name: "page-entries", Value: limits.PageEntries, Usage: "list at most `N` objects in one index page, up to 4096"},
		&cli.Int64Flag{Name: "page-bytes", Value: limits.PageBytes, Usage: "keep an index page within `N` bytes, up to 8 MiB"},
		&cli.BoolFlag{Name: "wait", Usage: "wait while another process holds the upload's lease, instead of exiting 75"},
		replaceFlag,
	)...)
}

func runUpload(call *tool.Call) (err error) {
	id := uuid.NullUUID{Valid: call.IsSet("upload-id")}
	if id.Valid {
		if id.UUID, err = parseUploadID(call.String("upload-id")); err != nil {
			return err
		}
	}
	validate := func(owner *blob.Owner) (*ingest.Prepared, error) {
		return prepare(call, call.Args, owner, ref.DefaultLimits())
	}
	return site.Publish(call, validate, func(prepared *ingest.Prepared, target ingest.Target) error {
		target.ID = id
		return upload(call, call.Args, prepared, target)
	})
}

func parseUploadID(text string) (uuid.UUID, error) {
	id, err := uuid.Parse(text)
	if err != nil || id == uuid.Nil {
		return id, fault.Usage.Errorf("%.60q is not an upload's id, which is a UUID other than all zeros", text).
			WithHint("bobr-ingest list --unfinished shows the uploads that can be continued")
	}
	return id, nil
}

// prepare validates the files under limits, as changed by the flags.
func prepare(call *tool.Call, paths []string, owner *blob.Owner, limits ref.Limits) (*ingest.Prepared, error) {
	if name := call.String("name"); name != "" {
		if err := catalog.CheckName(name); err != nil {
			return nil, fault.Usage.Errorf("--name: %w", err)
		}
	}
	if call.IsSet("batch-cases") {
		limits.Batch.MaxCases = call.Int("batch-cases")
	}
	if call.IsSet("batch-bytes") {
		limits = ingest.WithBatchBytes(limits, int64(call.Int("batch-bytes")))
	}
	if call.IsSet("page-entries") {
		limits.PageEntries = call.Int("page-entries")
	}
	if call.IsSet("page-bytes") {
		limits.PageBytes = call.Int64("page-bytes")
	}
	if err := limits.Check(); err != nil {
		return nil, fault.Usage.Errorf("%w", err).WithHint("see --batch-cases, --batch-bytes, --page-entries and --page-bytes in bobr-ingest upload --help")
	}
	options := sizes(call)
	options.RecordBytes, options.FieldsBytes = int(limits.Batch.MaxBytes), int(limits.SourceBytes)
	source, err := openInput(call, paths, options)
	if err != nil {
		return nil, err
	}
	defer func() { _ = source.Close() }()
	return ingest.Prepare(call.Ctx, source, owner, limits)
}

func upload(call *tool.Call, paths []string, prepared *ingest.Prepared, target ingest.Target) error {
	target.Replace = call.Bool("replace")
	target.Name = cmp.Or(prepared.Fields.Name, fileName(paths))
	if err := catalog.CheckName(target.Name); err != nil && target.Name != "" {
		observe.Warnf(call.Ctx, "the dataset can be found only by its ids: %v", err)
		target.Name = ""
	}
	published, err := prepared.Upload(call.Ctx, target)
	if err != nil {
		return err
	}
	return call.Emit(published)
}

// fileName names a native dataset that has no name of its own. A pipe gives none.
func fileName(paths []string) string {
	if len(paths) == 0 || paths[0] == "-" || strings.HasPrefix(paths[0], "/dev/") {
		return ""
	}
	stem, _ := input.SplitName(paths[0])
	return stem
}
