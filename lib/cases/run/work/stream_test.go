package work_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"bobr/lib/cases/run/work"
	"bobr/lib/observe"
)

// counted makes the command note each of its starts.
func counted(options work.Options) work.Options {
	options.Argv[2] = `echo >> "$0/starts"; ` + options.Argv[2]
	return options
}

func (b *bench) wantStarts(want int) {
	b.Helper()
	if text, _ := os.ReadFile(filepath.Join(b.dir, "starts")); len(text) != want {
		b.Errorf("the command started %d times, want %d", len(text), want)
	}
}

func TestAStreamStartsOnceAndSettlesChunksWhileItRuns(t *testing.T) {
	embedded(t, 500, 10, func(b *bench) {
		b.stream = true
		done := make(chan struct{})
		go func() {
			defer close(done)
			_, err := b.work(b.Context(), b.env.Start(), counted(b.options(`if [ $n = 499 ]; then until [ -e go ]; do sleep 0.05; done; fi`)))
			if err != nil {
				b.Error(err)
			}
		}()
		b.until("all but the last chunk", func() bool { return b.number(`SELECT count(*) FROM run_chunk_settlements`) == 49 })
		b.unstick()
		<-done
		b.wantStarts(1)
		b.wantAnswered()
		b.wantCases(500, 0)
	})
}

// answerAtEnd prints nothing until its input has ended, and then goes backwards.
const answerAtEnd = `exec awk -F'"' '{ id[NR] = $8 } END { for (i = NR; i > 0; i--) print "{\"case_id\":\"" id[i] "\",\"value\":1}" }'`

func TestAStreamMayAnswerOnlyAtTheEndOfItsInput(t *testing.T) {
	for name, c := range map[string]struct{ cases, starts int }{"within the window": {1000, 1}, "past it": {33_000, 2}} {
		t.Run(name, func(t *testing.T) {
			embedded(t, c.cases, 100, func(b *bench) {
				b.stream = true
				options := b.options("")
				options.Argv[2] = answerAtEnd
				b.finish(counted(options))
				b.wantStarts(c.starts)
				b.wantCases(int64(c.cases), 0)
			})
		})
	}
}

func TestAStreamTimesOutBySilence(t *testing.T) {
	embedded(t, 1, 1, func(b *bench) {
		b.stream = true
		options := b.options(`sleep 600`)
		options.Timeout, options.Terms.MaxRecoveries = 100*time.Millisecond, 0
		b.finish(options)
		b.wantWarning("no result for 100ms")
		b.wantCases(0, 1)
	})
}

func TestAStreamThatBreaksLaterLeavesTheRunOpen(t *testing.T) {
	embedded(t, 400, 10, func(b *bench) {
		b.stream = true
		outcome, err := b.work(b.Context(), b.env.Start(), b.options(`if [ $n = 15 ]; then touch broken; fi; if [ -e broken ]; then exit 1; fi`))
		if err != nil || outcome.Stopped == nil || outcome.GivenUp != 0 {
			b.Fatalf("got %+v, %v", outcome, err)
		}
		b.finish(b.options(""))
		b.wantAnswered()
	})
}

func TestIdleJobsShareAChunksCases(t *testing.T) {
	bothModes(t, embedded, 140, 10, func(b *bench) {
		// No command answers until all of them are running.
		options := b.options(`touch running-$$; while set -- running-*; [ $# -lt 32 ]; do sleep 0.2; done`)
		options.Jobs = 32
		b.finish(counted(options))
		b.wantStarts(32)
		b.wantAnswered()
	})
}

// watcher is an observer with a display.
type watcher struct {
	*bench
	tasks chan *observe.Task
}

func (w watcher) Watch(task *observe.Task) {
	task.Shown = true
	w.tasks <- task
}

func TestProgressCountsAnswersAndNotChunks(t *testing.T) {
	embedded(t, 101, 100, func(b *bench) {
		options := b.options(`extra=',"usage":{"input_tokens":30,"output_tokens":12,"cost":0.25}'; if [ $n -lt 100 ]; then sleep 600; fi`)
		options.Jobs = 4
		w, p := watcher{b, make(chan *observe.Task, 1)}, b.env.Start()
		ctx, interrupt := context.WithCancel(observe.With(b.Context(), w))
		done := make(chan struct{})
		go func() {
			defer close(done)
			_, _ = work.Work(ctx, p.Catalog, p.Storage, b.run, options)
		}()
		task := <-w.tasks
		b.until("the answer to show", func() bool { return task.Items.Load() > 0 && strings.Contains(*task.Detail.Load(), "score") })
		if got := *task.Detail.Load(); task.Items.Load() != 1 || got != "score 1.000  42 tokens  $0.2500" {
			b.Errorf("progress shows %d cases and %q", task.Items.Load(), got)
		}
		interrupt()
		<-done
	})
}
