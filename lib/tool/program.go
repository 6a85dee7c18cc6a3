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
	// Operands that may come from stdin are optional.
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
	Argv []string        // the command after "--", for a verb whose Args has one

	flags   []string
	out     *output
	console *console
}

// Main runs the program on the process's arguments and exits.
func Main(p *Program) { os.Exit(p.run(os.Args[1:])) }

func (p *Program) run(words []string) int {
	defer startProfile()()
	console := newConsole(p.Name)
	if len(words) > 0 && words[0] == completeFlag {
		_, err := io.WriteString(os.Stdout, p.completions(words[1:]))
		return ExitCode(err)
	}
	line, err := p.parse(words)
	if err == nil {
		err = p.dispatch(line, console)
	}
	return console.finish(err, p.usageHint(line))
}

func (p *Program) dispatch(line *commandLine, console *console) error {
	if text, ok, err := p.describe(line); ok {
		if err == nil {
			_, err = io.WriteString(os.Stdout, text)
		}
		return err
	}
	if names, _ := line.verb.operandNames(); !line.named && len(names) == 0 && len(line.operands) > 0 {
		return fault.Usage.Errorf("unknown verb %q", line.operands[0]).WithHint("the verbs are %s", strings.Join(p.verbNames(), ", "))
	}
	if err := line.checkOperands(); err != nil {
		return err
	}
	flags, err := line.readFlags()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(observe.With(context.Background(), console))
	defer cancel(nil)
	cancelOnSignal(cancel)
	return invoke(ctx, cancel, line, flags, console)
}

func invoke(ctx context.Context, cancel context.CancelCauseFunc, line *commandLine, flags *cli.Context, console *console) error {
	if flags.IsSet("field") && flags.Bool("table") {
		return fault.Usage.Errorf("--field and --table cannot be combined")
	}
	console.configure(flags)
	out := newOutput(flags.String("field"), flags.Bool("table"), console, cancel)
	err := line.verb.Run(&Call{Context: flags, Ctx: ctx, Args: line.operands, Argv: line.argv, flags: line.flags, out: out, console: console})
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
