package testkit

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Call is a system call, with the numbers of the trace's lines at which it began and ended.
type Call struct {
	Text       string
	Begin, End int
}

// Trace is the system calls of a program, in the order in which they began.
type Trace []Call

// ParseTrace reads the output of strace -f -y.
func ParseTrace(text string) (calls Trace) {
	unfinished := map[string]int{}
	for n, line := range strings.Split(text, "\n") {
		thread, text, _ := strings.Cut(line, " ")
		text = strings.TrimSpace(text)
		if strings.HasPrefix(text, "<... ") {
			resumed := &calls[unfinished[thread]]
			resumed.Text, resumed.End = resumed.Text+text, n
			continue
		}
		unfinished[thread] = len(calls)
		calls = append(calls, Call{text, n, n})
	}
	return calls
}

// WantFlush requires, wholly between two calls, a syncfs or the fsync of a descriptor that is printed with that text.
func (calls Trace) WantFlush(t testing.TB, descriptor string, after, before Call) {
	t.Helper()
	for _, c := range calls {
		if c.Begin > after.End && c.End < before.Begin &&
			(strings.HasPrefix(c.Text, "syncfs(") || strings.HasPrefix(c.Text, "fsync(") && strings.Contains(c.Text, descriptor)) {
			return
		}
	}
	t.Errorf("%s is not flushed between %s and %s", descriptor, after.Text, before.Text)
}

// WantEarlyDescriptors requires each syncfs to use a descriptor that was opened before the first
// call that matches firstWrite. A later one misses a failure that another process was told of.
func (calls Trace) WantEarlyDescriptors(t testing.TB, firstWrite string) {
	t.Helper()
	first := slices.IndexFunc(calls, func(c Call) bool {
		matched, _ := regexp.MatchString(firstWrite, c.Text)
		return matched
	})
	if first < 0 {
		t.Fatalf("no call matches %s", firstWrite)
	}
	opened := map[string]int{}
	for i, c := range calls {
		if _, descriptor, ok := strings.Cut(c.Text, "= "); ok && strings.HasPrefix(c.Text, "openat(") {
			opened[descriptor] = i
		}
		if arguments, ok := strings.CutPrefix(c.Text, "syncfs("); ok {
			descriptor, _, _ := strings.Cut(arguments, ">")
			if at, known := opened[descriptor+">"]; !known || at > first {
				t.Errorf("the descriptor of %s was not opened before %s", c.Text, calls[first].Text)
			}
		}
	}
}
