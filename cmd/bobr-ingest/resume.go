package main

import (
	"github.com/google/uuid"

	"bobr/cmd/internal/site"
	"bobr/lib/cases/ingest"
	"bobr/lib/tool"
)

var resumeVerb = &tool.Verb{
	Name:    "resume",
	Args:    "ID [FILE...]",
	Summary: "finish an interrupted upload, given the same input",
	Description: `The upload keeps its own storage and limits. Converted input needs the same mapping flags, and changed cases or fields are refused. ` +
		`Batches that were acknowledged are read back, not sent again.

Repeating the upload command does the same without an id.`,
	Examples: []string{"bobr-ingest resume \"$id\" gsm8k.jsonl --input question --expected answer --wait"},
	Flags:    uploadFlags(),
	Run:      runResume,
}

func runResume(call *tool.Call) error {
	id, err := parseUploadID(call.Args[0])
	if err != nil {
		return err
	}
	s, err := site.Open(call, site.Writer)
	if err != nil {
		return err
	}
	defer s.Close()
	begun, err := s.Catalog.Upload(call.Ctx, id)
	if err != nil {
		return err
	}
	owner, err := s.Storage.Bound(call.Ctx, begun.Alias, begun.Binding)
	if err != nil {
		return err
	}
	paths := call.Args[1:]
	prepared, err := prepare(call, paths, owner, begun.Limits)
	if err != nil {
		return err
	}
	defer prepared.Close()
	return upload(call, paths, prepared, ingest.Target{
		Catalog: s.Catalog, Storage: s.Storage, Alias: begun.Alias, ID: uuid.NullUUID{UUID: id, Valid: true}, Wait: call.Bool("wait"),
	})
}
