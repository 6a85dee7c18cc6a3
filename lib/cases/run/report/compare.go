package report

import (
	"cmp"
	"context"
	"iter"

	"github.com/google/uuid"

	"bobr/lib/blob"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/datasetformat"
	"bobr/lib/cases/run/plan"
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/run/result"
	"bobr/lib/cases/scratch"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// Change says what became of a case.
type Change string

// A case is fixed if it passes only in run B, and regressed if only in run A.
const (
	Fixed     Change = "fixed"
	Regressed Change = "regressed"
	Changed   Change = "changed"
	unchanged Change = "unchanged"
)

// Flip is a case whose status differs between two runs. It has the id and ordinal of the case in run B.
type Flip struct {
	Change Change `json:"change"`
	result.Key
	From      profile.Status `json:"from"`
	To        profile.Status `json:"to"`
	FromScore *float64       `json:"from_score"`
	ToScore   *float64       `json:"to_score"`
}

// Comparison sums the cases that two runs share: those of equal content.
type Comparison struct {
	Change  Change            `json:"change"` // always "summary", which tells it from a Flip
	A       uuid.UUID         `json:"a"`
	B       uuid.UUID         `json:"b"`
	StatusA catalog.RunStatus `json:"status_a"`
	StatusB catalog.RunStatus `json:"status_b"`
	OnlyA   int64             `json:"only_a"`
	OnlyB   int64             `json:"only_b"`
	Difference
	Conclusion string            `json:"conclusion"`
	Binding    string            `json:"binding,omitempty"`
	Cluster    string            `json:"cluster,omitempty"`
	Groups     []GroupDifference `json:"groups"`
	UsageA     Usage             `json:"usage_a"`
	UsageB     Usage             `json:"usage_b"`

	runs      [2]catalog.Run
	sides     [2]*side
	options   CompareOptions
	grouping  *grouping
	estimator *estimator
	totals    pairTotals
	groups    perGroup[pairTotals]
	listed    *shortlist // nil unless options.MaxCases is set
}

// GroupDifference is the change in the shared cases that have one value of a field.
type GroupDifference struct {
	GroupKey
	Difference
}

// CompareOptions say what to compare, and what the result must be able to show.
type CompareOptions struct {
	Breakdown
	Binding  string           // compare this binding's scores, and not the cases'
	Limit    *DropLimit       // see Check
	MaxCases int              // how many cases WriteHTML or WriteMarkdown lists
	Visit    func(Flip) error // if set, it is called for each flip, in the order of run B
}

// DropLimit is a gate on a comparison.
type DropLimit struct {
	MaxDrop    float64
	SharedOnly bool // B may lack cases of A
}

// Compare pairs the cases of two runs by content, in bounded memory.
func Compare(ctx context.Context, from *catalog.Catalog, storage *blob.Storage, a, b catalog.Run, o CompareOptions) (*Comparison, error) {
	if a.Policy != b.Policy {
		observe.Warnf(ctx, "the runs have different aggregation policies, so equal answers may have different scores")
	}
	space := new(scratch.Space)
	c := &Comparison{runs: [2]catalog.Run{a, b}, options: o, grouping: newGrouping(o.By), estimator: newEstimator(space, o.Cluster)}
	defer c.estimator.close()
	if o.MaxCases > 0 {
		c.listed = newShortlist(changeKinds(), o.MaxCases)
	}
	var plans [2]func() (*plan.Plan, error)
	for i, run := range c.runs {
		plans[i] = planOf(ctx, from, storage, run)
		binding, err := findBinding(plans[i], o.Binding)
		if err != nil {
			return nil, err
		}
		c.sides[i] = &side{cases: CasesOf(ctx, from, storage, run), binding: binding, items: scratch.NewKeyedSorter(space, (*item).key, byContent)}
		defer c.sides[i].items.Close()
		if err := c.sides[i].load(); err != nil {
			return nil, err
		}
	}

	// Most pairs can be counted in any order. The rest are put in the order of run B.
	ordered := scratch.NewKeyedSorter(space, (*pair).key, nil)
	defer ordered.Close()
	err := join(c.sides[0].items, c.sides[1].items, func(p *pair) {
		if o.NeedsSources() || c.listed != nil || o.Visit != nil && p.flipped() {
			ordered.Add(*p)
		} else {
			c.totals.add(c.estimator, p)
		}
	})
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(c.addInOrder(ctx, plans[1], ordered.Sorted()), ordered.Err()); err != nil {
		return nil, err
	}
	return c, c.finish()
}

// findBinding returns the binding of that id, or nil for no id. If several groups define it, the strictest counts.
func findBinding(open func() (*plan.Plan, error), id string) (found *profile.Binding, err error) {
	if id == "" {
		return found, nil
	}
	p, err := open()
	if err != nil {
		return nil, err
	}
	for _, group := range p.Profile.Groups {
		for _, b := range group.Bindings {
			if b.ID == id && (found == nil || b.PassThreshold > found.PassThreshold) {
				found = b
			}
		}
	}
	if found == nil {
		return nil, fault.Usage.Errorf("run %s has no binding %q", p.Run.ID, id).WithHint("bobr-runplan results shows each result's binding_id")
	}
	return found, nil
}

// addInOrder adds pairs that come in the order of run B, each with its source if the breakdown needs that.
func (c *Comparison) addInOrder(ctx context.Context, openB func() (*plan.Plan, error), pairs iter.Seq[pair]) error {
	next, stop := iter.Pull(pairs)
	defer stop()
	p, more := next()
	if !c.options.NeedsSources() {
		for ; more; p, more = next() {
			if err := c.add(&p, nil); err != nil {
				return err
			}
		}
		return nil
	}
	b, err := openB()
	if err != nil {
		return err
	}
	return b.Scan(ctx, datasetformat.Range{End: b.Run.CaseCount}, func(ordinal int, source *dataset.Case) error {
		if !more || int(p.b.ordinal) != ordinal {
			return nil
		}
		err := c.add(&p, source)
		p, more = next()
		return err
	})
}

func (c *Comparison) add(p *pair, source *dataset.Case) error {
	groups, err := c.grouping.groupsOf(source)
	if err != nil {
		return err
	}
	c.estimator.begin(source)
	c.totals.add(c.estimator, p)
	for _, number := range groups {
		c.groups.at(number).add(c.estimator, p)
	}
	if c.listed != nil {
		c.listed.offer(string(p.change()), int(p.a.ordinal), int(p.b.ordinal))
	}
	if c.options.Visit == nil || !p.flipped() {
		return nil
	}
	return c.options.Visit(Flip{
		Change: p.change(), Key: result.Key{ID: p.b.id, Ordinal: int(p.b.ordinal), Hash: p.b.hash},
		From: p.a.status(), To: p.b.status(), FromScore: p.a.scoreOrNil(), ToScore: p.b.scoreOrNil(),
	})
}

func (c *Comparison) finish() error {
	if err := c.estimator.finish(); err != nil {
		return err
	}
	keys, err := c.grouping.sorted()
	if err != nil {
		return err
	}
	a, b := c.runs[0], c.runs[1]
	c.Change, c.Binding, c.Cluster = "summary", c.options.Binding, c.options.Cluster
	c.A, c.StatusA, c.UsageA = a.ID, a.Status, c.sides[0].meter.finish()
	c.B, c.StatusB, c.UsageB = b.ID, b.Status, c.sides[1].meter.finish()
	c.Difference = c.totals.difference()
	c.Conclusion = c.conclusion()
	c.OnlyA, c.OnlyB = int64(a.CaseCount)-c.Shared, int64(b.CaseCount)-c.Shared
	c.Groups = make([]GroupDifference, len(keys))
	for i, key := range keys {
		c.Groups[i] = GroupDifference{key, c.groups.at(key.number).difference()}
	}
	return nil
}

// Check applies the options' limit, if any. It fails if the mean fell by more than that over the cases
// that A scored, or if that cannot be told. A score that B lacks counts as 0, so that errors cannot hide a fall.
func (c *Comparison) Check() error {
	limit := c.options.Limit
	fall, cases := c.totals.lostSum-c.totals.changes.sum, c.Scored+c.Lost
	switch {
	case limit == nil:
		return nil
	case c.StatusA != catalog.RunCompleted || c.StatusB != catalog.RunCompleted:
		return fault.Failed.Errorf("the runs are %s and %s; only completed runs can pass a comparison", c.StatusA, c.StatusB)
	case cases == 0:
		return fault.Failed.Errorf("the runs share no case that the first one scored")
	case c.OnlyA > 0 && !limit.SharedOnly:
		return fault.Failed.Errorf("the second run lacks %d of the %d cases of the first", c.OnlyA, c.OnlyA+c.Shared).
			WithHint("if they were removed or edited on purpose, add --shared-only")
	case fall > profile.ToNanos(limit.MaxDrop)*profile.Nanos(cases):
		return fault.Failed.Errorf("the mean fell by %.9g over %d cases, %d of which lost their score; the limit is %v", fall.Mean(cases), cases, c.Lost, limit.MaxDrop)
	}
	return nil
}
