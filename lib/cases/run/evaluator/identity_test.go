package evaluator

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func inProject(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"score.py", "my prompt.txt", "table.csv", "calls", "run.log", "sub/inner.sh", "tools/mine"} {
		write(t, name, "#text")
	}
	write(t, "empty", "")
	dir, _ := filepath.Abs("tools")
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	t.Setenv("HERE", filepath.Dir(dir))
}

func write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
}

func TestWhichFilesAFingerprintCovers(t *testing.T) {
	inProject(t)
	for _, c := range []struct {
		argv []string
		want string
	}{
		{[]string{"sh", "score.py", "--data=table.csv", "absent", "sub", "/dev/null", "empty", "run.log"}, "score.py|table.csv"},
		{[]string{"mine", "my prompt.txt"}, "mine|my prompt.txt"},
		{[]string{"sh", "-c", "mine"}, "mine"},
		{[]string{"sh", "-c", `tee -a calls | X=1 ./score.py --file 'my prompt.txt'<table.csv 2>>calls`}, "./score.py|my prompt.txt|table.csv"},
		{[]string{"sh", "-c", `cd sub && exec sh inner.sh; cat "$HERE/table.csv" >| absent`}, "$HERE/table.csv|inner.sh"},
		{[]string{"sh", "-c", `x=$({ cat '--prompt-file=my prompt.txt'; } | sed -f my\ prompt.txt) "unended`}, "my prompt.txt"},
	} {
		if got := strings.Join(slices.Sorted(maps.Keys(Identify(c.argv).Fingerprint.Files)), "|"); got != c.want {
			t.Errorf("%q covers %s, want %s", c.argv, got, c.want)
		}
	}
}

func TestAChangeToAScriptOrPromptIsAnEditAndAnyOtherIsTheCommandsOwn(t *testing.T) {
	inProject(t)
	id := Identify([]string{"sh", "score.py", "--system", "table.csv", "calls"})
	write(t, "calls", "#text and more")
	if err := os.Remove("score.py"); err != nil {
		t.Fatal(err)
	}
	write(t, "score.py", "#text")
	if edited, written := id.Edited(), id.Written(); edited != "" || !slices.Equal(written, []string{"calls"}) {
		t.Errorf("edited %q, written %q", edited, written)
	}
	write(t, "table.csv", "#other")
	if edited, written := id.Edited(), id.Written(); edited != "table.csv" || written != nil {
		t.Errorf("edited %q, written %q", edited, written)
	}
}

// Splitting invents no text, and leaves no command or word empty.
func FuzzShellCommands(f *testing.F) {
	f.Add(`a 'b c' "d\"" > e | (f; g) \`)
	f.Fuzz(func(t *testing.T, text string) {
		size := 0
		for _, words := range shellCommands(text) {
			if len(words) == 0 || slices.Contains(words, "") {
				t.Fatalf("got %q", words)
			}
			size += len(strings.Join(words, ""))
		}
		if size > len(text) {
			t.Fatalf("%d bytes of words", size)
		}
	})
}
