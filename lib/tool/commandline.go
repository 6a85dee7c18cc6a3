package tool

import (
	"flag"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"bobr/lib/fault"
)

// commandLine is the words of an invocation, sorted by role. urfave/cli stops
// at the first operand, so it is handed the flags alone.
type commandLine struct {
	verb     *Verb
	named    bool     // the verb was typed, not defaulted
	flags    []string // "--name" or "--name=value"
	about    string   // the first of aboutFlags that was given
	aboutArg string
	operands []string
	argv     []string
}

// parse finds the verb, which is the first operand if that names one.
func (p *Program) parse(words []string) (*commandLine, error) {
	if p.asksForHelp(words) {
		words = append(slices.Clone(words[1:]), "--help")
	}
	for _, verb := range p.Verbs {
		at := slices.Index(words, verb.Name)
		if at < 0 || slices.Contains(words[:at], "--") {
			continue
		}
		if before, err := split(verb, words[:at]); err != nil || len(before.operands) > 0 {
			continue
		}
		line, err := split(verb, slices.Delete(slices.Clone(words), at, at+1))
		line.named = true
		return line, err
	}
	return split(p.Verbs[0], words)
}

// asksForHelp recognises "help" and "help VERB", unless a file has that name.
func (p *Program) asksForHelp(words []string) bool {
	return (len(words) == 1 || len(words) == 2 && slices.Contains(p.verbNames(), words[1])) && words[0] == "help" && !exists("help")
}

// split never returns a nil line, so that an error can name the verb.
func split(verb *Verb, words []string) (*commandLine, error) {
	line := &commandLine{verb: verb}
	about := aboutFlags()
	known := slices.Concat(verb.allFlags(), about)
	for i := 0; i < len(words); i++ {
		word := words[i]
		if word == "--" {
			line.takeRest(words[i+1:])
			break
		}
		if len(word) < 2 || word[0] != '-' {
			line.operands = append(line.operands, word)
			continue
		}
		typed, value, hasValue := strings.Cut(word, "=")
		flag := findFlag(known, strings.TrimPrefix(typed[1:], "-"))
		if short := findFlag(known, word[1:2]); flag == nil && short != nil && takesValue(short) { // -j4
			flag, value, hasValue = short, word[2:], true
		}
		if flag == nil {
			return line, unknownFlag(typed, flagNames(known))
		}
		name := flag.Names()[0]
		if takesValue(flag) && !hasValue {
			i++
			if i == len(words) {
				return line, fault.Usage.Errorf("%s needs a value", typed)
			}
			value, hasValue = words[i], true
		}
		switch {
		case slices.Contains(about, flag):
			if line.about == "" {
				line.about, line.aboutArg = name, value
			}
		case hasValue:
			line.flags = append(line.flags, "--"+name+"="+value)
		default:
			line.flags = append(line.flags, "--"+name)
		}
	}
	return line, nil
}

// readFlags gives the flags their types. It does without cli.App, whose help templates
// make the linker keep every method of every library: a third of the binary.
func (l *commandLine) readFlags() (*cli.Context, error) {
	set := flag.NewFlagSet(l.verb.Name, flag.ContinueOnError)
	set.SetOutput(io.Discard)
	for _, definition := range l.verb.allFlags() {
		if err := definition.Apply(set); err != nil {
			return nil, err
		}
	}
	if err := set.Parse(l.flags); err != nil {
		return nil, fault.Usage.Errorf("%s", strings.Replace(err.Error(), "for flag -", "for flag --", 1))
	}
	return cli.NewContext(nil, set, nil), nil
}

// StringSlice returns the values of a repeatable flag as typed; urfave/cli would split and trim them.
func (c *Call) StringSlice(name string) (values []string) {
	for _, flag := range c.flags {
		if value, ok := strings.CutPrefix(flag, "--"+name+"="); ok {
			values = append(values, value)
		}
	}
	return values
}

func (l *commandLine) takeRest(words []string) {
	if _, runsCommand := l.verb.operandNames(); runsCommand {
		l.argv = words
	} else {
		l.operands = append(l.operands, words...)
	}
}

// operandNames returns the words of Args before any "--".
func (v *Verb) operandNames() (names []string, runsCommand bool) {
	before, _, runsCommand := strings.Cut(v.Args, "-- ")
	return strings.Fields(before), runsCommand
}

func (l *commandLine) checkOperands() error {
	names, runsCommand := l.verb.operandNames()
	if runsCommand && len(l.argv) == 0 {
		return fault.Usage.Errorf("%s needs a command after --", l.verb.Name)
	}
	variadic := false
	for i, name := range names {
		variadic = variadic || strings.Contains(name, "...") || strings.Contains(name, "…")
		if i >= len(l.operands) && !strings.HasPrefix(name, "[") {
			return fault.Usage.Errorf("%s needs %s", l.verb.Name, name)
		}
	}
	if !variadic && len(l.operands) > len(names) {
		return fault.Usage.Errorf("unexpected argument %q", l.operands[len(names)])
	}
	return nil
}

func unknownFlag(typed string, known []string) error {
	err := fault.Usage.Errorf("unknown flag %s", typed)
	if near := Closest(typed, known); near != "" {
		return err.WithHint("did you mean %s?", near)
	}
	return err
}

// mistypedVerb returns the verb that the first operand was probably meant to be.
func (p *Program) mistypedVerb(line *commandLine) string {
	if line.named || len(line.operands) == 0 || exists(line.operands[0]) {
		return ""
	}
	return Closest(line.operands[0], p.verbNames())
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
