package deletion

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"bobr/lib/cases/catalog"
	"bobr/lib/fault"
)

// Selection is what one command is to delete. Making it changes nothing.
type Selection struct {
	catalog    *catalog.Catalog
	unfinished []catalog.Deletion // all that the catalog has

	resumed   []catalog.Deletion // those of them that this command had begun
	published []catalog.Deletion // each dataset after its runs
	chosen    map[uuid.UUID]bool
}

// Select returns an empty selection.
func Select(ctx context.Context, c *catalog.Catalog) (*Selection, error) {
	unfinished, err := c.UnfinishedDeletions(ctx)
	return &Selection{catalog: c, unfinished: unfinished, chosen: map[uuid.UUID]bool{}}, err
}

// All lists the deletions. Their Related leaves out what goes with them.
func (s *Selection) All() []catalog.Deletion {
	for i := range s.published {
		related := &s.published[i].Related
		*related = append([]uuid.UUID{}, slices.DeleteFunc(*related, func(id uuid.UUID) bool { return s.chosen[id] })...)
	}
	return slices.Concat(s.resumed, s.published)
}

// resume selects the unfinished deletions that match, and reports whether there are any.
func (s *Selection) resume(match func(catalog.Deletion) bool) (found bool) {
	for _, d := range s.unfinished {
		if !match(d) {
			continue
		}
		found = true
		if !s.chosen[d.ID] {
			s.resumed, s.chosen[d.ID] = append(s.resumed, d), true
		}
	}
	return found
}

func (s *Selection) add(d catalog.Deletion, askedAs string) {
	if !s.chosen[d.ID] {
		d.AskedAs = askedAs
		s.published, s.chosen[d.ID] = append(s.published, d), true
	}
}

// The operands of the two commands are kept apart, since a run may have a dataset's name.
func asked(kind catalog.Subject, operand string) string { return string(kind) + " " + operand }

// byAge stands for any --older-than. No operand is empty.
const byAge = ""

// Dataset selects the upload that operand means, and with withRuns its runs.
func (s *Selection) Dataset(ctx context.Context, operand string, withRuns bool) error {
	askedAs := asked(catalog.OfDataset, operand)
	// What an operand means may have changed through the very deletion that it began.
	if s.resume(func(d catalog.Deletion) bool {
		return d.AskedAs == askedAs || d.Kind == catalog.OfDataset && d.ID.String() == operand
	}) {
		return nil
	}
	upload, err := s.catalog.Find(ctx, operand)
	if err != nil {
		return err
	}
	return s.addDataset(ctx, upload, withRuns, askedAs)
}

// OldDatasets selects the datasets of catalog.OldDatasets.
func (s *Selection) OldDatasets(ctx context.Context, age time.Duration, withRuns bool) error {
	askedAs := asked(catalog.OfDataset, byAge)
	s.resume(func(d catalog.Deletion) bool { return d.AskedAs == askedAs })
	old, err := s.catalog.OldDatasets(ctx, age, withRuns)
	for i := 0; i < len(old) && err == nil; i++ {
		err = s.addDataset(ctx, old[i], withRuns, askedAs)
	}
	return err
}

func (s *Selection) addDataset(ctx context.Context, upload catalog.Upload, withRuns bool, askedAs string) error {
	runs, err := s.catalog.RunsOf(ctx, upload.ID)
	if err != nil {
		return err
	}
	if len(runs) > 0 && !withRuns {
		return fault.Conflict.Errorf("dataset %s has runs (%d, the latest %s), so it cannot be deleted", upload.ID, len(runs), runs[len(runs)-1].ID).
			WithHint("add --with-runs to delete them too, and --dry-run to list them")
	}
	if err := s.addRuns(ctx, runs, askedAs); err != nil {
		return err
	}
	d, err := s.catalog.DatasetDeletion(ctx, upload)
	if err == nil {
		s.add(d, askedAs)
	}
	return err
}

// Run selects the run with that id, or the only one with that name.
func (s *Selection) Run(ctx context.Context, operand string) error {
	askedAs := asked(catalog.OfRun, operand)
	if s.resume(func(d catalog.Deletion) bool {
		return d.AskedAs == askedAs || d.Kind == catalog.OfRun && d.ID.String() == operand
	}) {
		return nil
	}
	run, err := s.catalog.FindRun(ctx, operand)
	if err != nil {
		return err
	}
	// Were it the latest of several, repeating the command would delete one run after another.
	namesakes, err := s.catalog.RunsNamed(ctx, operand)
	if err != nil {
		return err
	}
	if len(namesakes) > 1 {
		return fault.Invalid.Errorf("%d runs have the name %q", len(namesakes), operand).
			WithHint("give their ids, which bobr-runplan list shows; the latest is %s", run.ID)
	}
	return s.addRuns(ctx, []catalog.Run{run}, askedAs)
}

// OldRuns selects the runs that ended at least age ago.
func (s *Selection) OldRuns(ctx context.Context, age time.Duration) error {
	askedAs := asked(catalog.OfRun, byAge)
	s.resume(func(d catalog.Deletion) bool { return d.AskedAs == askedAs })
	runs, err := s.catalog.OldRuns(ctx, age)
	if err != nil {
		return err
	}
	return s.addRuns(ctx, runs, askedAs)
}

func (s *Selection) addRuns(ctx context.Context, runs []catalog.Run, askedAs string) error {
	for _, run := range runs {
		d, err := s.catalog.RunDeletion(ctx, run)
		if err != nil {
			return err
		}
		s.add(d, askedAs)
	}
	return nil
}
