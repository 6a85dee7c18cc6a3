package examples

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"bobr/lib/cases/casetest"
	"bobr/lib/testkit"
	"bobr/lib/testkit/chat"
)

// descendants lists a process and all below it.
func descendants(pid int) []int {
	all := []int{pid}
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, thread := range threads {
		children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%s/children", pid, thread.Name()))
		for child := range strings.FieldsSeq(string(children)) {
			id, _ := strconv.Atoi(child)
			all = append(all, descendants(id)...)
		}
	}
	return all
}

// A pre-empted worker gets SIGTERM, its calls in flight are answered except for one, and then SIGKILL ends it
// and its machine is lost. Another machine must pay for no answer a second time.
func TestPreemptionLosesNoResultThatWasPaidFor(t *testing.T) {
	const cases, answeredAtOnce = 250, 20
	for scheduler, signalsAll := range map[string]bool{"Kubernetes signals the first process": false, "Slurm signals every process": true} {
		t.Run(scheduler, func(t *testing.T) {
			t.Parallel()
			terminated := make(chan struct{})
			server := chat.New(t, chat.Config{Script: func(call chat.Call, response *chat.Response) {
				response.Hang = call.Number == answeredAtOnce+1
				if call.Number > answeredAtOnce {
					select {
					case <-terminated:
					case <-call.Gone:
					}
				}
			}})
			env := casetest.Servers(t)
			machine := func() *testkit.Shell {
				shell := env.Shell("bobr-ingest", "bobr-runplan", "bobr-ask", "bobr-score")
				shell.Env = append(append(shell.Env, server.Env()...), "TMPDIR="+shell.Dir)
				shell.Run(`cp "$1"/examples/cluster/*.sh .`, testkit.Root(t))
				return shell
			}
			first, second := machine(), machine()
			first.Run(`seq -f '{"q": "%g"}' "$1" | bobr-ingest --input q --expected q | bobr-runplan --name nightly`, strconv.Itoa(cases))
			worker := first.Command(`exec sh array.sh nightly small`)
			if err := worker.Start(); err != nil {
				t.Fatal(err)
			}
			server.Await(func(s chat.Stats) bool { return s.InFlight >= 4 && s.Answered == answeredAtOnce })
			processes := descendants(worker.Process.Pid)
			signal := func(pids []int, signal syscall.Signal) {
				for _, pid := range pids {
					_ = syscall.Kill(pid, signal)
				}
			}
			pipeline := slices.IndexFunc(processes, func(pid int) bool {
				command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
				return strings.HasPrefix(string(command), "sh\x00-c\x00bobr-ask")
			})

			signal(processes[:1], syscall.SIGTERM)
			awaitExit(t, processes[pipeline]) // the shell around the filters, which the worker has then signalled
			if signalsAll {
				signal(processes[1:], syscall.SIGTERM)
			}
			close(terminated)
			server.Await(func(s chat.Stats) bool { return s.InFlight <= 1 })
			second.Run(`for try in $(seq 100); do
				[ "$(bobr-runplan results nightly | grep -c '"status":"passed"')" -lt "$1" ] || exit 0; sleep 0.2; done; exit 1`,
				strconv.Itoa(server.Stats().Answered))
			signal(descendants(worker.Process.Pid), syscall.SIGKILL)
			_ = worker.Wait()

			env.Advance(2 * time.Minute) // for its leases to lapse
			passed := second.Run(`./worker.sh nightly small | bobr-runplan report --field cases.passed`)
			if stats := server.Stats(); passed != strconv.Itoa(cases) || stats.Answered != cases || stats.Repeated > 1 {
				t.Errorf("%s cases passed, with %+v", passed, stats)
			}
		})
	}
}

// awaitExit waits until a process is gone, or only waits to be reaped.
func awaitExit(t *testing.T, pid int) {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return
	}
	defer func() { _ = unix.Close(fd) }()
	for {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(time.Minute.Milliseconds()))
		if ready == 0 && err == nil {
			t.Fatalf("process %d has not ended", pid)
		}
		if ready > 0 {
			return
		}
	}
}
