package page

import (
	"encoding/json"
	"io"
)

// List is the cases to search and filter. The page's script reads it as JSON.
type List struct {
	Sides []string `json:"sides"` // the title of each run's output
	Kinds []Kind   `json:"kinds"` // in the order in which they are listed
	Cases []*Case  `json:"-"`
}

// write writes an element that holds JSON Lines: the list, and then each case. The template would keep
// several copies of them all in memory. The encoder escapes "<", so no text can end the element.
func (l *List) write(w io.Writer) error {
	_, err := io.WriteString(w, `<script id="data" type="application/jsonl">`)
	lines := json.NewEncoder(w)
	if err == nil {
		err = lines.Encode(l)
	}
	for i := 0; err == nil && i < len(l.Cases); i++ {
		err = lines.Encode(l.Cases[i])
	}
	if err == nil {
		_, err = io.WriteString(w, "</script>\n")
	}
	return err
}

// Kind is a status by which cases are filtered.
type Kind struct {
	Name string `json:"name"`
	Tone Tone   `json:"tone"`
}

// Case is one entry of the list.
type Case struct {
	Ordinal  int    `json:"ordinal"`
	Kind     int    `json:"kind"` // a position in List.Kinds
	Groups   []int  `json:"groups,omitempty"`
	Input    string `json:"input"`
	Context  string `json:"context,omitempty"`
	Expected string `json:"expected,omitempty"`
	Note     string `json:"note"`
	Sides    []Side `json:"sides"`
}

// Side is what one run made of a case.
type Side struct {
	Score   *float64 `json:"score,omitempty"`
	Results []Result `json:"results,omitempty"`
}

// Result is one output, with how it was scored.
type Result struct {
	Output  string `json:"output,omitempty"`
	Message string `json:"message,omitempty"`
	Note    string `json:"note"`
	Tone    Tone   `json:"tone"`
}

// Size is about the bytes that the case takes in the file.
func (c *Case) Size() int {
	const framing = 64 // names and punctuation
	size := 2*framing + len(c.Input) + len(c.Context) + len(c.Expected) + len(c.Note)
	for _, side := range c.Sides {
		for _, r := range side.Results {
			size += framing + len(r.Output) + len(r.Message) + len(r.Note)
		}
	}
	return size
}
