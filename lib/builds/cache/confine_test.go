package cache

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bobr/lib/builds/trace"
)

func TestConfinement(t *testing.T) {
	top := trace.RealPath(t.TempDir())
	t.Chdir(top)
	err := errors.Join(
		os.MkdirAll("work/sub", 0o755), os.MkdirAll("outside/dir", 0o755), os.WriteFile("outside/file", nil, 0o644), os.WriteFile("work/own", nil, 0o644),
		os.Symlink("../outside", "work/away"), os.Symlink("../outside/file", "work/pointer"), os.Symlink("sub", "work/near"),
		os.Link("outside/file", "work/twin"),
	)
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir("work")
	do := func(a action, path string) output { return output{action: a, path: path, mode: mode{literal, 0o644}} }
	write := func(path string) output { return do(writeFile, path) }
	outputs := func(all ...output) []output { return all }

	for _, c := range []struct {
		name, args string // the first argument says whether it is a compiler
		outputs    []output
		allowed    bool
	}{
		{"inside", "gen", outputs(write("a"), do(makeDir, "new"), write("new/a"), do(remove, "sub"), do(touch, "own"), output{action: printStdout}), true},
		{"inside, by a root or in full", "gen", outputs(write("\x00a/a"), write(top+"/work/b"), write("../work/c")), true},
		{"a link replaced or made", "gen", outputs(write("pointer"), do(makeSymlink, "python"), do(makeDir, "away"), write("away/a")), true},
		{"an argument", "cc -o ../outside/file -MF" + top + "/a.d -Wl,-Map=../map", outputs(write("../outside/file"), write(top+"/a.d"), write("../map")), true},
		{"an argument through a link", "cc -o away/a.o", outputs(write("../outside/a.o")), true},
		{"a named directory", "gen --out=../outside/dir/", outputs(write("../outside/dir/a")), true},

		{"above", "gen", outputs(write("../a")), false},
		{"absolute", "gen", outputs(write(top + "/outside/a")), false},
		{"above a root", "gen", outputs(write("\x00a/../a")), false},
		{"beside a root", "gen", outputs(write("\x00a-too/a")), false},
		{"an unknown root", "gen", outputs(write("\x00z/a")), false},
		{"dots after a link", "gen", outputs(write("away/../a")), false},
		{"through a link", "gen", outputs(write("away/a")), false},
		{"through its own link", "gen", outputs(do(makeSymlink, "link"), write("link/a")), false},
		{"through a link that it redirects", "gen", outputs(do(makeSymlink, "sub"), write("near/a")), false},
		{"through a link under another name", "gen", outputs(do(makeSymlink, top+"/work/sub"), write("sub/deep/a")), false},
		{"a removal", "gen", outputs(do(remove, "../outside/file")), false},
		{"the working directory", "gen . ../work", outputs(do(remove, "../work")), false},
		{"the mode behind a link", "gen", outputs(do(setMode, "pointer")), false},
		{"the mode behind its own link", "gen", outputs(do(makeSymlink, "link"), do(setMode, "link")), false},
		{"the mode of a hard link", "gen", outputs(do(setMode, "twin")), false},
		{"a set-id file", "gen", outputs(output{action: writeFile, path: "a", mode: mode{literal, 0o4755}}), false},
		{"the target of an argument", "gen pointer away", outputs(write("../outside/file")), false},
		{"a named directory itself", "gen ../outside", outputs(do(remove, "../outside")), false},
		{"a directory around this one", "tr / ..", outputs(write("../outside/a")), false},
		{"a directory that is searched", "cc -I../outside", outputs(write("../outside/a.h")), false},
		{"a device", "cc -o /dev/null", outputs(write("/dev/null")), false},
	} {
		j := &job{ctx: context.Background(), args: strings.Fields(c.args), place: place{dir: filepath.Join(top, "work")}}
		j.place.addRoot(j.place.dir, false)
		if j.args[0] == "cc" {
			j.tool = &tool{kind: compiler}
		}
		if forbidden := j.firstForbidden(c.outputs); (forbidden == "") != c.allowed {
			t.Errorf("%s: the forbidden path is %q", c.name, forbidden)
		}
	}
}
