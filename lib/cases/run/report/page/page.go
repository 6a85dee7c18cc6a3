// Package page writes a report as one HTML file that needs no network. It
// knows how things look; what they mean is for package report to say.
package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
)

var (
	//go:embed page.html
	layout string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

// Page is all that the file shows. Every string in it is shown as text.
type Page struct {
	Kind, Title string
	Labels      []Fact
	Verdict     Verdict
	Warnings    []string
	Cards       []Card
	Charts      []Chart
	Tables      []Table
	LeftOut     string // says which cases the list lacks
	List        List
	Facts       []Fact
}

// Tone is a colour with a meaning. The zero value is the page's accent.
type Tone string

// The tones.
const (
	Good    Tone = "good"
	Bad     Tone = "bad"
	Warn    Tone = "warn"
	Neutral Tone = "neutral"
)

// Verdict is the line at the top.
type Verdict struct {
	Label, Reason string
	Tone          Tone
}

// Fact is a named value. With a tone it is also the key to a card's shares.
type Fact struct {
	Name, Value string
	Tone        Tone
}

// Card is one large figure with its details.
type Card struct {
	Title, Figure, Unit string
	Bar                 *Bar
	Shares              []Span
	Facts               []Fact
}

// Table is rows of text, of which the first is the header.
type Table struct {
	Title, Note string
	Rows        [][]string
}

// Write writes the file. Its content security policy allows its own style and script, and nothing else.
func (p *Page) Write(w io.Writer) error {
	parsed, err := template.New("page").Parse(layout)
	if err != nil {
		return err
	}
	policy := "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src " + hashSource(style) + "; script-src " + hashSource(script)
	data := struct {
		*Page
		Policy string
		Style  template.CSS
		Script template.JS
	}{p, policy, template.CSS(style), template.JS(script)}
	if err := parsed.Execute(w, data); err != nil {
		return err
	}
	if err := p.List.write(w); err != nil {
		return err
	}
	return parsed.ExecuteTemplate(w, "end", data)
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
