package main

import (
	"cmp"

	"github.com/google/uuid"

	"bobr/cmd/internal/site"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/publish"
	"bobr/lib/cases/run/plan"
	"bobr/lib/tool"
)

var cleanupVerb = &tool.Verb{
	Name:    "cleanup",
	Args:    "[RUN...]",
	Summary: "delete the objects that an ended run wrote and never published",
	Description: `These are the parts of a plan that was cancelled before it became ready, and outputs whose worker died ` +
		`before settling them. Datasets, ready plans and results stay. Only recorded keys are deleted, and only after a ` +
		`quarantine of two minutes from the end of the run and its last lease; before that the exit code is 75.

In a versioned bucket a delete only hides the bytes; expire old versions with a lifecycle rule.`,
	Examples: []string{"bobr-runplan cleanup --all", "bobr-runplan cancel nightly | bobr-runplan cleanup --wait"},
	Flags:    site.CleanupFlags("clean every run that is due, and finish interrupted deletions"),
	Chains:   true,
	Run:      runCleanup,
}

func runCleanup(call *tool.Call) error {
	limit, err := site.CleanupLimit(call)
	if err != nil {
		return err
	}
	clean := func(s *site.Site, run catalog.Run) error {
		return publish.Wait(call.Ctx, call.Bool("wait"), func() error {
			return printer(call)(plan.Cleanup(call.Ctx, s.Catalog, s.Storage, run, limit))
		})
	}
	if !call.Bool("all") {
		return eachRun(call, site.Writing, clean)
	}
	s, err := site.Writing(call)
	if err != nil {
		return err
	}
	defer s.Close()
	due, err := s.Catalog.DueRuns(call.Ctx)
	if err != nil {
		return err
	}
	failure := site.CleanEach(call, due, func(id uuid.UUID) error {
		run, err := s.Catalog.Run(call.Ctx, id)
		if err != nil {
			return err
		}
		return clean(s, run)
	})
	return cmp.Or(failure, s.FinishDeletions(call))
}
