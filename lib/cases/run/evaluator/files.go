package evaluator

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

// namedFile is a regular file that a command line names.
type namedFile struct {
	name, path string
	input      bool // it is plainly a program or a prompt, so the command does not write it
}

var (
	systemDirs = []string{
		"/bin/", "/sbin/", "/lib/", "/usr/bin/", "/usr/sbin/", "/usr/lib/", "/usr/lib64/", "/usr/libexec/",
		"/nix/store/", "/opt/homebrew/", "/System/", "/dev/", "/proc/", "/sys/",
	}
	inputExtensions = []string{".awk", ".j2", ".jinja", ".jq", ".js", ".lua", ".mjs", ".pl", ".py", ".r", ".rb", ".sed", ".sh", ".tmpl", ".ts"}
	promptWords     = []string{"prompt", "system", "rubric", "template", "instruction"}
)

// finder collects the files of one command line.
type finder struct {
	files []namedFile
	dir   string // where a shell's cd has led
}

// filesOf finds the files that the arguments name: whole, after a "=", or as a word of a shell command.
func filesOf(argv []string) []namedFile {
	var f finder
	f.addProgram(argv[0])
	for i, arg := range argv[1:] {
		f.addArgument(argv[i], arg)
		if strings.ContainsAny(arg, " \t\n|;&<>") || argv[i] == "-c" {
			f.addShellText(arg)
		}
	}
	return f.files
}

func (f *finder) addShellText(text string) {
	defer func() { f.dir = "" }()
	for _, words := range shellCommands(text) {
		for len(words) > 1 && (strings.Contains(words[0], "=") || slices.Contains(shellPrefixes, words[0])) {
			f.addArgument("", words[0])
			words = words[1:]
		}
		switch {
		case words[0] == "tee":
		case words[0] == "cd" && len(words) == 2:
			f.dir = f.pathOf(words[1])
		default:
			f.addProgram(words[0])
			for i, word := range words[1:] {
				f.addArgument(words[i], word)
			}
		}
	}
}

func (f *finder) pathOf(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		name = "$HOME/" + rest
	}
	if _, err := os.Lstat(filepath.Join(f.dir, name)); err != nil {
		name = os.ExpandEnv(name)
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(f.dir, name)
}

func (f *finder) addProgram(name string) {
	if strings.Contains(name, "/") {
		f.add(name, f.pathOf(name), true)
	} else if path, err := exec.LookPath(name); err == nil {
		f.add(name, path, true)
	}
}

func (f *finder) addArgument(previous, arg string) {
	if !strings.HasPrefix(previous, "-") {
		previous = ""
	}
	f.add(arg, f.pathOf(arg), namesInput(previous, arg))
	if flag, value, paired := strings.Cut(arg, "="); paired {
		f.add(value, f.pathOf(value), namesInput(flag, value))
	}
}

// namesInput judges by a file's name, and by the flag before it.
func namesInput(flag, name string) bool {
	extension := strings.ToLower(filepath.Ext(name))
	words := strings.ToLower(flag + " " + filepath.Base(name))
	isPrompt := slices.ContainsFunc(promptWords, func(word string) bool { return strings.Contains(words, word) })
	return slices.Contains(inputExtensions, extension) || isPrompt && extension != ".jsonl"
}

func (f *finder) add(name, path string, input bool) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || filepath.Ext(path) == ".log" || !utf8.ValidString(name) {
		return
	}
	head := headOf(path)
	script, binary := bytes.HasPrefix(head, []byte("#!")), bytes.HasPrefix(head, []byte("\x7fELF"))
	if !isSystem(path, script) && !slices.ContainsFunc(f.files, func(other namedFile) bool { return other.name == name }) {
		f.files = append(f.files, namedFile{name, path, input || script || binary})
	}
}

func headOf(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 4)) // a file that cannot be read is left out later
	return head
}

// isSystem reports whether a file is part of the system or of bobr, which may differ from one worker to the next.
func isSystem(path string, script bool) bool {
	if slices.Contains([]string{"bobr", "bobr-ask", "bobr-score"}, filepath.Base(path)) {
		return true
	}
	path, _ = filepath.Abs(path)
	target, _ := filepath.EvalSymlinks(path)
	if strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/dev/std") || strings.HasPrefix(target, "/usr/local/") && isProgram(target) && !script {
		return true
	}
	inSystemDir := slices.ContainsFunc(systemDirs, func(dir string) bool { return strings.HasPrefix(target, dir) })
	return inSystemDir && !strings.HasPrefix(target, "/dev/shm/")
}

func isProgram(path string) bool { return filepath.Base(filepath.Dir(path)) == "bin" }
