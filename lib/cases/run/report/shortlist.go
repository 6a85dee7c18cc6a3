package report

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"bobr/lib/canon"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/run/report/page"
	"bobr/lib/cases/run/result"
)

// Limits on a page's list of cases.
const (
	DefaultMaxCases = 20_000
	bytesPerCase    = 2 << 10  // on average, and never fewer than for DefaultMaxCases
	pageText        = 16 << 10 // characters of one text
)

func statusKinds() []page.Kind {
	return []page.Kind{
		{Name: string(profile.Failed), Tone: page.Bad}, {Name: string(profile.Errored), Tone: page.Warn},
		{Name: string(profile.Missing), Tone: page.Neutral}, {Name: string(profile.Passed), Tone: page.Good},
	}
}

func changeKinds() []page.Kind {
	return []page.Kind{
		{Name: string(Regressed), Tone: page.Bad}, {Name: string(Fixed), Tone: page.Good},
		{Name: string(Changed), Tone: page.Warn}, {Name: string(unchanged), Tone: page.Neutral},
	}
}

func kindNamed(kinds []page.Kind, name string) int {
	return slices.IndexFunc(kinds, func(kind page.Kind) bool { return kind.Name == name })
}

// shortlist chooses the cases to list. When there are too many, or their text
// is too large, it keeps those of the earlier kinds, and within a kind the first.
type shortlist struct {
	kinds    []page.Kind
	maxCases int
	offered  []int64    // by kind
	chosen   [][]*entry // by kind

	kept  []*entry // while loading, in order of priority
	bytes int
}

// entry is a listed case.
type entry struct {
	page.Case
	ordinals [2]int    // in each run
	outputs  [2]string // the start and end of each run's telling output
	bytes    int
	dropped  bool
}

func newShortlist(kinds []page.Kind, maxCases int) *shortlist {
	return &shortlist{kinds: kinds, maxCases: maxCases, offered: make([]int64, len(kinds)), chosen: make([][]*entry, len(kinds))}
}

// offer takes a case by the name of its kind, and its ordinal in each run.
func (s *shortlist) offer(kindName string, ordinals ...int) {
	kind := kindNamed(s.kinds, kindName)
	s.offered[kind]++
	if len(s.chosen[kind]) < s.maxCases {
		e := &entry{Case: page.Case{Kind: kind}}
		copy(e.ordinals[:], ordinals)
		s.chosen[kind] = append(s.chosen[kind], e)
	}
}

func (s *shortlist) keepOnly(kindName string) {
	s.chosen = [][]*entry{s.chosen[kindNamed(s.kinds, kindName)]}
}

// load fetches the text of the chosen cases from each run. Their sources come from the last.
func (s *shortlist) load(groups *grouping, sides ...*side) ([]*entry, error) {
	s.kept = slices.Concat(s.chosen...)
	s.kept = s.kept[:min(len(s.kept), s.maxCases)]
	for _, e := range s.kept {
		e.Sides = make([]page.Side, len(sides))
	}
	for i, from := range slices.Backward(sides) {
		pending := slices.SortedFunc(slices.Values(s.kept), func(a, b *entry) int { return cmp.Compare(a.ordinals[i], b.ordinals[i]) })
		q := Query{Ordinals: make([]int, len(pending)), Outputs: true, Sources: i == len(sides)-1}
		for j, e := range pending {
			q.Ordinals[j] = e.ordinals[i]
		}
		err := from.cases(q, func(line Line) error {
			e := pending[0]
			pending = pending[1:]
			if e.dropped {
				return nil
			}
			defer s.fit(e)
			line = line.only(from.binding)
			e.Sides[i], e.outputs[i] = sideOf(&line), shorten(line.output(), markdownCell)
			return e.describe(&line, groups)
		})
		if err != nil {
			return nil, err
		}
	}
	return s.kept, nil
}

