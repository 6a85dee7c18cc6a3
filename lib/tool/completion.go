package tool

import (
	"fmt"
	"strings"

	"bobr/lib/fault"
)

// completion returns a script that completes verbs and each verb's flags, and otherwise file names.
func (p *Program) completion(shell string) (string, error) {
	switch shell {
	case "bash":
		return p.bashCompletion(), nil
	case "zsh":
		return p.zshCompletion(), nil
	case "fish":
		return p.fishCompletion(), nil
	}
	return "", fault.Usage.Errorf("no completion for the shell %q", shell).WithHint("choose bash, zsh or fish")
}

// chooseFlags is shell code that sets $flags for the verb in $verb.
func (p *Program) chooseFlags() string {
	var b strings.Builder
	b.WriteString("\tcase $verb in\n")
	choice := func(pattern string, verb *Verb) {
		fmt.Fprintf(&b, "\t%s) flags='%s --help' ;;\n", pattern, strings.Join(flagNames(verb.allFlags()), " "))
	}
	for _, verb := range p.Verbs[1:] {
		choice(verb.Name, verb)
	}
	choice("*", p.Verbs[0])
	b.WriteString("\tesac\n")
	return b.String()
}

func (p *Program) bashCompletion() string {
	return fmt.Sprintf(`_%[1]s() {
	local word=${COMP_WORDS[COMP_CWORD]} verb=${COMP_WORDS[1]} flags
%[3]s	if [[ $word == -* ]]; then
		COMPREPLY=($(compgen -W "$flags" -- "$word"))
	elif ((COMP_CWORD == 1)); then
		COMPREPLY=($(compgen -W '%[4]s' -- "$word"))
	fi
}
complete -o default -F _%[1]s %[2]s
`, strings.ReplaceAll(p.Name, "-", "_"), p.Name, p.chooseFlags(), strings.Join(p.verbNames(), " "))
}

func (p *Program) zshCompletion() string {
	return fmt.Sprintf(`#compdef %s
	local verb=$words[2] flags
%s	if [[ $PREFIX == -* ]]; then
		compadd -- ${=flags}
	else
		((CURRENT == 2)) && compadd %s
		_files
	fi
`, p.Name, p.chooseFlags(), strings.Join(p.verbNames(), " "))
}

func (p *Program) fishCompletion() string {
	quote := strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace
	var b strings.Builder
	for i, verb := range p.Verbs {
		fmt.Fprintf(&b, "complete -c %s -n __fish_use_subcommand -a %s -d '%s'\n", p.Name, verb.Name, quote(verb.Summary))
		when := "__fish_seen_subcommand_from " + verb.Name
		if i == 0 {
			when = "not __fish_seen_subcommand_from " + strings.Join(p.verbNames()[1:], " ")
		}
		flags := verb.allFlags()
		for j, e := range flagEntries(flags) {
			fmt.Fprintf(&b, "complete -c %s -n '%s' -l %s -d '%s'\n", p.Name, when, flags[j].Names()[0], quote(e.text))
		}
	}
	return b.String()
}
