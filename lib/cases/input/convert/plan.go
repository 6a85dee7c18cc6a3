package convert

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"bobr/lib/canon"
	"bobr/lib/cases/input"
	"bobr/lib/cases/input/csv"
	"bobr/lib/fault"
)

// maxListed bounds the column names that are remembered for a message.
const maxListed = 200

// A plan is a Mapping made ready for use. Every goroutine of a scan shares it.
type plan struct {
	input, expected, context []part
	tags, json               []*Selector
	id, group                *Selector // or nil
	separator                []byte
	taskType                 canon.Value
	fileTags                 map[string]canon.Value // by path; nil if not asked for

	all []*Selector

	mayBeDocument bool        // a lone record may be a whole file, whose shape was not named
	byColumns     bool        // the first record looks like a table
	several       atomic.Bool // there is a second

	mutex sync.Mutex
	met   map[string]bool // the columns of records while some selector had found nothing

	emptyInputs, totals tally // records that may not be meant as cases
}

// A part is one member of an input, expectation or context that has several.
type part struct {
	name string
	*Selector
}

func newPlan(m Mapping, paths []string) (*plan, error) {
	p := &plan{separator: []byte(m.TagsSeparator), met: map[string]bool{}}
	var err error
	p.taskType, err = canon.Marshal(cmp.Or(m.TaskType, DefaultTaskType))
	if err != nil || m.TaskType != "" && strings.TrimSpace(m.TaskType) == "" {
		return nil, fault.Usage.Errorf("--task-type must be text that is not blank")
	}
	if m.TagsSeparator != "" && len(m.Tags) == 0 {
		return nil, fault.Usage.Errorf("--tags-separator needs --tags")
	}
	p.input, p.expected, p.context = p.parts(m.Input), p.parts(m.Expected), p.parts(m.Context)
	for _, text := range m.Tags {
		p.tags = append(p.tags, p.selector(text))
	}
	for _, text := range unique(m.JSON) {
		p.json = append(p.json, p.selector(text))
	}
	if m.ID != "" {
		p.id = p.selector(m.ID)
	}
	if m.Group != "" {
		p.group = p.selector(m.Group)
	}
	if m.FileTag {
		p.fileTags, err = fileTags(paths)
	}
	return p, err
}

func unique(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

func (p *plan) selector(text string) *Selector {
	s := NewSelector(text)
	p.all = append(p.all, s)
	return s
}

// parts names each selector by its last step or, if two would share a name, all by their whole text.
func (p *plan) parts(texts []string) []part {
	var parts []part
	names := map[string]bool{}
	for _, text := range unique(texts) {
		s := p.selector(text)
		parts, names[s.name()] = append(parts, part{s.name(), s}), true
	}
	for i := 0; i < len(parts) && len(names) < len(parts); i++ {
		parts[i].name = parts[i].text
	}
	slices.SortFunc(parts, func(a, b part) int { return strings.Compare(a.name, b.name) })
	return parts
}

// wanted returns the columns that the mapping names.
func (p *plan) wanted() (names []string) {
	for _, s := range p.all {
		names = append(names, s.column)
	}
	return unique(names)
}

// checkColumns refuses a table that lacks a column, before any of it is read.
func (p *plan) checkColumns(file string, columns []string) *fault.Error {
	for _, s := range p.all {
		if !slices.Contains(columns, s.column) && !slices.Contains(columns, s.text) {
			return unknownColumn(file+" has no column", s, columns)
		}
	}
	return nil
}

func (p *plan) unseen() *Selector {
	for _, s := range p.all {
		if !s.seen.Load() {
			return s
		}
	}
	return nil
}

// note remembers a record's columns, in case they must be listed.
func (p *plan) note(r *record) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, m := range r.columns {
		if len(p.met) < maxListed && !p.met[string(m.Name)] {
			p.met[string(m.Name)] = true
		}
	}
}

// finish refuses a column that no record had. Any one record may lack it.
func (p *plan) finish(ctx context.Context, label string) error {
	if p.byColumns && !p.several.Load() {
		return fault.Invalid.Errorf("%s seems to hold a table column by column, which would make a single case", label).
			WithHint(`save it row by row, in pandas with to_json(orient="records"); if it is one record, give --input-format jsonl`)
	}
	p.emptyInputs.warn(ctx, "this record's input is empty")
	p.totals.warn(ctx, "this record looks like a row of totals")
	if s := p.unseen(); s != nil {
		return unknownColumn("no record of "+label+" has", s, slices.Sorted(maps.Keys(p.met)))
	}
	return nil
}

func unknownColumn(lead string, s *Selector, columns []string) *fault.Error {
	err := fault.Invalid.Errorf("%s %q; the columns are %s", lead, s.text, cmp.Or(input.Names(columns), "none"))
	for _, name := range columns {
		if name != s.column && csv.Alike(name, s.column) {
			return err.WithHint("did you mean %.60q?", name)
		}
		if strings.HasPrefix(s.text, name+",") {
			return err.WithHint("to name several columns, repeat the flag")
		}
		if strings.HasPrefix(s.text, name+".") {
			return err.WithHint("name part of a column with a JSON Pointer: /%s", strings.ReplaceAll(s.text, ".", "/"))
		}
	}
	return err
}
