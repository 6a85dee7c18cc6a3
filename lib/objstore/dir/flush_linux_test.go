package dir

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"bobr/lib/objstore"
	"bobr/lib/testkit"
)

const tracedPuts = 40

// putAndAcknowledge is the traced program. It marks each return from Put with a system call.
func putAndAcknowledge(t *testing.T, root string) {
	s := New(root)
	put := func(i int) {
		if _, err := s.Put(t.Context(), fmt.Sprintf("top/d%d/k", i), objstore.Bytes(fmt.Sprint("body", i, ".")), createOnly); err != nil {
			t.Error(err)
		}
		_, _ = os.Stat(fmt.Sprint(root, "/acknowledged", i, "."))
	}
	put(0) // alone, and so flushed singly
	var writers sync.WaitGroup
	for i := 1; i < tracedPuts; i++ {
		writers.Go(func() { put(i) })
	}
	writers.Wait()
}

func TestContentIsFlushedBeforeItsNameAndTheNameBeforeTheReturn(t *testing.T) {
	if root := os.Getenv("BOBR_TEST_TRACED_ROOT"); root != "" {
		putAndAcknowledge(t, root)
		return
	}
	root, traceFile := t.TempDir(), filepath.Join(t.TempDir(), "trace")
	cmd := exec.Command(testkit.Program(t, "strace"), "-f", "-y", "-o", traceFile,
		"-e", "trace=openat,write,fsync,syncfs,linkat,mkdirat,newfstatat", os.Args[0], "-test.run", "^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "BOBR_TEST_TRACED_ROOT="+root)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	trace, err := os.ReadFile(traceFile)
	if err != nil {
		t.Fatal(err)
	}
	calls := testkit.ParseTrace(strings.ReplaceAll(string(trace), root, "ROOT"))
	find := func(pattern string, i int) testkit.Call {
		matches := regexp.MustCompile(fmt.Sprintf(pattern, i)).MatchString
		for _, c := range calls {
			if matches(c.Text) {
				return c
			}
		}
		t.Fatalf("no call matches "+pattern, i)
		return testkit.Call{}
	}
	calls.WantEarlyDescriptors(t, `^write.*"body`)
	for i := range tracedPuts {
		mkdir, write := find(`^mkdirat.*/d%d".* = 0$`, i), find(`^write.*"body%d\."`, i)
		link, acknowledge := find(`^linkat.*/d%d/k"`, i), find(`acknowledged%d\.`, i)
		dir := fmt.Sprint("<ROOT/top/d", i)
		calls.WantFlush(t, dir+"/", write, link)
		calls.WantFlush(t, dir+"/", link, acknowledge)
		calls.WantFlush(t, dir+">", link, acknowledge)
		calls.WantFlush(t, "<ROOT/top>", mkdir, acknowledge)
		calls.WantFlush(t, "<ROOT>", calls[0], acknowledge)
	}
}
