package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"bobr/lib/canon"
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/run/result"
)

// display is a value as people read it: a string as it is, an object as lines
// of names and values, a conversation turn by turn, and anything else as JSON.
func display(v canon.Value) string {
	var lines []string
	for name, value := range v.Members() {
		lines = append(lines, string(name)+": "+plain(value))
	}
	for _, turn := range v.Elements() {
		role, content := turn.Get("role"), turn.Get("content")
		if role == nil || content == nil || len(turn.AppendMembers(nil)) > 2 {
			return plain(v)
		}
		lines = append(lines, plain(role)+": "+plain(content))
	}
	if lines == nil {
		return plain(v)
	}
	return strings.Join(lines, "\n")
}

func plain(v canon.Value) string {
	if v.Kind() == canon.Text {
		return v.Text()
	}
	return string(v)
}

// shorten cuts the middle out of a text of more than limit characters. The end stays, since an answer often comes last.
func shorten(text string, limit int) string {
	if len(text) <= limit || utf8.RuneCountInString(text) <= limit {
		return text
	}
	const gap = " … "
	kept := max(0, limit-utf8.RuneCountInString(gap))
	head, tail := 0, len(text)
	for range kept - kept/3 {
		_, size := utf8.DecodeRuneInString(text[head:])
		head += size
	}
	for range kept / 3 {
		_, size := utf8.DecodeLastRuneInString(text[:tail])
		tail -= size
	}
	return text[:head] + gap + text[tail:]
}

// inert replaces whatever a terminal would obey, or XML would refuse, except line feeds.
func inert(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || unicode.IsGraphic(r) || unicode.Is(unicode.Join_Control, r):
			return r
		case unicode.IsSpace(r):
			return ' '
		}
		return utf8.RuneError
	}, text)
}

// excerpt is a text on one line of at most limit characters, safe for a terminal.
func excerpt(text string, limit int) string {
	return inert(shorten(strings.Join(strings.Fields(text), " "), limit))
}

// statusOf is that of the repeat to which a result belongs.
func (l *Line) statusOf(r *result.Result) profile.Status {
	if r.Repeat < len(l.Repeats) {
		return l.Repeats[r.Repeat].Status
	}
	return l.Status
}

// telling returns the results of the one repeat that best explains the case's status.
func (l *Line) telling() []result.Result {
	if len(l.Results) == 0 {
		return nil
	}
	first := max(0, slices.IndexFunc(l.Results, func(r result.Result) bool { return l.statusOf(&r) == l.Status }))
	end := first
	for end < len(l.Results) && l.Results[end].Repeat == l.Results[first].Repeat {
		end++
	}
	return l.Results[first:end]
}

// output is the first among the telling results.
func (l *Line) output() string {
	for _, r := range l.telling() {
		if r.Output != nil {
			return display(r.Output)
		}
	}
	return ""
}

// remarks say what the scorer made of an output, besides its score.
func remarks(r *result.Result) (parts []string) {
	if r.Answer != nil {
		parts = append(parts, "answer "+excerpt(plain(r.Answer), 80))
	}
	if r.Unparsed {
		parts = append(parts, "no answer found")
	}
	if result.ParseUsage(r.Usage).FinishReason == "length" {
		parts = append(parts, "cut off")
	}
	return parts
}

// detail says what each of the telling results was.
func (l *Line) detail() string {
	var parts []string
	for _, r := range l.telling() {
		text := r.BindingID + ": " + string(r.Outcome)
		if r.Score != nil {
			text = r.BindingID + ": " + figure(r.Score)
		}
		text = strings.Join(append([]string{text}, remarks(&r)...), ", ")
		if r.Message != "" {
			text += " " + quoted(r.Message)
		}
		parts = append(parts, text)
	}
	if l.Repeats != nil {
		_, passed := scoredRepeats(&l.Case)
		parts = append(parts, fmt.Sprintf("%d of %d repeats passed", passed, len(l.Repeats)))
	}
	return strings.Join(parts, "; ")
}

// Brief is a case as a row of a table.
type Brief struct {
	Ordinal  int            `json:"ordinal"`
	Status   profile.Status `json:"status"`
	Score    string         `json:"score"`
	Input    string         `json:"input"`
	Expected string         `json:"expected"`
	Output   string         `json:"output"`
	Note     string         `json:"note"`
}

// Brief cuts a line, which must have its source, so that its row fits in width columns.
func (l *Line) Brief(width int) Brief {
	const fixedColumns = 32 // the first three, and all gaps
	share := func(percent int) int { return max(8, (width-fixedColumns)*percent/100) }
	var notes []string
	for _, r := range l.telling() {
		notes = append(notes, cmp.Or(r.Message, strings.Join(remarks(&r), ", ")))
	}
	return Brief{
		Ordinal: l.Ordinal, Status: l.Status, Score: figure(l.Score),
		Input:    excerpt(display(l.Source.Input), share(32)),
		Expected: excerpt(display(l.Source.Expected), share(18)),
		Output:   excerpt(l.output(), share(32)),
		Note:     excerpt(strings.Join(notes, " "), share(18)),
	}
}
