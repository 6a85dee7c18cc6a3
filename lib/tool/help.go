package tool

import (
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

const exitCodesText = "0 done; 1 failed, or the answer is no; 2 bad usage or input; 75 temporary, run it again; 130 interrupted"

// The templates of --help, which urfave/cli fills from a cli.App and a cli.Command.
const (
	programHelp = `{{.Name}}: {{.Usage}}

Usage:
  {{.Name}} [VERB] [FLAGS] [ARGUMENTS]

Verbs:
{{range $i, $_ := .Commands}}  {{.Name}} {{.ArgsUsage}}	{{.Usage}}{{if eq $i 0}} (the default){{end}}
{{end}}
Examples:
{{range .Commands}}{{with (verb .Name).Examples}}  {{index . 0}}
{{end}}{{end}}
Flags of every verb:
{{template "flags" commonFlags}}{{template "flags" .Flags}}
Exit codes:
  {{wrap "` + exitCodesText + `" 2}}

See {{.Name}} VERB --help for a verb's own flags.
` + flagsHelp

	verbHelp = `{{.HelpName}}: {{.Usage}}

Usage:
  {{synopsis (verb .Name)}}
{{with .Description}}
{{wrap . 0}}
{{end}}{{with (verb .Name).Examples}}
Examples:
{{range .}}  {{.}}
{{end}}{{end}}{{with ownFlags (verb .Name)}}
Flags:
{{template "flags" .}}{{end}}
Flags of every verb:
{{template "flags" commonFlags}}` + flagsHelp

	flagsHelp = `{{define "flags"}}{{range .}}  {{printf "%-24s" (flagTerm .)}}  {{wrap (flagText .) 28}}
{{end}}{{end}}`
)

func (p *Program) printHelp(w io.Writer, template string, data any) {
	cli.HelpPrinterCustom(w, template, data, map[string]any{
		"wrapAt":      func() int { return 80 },
		"verb":        func(name string) *Verb { return p.Verbs[slices.Index(p.verbNames(), name)] },
		"synopsis":    p.synopsis,
		"ownFlags":    (*Verb).ownFlags,
		"commonFlags": commonFlags,
		"flagTerm":    flagTerm,
		"flagText":    flagText,
	})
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

// flagTerm is the flag's names and placeholder, which urfave/cli says twice for a repeatable flag.
func flagTerm(flag cli.Flag) string {
	term, _, _ := strings.Cut(flag.String(), "\t")
	term, _, _ = strings.Cut(term, " [ ")
	return term
}

// noZeroDefaults drops the defaults that only mean that a flag was not given.
var noZeroDefaults = strings.NewReplacer(" (default: false)", "", " (default: 0)", "", " (default: 0s)", "")

func flagText(flag cli.Flag) string {
	_, text, _ := strings.Cut(noZeroDefaults.Replace(flag.String()), "\t")
	if _, repeatable := flag.(*cli.StringSliceFlag); repeatable && !strings.Contains(text, "repeat") {
		text += "; repeatable"
	}
	return text
}
