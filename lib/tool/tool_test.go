package tool_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/urfave/cli/v2"

	"bobr/lib/fault"
	"bobr/lib/observe"
	"bobr/lib/testkit"
	"bobr/lib/tool"
)

// sample has one verb for each convention.
var sample = &tool.Program{Name: "sample", Summary: "show the conventions", Verbs: []*tool.Verb{{
	Name: "echo", Args: "[ID...]", Summary: "print each operand", Chains: true,
	Examples: []string{"sample echo a b"},
	Flags:    []cli.Flag{&cli.StringSliceFlag{Name: "tag", Usage: "add `TEXT`"}, &cli.IntFlag{Name: "size", Aliases: []string{"s"}, Value: 3, Usage: "a `NUMBER`"}},
	Run: func(c *tool.Call) error {
		return c.EachOperand(func(id string) error {
			observe.Count(c.Ctx, "operands", 1)
			return c.Emit(struct {
				ID    string         `json:"id"`
				Tags  []string       `json:"tags,omitempty"`
				Inner map[string]int `json:"inner"`
			}{id, c.StringSlice("tag"), map[string]int{"size": c.Int("size")}})
		}, "id", "name")
	},
}, {
	Name: "fail", Args: "KIND", Summary: "speak at every level, then fail",
	Run: func(c *tool.Call) error {
		observe.Tracef(c.Ctx, "a request")
		observe.Infof(c.Ctx, "a step")
		observe.Warnf(c.Ctx, "a \x1b[31mproblem")
		return fault.Kind(c.Args[0]).Errorf("it broke").WithHint("mend it")
	},
}, {
	Name: "start", Args: "[NAME] -- CMD...", Summary: "print a command",
	Run: func(c *tool.Call) error { return c.Emit(map[string]any{"name": c.Arg(0), "argv": c.Argv}) },
}, {
	Name: "wrap", Args: "CMD...", Summary: "print a command that needs no -- before it",
	Description: "Reads <home>/*.txt and a_b_c.",
	Run:         func(c *tool.Call) error { return c.Emit(map[string]any{"argv": c.Argv}) },
}, {
	Name: "peek", Summary: "read a flag of another verb",
	Run: func(c *tool.Call) error { return c.Emit(c.Int("size")) },
}, {
	Name: "flood", Summary: "print until stopped",
	Run: func(c *tool.Call) error {
		for {
			if err := c.Emit(map[string]int{"n": 1}); err != nil {
				return err
			}
		}
	},
}, {
	Name: "linger", Summary: "ignore cancellation",
	Run: func(c *tool.Call) error {
		_ = c.Emit("started")
		<-c.Ctx.Done()
		_ = c.Emit("cancelled")
		select {}
	},
}}}

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"sample": func() { tool.Main(sample) }})
}

func TestConventions(t *testing.T) {
	testkit.Scripts(t, testscript.Params{Setup: func(env *testscript.Env) error {
		env.Setenv("GORACE", "atexit_sleep_ms=0")
		return nil
	}}, "bobr-hash")
}

type process struct {
	*exec.Cmd
	stdin  io.WriteCloser
	stdout io.ReadCloser
	lines  *bufio.Scanner
	stderr strings.Builder
}

func start(t *testing.T, args ...string) *process {
	t.Helper()
	p := &process{Cmd: exec.Command("sample", args...)}
	p.Stderr = &p.stderr
	p.stdin, _ = p.StdinPipe()
	p.stdout, _ = p.StdoutPipe()
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	p.lines = bufio.NewScanner(p.stdout)
	return p
}

func (p *process) expectLine(t *testing.T, want string) {
	t.Helper()
	if !p.lines.Scan() || p.lines.Text() != want {
		t.Fatalf("got line %q, want %q", p.lines.Text(), want)
	}
}

func (p *process) expectEnd(t *testing.T, code int, stderr string) {
	t.Helper()
	_ = p.Wait()
	if got := p.ProcessState.ExitCode(); got != code || p.stderr.String() != stderr {
		t.Fatalf("exit %d with %q, want %d with %q", got, p.stderr.String(), code, stderr)
	}
}

func (p *process) signal(t *testing.T, signal os.Signal) {
	t.Helper()
	if err := p.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
}

func TestAClosedPipeStopsQuietly(t *testing.T) {
	p := start(t, "flood")
	p.expectLine(t, `{"n":1}`)
	_ = p.stdout.Close()
	p.expectEnd(t, 141, "")
}

func TestEachLineIsAnsweredBeforeTheNextAndASignalEndsTheWait(t *testing.T) {
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		p := start(t, "--field", "id")
		for _, id := range []string{"a", "b"} {
			_, _ = io.WriteString(p.stdin, id+"\n")
			p.expectLine(t, id)
		}
		p.signal(t, signal)
		p.expectEnd(t, 130, "sample: error[cancelled]: interrupted\n")
	}
}

func TestASecondSignalExitsAtOnce(t *testing.T) {
	p := start(t, "linger")
	p.expectLine(t, `"started"`)
	p.signal(t, syscall.SIGINT)
	p.expectLine(t, `"cancelled"`)
	p.signal(t, syscall.SIGINT)
	p.expectEnd(t, 130, "")
}

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		"café 東京\n":        "café 東京\n",
		"\x1b]0;title\x07": `\u001b]0;title\u0007`,
		"a\rb\u009bc":      `a\u000db\u009bc`,
		"x\u202ey":         `x\u202ey`,
		"\x9b31m":          "\ufffd31m",
	} {
		if got := tool.Printable(text, "\n"); got != want {
			t.Errorf("Printable(%q) = %q, want %q", text, got, want)
		}
	}
}
