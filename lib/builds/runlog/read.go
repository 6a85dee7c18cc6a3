package runlog

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Summary is what the log of a run says about it.
type Summary struct {
	RunID string `json:"run_id"`
	// Outcome is "success", "failed", "cancelled", "running", or "interrupted" for a run that died unannounced.
	Outcome    string    `json:"outcome"`
	Goals      []string  `json:"goals"` // node ids
	Started    time.Time `json:"started,omitzero"`
	DurationMS int64     `json:"duration_ms"`
	Built      int       `json:"built"`
	CacheHits  int       `json:"cache_hit"` // builders served from a cache
	Failed     int       `json:"failed"`
	HitRate    float64   `json:"hit_rate"` // hits among the builders that were resolved
	Slowest    []Step    `json:"slowest"`
}

// Step is a builder or an origin that ran to an end.
type Step struct {
	Name       string `json:"name"`
	DurationMS int64  `json:"duration_ms"`
}

const slowestSteps = 5

type loggedEvent struct {
	SubjectSeq *int      `json:"subject_seq"`
	Time       time.Time `json:"ts"`
	Status     Status    `json:"status"`
	Subject    Subject   `json:"subject"`
	Details    struct {
		Goals      json.RawMessage `json:"goals"`
		ErrorClass string          `json:"error_class"`
	} `json:"details"`
}

// Read summarises the run whose log directory is dir. Torn lines are passed over.
func Read(dir string) (Summary, error) {
	s := Summary{RunID: filepath.Base(dir), Outcome: "interrupted", Goals: []string{}, Slowest: []Step{}}
	file, err := os.Open(filepath.Join(dir, eventsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err != nil {
		return s, err
	}
	defer file.Close()
	// The writer holds a lock for as long as it lives.
	if errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK) {
		s.Outcome = "running"
	}
	started := map[string]time.Time{}
	for lines := bufio.NewReaderSize(file, 64<<10); err == nil; {
		var line []byte
		var e loggedEvent
		if line, err = lines.ReadBytes('\n'); json.Unmarshal(line, &e) == nil {
			s.add(&e, started)
		}
	}
	if resolved := s.Built + s.CacheHits; resolved > 0 {
		s.HitRate = float64(s.CacheHits) / float64(resolved)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return s, err
}

func (s *Summary) add(e *loggedEvent, started map[string]time.Time) {
	if s.Started.IsZero() {
		s.Started = e.Time
	}
	s.DurationMS = e.Time.Sub(s.Started).Milliseconds()
	isBuilder := e.Subject.Tag != "Source"
	switch e.Status {
	case RunStarted:
		_ = json.Unmarshal(e.Details.Goals, &s.Goals)
	case RunFinished:
		s.Outcome = cmp.Or(map[string]string{"": "success", "cancelled": "cancelled"}[e.Details.ErrorClass], "failed")
	case Start:
		started[e.Subject.BuildKey] = e.Time
	case CacheHit:
		if isBuilder {
			s.CacheHits++
		}
	case Failed:
		s.Failed++
		s.ended(e, started)
	case Done:
		if isBuilder && e.SubjectSeq != nil {
			s.Built++
		}
		s.ended(e, started)
	}
}

func (s *Summary) ended(e *loggedEvent, started map[string]time.Time) {
	start, ok := started[e.Subject.BuildKey]
	if !ok {
		return
	}
	delete(started, e.Subject.BuildKey)
	s.Slowest = append(s.Slowest, Step{e.Subject.Name, e.Time.Sub(start).Milliseconds()})
	slices.SortStableFunc(s.Slowest, func(a, b Step) int { return cmp.Compare(b.DurationMS, a.DurationMS) })
	s.Slowest = s.Slowest[:min(len(s.Slowest), slowestSteps)]
}
