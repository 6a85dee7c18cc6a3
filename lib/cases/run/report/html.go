package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/google/uuid"

	"bobr/lib/cases/run/report/page"
)

// chartRows is the most groups of one field that a page shows.
const chartRows = 200

// WriteHTML writes the measured report as one page, which lists at most maxCases cases.
func (r *Report) WriteHTML(w io.Writer, cases Cases, maxCases int) error {
	listed := newShortlist(statusKinds(), maxCases)
	err := cases(Query{}, func(line Line) error {
		listed.offer(string(line.Status), line.Ordinal)
		return nil
	})
	if err != nil {
		return err
	}
	p := &page.Page{
		Kind: "Evaluation report", Title: runTitle(r.RunID, r.Name), Labels: labels("", r.Meta), Verdict: r.pageVerdict(),
		Cards:  append([]page.Card{r.scoreCard(), r.casesCard()}, r.Usage.cards()...),
		Charts: r.charts(), Facts: r.facts(),
	}
	addTable(p, "Repeats", "pass@k is the chance that one of k tries passes, and pass^k that all do.", r.passTable())
	if r.ThresholdSet || !r.GatesPassed {
		addTable(p, "Gates", "", r.gateTable())
	}
	p.List.Sides = []string{"Output"}
	return listed.writePage(w, p, r.grouping, &side{cases: cases})
}

// writePage completes a page with the chosen cases.
func (s *shortlist) writePage(w io.Writer, p *page.Page, groups *grouping, sides ...*side) error {
	entries, err := s.load(groups, sides...)
	if err != nil {
		return err
	}
	p.LeftOut, p.List.Kinds, p.List.Cases = s.leftOut(), s.kinds, make([]*page.Case, len(entries))
	for i, e := range entries {
		p.List.Cases[i] = &e.Case
	}
	return p.Write(w)
}

func addTable(p *page.Page, title, note string, t table) {
	if !t.empty() {
		p.Tables = append(p.Tables, page.Table{Title: title, Note: note, Rows: t})
	}
}

// runTitle is a run's name, or else the end of its id, since ids start with the time.
func runTitle(id uuid.UUID, name *string) string {
	if name != nil {
		return excerpt(*name, 80)
	}
	return fmt.Sprintf("run …%x", id[12:])
}

// labels shows the meta that people read, which leaves out digests.
func labels(prefix string, meta map[string]string) (f facts) {
	for _, key := range slices.Sorted(maps.Keys(meta)) {
		if value := meta[key]; len(value) < 64 || strings.Trim(value, "0123456789abcdef") != "" {
			f.add(prefix+excerpt(key, 40), excerpt(value, 80))
		}
	}
	return f
}

// pageVerdict has room to name the gates that failed.
func (r *Report) pageVerdict() page.Verdict {
	v := r.verdict()
	var failed []string
	for i, g := range r.Gates {
		if !g.Passed {
			failed = append(failed, g.ID+": "+r.gateVerdict(i))
		}
	}
	switch {
	case v.Tone == page.Bad && failed != nil:
		v.Reason += " (" + strings.Join(failed, "; ") + ")"
	case v.Tone == page.Good && r.scorecard.GatesOnly:
		v.Reason = "every gate passed"
	case v.Tone == page.Good:
		v.Reason = "every case and every gate passed"
	}
	return v
}

func scoreBar(s Score, reference *float64) *page.Bar {
	if s.Mean == nil {
		return nil
	}
	return &page.Bar{Axis: page.Axis{High: 1}, Value: *s.Mean, Interval: (*[2]float64)(s.CI95), Reference: reference}
}

func plusOrMinus(stderr *float64) string {
	if stderr == nil {
		return ""
	}
	return "± " + rough.of(stderr) + " stderr"
}

func scoreCard(title string, s Score) page.Card {
	var f facts
	f.add("95% interval", rough.interval(s.CI95))
	f.add("scored cases", thousands(s.Scored))
	f.addCount("clusters", &s.Clusters)
	return page.Card{Title: title, Figure: rough.of(s.Mean), Unit: plusOrMinus(s.StdErr), Bar: scoreBar(s, nil), Facts: f}
}

func (r *Report) scoreCard() page.Card {
	card := scoreCard("Score", r.Score)
	if r.Repeat > 1 {
		card.Facts = append(card.Facts, page.Fact{Name: "repeats of each", Value: fmt.Sprint(r.Repeat)})
	}
	return card
}

// sharesCard shows how a number of cases divides into kinds.
func sharesCard(figure, unit string, kinds []page.Kind, counts ...int64) page.Card {
	card := page.Card{Title: "Cases", Figure: figure, Unit: unit}
	var tones []page.Tone
	for i, kind := range kinds {
		tones = append(tones, kind.Tone)
		card.Facts = append(card.Facts, page.Fact{Name: kind.Name, Value: thousands(counts[i]), Tone: kind.Tone})
	}
	card.Shares = page.Shares(counts, tones)
	return card
}

func (r *Report) casesCard() page.Card {
	c, kinds := r.Cases, statusKinds()
	passedFirst := slices.Concat(kinds[3:], kinds[:3])
	card := sharesCard(thousands(c.Passed), "of "+thousands(c.Planned)+" passed", passedFirst, c.Passed, c.Failed, c.Error, c.Missing)
	(*facts)(&card.Facts).addCount("reused", &r.Reused.Cases)
	return card
}

// cards show the cost and the replies, as far as they are known. Each leads with its first fact.
func (u *Usage) cards() (cards []page.Card) {
	add := func(title string, f facts) {
		if len(f) > 0 {
			cards = append(cards, page.Card{Title: title, Figure: f[0].Value, Unit: f[0].Name, Facts: f[1:]})
		}
	}
	add("Usage", u.costFacts())
	add("Replies", slices.Concat(u.latencyFacts(), u.troubleFacts()))
	return cards
}

// charted returns the largest groups, ordered by a figure that rises, and a sentence if that leaves some out.
func charted[G any](groups []G, size func(G) int64, figure func(G) *float64) ([]G, string) {
	groups, note := slices.Clone(groups), ""
	if len(groups) > chartRows {
		slices.SortStableFunc(groups, func(a, b G) int { return cmp.Compare(size(b), size(a)) })
		note = fmt.Sprintf(" These are the largest %d of %s groups.", chartRows, thousands(int64(len(groups))))
		groups = groups[:chartRows]
	}
	last := new(math.Inf(1))
	slices.SortStableFunc(groups, func(a, b G) int { return cmp.Compare(*cmp.Or(figure(a), last), *cmp.Or(figure(b), last)) })
	return groups, note
}

func (r *Report) charts() (charts []page.Chart) {
	for name, all := range byField(r.Groups) {
		groups, note := charted(all, func(g Group) int64 { return g.Cases.Planned }, func(g Group) *float64 { return g.Score.Mean })
		chart := page.Chart{
			Title: "Score by " + name, Note: "Whiskers are 95% intervals, and the dashed line is the overall score." + note,
			Axis: page.Axis{High: 1}, Columns: []string{"score", "95% interval", "scored"},
		}
		for _, g := range groups {
			scored := thousands(g.Score.Scored)
			if g.Score.Scored < g.Cases.Planned {
				scored += " of " + thousands(g.Cases.Planned)
			}
			chart.Rows = append(chart.Rows, page.Row{
				Label: g.label(), Group: g.number, Bar: scoreBar(g.Score, r.Score.Mean),
				Cells: []string{rough.of(g.Score.Mean), rough.interval(g.Score.CI95), scored},
			})
		}
		charts = append(charts, chart)
	}
	return charts
}
