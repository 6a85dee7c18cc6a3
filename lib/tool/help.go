package tool

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

const exitCodesText = "0 done; 1 failed, or the answer is no; 2 bad usage or input; 75 temporary, run it again; 130 interrupted"

// describe returns the text that one of aboutFlags asks for, if one was given.
func (p *Program) describe(line *commandLine) (text string, asked bool, err error) {
	switch line.about {
	case "help":
		if line.named || len(p.Verbs) == 1 {
			return p.verbHelp(line.verb), true, nil
		}
		return p.help(), true, nil
	case "version":
		return p.Name + " " + Version + "\n", true, nil
	case "build-info":
		info, err := json.Marshal(readBuildInfo())
		return string(info) + "\n", true, err
	case "man":
		return p.manPage(), true, nil
	case "completion":
		script, err := p.completionScript(line.aboutArg)
		return script, true, err
	}
	return "", false, nil
}

func (p *Program) synopsis(v *Verb) string {
	verb := " " + v.Name
	if len(p.Verbs) == 1 {
		verb = ""
	} else if v == p.Verbs[0] {
		verb = " [" + v.Name + "]"
	}
	return strings.TrimSpace(p.Name + verb + " [FLAGS] " + v.Args)
}

func (p *Program) verbNames() []string {
	names := make([]string, len(p.Verbs))
	for i, verb := range p.Verbs {
		names[i] = verb.Name
	}
	return names
}

func (p *Program) help() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s\n\nUsage:\n  %s [VERB] [FLAGS] [ARGUMENTS]\n", p.Name, p.Summary, p.Name)
	var verbs []entry
	var examples []string
	for _, verb := range p.Verbs {
		verbs = append(verbs, entry{strings.TrimSpace(verb.Name + " " + verb.Args), verb.Summary})
		examples = append(examples, verb.Examples[:min(1, len(verb.Examples))]...)
	}
	verbs[0].text += " (the default)"
	writeEntries(&b, "Verbs", verbs)
	writeExamples(&b, examples)
	writeEntries(&b, "Flags of every verb", flagEntries(slices.Concat(commonFlags(), aboutFlags())))
	fmt.Fprintf(&b, "\nExit codes:\n  %s\n\nSee %s VERB --help for a verb's own flags.\n", wrap(exitCodesText, 2), p.Name)
	return b.String()
}

func (p *Program) verbHelp(v *Verb) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s %s: %s\n\nUsage:\n  %s\n", p.Name, v.Name, v.Summary, p.synopsis(v))
	for _, paragraph := range paragraphs(v.Description) {
		fmt.Fprintf(&b, "\n%s\n", wrap(paragraph, 0))
	}
	writeExamples(&b, v.Examples)
	writeEntries(&b, "Flags", flagEntries(v.ownFlags()))
	writeEntries(&b, "Flags of every verb", flagEntries(commonFlags()))
	return b.String()
}

// entry is a verb or a flag, with what it does.
type entry struct{ term, text string }

func flagEntries(flags []cli.Flag) []entry {
	entries := make([]entry, 0, len(flags))
	for _, flag := range flags {
		e := entry{term: strings.Join(flagNames([]cli.Flag{flag}), ", ")}
		if documented, ok := flag.(cli.DocGenerationFlag); ok {
			e.text = strings.ReplaceAll(documented.GetUsage(), "`", "")
			if documented.TakesValue() {
				e.term += " " + placeholder(documented.GetUsage())
				if value := documented.GetDefaultText(); !slices.Contains([]string{"", `""`, "0", "0s"}, value) {
					e.text += " (default: " + strings.Trim(value, `"`) + ")"
				}
			}
		}
		if repeats(flag) && !strings.Contains(e.text, "repeat") {
			e.text += "; repeatable"
		}
		entries = append(entries, e)
	}
	return entries
}

// placeholder is the word that a flag's usage puts in backquotes.
func placeholder(usage string) string {
	if parts := strings.Split(usage, "`"); len(parts) >= 3 {
		return parts[1]
	}
	return "VALUE"
}

func flagNames(flags []cli.Flag) []string {
	var names []string
	for _, flag := range flags {
		for _, name := range flag.Names() {
			names = append(names, dashed(name))
		}
	}
	return names
}

func writeEntries(b *strings.Builder, title string, entries []entry) {
	if len(entries) == 0 {
		return
	}
	width := 0
	for _, e := range entries {
		width = max(width, len([]rune(e.term)))
	}
	fmt.Fprintf(b, "\n%s:\n", title)
	for _, e := range entries {
		fmt.Fprintf(b, "  %-*s  %s\n", width, e.term, wrap(e.text, width+4))
	}
}

func writeExamples(b *strings.Builder, examples []string) {
	if len(examples) > 0 {
		fmt.Fprintf(b, "\nExamples:\n  %s\n", strings.Join(examples, "\n  "))
	}
}

func paragraphs(text string) []string {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil
	}
	return strings.Split(text, "\n\n")
}

// wrap folds text that starts at column indent to fit 80 columns.
func wrap(text string, indent int) string {
	const columns = 80
	var b strings.Builder
	at := indent
	for i, word := range strings.Fields(text) {
		if i > 0 && at+1+len(word) > columns {
			b.WriteString("\n" + strings.Repeat(" ", indent))
			at = indent
		} else if i > 0 {
			b.WriteByte(' ')
			at++
		}
		b.WriteString(word)
		at += len(word)
	}
	return b.String()
}
