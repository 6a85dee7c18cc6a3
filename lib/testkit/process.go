package testkit

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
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
	for deadline := time.Now().Add(2 * time.Minute); CountProcesses(argv...) != want; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d processes run %q, want %d", CountProcesses(argv...), argv, want)
		}
	}
}
