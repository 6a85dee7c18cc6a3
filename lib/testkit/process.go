package testkit

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// CountProcesses counts the Linux processes whose arguments are exactly argv.
func CountProcesses(argv ...string) (n int) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline") // the pattern is well formed
	for _, file := range files {
		if line, err := os.ReadFile(file); err == nil && string(line) == strings.Join(argv, "\x00")+"\x00" {
			n++
		}
	}
	return n
}

// AwaitProcesses waits until CountProcesses gives want.
func AwaitProcesses(t testing.TB, want int, argv ...string) {
	t.Helper()
	Await(t, fmt.Sprintf("%d processes that run %q", want, argv), func() bool { return CountProcesses(argv...) == want })
}