// fit accounts for an entry that has grown, and drops the least important ones until all fit.
func (s *shortlist) fit(grown *entry) {
	s.bytes -= grown.bytes
	grown.bytes = grown.Size()
	s.bytes += grown.bytes
	for s.bytes/bytesPerCase > max(s.maxCases, DefaultMaxCases) {
		last := s.kept[len(s.kept)-1]
		s.kept = s.kept[:len(s.kept)-1]
		s.bytes -= last.bytes
		*last = entry{dropped: true}
	}
}

// leftOut says in a sentence which cases the loaded list lacks, or is empty.
func (s *shortlist) leftOut() string {
	lacking := slices.Clone(s.offered)
	for _, e := range s.kept {
		lacking[e.Kind]--
	}
	var parts []string
	for kind, count := range lacking {
		if count > 0 {
			parts = append(parts, thousands(count)+" "+s.kinds[kind].Name)
		}
	}
	if parts == nil {
		return ""
	}
	return fmt.Sprintf("To stay small, this list holds %s, and leaves out %s. The figures above cover every case.",
		counting(int64(len(s.kept)), "case", "cases"), strings.Join(parts, ", "))
}

// describe fills in what the case asks, if the line has its source.
func (e *entry) describe(line *Line, groups *grouping) error {
	source := line.Source
	if source == nil {
		return nil
	}
	numbers, err := groups.groupsOf(source)
	e.Ordinal, e.Groups, e.Note = line.Ordinal, slices.Clone(numbers), caseNote(source)
	e.Input, e.Context, e.Expected = listed(source.Input), listed(source.Context), listed(source.Expected)
	return err
}

func listed(v canon.Value) string { return shorten(display(v), pageText) }

func caseNote(c *dataset.Case) string {
	var parts []string
	if c.SourceID != nil {
		parts = append(parts, "id "+excerpt(plain(c.SourceID), 80))
	}
	if c.Group.Kind() == canon.Text {
		parts = append(parts, "group "+excerpt(c.Group.Text(), 80))
	}
	for _, tag := range c.Tags.Elements() {
		parts = append(parts, "tag "+excerpt(tag.Text(), 80))
	}
	return strings.Join(append(parts, "case "+c.ID.String()), " · ")
}

func sideOf(line *Line) page.Side {
	side, kinds := page.Side{Score: line.Score}, statusKinds()
	for i := range line.Results {
		r := &line.Results[i]
		shown := page.Result{Message: r.Message, Note: resultNote(line, r), Tone: kinds[kindNamed(kinds, string(line.statusOf(r)))].Tone}
		// An output that several bindings scored is shown once.
		if i == 0 || r.Repeat != line.Results[i-1].Repeat || !bytes.Equal(r.Output, line.Results[i-1].Output) {
			shown.Output = listed(r.Output)
		}
		side.Results = append(side.Results, shown)
	}
	return side
}

func resultNote(line *Line, r *result.Result) string {
	var parts []string
	if line.Repeats != nil || r.Repeat > 0 {
		parts = append(parts, fmt.Sprint("repeat ", r.Repeat))
	}
	if r.Score != nil {
		parts = append(parts, fmt.Sprintf("%s %.4g", r.BindingID, *r.Score))
	} else {
		parts = append(parts, r.BindingID+" "+string(r.Outcome))
	}
	if value, isNumber := r.Value.Float(); r.Value.Kind() == canon.Text || isNumber && (r.Score == nil || value != *r.Score) {
		parts = append(parts, strings.TrimSpace("value "+plain(r.Value)+" "+r.Unit))
	}
	parts = append(parts, remarks(r)...)
	usage := result.ParseUsage(r.Usage)
	if usage.OutputTokens != nil {
		parts = append(parts, counting(*usage.OutputTokens, "token", "tokens"))
	}
	if usage.LatencyMS != nil {
		parts = append(parts, milliseconds(*usage.LatencyMS))
	}
	return strings.Join(parts, " · ")
}
