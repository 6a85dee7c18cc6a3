package store

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"time"

	"bobr/lib/fault"
)

const maxRunsPerSecond = 1000

// Run is a claimed run id and its two empty directories.
type Run struct {
	ID   string `json:"run_id"`
	Logs string `json:"logs"`
	Work string `json:"work"`
}

// NewRun claims a run id by making its directories.
func (s *Store) NewRun() (Run, error) {
	if err := errors.Join(makeDir(s.AreaDir(Logs), 0o755), makeDir(s.AreaDir(Work), 0o755)); err != nil {
		return Run{}, err
	}
	stamp := time.Now().Format(stampLayout)
	for n := range maxRunsPerSecond {
		id := stamp
		if n > 0 {
			id += "." + strconv.Itoa(n)
		}
		run := Run{id, s.In(Logs, id), s.In(Work, id)}
		if err := run.claim(); !errors.Is(err, fs.ErrExist) {
			return run, err
		}
	}
	return Run{}, fault.Busy.Errorf("all %d run ids of this second are taken in %q", maxRunsPerSecond, s.dir)
}

func (r Run) claim() error {
	if err := os.Mkdir(r.Logs, 0o755); err != nil {
		return err
	}
	err := os.Mkdir(r.Work, 0o755)
	if err != nil {
		_ = os.Remove(r.Logs)
	}
	return err
}
