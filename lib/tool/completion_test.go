package tool_test

import (
	"slices"
	"strings"
	"testing"

	"bobr/lib/testkit"
)

// Each script prints what its shell offers for the line in $1.
var askShell = map[string]string{
	// Readline itself would add file names when nothing is offered.
	"bash": `sample --completion bash > .script; bash --norc -c '. ./.script; COMP_LINE=$1 COMP_POINT=${#1}; word=${1##*[ =]}
		_sample sample "$word"; ((${#COMPREPLY[@]})) && printf "%s\n" "${COMPREPLY[@]}" || compgen -f -- "$word" || true' bash "$1"`,
	"fish": `sample --completion fish > .script; fish --no-config -c 'source .script; complete -C $argv[1]' "$1" | cut -f 1 | sed 's/.*=//'`,
	// zsh completes only on a terminal, so it gets one, and a key that inserts all matches.
	"zsh": `mkdir .functions; sample --completion zsh > .functions/_sample; cat > .zshrc <<'END'
fpath=($PWD/.functions $fpath); autoload compinit; compinit -u -D
all() { _main_complete; compstate[insert]=all; compstate[list]= }; zle -C all complete-word all
finish() { local before=${BUFFER%${BUFFER##*[ =]}} typed=$BUFFER; zle all; [[ $BUFFER == $typed ]] || print -l -- ${${(z)${BUFFER#$before}}#*=} > .found; BUFFER=exit; zle accept-line }
zle -N finish; zle-line-init() { LBUFFER=$LINE; zle -U '@' }; zle -N zle-line-init; bindkey @ finish
END
		: > .found
		LINE=$1 ZDOTDIR=$PWD TERM=vt100 zsh -fc 'zmodload zsh/zpty; zpty shell zsh -di; while zpty -r shell line; do :; done'; cat .found`,
}

func TestShellsCompleteVerbsFlagsAndFiles(t *testing.T) {
	for shell, script := range askShell {
		for line, want := range map[string]string{
			"sample f":                 "fail flood fruit.txt",
			"sample --table -s 1 l":    "linger",
			"sample --tag f":           "fruit.txt",
			"sample --tag=f":           "fruit.txt",
			"sample echo f":            "fruit.txt",
			"sample --s":               "--size --stats",
			"sample -q fail --s":       "--stats",
			"sample echo fail --s":     "--size --stats",
			"sample --ve":              "--verbose --version",
			"sample --completion z":    "zsh",
			"sample start -- ls --sta": "",
		} {
			t.Run(shell+"/"+line, func(t *testing.T) {
				t.Parallel()
				testkit.Program(t, shell)
				sh := testkit.NewShell(t, "bobr-hash") // TestMain has put sample on PATH
				sh.Env = append(sh.Env, "GORACE=atexit_sleep_ms=0")
				got := strings.Fields(sh.Run("touch fruit.txt\n"+script, line))
				got = slices.DeleteFunc(got, func(offer string) bool { // fish also offers what only contains the word
					return !strings.HasPrefix(offer, line[strings.LastIndexAny(line, " =")+1:])
				})
				slices.Sort(got)
				if strings.Join(got, " ") != want {
					t.Errorf("got %q, want %q", got, want)
				}
			})
		}
	}
}
