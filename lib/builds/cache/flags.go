package cache

import (
	"os"
	"path/filepath"
	"strings"

	"bobr/lib/builds/trace"
)

// toolFlags is what a known tool's arguments say about caching it.
type toolFlags struct {
	obstacle *trace.Obstacle

	debug        bool // the working directory goes into the result, through the prefix maps
	unmapped     bool // it goes there whatever the maps, perhaps in a form that no search finds
	native       bool // the result depends on the processor
	textToStdout bool // stdout is a result, and no message
	clockMacros  byte

	maps         []prefixMap
	output       string
	dependencies string
	probes       []string // configure's test programs
}

// prefixMap is one -f…-prefix-map=DIR=NEW.
type prefixMap struct {
	dir          string
	debug, macro bool
}

// varyingFlags print times, memory use or the names of temporary files, or make up an identifier.
var varyingFlags = []string{
	"-v", "--verbose", "-###", "-Q", "-time*", "-ftime-report*", "-ftime-trace*", "-fmem-report*", "-fpre-ipa-mem-report", "-fpost-ipa-mem-report",
	"-fproc-stat-report*", "-print-stats", "--stats", "--statistics", "--time-trace*", "--build-id=uuid",
}

// unmappedFlags put paths into the result that no prefix map changes. Intermediate code and
// optimization records are compressed or bit-packed, so searching the result would miss them.
var unmappedFlags = []string{
	"--coverage", "-coverage", "-ftest-coverage", "-fcoverage-mapping", "-fbranch-probabilities", "-fprofile-*", "-fauto-profile*",
	"-fdiagnostics-absolute-paths", "-flto", "-flto=*", "-emit-llvm", "-fembed-bitcode*", "-fsave-optimization-record*", "-grecord-command-line",
}

func (t *tool) readFlags(args []string) (f toolFlags) {
	args = expandResponseFiles(args, map[string]bool{})
	for i, arg := range args {
		if strings.Contains(arg, "/dev/stdout") || strings.Contains(arg, "/dev/stderr") || strings.Contains(arg, "/dev/fd/") {
			f.obstacle = &trace.Obstacle{Reason: trace.Descriptor, Detail: arg}
		}
		if i > 0 && args[i-1] == "-o" {
			f.output = arg
		}
		if i > 0 && args[i-1] == "-MF" {
			f.dependencies = arg
		}
		if t.overwrites() {
			f.readFlag(arg)
		}
	}
	f.textToStdout = f.textToStdout || f.output == "-"
	if t.kind != compiler {
		f.debug = false
	}
	return f
}

func (f *toolFlags) readFlag(arg string) {
	if !strings.HasPrefix(arg, "-") {
		if strings.HasPrefix(filepath.Base(arg), "conftest.") {
			f.probes = append(f.probes, arg)
		}
		return
	}
	f.clockMacros |= clockMacrosIn([]byte(arg))
	option, value, _ := strings.Cut(arg, "=")
	switch {
	case matchesAny(varyingFlags, arg):
		f.obstacle = &trace.Obstacle{Reason: VaryingOutput, Detail: arg}
	case strings.HasPrefix(arg, "-Wl,"), strings.HasPrefix(arg, "-Wa,"):
		for _, passed := range strings.Split(arg, ",")[1:] {
			if passed != "-v" && passed != "--verbose" { // the linker's are the same every time
				f.readFlag(passed)
			}
		}
	case strings.HasPrefix(option, "-m") && strings.HasPrefix(value, "native"):
		f.native = true
	case option == "-ffile-prefix-map", option == "-fdebug-prefix-map", option == "-fmacro-prefix-map":
		dir, _, _ := strings.Cut(value, "=")
		f.maps = append(f.maps, prefixMap{dir, option != "-fmacro-prefix-map", option != "-fdebug-prefix-map"})
	case matchesAny(unmappedFlags, arg):
		f.unmapped = true
	case arg == "-g0":
	case strings.HasPrefix(arg, "-g"), strings.HasPrefix(arg, "--gdwarf"), strings.HasPrefix(arg, "--gstabs"), arg == "--gen-debug",
		arg == "--debug", arg == "-fworking-directory":
		f.debug = true
	case arg == "-E", arg == "-M", arg == "-MM", arg == "-o-":
		f.textToStdout = true
	}
}

// expandResponseFiles puts the words of each @FILE in its place, roughly and once: they are only searched for flags.
func expandResponseFiles(args []string, seen map[string]bool) (expanded []string) {
	for _, arg := range args {
		path, isResponseFile := strings.CutPrefix(arg, "@")
		if !isResponseFile || seen[path] {
			expanded = append(expanded, arg)
			continue
		}
		seen[path] = true
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() { // a pipe is the tool's to read
			text, _ := os.ReadFile(path)
			words := strings.Fields(strings.NewReplacer(`"`, "", "'", "", `\`, "").Replace(string(text)))
			expanded = append(expanded, expandResponseFiles(words, seen)...)
		}
	}
	return expanded
}
