package report

import (
	"context"
	"slices"

	"bobr/lib/blob"
	"bobr/lib/canon"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/datasetformat"
	"bobr/lib/cases/run/plan"
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/run/result"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// Line is what is known of one case of a run.
type Line struct {
	result.Case
	Source *dataset.Case // nil unless asked for, and valid only during the visit
}

// AppendJSON appends the line as an object.
func (l *Line) AppendJSON(dst []byte) []byte {
	dst = l.AppendMembers(append(dst, '{'), true)
	if l.Source != nil {
		dst = append(canon.AppendName(dst, "source"), l.Source.Source...)
	}
	return append(dst, '}')
}

// Query selects cases, and what to fetch of them from storage.
type Query struct {
	Statuses []profile.Status // none for all
	Ordinals []int            // in rising order; nil for all
	Answered bool             // leave out the cases without any result, which only storage knows
	Outputs  bool
	Sources  bool
}

func (q *Query) wants(status profile.Status) bool {
	return len(q.Statuses) == 0 || slices.Contains(q.Statuses, status)
}

func (q *Query) wantsUnanswered() bool { return !q.Answered && q.wants(profile.Missing) }

// firstFrom returns the first selected ordinal in [ordinal, end), or end.
func (q *Query) firstFrom(ordinal, end int) int {
	if q.Ordinals == nil {
		return min(ordinal, end)
	}
	i, _ := slices.BinarySearch(q.Ordinals, ordinal)
	if i == len(q.Ordinals) {
		return end
	}
	return min(q.Ordinals[i], end)
}

// Cases calls visit for the cases of one run that a query selects, in order.
type Cases func(q Query, visit func(Line) error) error

// CasesOf returns the Cases of a run.
func CasesOf(ctx context.Context, c *catalog.Catalog, storage *blob.Storage, run catalog.Run) Cases {
	return func(q Query, visit func(Line) error) error { return Results(ctx, c, storage, run, q, visit) }
}

// lister joins a run's results with its dataset. The catalog knows only the cases
// that have results, so the dataset is read for the others, and for any case's content.
type lister struct {
	Query
	run     catalog.Run
	plan    func() (*plan.Plan, error)
	results *cursor
	visit   func(Line) error
	task    *observe.Task
	reached int // the ordinal up to which the task has counted
}

// Results calls visit for each case of a run that the query selects, in order and one call
// at a time. A case without a result is missing. Storage is not touched unless the query needs it.
func Results(ctx context.Context, c *catalog.Catalog, storage *blob.Storage, run catalog.Run, q Query, visit func(Line) error) error {
	open := planOf(ctx, c, storage, run)
	l := &lister{Query: q, run: run, plan: open, results: newCursor(ctx, c, run, &q, open), visit: visit}
	defer l.results.close()
	l.task = observe.Start(ctx, "read results", int64(run.CaseCount), 0)
	defer l.task.Done()
	for ordinal := q.firstFrom(0, run.CaseCount); ordinal < run.CaseCount; {
		next, err := l.listFrom(ctx, ordinal)
		if err != nil {
			return err
		}
		ordinal = q.firstFrom(next, run.CaseCount)
	}
	return nil
}

// seek is that of the cursor, with progress.
func (l *lister) seek(ordinal int) (*result.Case, error) {
	l.task.Add(int64(ordinal-l.reached), 0)
	l.reached = ordinal
	return l.results.seek(ordinal)
}

// listFrom lists one or more cases, and returns the ordinal at which to go on.
func (l *lister) listFrom(ctx context.Context, ordinal int) (int, error) {
	one, err := l.seek(ordinal)
	if err != nil {
		return 0, err
	}
	answered := l.run.CaseCount // the first ordinal from here that has results
	if one != nil {
		answered = one.Ordinal
	}
	switch {
	case answered > ordinal && !l.wantsUnanswered():
		return answered, nil
	case answered == ordinal && !l.wants(one.Status):
		return ordinal + 1, nil
	case answered == ordinal && !l.Sources:
		return ordinal + 1, l.visit(Line{Case: *one})
	}
	end := l.scanEnd(ordinal, answered)
	return end, l.scan(ctx, datasetformat.Range{Start: ordinal, End: end})
}

// scanEnd extends a scan over the batches that are known to be needed, since a long scan reads ahead.
func (l *lister) scanEnd(ordinal, answered int) int {
	total, batch := l.run.CaseCount, l.run.Limits.Batch.MaxCases
	batchEnd := func(ordinal int) int { return min(total, (ordinal/batch+1)*batch) }
	switch {
	case l.Ordinals != nil:
		end := batchEnd(ordinal)
		for end < total && l.firstFrom(end, total) < batchEnd(end) {
			end = batchEnd(end)
		}
		return end
	case l.Sources && len(l.Statuses) == 0:
		return total
	}
	return batchEnd(max(ordinal, answered-1))
}

func (l *lister) scan(ctx context.Context, within datasetformat.Range) error {
	p, err := l.plan()
	if err != nil {
		return err
	}
	return p.Scan(ctx, within, func(ordinal int, source *dataset.Case) error {
		if l.firstFrom(ordinal, within.End) != ordinal {
			return nil
		}
		one, err := l.seek(ordinal)
		if err != nil {
			return err
		}
		key := result.Key{ID: source.ID, Ordinal: ordinal, Hash: source.Hash}
		line := Line{Case: result.Case{Key: key, Status: profile.Missing, Results: []result.Result{}}}
		if one != nil && one.Ordinal == ordinal {
			line.Case = *one
		} else if !l.wantsUnanswered() {
			return nil
		}
		if line.Key != key {
			return fault.Corrupt.Errorf("run %s: the results of case %d are not about that case of its dataset", l.run.ID, ordinal).
				WithHint("restore the catalog from a backup")
		}
		if !l.wants(line.Status) {
			return nil
		}
		if l.Sources {
			line.Source = source
		}
		return l.visit(line)
	})
}
