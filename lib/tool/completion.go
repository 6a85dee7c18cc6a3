package tool

import (
	"fmt"
	"slices"
	"strings"

	"bobr/lib/fault"
)

// completeFlag, as the first word, asks what may complete the last of the words after it.
// The scripts call it, so that all three shells read a line as the program will.
const completeFlag = "--complete"

// completions has a line for each verb, flag or value that starts with the last
// word, with its description after a tab. File names are left to the shell.
func (p *Program) completions(words []string) string {
	if len(words) == 0 {
		return ""
	}
	var b strings.Builder
	before, word := words[:len(words)-1], words[len(words)-1]
	for _, e := range p.mayFollow(before, strings.HasPrefix(word, "-")) {
		if strings.HasPrefix(e.term, word) {
			fmt.Fprintf(&b, "%s\t%s\n", e.term, e.text)
		}
	}
	return b.String()
}

// entry is a verb or a flag, with what it does.
type entry struct{ term, text string }

func (p *Program) mayFollow(before []string, flag bool) (entries []entry) {
	line := p.sortWords(before)
	switch {
	case slices.Contains(before, "--"), line.argv != nil:
	case line.unreadable && before[len(before)-1] == "--completion":
		return []entry{{"bash", "the script for bash"}, {"zsh", "the script for zsh"}, {"fish", "the script for fish"}}
	case line.unreadable:
	case flag:
		for _, flag := range slices.Concat(line.verb.allFlags(), aboutFlags()) {
			entries = append(entries, entry{dashed(flag.Names()[0]), flagText(flag)})
		}
	case !line.named && len(line.operands) == 0 && len(p.Verbs) > 1:
		for _, verb := range p.Verbs {
			entries = append(entries, entry{verb.Name, verb.Summary})
		}
	}
	return entries
}

// completionScript works both from the shell's directory of completions and when sourced.
func (p *Program) completionScript(shell string) (string, error) {
	script, known := map[string]string{"bash": bashScript, "zsh": zshScript, "fish": fishScript}[shell]
	if !known {
		return "", fault.Usage.Errorf("no completion for the shell %q", shell).WithHint("choose bash, zsh or fish")
	}
	return strings.ReplaceAll(script, "PROGRAM", p.Name), nil
}

// COMP_WORDS is split at = and : too, so the line is split anew.
const bashScript = `_PROGRAM() {
	local line=${COMP_LINE:0:COMP_POINT} words found
	read -a words <<<"${line}."
	words[${#words[@]} - 1]=${words[${#words[@]} - 1]%.}
	COMPREPLY=()
	while IFS=$'\t' read -r found _; do
		COMPREPLY+=("$found")
	done < <("${1/#\~\//$HOME/}" --complete "${words[@]:1}" 2>/dev/null)
	if [[ ${#COMPREPLY[@]} -gt 0 && $2 == [^-]* ]]; then # a file may start like a verb
		compopt -o filenames 2>/dev/null
		while IFS= read -r found; do
			COMPREPLY+=("$found")
		done < <(compgen -f -- "$2")
	fi
}
complete -o default -F _PROGRAM PROGRAM
`

const zshScript = `#compdef PROGRAM
_PROGRAM() {
	local -a found=(${(f)"$(${(Q)~words[1]} --complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
	found=(${found/$'\t'/:})
	_describe 'verb or flag' found
	if compset -P 1 '--*=' || [[ $PREFIX != -* ]]; then
		_files
	fi
	((compstate[nmatches]))
}
if [[ $funcstack[1] == _PROGRAM ]]; then
	_PROGRAM "$@"
else
	compdef _PROGRAM PROGRAM
fi
`

const fishScript = `function __PROGRAM_complete
	set -l words (commandline -opc)
	set -l word (commandline -ct)
	set -l program (string replace -r '^~/' "$HOME/" -- $words[1])
	set -e words[1]
	command -q $program; and $program --complete $words "$word" 2>/dev/null
end
complete -c PROGRAM -a '(__PROGRAM_complete)'
`
