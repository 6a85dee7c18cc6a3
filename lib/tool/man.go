package tool

import (
	"fmt"
	"slices"
	"strings"
)

// manPage is written here because urfave/cli's generator links a Markdown
// parser, whose start-up every cache hit would pay for.
func (p *Program) manPage() string {
	var b strings.Builder
	fmt.Fprintf(&b, ".TH %s 1 \"\" \"bobr %s\" \"bobr manual\"\n", roff(strings.ToUpper(p.Name)), Version)
	fmt.Fprintf(&b, ".SH NAME\n%s \\- %s\n.SH SYNOPSIS\n.nf\n", roff(p.Name), roff(p.Summary))
	for _, verb := range p.Verbs {
		fmt.Fprintln(&b, roff(p.synopsis(verb)))
	}
	b.WriteString(".fi\n.SH VERBS\n")
	for _, verb := range p.Verbs {
		fmt.Fprintf(&b, ".SS %s\n%s\n", roff(verb.Name+" "+verb.Args), roff(verb.Summary))
		for _, paragraph := range paragraphs(verb.Description) {
			fmt.Fprintf(&b, ".PP\n%s\n", roff(paragraph))
		}
		writeRoffEntries(&b, flagEntries(verb.ownFlags()))
		for _, example := range verb.Examples {
			fmt.Fprintf(&b, ".PP\n.EX\n%s\n.EE\n", roff(example))
		}
	}
	b.WriteString(".SH FLAGS OF EVERY VERB\n")
	writeRoffEntries(&b, flagEntries(slices.Concat(commonFlags(), aboutFlags())))
	b.WriteString(".SH ENVIRONMENT\n")
	writeRoffEntries(&b, []entry{
		{"BOBR_HOME", "holds the default store, blobs and catalog (default: $XDG_DATA_HOME/bobr)"},
		{"BOBR_ERRORS", "json prints an error as one JSON line"},
	})
	fmt.Fprintf(&b, ".SH EXIT STATUS\n%s\n", roff(exitCodesText))
	return b.String()
}

func writeRoffEntries(b *strings.Builder, entries []entry) {
	for _, e := range entries {
		fmt.Fprintf(b, ".TP\n.B %s\n%s\n", roff(e.term), roff(e.text))
	}
}

// roff makes text one line that holds no request or escape.
func roff(text string) string {
	escape := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "\n", " ")
	return `\&` + escape.Replace(strings.TrimSpace(text))
}
