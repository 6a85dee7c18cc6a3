// Package tool is what every command shares: verbs and flags, JSON Lines on
// stdout, chaining through stdin, errors and exit codes, signals, progress,
// help, man pages and shell completion. It is the only library that prints.
package tool

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"bobr/lib/fault"
	"bobr/lib/observe"
)

// Program is one binary. Its first verb is the default.
type Program struct {
	Name    string
	Summary string
	Verbs   []*Verb
}

// Verb is one thing that a program does.
type Verb struct {
	Name string
	// Args is both shown and enforced: "FILE", "[RUN]", "A B", "[HASH...]", "[RUN] -- CMD...".
	// Operands that may come from stdin are optional. With "CMD..." alone, flags end at the first operand.
	Args        string
	Summary     string   // one lower-case line
	Description string   // optional paragraphs for --help and the man page
	Examples    []string // shell lines
	Flags       []cli.Flag
	Chains      bool // operands may come from stdin; adds --allow-empty
	Run         func(*Call) error
}

// Call is one invocation of a verb. The embedded context answers for flags: c.String("to").
type Call struct {
	*cli.Context
	Ctx  context.Context // cancelled by a signal or a closed stdout; carries the observer
	Args []string        // the operands on the command line
	Argv []string        // the command, for a verb whose Args has one

	out     *output
	console *console
}

// Main runs the program on the process's arguments and exits.
func Main(p *Program) { os.Exit(p.run(os.Args[1:])) }

func (p *Program) run(words []string) int {
	defer startProfile()()
	if len(words) > 0 && words[0] == completeFlag {
		_, err := io.WriteString(os.Stdout, p.completions(words[1:]))
		return ExitCode(err)
	}
	console := newConsole(p.Name)
	line := p.sortWords(words)
	var text strings.Builder // urfave/cli ignores write errors
	err := p.app(line, console, &text).Run(p.arguments(line))
	if err == nil && text.Len() > 0 {
		_, err = io.WriteString(os.Stdout, text.String())
	}
	return console.finish(err, p.usageHint(line))
}

// invoke runs the verb of line, whose flags have been parsed.
func (p *Program) invoke(line *commandLine, flags *cli.Context, console *console) error {
	if err := p.checkOperands(line); err != nil {
		return err
	}
	if flags.IsSet("field") && flags.Bool("table") {
		return fault.Usage.Errorf("--field and --table cannot be combined")
	}
	console.configure(flags)
	ctx, cancel := context.WithCancelCause(observe.With(context.Background(), console))
	defer cancel(nil)
	cancelOnSignal(cancel)
	out := newOutput(flags.StringSlice("field"), flags.Bool("table"), console, cancel)
	err := line.verb.Run(&Call{Context: flags, Ctx: ctx, Args: line.operands, Argv: line.argv, out: out, console: console})
	if errors.Is(err, errNothingToDo) {
		err = nil
	}
	closeErr := out.close()
	if err == nil {
		return closeErr
	}
	if _, silent := silentCode(err); silent {
		if _, quiet := silentCode(closeErr); closeErr != nil && !quiet {
			return closeErr // a bare status must not hide why the output is missing
		}
		return err
	}
	// Whatever a cancelled verb returns, the cause of the cancellation decides the exit code.
	switch cause := context.Cause(ctx); {
	case cause == nil:
		return err
	case errors.Is(cause, errInterrupted) && !errors.Is(err, errInterrupted):
		return interrupted(err)
	default:
		return cause
	}
}
