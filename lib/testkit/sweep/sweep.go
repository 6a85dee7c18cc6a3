// Package sweep breaks a command at each of its file-system steps in turn. The
// real binary runs unchanged: a seccomp filter hands its system calls to the test.
package sweep

import (
	"fmt"
	"math/rand/v2"
	"syscall"
	"testing"

	"bobr/lib/testkit"
)

// Fault is what happens in place of a step: an error, or Kill.
type Fault = syscall.Errno

// Kill ends the process that was about to take the step.
const Kill Fault = 0

// sampleSize is how many points are tried unless testkit.Soak.
const sampleSize = 12

// Run counts the steps of script, then runs it once for each step with each of
// EIO, ENOSPC and Kill there, or for a seeded sample of those. Every run gets a
// new shell from prepare, and is followed by check. A step is a system call that
// creates, writes, closes, flushes, renames, removes or changes a file.
func Run(t *testing.T, prepare func(*testing.T) *testkit.Shell, script string, check func(*testing.T, *testkit.Shell, testkit.Result)) {
	t.Helper()
	result, steps := try(prepare(t), script, -1, Kill)
	if result.Code != 0 || steps == 0 {
		t.Fatalf("undisturbed, %q took %d steps and ended with %+v", script, steps, result)
	}
	faults := []Fault{syscall.EIO, syscall.ENOSPC, Kill}
	points := rand.New(rand.NewPCG(1, uint64(steps))).Perm(steps * len(faults))
	if !testkit.Soak() {
		points = points[:min(sampleSize, len(points))]
	}
	t.Logf("%d fault points of %d", len(points), steps*len(faults))
	for _, point := range points {
		step, fault := point/len(faults), faults[point%len(faults)]
		t.Run(fmt.Sprintf("step %d errno %d", step, fault), func(t *testing.T) {
			sh := prepare(t)
			result, _ := try(sh, script, step, fault)
			check(t, sh, result)
		})
	}
}

// Undisturbed runs script under the filter, with no fault.
func Undisturbed(sh *testkit.Shell, script string) testkit.Result {
	result, _ := try(sh, script, -1, Kill)
	return result
}
