package main

import (
	"bufio"
	"io"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"bobr/lib/testkit"
	"bobr/lib/testkit/chat"
)

var programs = []string{"bobr-ask", "bobr-score"}

func TestScripts(t *testing.T) {
	testkit.Scripts(t, chat.Params(chat.Config{Key: "sk-right-0123456789"}), programs...)
}

func shellWith(t *testing.T, server *chat.Server) *testkit.Shell {
	shell := testkit.NewShell(t, programs...)
	shell.Env = append(shell.Env, server.Env()...)
	return shell
}

func TestGSM8K(t *testing.T) {
	replies, err := chat.Load(testkit.Shared(t, "datasets", "gsm8k-model-solutions.jsonl.gz"))
	if err != nil {
		t.Fatal(err)
	}
	server := chat.New(t, chat.Config{Replies: replies})
	got := shellWith(t, server).Run(`sed 's/"answer":/"expected":/' "$1" |
		bobr-ask --model 175b_verification --prompt 'Solve: {{.question}}' | bobr-score number --field value | grep -c true`,
		testkit.Shared(t, "datasets", "gsm8k-test.jsonl"))
	if stats := server.Stats(); got != "742" || stats.Requests != 1319 {
		t.Errorf("%s right, %+v", got, stats)
	}
}

// The server holds every call until the signal has been handled, so all the replies come after it.
func TestASignalDropsNothingThatWasPaidFor(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			release := make(chan struct{})
			server := chat.New(t, chat.Config{Script: func(call chat.Call, _ *chat.Response) {
				select {
				case <-release:
				case <-call.Gone:
				}
			}})
			// bobr-score has printed the first line, which needs no call, so it is ready for the signal.
			command := shellWith(t, server).Command(`trap : INT TERM
				{ echo '{"output":"0","expected":0}'; seq -f '{"input":"%g","expected":1}' 100; } > cases
				bobr-ask cases --model m --jobs 3 | bobr-score number`)
			command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			stdout, err := command.StdoutPipe()
			if err != nil {
				t.Fatal(err)
			}
			stderr, err := command.StderrPipe()
			if err != nil {
				t.Fatal(err)
			}
			if err := command.Start(); err != nil {
				t.Fatal(err)
			}
			results := bufio.NewReader(stdout)
			if _, err := results.ReadString('\n'); err != nil {
				t.Fatal(err)
			}
			server.Await(func(s chat.Stats) bool { return s.InFlight == 3 })
			if err := syscall.Kill(-command.Process.Pid, signal); err != nil {
				t.Fatal(err)
			}
			if notice, _ := bufio.NewReader(stderr).ReadString('\n'); !strings.Contains(notice, "waiting for the calls in flight") {
				t.Errorf("stderr has %q", notice)
			}
			close(release)
			rest, _ := io.ReadAll(results)
			_ = command.Wait() // the exit code is checked below
			scored, stops := strings.Count(string(rest), `"value":`), strings.Count(string(rest), `{"stop":`)
			if code := command.ProcessState.ExitCode(); code != 130 || scored != 3 || stops != 1 || server.Stats().Requests != 3 {
				t.Errorf("exit %d, %+v\n%s", code, server.Stats(), rest)
			}
		})
	}
}

// What bobr-ask has bought and its reader has not taken is what a kill would lose.
func TestLittleIsBoughtAheadOfTheReader(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can shrink a pipe")
	}
	server := chat.New(t, chat.Config{})
	shellWith(t, server).Run(`seq -f '{"input":"[size 1000] %g"}' 1000 | bobr-ask --model m --jobs 4 | { read -r line; sleep 1; }`)
	inPipe := syscall.Getpagesize() / 1000
	if got := server.Stats().Requests; got < 1 || got > 1+4+inPipe {
		t.Errorf("%d calls for one line read", got)
	}
}
