package tool

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/vbauerster/cupwriter"

	"bobr/lib/observe"
)

const (
	redrawEvery = 100 * time.Millisecond
	showAfter   = 300 * time.Millisecond // work shorter than this never shows
)

// display draws one line for each running task. It uses mpb's terminal writer
// but not its bars, which cannot step aside for lines on stdout. The console's lock guards it.
type display struct {
	screen *cupwriter.Writer
	tasks  []watched
	drawn  bool
}

type watched struct {
	*observe.Task
	started time.Time
}

func (c *console) Watch(task *observe.Task) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.terminal || c.level == observe.Warn {
		return
	}
	if c.display == nil {
		c.display = &display{screen: cupwriter.New(os.Stderr, false)}
		time.AfterFunc(redrawEvery, c.redraw)
	}
	task.Shown = true
	c.display.tasks = append(c.display.tasks, watched{task, time.Now()})
}

func (c *console) redraw() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.display == nil {
		return
	}
	if !c.midLine {
		c.display.draw(c.maxBars)
	}
	time.AfterFunc(redrawEvery, c.redraw)
}

func (c *console) stopProgress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.display != nil {
		c.display.clear()
	}
	c.display, c.terminal = nil, false
}

func (d *display) draw(maxRows int) {
	d.tasks = slices.DeleteFunc(d.tasks, func(t watched) bool { return t.Finished.Load() })
	width, height, err := d.screen.GetTermSize()
	if err != nil || width < 2 {
		width, height = 80, 24
	}
	rows := 0
	for _, task := range d.tasks {
		if elapsed := time.Since(task.started); elapsed >= showAfter && rows < min(maxRows, height-1) {
			line := progressLine(task.Task, elapsed)
			d.screen.WriteString(line[:min(len(line), width-1)] + "\n")
			rows++
		}
	}
	if rows > 0 || d.drawn {
		d.flush(rows)
	}
}

func (d *display) clear() {
	if d.drawn {
		d.flush(0)
	}
}

// flush replaces the rows on the screen. Progress is best effort, so errors are dropped.
func (d *display) flush(rows int) {
	if d.drawn {
		_, _ = os.Stderr.WriteString("\r") // an echoed ^C moves the cursor
	}
	_ = d.screen.Flush(rows)
	d.drawn = rows > 0
}

// progressLine gives count, bytes, rate and time left, as far as they are known.
func progressLine(t *observe.Task, elapsed time.Duration) string {
	items, totalItems := t.Items.Load(), t.TotalItems.Load()
	bytes, totalBytes := t.Bytes.Load(), t.TotalBytes.Load()
	parts := []string{Printable(t.Label, "")}
	before := t.Before.Load()
	done, total := items-before, totalItems-before
	if totalItems > 0 {
		parts = append(parts, fmt.Sprintf("%d/%d", items, totalItems))
	} else if items > 0 {
		parts = append(parts, fmt.Sprint(items))
	}
	if detail := t.Detail.Load(); detail != nil && *detail != "" {
		parts = append(parts, Printable(*detail, ""))
	}
	if totalBytes > 0 {
		parts = append(parts, size(bytes)+"/"+size(totalBytes))
		done, total = bytes, totalBytes
	} else if bytes > 0 {
		parts = append(parts, size(bytes))
	}
	if bytes > 0 {
		parts = append(parts, size(int64(float64(bytes)/elapsed.Seconds()))+"/s")
	} else if items > before {
		parts = append(parts, fmt.Sprintf("%.1f/s", float64(items-before)/elapsed.Seconds()))
	}
	if done > 0 && total >= done {
		left := time.Duration(float64(elapsed) * float64(total-done) / float64(done))
		return strings.Join(append(parts, left.Round(time.Second).String()+" left"), "  ")
	}
	return strings.Join(append(parts, elapsed.Round(time.Second).String()), "  ")
}
