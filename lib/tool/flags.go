package tool

import (
	"slices"

	"github.com/urfave/cli/v2"
)

// commonFlags are accepted by every verb.
func commonFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "field", Usage: "print only the field `NAME` of each line, strings unquoted; a.b reaches inside; repeat it for columns between tabs"},
		&cli.BoolFlag{Name: "table", Usage: "align the output for people"},
		&cli.BoolFlag{Name: "quiet", Aliases: []string{"q"}, Usage: "print only warnings and errors on stderr"},
		&cli.BoolFlag{Name: "verbose", Usage: "trace requests and SQL on stderr"},
		&cli.BoolFlag{Name: "stats", Usage: "end with one JSON line of totals on stderr"},
	}
}

// aboutFlags make a program describe itself instead of running a verb.
func aboutFlags() []cli.Flag {
	return []cli.Flag{
		cli.HelpFlag,
		&cli.BoolFlag{Name: "version", Usage: "print the version"},
		&cli.BoolFlag{Name: "build-info", Usage: "print the version and its provenance as JSON"},
		&cli.BoolFlag{Name: "man", Usage: "print the man page"},
		&cli.StringFlag{Name: "completion", Usage: "print the completion script for `SHELL`: bash, zsh or fish"},
	}
}

// ownFlags are the flags that tell this verb from others.
func (v *Verb) ownFlags() []cli.Flag {
	if !v.Chains {
		return v.Flags
	}
	allowEmpty := &cli.BoolFlag{Name: "allow-empty", Usage: "treat empty stdin as nothing to do, not as an error"}
	return slices.Concat(v.Flags, []cli.Flag{allowEmpty})
}

func (v *Verb) allFlags() []cli.Flag { return slices.Concat(v.ownFlags(), commonFlags()) }

func findFlag(flags []cli.Flag, name string) cli.Flag {
	for _, flag := range flags {
		if slices.Contains(flag.Names(), name) {
			return flag
		}
	}
	return nil
}

func takesValue(flag cli.Flag) bool {
	documented, ok := flag.(cli.DocGenerationFlag)
	return ok && documented.TakesValue()
}

func dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}
