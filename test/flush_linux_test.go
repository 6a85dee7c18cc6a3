package test_test

import (
	"path"
	"regexp"
	"strings"
	"testing"

	"bobr/lib/testkit"
)

// flushInput makes $1 files in tree, and a request for as many objects and their bundle.
const flushInput = `mkdir tree; inputs=
	{
		echo 'goals: [all]'; echo 'nodes:'
		for i in $(seq "$1"); do
			echo $i > tree/$i; inputs="$inputs n$i: n$i,"
			echo "  n$i: {tag: Tree, config: {tree: {entries: [{type: file, path: f, text: t$i, executable: false}]}}}"
		done
		echo "  all: {tag: Bundle, inputs: {$inputs}}"
	} > bobr.yaml
	bobr-hash pin bobr.yaml > request.json`

// The system calls show that each piece of content is flushed before its name, that name before
// any link to it, and both before the answer: in a small group, and in one flushed by syncfs.
func TestFlushesComeBeforeNamesLinksAndTheAnswer(t *testing.T) {
	testkit.Program(t, "strace")
	for name, c := range map[string]struct{ prepare, command string }{
		"add":            {":", "bobr-store add tree --name it"},
		"add an fs-tree": {":", "bobr-store add --fs-tree tree --name it"},
		"realize":        {":", "bobr-realize request.json --quiet"},
		"exec":           {":", "setarch --uname-2.6 bobr-realize exec --in tree --out out -- cp -R tree out"}, // as a Command node
		"import":         {"bobr-store add --store other --fs-tree tree; bobr-realize --store other request.json", "bobr-import --from other --all --mappings"},
	} {
		for _, size := range []string{"3", "100"} {
			t.Run(name+" "+size, func(t *testing.T) {
				t.Parallel()
				sh := testkit.NewShell(t)
				sh.Run(flushInput+"\n"+c.prepare, size)
				sh.Run("strace -fy -s 100 -o trace -e trace=openat,write,fsync,syncfs,renameat,renameat2,linkat,symlinkat " + c.command + " > answer")
				calls := testkit.ParseTrace(sh.Run("cat trace"))
				checkFlushes(t, calls)
				if name != "exec" { // which stages twice: in the store, then beside its output
					calls.WantEarlyDescriptors(t, `^write\(\d+<[^>]*/store/\.tmp~`)
				}
			})
		}
	}
}

func checkFlushes(t *testing.T, calls testkit.Trace) {
	var (
		writing = regexp.MustCompile(`^write\(\d+<([^>]*)>`)
		naming  = regexp.MustCompile(`^rename.*?"(.*?)".*"(.*/store/(objects|fs-files|object-records)/.*?)"`)
		linking = regexp.MustCompile(`^(?:sym)?linkat.*?"(.*?)".*"(.*/store/(?:builds|reuses|object-refs|kept|kept-names)/.*?)"`)

		writes  = map[string]testkit.Call{} // the last to each path
		entries = map[string]testkit.Call{} // names and links, by path
		objects = map[string]string{}       // the path of the object that a link or its text leads to
		links   int
	)
	for _, c := range calls {
		if m := writing.FindStringSubmatch(c.Text); m != nil {
			writes[m[1]] = c
		} else if m := naming.FindStringSubmatch(c.Text); m != nil && strings.HasSuffix(c.Text, "= 0") {
			calls.WantFlush(t, "<"+m[1]+">", calls[0], c)
			for file, write := range writes {
				if file == m[1] || strings.HasPrefix(file, m[1]+"/") {
					calls.WantFlush(t, "<"+file+">", write, c)
				}
			}
			entries[m[2]], objects["../"+m[3]+"/"+path.Base(m[2])] = c, m[2]
		} else if m := linking.FindStringSubmatch(c.Text); m != nil {
			object, named := objects[m[1]]
			if !named {
				t.Fatalf("%s comes before the name of its object", c.Text)
			}
			calls.WantFlush(t, "<"+path.Dir(object)+">", entries[object], c)
			entries[m[2]], objects[m[2]] = c, object
			links++
		}
	}
	var answer testkit.Call
	for file, write := range writes {
		if path.Base(file) == "answer" {
			answer = write
		}
	}
	if links == 0 || answer.Text == "" {
		t.Fatalf("the trace has %d links, and the answer %q", links, answer.Text)
	}
	for entry, made := range entries {
		calls.WantFlush(t, "<"+path.Dir(entry)+">", made, answer)
	}
}

func TestCheckoutOpensItsFileSystemBeforeItWrites(t *testing.T) {
	testkit.Program(t, "strace")
	sh := testkit.NewShell(t)
	sh.Run(flushInput+"\nbobr-store add tree --name it", "100")
	sh.Run("strace -fy -s 100 -o trace -e trace=openat,write,syncfs bobr-store checkout it --to copy")
	testkit.ParseTrace(sh.Run("cat trace")).WantEarlyDescriptors(t, `^write\(\d+<[^>]*/\.tmp~`)
}

// Like FUSE, ramfs is not among the file systems whose syncfs is trusted.
func TestEachFileIsFlushedWhereSyncfsProvesNothing(t *testing.T) {
	testkit.Program(t, "strace")
	sh := testkit.NewShell(t)
	testkit.MountNamespace(t, "--map-root-user")
	sh.Run(flushInput, "100")
	sh.Run(`mkdir store; unshare --map-root-user --mount sh -euc "$1"`, `mount -t ramfs none store
		strace -fy -s 100 -o trace -e trace=write,fsync,syncfs,renameat,renameat2,linkat,symlinkat bobr-store add --store store tree > answer`)
	trace := sh.Run("cat trace")
	if strings.Contains(trace, "syncfs(") {
		t.Error("syncfs was used")
	}
	checkFlushes(t, testkit.ParseTrace(trace))
}
