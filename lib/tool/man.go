package tool

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// manTemplate is Markdown, which urfave/cli fills and turns into roff.
const manTemplate = `% {{.App.Name}} 1 "" "bobr ` + Version + `" "bobr manual"

# NAME

{{.App.Name}} - {{.App.Usage}}

# SYNOPSIS

` + "```\n{{.App.UsageText}}```" + `

{{range .Commands}}
{{.}}{{end}}
# FLAGS OF EVERY VERB
{{range .GlobalArgs}}
{{.}}{{end}}
# ENVIRONMENT

**BOBR_HOME**: holds the default store, blobs and catalog (default: $XDG_DATA_HOME/bobr)

**BOBR_ERRORS**: json prints an error as one JSON line

# EXIT STATUS

` + exitCodesText + "\n"

func (p *Program) manPage() (string, error) {
	app := &cli.App{Name: p.Name, Usage: markdown.Replace(p.Summary), Flags: manFlags(slices.Concat(commonFlags(), aboutFlags()))}
	section := &cli.Command{Name: "VERBS"}
	app.Commands = []*cli.Command{section}
	for _, verb := range p.Verbs {
		app.UsageText += p.synopsis(verb) + "\n"
		text := markdown.Replace(verb.Summary + "\n\n" + verb.Description)
		if len(verb.Examples) > 0 {
			text += "\n\n```\n" + strings.Join(verb.Examples, "\n") + "\n```"
		}
		title := markdown.Replace(verb.Name + " " + verb.Args)
		section.Subcommands = append(section.Subcommands, &cli.Command{Name: title, Usage: text, Flags: manFlags(verb.ownFlags())})
	}
	cli.MarkdownDocTemplate = manTemplate
	page, err := app.ToManWithSection(1)
	return strings.ReplaceAll(noZeroDefaults.Replace(page), `\fP="":`, `\fP=\fIvalue\fP:`), err
}

// markdown escapes plain text. urfave/cli takes all text for Markdown, and would drop "<home>" as a tag.
var markdown = strings.NewReplacer(`\`, `\\`, "<", `\<`, "*", `\*`, "_", `\_`, "[", `\[`)

type manFlag struct{ cli.DocGenerationFlag }

func (f manFlag) GetUsage() string { return markdown.Replace(f.DocGenerationFlag.GetUsage()) }
func (manFlag) IsVisible() bool    { return true }

func manFlags(flags []cli.Flag) []cli.Flag {
	escaped := make([]cli.Flag, len(flags))
	for i, flag := range flags {
		escaped[i] = manFlag{flag.(cli.DocGenerationFlag)}
	}
	return escaped
}
