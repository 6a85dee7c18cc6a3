package tool

import (
	"encoding/json"
	"io"
	"os"
	"sync"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"bobr/lib/observe"
)

// console is stderr: messages, totals and, on a terminal, progress.
type console struct {
	program string
	started time.Time

	mu       sync.Mutex
	level    observe.Level
	totals   map[string]int64 // nil without --stats
	terminal bool
	maxBars  int
	midLine  bool     // another program has left a line unfinished, which progress would overwrite
	display  *display // nil until there is progress to show
}

func newConsole(program string) *console {
	return &console{program: program, started: time.Now(), level: observe.Info, maxBars: 8}
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func (c *console) configure(flags *cli.Context) {
	c.terminal = isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb"
	if flags.Bool("stats") {
		c.totals = map[string]int64{}
	}
	if flags.Bool("verbose") {
		c.level = observe.Trace
	} else if flags.Bool("quiet") {
		c.level = observe.Warn
	}
}

// Quiet has the effect of --quiet, for input that asks for it.
func (c *Call) Quiet() {
	c.console.mu.Lock()
	defer c.console.mu.Unlock()
	c.console.level = observe.Warn
}

// LimitProgress shows at most that many tasks at once, the oldest first.
func (c *Call) LimitProgress(rows int) {
	c.console.mu.Lock()
	defer c.console.mu.Unlock()
	c.console.maxBars = rows
}

// Stderr passes another program's output on unchanged, clear of the progress display.
// Where there is no display it is the file itself, which a child inherits without a pipe.
func (c *Call) Stderr() io.Writer {
	if !c.console.terminal {
		return os.Stderr
	}
	return relay{c.console}
}

type relay struct{ *console }

func (r relay) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.midLine = p[len(p)-1] != '\n'
	return r.writeLocked(os.Stderr, p)
}

func (c *console) Write(p []byte) (int, error) { return c.writeTo(os.Stderr, p) }

// writeTo writes to a stream that may share its terminal with the progress display.
func (c *console) writeTo(f *os.File, p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.midLine {
		c.midLine = false
		_, _ = c.writeLocked(os.Stderr, []byte("\n"))
	}
	return c.writeLocked(f, p)
}

func (c *console) writeLocked(f *os.File, p []byte) (int, error) {
	if c.display != nil {
		c.display.clear()
	}
	return f.Write(p)
}

func (c *console) println(text string) {
	_, _ = c.Write([]byte(Printable(text, "\n\t") + "\n")) // there is nowhere to report a broken stderr
}

func (c *console) Enabled(level observe.Level) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return level >= c.level
}

func (c *console) Message(level observe.Level, text string) {
	switch level {
	case observe.Warn:
		text = "warning: " + text
	case observe.Trace:
		text = "trace: " + text
	}
	c.println(c.program + ": " + text)
}

func (c *console) Count(name string, n int64) {
	if c.totals == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.totals[name] += n
}

func (c *console) printStats() {
	if c.totals == nil {
		return
	}
	c.Count("elapsed_ms", time.Since(c.started).Milliseconds())
	c.mu.Lock()
	line, _ := json.Marshal(map[string]any{"stats": c.totals}) // integers cannot fail to encode
	c.mu.Unlock()
	c.println(string(line))
}
