package filter

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"bobr/lib/fault"
)

// printed collects a filter's output.
type printed struct {
	mu   sync.Mutex
	text strings.Builder
}

func (p *printed) print(lines []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.text.Write(lines)
	return nil
}

func echo(line *Line) ([]byte, Call, error) { return line.With(), nil, nil }

// slowly echoes each line from a Call that takes a minute, and counts the Calls.
func slowly(calls *atomic.Int64) Step {
	return func(line *Line) ([]byte, Call, error) {
		if line.Get("bad") != nil {
			return nil, nil, fault.Invalid.Errorf("a bad line")
		}
		return nil, func(context.Context) ([]byte, error) {
			calls.Add(1)
			time.Sleep(time.Minute)
			return line.With(), nil
		}, nil
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, text := range map[string]string{
		"no last newline": `{"a":1}` + "\n" + `{"a":2}`,
		"Windows":         "\xef\xbb\xbf{\"a\": 1}\r\n\r\n{\"a\": 2}\r\n",
		"UTF-16":          "\xff\xfe" + strings.Join(strings.Split("{\"a\":1}\n{\"a\":2}\n", ""), "\x00") + "\x00",
		"a header":        `{"schema":"s","fields":{}}` + "\n" + `{"a":1}` + "\n" + `{"a":2}` + "\n",
	} {
		var out printed
		err := Filter{Step: echo, Print: out.print}.Run(t.Context(), strings.NewReader(text))
		if err != nil || out.text.String() != "{\"a\":1}\n{\"a\":2}\n" {
			t.Errorf("%s: %q, %v", name, out.text.String(), err)
		}
	}
}

func TestAFaultInLinesThatCameTogetherCostsNoCall(t *testing.T) {
	for _, last := range []string{`{"bad":1}`, `{`} {
		var calls atomic.Int64
		var out printed
		err := Filter{Name: "in", Step: slowly(&calls), Jobs: 4, Print: out.print}.Run(t.Context(), strings.NewReader("{}\n{}\n"+last+"\n"))
		if err == nil || !strings.HasPrefix(err.Error(), "in, line 3: ") || calls.Load() > 0 {
			t.Errorf("%s: %v after %d calls", last, err, calls.Load())
		}
	}
}

func TestAnswersDoNotPileUpBehindASlowReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int64
		reading := make(chan struct{})
		f := Filter{Step: slowly(&calls), Jobs: 8, Print: func([]byte) error { <-reading; return nil }}
		done := make(chan error)
		go func() { done <- f.Run(t.Context(), strings.NewReader(strings.Repeat("{}\n", 100))) }()
		time.Sleep(time.Hour)
		if calls.Load() != 8 {
			t.Errorf("%d calls while nothing was read, want 8", calls.Load())
		}
		close(reading)
		if err := <-done; err != nil || calls.Load() != 100 {
			t.Errorf("%v after %d calls", err, calls.Load())
		}
	})
}

func TestAnInterruptionPrintsTheCallsInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int64
		var out printed
		ctx, cancel := context.WithTimeoutCause(t.Context(), 90*time.Second, fault.Cancelled.Errorf("interrupted"))
		defer cancel()
		err := Filter{Program: "p", Step: slowly(&calls), Jobs: 2, Print: out.print}.Run(ctx, strings.NewReader(strings.Repeat("{}\n", 100)))
		want := "{}\n{}\n" + `{"stop":{"category":"cancelled","message":"interrupted","program":"p"}}` + "\n{}\n{}\n"
		if !errors.Is(err, fault.Cancelled) || out.text.String() != want || calls.Load() != 4 {
			t.Errorf("%v after %d calls:\n%s", err, calls.Load(), out.text.String())
		}
	})
}

func TestAnInterruptedFilterWaitsOnlyForOneThatIsStopping(t *testing.T) {
	for first, want := range map[string]string{
		`{"a":1}`: "{\"a\":1}\n",
		`{"stop":{"program":"p","category":"cancelled","message":"interrupted"}}`: "{\"late\":1}\n",
	} {
		synctest.Test(t, func(t *testing.T) {
			in, feed := io.Pipe()
			var feeding sync.WaitGroup
			feeding.Go(func() {
				time.Sleep(time.Second)
				_, _ = io.WriteString(feed, first+"\n")
				time.Sleep(time.Hour)
				_, _ = io.WriteString(feed, "{\"late\":1}\n")
				_ = feed.Close()
			})
			ctx, cancel := context.WithCancel(t.Context())
			cancel()
			var out printed
			err := Filter{Step: echo, Drain: true, Print: out.print}.Run(ctx, in)
			if err == nil || out.text.String() != want {
				t.Errorf("after %s: %q, %v", first, out.text.String(), err)
			}
			_ = in.Close()
			feeding.Wait()
		})
	}
}

func TestCutKeepsCharactersWhole(t *testing.T) {
	for limit := 3; limit < 14; limit++ {
		if got := Cut("aé€😀bcd", limit); len(got) > limit || !utf8.ValidString(got) {
			t.Errorf("at %d: %q", limit, got)
		}
	}
}
