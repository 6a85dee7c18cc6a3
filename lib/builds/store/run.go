package store

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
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
	if err := errors.Join(s.MakeArea(Logs), s.MakeArea(Work)); err != nil {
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

// IsRunID reports whether NewRun could have claimed id.
func IsRunID(id string) bool {
	base, ok := HistoryBase("run." + id) // a history ref ends in the same stamp and counter
	return ok && base == "run"
}

// Runs lists the ids of the logged runs in the order of their claims.
func (s *Store) Runs() ([]string, error) {
	ids, err := s.Names(Logs)
	ids = slices.DeleteFunc(ids, func(id string) bool {
		stat, err := disk.At(s.In(Logs, id)).Stat()
		return err != nil || stat.Kind != object.Dir || CheckName(id) != nil
	})
	slices.SortStableFunc(ids, func(a, b string) int {
		stampA, countA, _ := strings.Cut(a, ".")
		stampB, countB, _ := strings.Cut(b, ".")
		return cmp.Or(strings.Compare(stampA, stampB), len(countA)-len(countB))
	})
	return ids, err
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
