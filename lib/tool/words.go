package tool

import (
	"os"
	"slices"
	"strings"

	"bobr/lib/fault"
)

// commandLine is the words of an invocation, sorted by role. urfave/cli takes no flag after an
// operand, none before the verb, no -j4 and no operands for a default verb. So the words are
// put in the order that it wants, and it parses them then.
type commandLine struct {
	verb       *Verb
	named      bool     // the verb was typed, not defaulted
	flags      []string // "--name" or "--name=value"
	unreadable bool     // the last of flags is unknown or lacks its value, and the words after it were not sorted
	about      string   // the first of aboutFlags that was given, in the same form
	operands   []string
	argv       []string
}

// sortWords finds the verb, which is the first operand if that names one.
func (p *Program) sortWords(words []string) *commandLine {
	if p.asksForHelp(words) {
		words = append(slices.Clone(words[1:]), "--help")
	}
	for _, verb := range p.Verbs {
		at := slices.Index(words, verb.Name)
		if at < 0 || slices.Contains(words[:at], "--") {
			continue
		}
		if before := verb.sortWords(words[:at]); before.unreadable || len(before.operands)+len(before.argv) > 0 {
			continue
		}
		line := verb.sortWords(slices.Delete(slices.Clone(words), at, at+1))
		line.named = true
		return line
	}
	return p.Verbs[0].sortWords(words)
}

// asksForHelp recognises "help" and "help VERB", unless a file has that name.
func (p *Program) asksForHelp(words []string) bool {
	if len(words) == 0 || words[0] != "help" || exists("help") {
		return false
	}
	return len(words) == 1 || len(words) == 2 && slices.Contains(p.verbNames(), words[1])
}

func (v *Verb) sortWords(words []string) *commandLine {
	line := &commandLine{verb: v}
	about := aboutFlags()
	known := slices.Concat(v.allFlags(), about)
	for i := 0; i < len(words); i++ {
		word := words[i]
		isFlag := len(word) > 1 && word[0] == '-'
		switch {
		case word == "--":
			line.takeRest(words[i+1:])
			return line
		case !isFlag && v.Args == commandOnly:
			line.takeRest(words[i:])
			return line
		case !isFlag:
			line.operands = append(line.operands, word)
			continue
		}

		typed, value, hasValue := strings.Cut(word, "=")
		flag := findFlag(known, strings.TrimPrefix(typed[1:], "-"))
		if flag == nil && takesValue(findFlag(known, word[1:2])) { // -j4
			flag, value, hasValue = findFlag(known, word[1:2]), word[2:], true
		}
		if takesValue(flag) && !hasValue && i+1 < len(words) {
			i++
			value, hasValue = words[i], true
		}
		if flag == nil || takesValue(flag) && !hasValue {
			line.flags, line.unreadable = append(line.flags, typed), true
			return line
		}

		spelled := "--" + flag.Names()[0]
		if hasValue {
			spelled += "=" + value
		}
		if !slices.Contains(about, flag) {
			line.flags = append(line.flags, spelled)
		} else if line.about == "" {
			line.about = spelled
		}
	}
	return line
}

func (l *commandLine) takeRest(words []string) {
	if _, runsCommand := l.verb.operandNames(); runsCommand {
		l.argv = words
	} else {
		l.operands = append(l.operands, words...)
	}
}

// arguments is the line as urfave/cli wants it. The operands need no parsing, and are left out.
func (p *Program) arguments(line *commandLine) []string {
	switch {
	case line.about == "" || line.unreadable:
		return slices.Concat([]string{p.Name, line.verb.Name}, line.flags)
	case line.about == "--help" && (line.named || len(p.Verbs) == 1):
		return []string{p.Name, line.verb.Name, line.about}
	}
	return []string{p.Name, line.about}
}

// commandOnly is the Args of a verb that is put in front of a command, as env and nice are.
const commandOnly = "CMD..."

// operandNames returns the words of Args before any command.
func (v *Verb) operandNames() (names []string, runsCommand bool) {
	if v.Args == commandOnly {
		return nil, true
	}
	before, _, runsCommand := strings.Cut(v.Args, "-- ")
	return strings.Fields(before), runsCommand
}

func (p *Program) checkOperands(line *commandLine) error {
	names, runsCommand := line.verb.operandNames()
	switch {
	case !line.named && len(names) == 0 && len(line.operands) > 0 && len(p.Verbs) > 1:
		return fault.Usage.Errorf("unknown verb %q", line.operands[0]).WithHint("the verbs are %s", strings.Join(p.verbNames(), ", "))
	case line.verb.Args == commandOnly && len(line.argv) == 0:
		return fault.Usage.Errorf("%s needs a command", line.verb.Name)
	case runsCommand && len(line.argv) == 0:
		return fault.Usage.Errorf("%s needs a command after --", line.verb.Name)
	}
	variadic := false
	for i, name := range names {
		variadic = variadic || strings.Contains(name, "...")
		if i >= len(line.operands) && !strings.HasPrefix(name, "[") {
			return fault.Usage.Errorf("%s needs %s", line.verb.Name, name)
		}
	}
	if !variadic && len(line.operands) > len(names) {
		return fault.Usage.Errorf("unexpected argument %q", line.operands[len(names)])
	}
	return nil
}

func (p *Program) verbNames() []string {
	names := make([]string, len(p.Verbs))
	for i, verb := range p.Verbs {
		names[i] = verb.Name
	}
	return names
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
