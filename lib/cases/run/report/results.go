package report

import (
	"context"
	"slices"

	"bobr/lib/blob"
	"bobr/lib/canon"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/plan"
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/run/result"
)

// Line is what is known of one case of a run.
type Line struct {
	result.Case
	Source canon.Value // nil unless asked for
}

// AppendJSON appends the line as an object.
func (l *Line) AppendJSON(dst []byte) []byte {
	dst = l.AppendMembers(append(dst, '{'), true)
	if l.Source != nil {
		dst = append(canon.AppendName(dst, "source"), l.Source...)
	}
	return append(dst, '}')
}

// Query selects cases, and what to fetch of them from storage.
type Query struct {
	Statuses []profile.Status // none for all
	Outputs  bool
	Sources  bool
}

func (q Query) wants(status profile.Status) bool {
	return len(q.Statuses) == 0 || slices.Contains(q.Statuses, status)
}

// lister goes through a run chunk by chunk. The catalog knows only the cases
// that have results, so it opens the plan if it needs the others or their content.
type lister struct {
	Query
	catalog *catalog.Catalog
	storage *blob.Storage
	run     catalog.Run
	plan    *plan.Plan
	visit   func(Line) error
	next    int // the first chunk not yet listed
}

// Results calls visit for each case of a run that the query selects, in order.
// A case without a result is missing.
func Results(ctx context.Context, c *catalog.Catalog, storage *blob.Storage, run catalog.Run, q Query, visit func(Line) error) error {
	l := &lister{Query: q, catalog: c, storage: storage, run: run, visit: visit}
	err := c.Records(ctx, run.ID, func(recorded catalog.Recorded) error {
		if err := l.skipTo(ctx, recorded.Index); err != nil {
			return err
		}
		return l.list(ctx, &recorded.Record)
	})
	if err != nil {
		return err
	}
	return l.skipTo(ctx, run.ChunkCount)
}

// skipTo lists the chunks before index, which have no results.
func (l *lister) skipTo(ctx context.Context, index int) error {
	for l.next < index && l.wants(profile.Missing) {
		if err := l.list(ctx, &result.Record{}); err != nil {
			return err
		}
	}
	l.next = index
	return nil
}

func (l *lister) open(ctx context.Context) (err error) {
	if l.plan == nil {
		l.plan, err = plan.Open(ctx, l.catalog, l.storage, l.run)
	}
	return err
}

func (l *lister) list(ctx context.Context, record *result.Record) error {
	place := l.run.Layout().Place(l.next)
	l.next++
	if record.Tally != nil && len(l.Statuses) > 0 && !slices.ContainsFunc(l.Statuses, record.Tally.Cases.Has) {
		return nil
	}
	cases, err := l.decode(ctx, record)
	if err != nil {
		return err
	}
	if !l.Sources && (len(cases) == place.Range().Len() || !l.wants(profile.Missing)) {
		for i := 0; i < len(cases) && err == nil; i++ {
			err = l.emit(cases[i], nil)
		}
		return err
	}
	if err := l.open(ctx); err != nil {
		return err
	}
	chunk, err := l.plan.Read(ctx, place)
	if err != nil {
		return err
	}
	return chunk.Sources(ctx, 0, place.Range().Len(), func(i int, source canon.Value) error {
		one := result.Case{Key: chunk.Sheet.Key(i), Status: profile.Missing, Results: []result.Result{}}
		if len(cases) > 0 && cases[0].Key == one.Key {
			one, cases = cases[0], cases[1:]
		}
		return l.emit(one, source)
	})
}

func (l *lister) decode(ctx context.Context, record *result.Record) ([]result.Case, error) {
	if !l.Outputs || record.Outputs == nil {
		return record.Decode()
	}
	if err := l.open(ctx); err != nil {
		return nil, err
	}
	return l.plan.Results(ctx, record)
}

func (l *lister) emit(one result.Case, source canon.Value) error {
	if !l.wants(one.Status) {
		return nil
	}
	if !l.Sources {
		source = nil
	}
	return l.visit(Line{one, source})
}
