package tool

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"bobr/lib/fault"
)

// strictFlagsVariable, when set, makes a verb panic if it reads a flag that it did not declare. Tests set it.
const strictFlagsVariable = "BOBR_STRICT_FLAGS"

// app describes the program to urfave/cli, which writes help and the like to text.
func (p *Program) app(line *commandLine, console *console, text io.Writer) *cli.App {
	cli.HelpPrinter = p.printHelp
	app := &cli.App{
		Name:   p.Name,
		Usage:  p.Summary,
		Flags:  aboutFlags(),
		Action: p.describe,
		Writer: text,

		CustomAppHelpTemplate:     programHelp,
		HideHelpCommand:           true,
		DisableSliceFlagSeparator: true,
		OnUsageError:              usageError,
		ExitErrHandler:            func(*cli.Context, error) {}, // console.finish reports errors
		InvalidFlagAccessHandler: func(c *cli.Context, name string) {
			if os.Getenv(strictFlagsVariable) != "" {
				panic(fmt.Sprintf("%s %s reads --%s, which it does not declare", p.Name, line.verb.Name, name))
			}
		},
	}
	for _, verb := range p.Verbs {
		app.Commands = append(app.Commands, &cli.Command{
			Name:        verb.Name,
			Usage:       verb.Summary,
			ArgsUsage:   verb.Args,
			Description: strings.TrimSpace(verb.Description),
			Flags:       keepSpace(verb.allFlags()),
			Action:      func(flags *cli.Context) error { return p.invoke(line, flags, console) },

			CustomHelpTemplate: verbHelp,
			HideHelpCommand:    true,
			OnUsageError:       usageError,
		})
	}
	return app
}

// keepSpace makes repeatable flags give their values as typed.
func keepSpace(flags []cli.Flag) []cli.Flag {
	for _, flag := range flags {
		if repeatable, ok := flag.(*cli.StringSliceFlag); ok {
			repeatable.KeepSpace = true
		}
	}
	return flags
}

// usageError rewords the errors of package flag, which spells every flag with one dash.
func usageError(c *cli.Context, err error, _ bool) error {
	if name, ok := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); ok {
		unknown := fault.Usage.Errorf("unknown flag %s", dashed(name))
		// urfave/cli suggests the nearest flag, however far it is.
		near := cli.SuggestFlag(slices.Concat(c.Command.Flags, aboutFlags()), name, true)
		if likeness(strings.TrimLeft(near, "-"), name) > 0.8 {
			return unknown.WithHint("did you mean %s?", near)
		}
		return unknown
	}
	if name, ok := strings.CutPrefix(err.Error(), "flag needs an argument: -"); ok {
		return fault.Usage.Errorf("%s needs a value", dashed(name))
	}
	return fault.Usage.Errorf("%s", strings.Replace(err.Error(), "for flag -", "for flag --", 1))
}

// describe answers one of aboutFlags.
func (p *Program) describe(c *cli.Context) (err error) {
	var text string
	switch {
	case c.Bool("version"):
		text = p.Name + " " + Version + "\n"
	case c.Bool("build-info"):
		return json.NewEncoder(c.App.Writer).Encode(readBuildInfo())
	case c.Bool("man"):
		text, err = p.manPage()
	default:
		text, err = p.completionScript(c.String("completion"))
	}
	fmt.Fprint(c.App.Writer, text)
	return err
}
