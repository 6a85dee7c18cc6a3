// Package journal keeps results in local files from the moment they arrive until their
// chunk is settled, so that a killed worker loses none. The files are not flushed:
// what must survive the machine is in the catalog within seconds.
package journal

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"

	"bobr/lib/durable"
)

func runDir(home string, run uuid.UUID) string { return filepath.Join(home, "journals", run.String()) }

// Remove deletes this machine's journals of a run that has ended or is deleted.
func Remove(home string, run uuid.UUID) error { return os.RemoveAll(runDir(home, run)) }

// Runs lists the runs of which this machine has journals.
func Runs(home string) (runs []uuid.UUID, err error) {
	entries, err := os.ReadDir(filepath.Dir(runDir(home, uuid.Nil)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if id, err := uuid.Parse(entry.Name()); err == nil {
			runs = append(runs, id)
		}
	}
	return runs, err
}

// Journal is one worker's access to the files of a run, of which each chunk in progress has one.
// It is safe for concurrent use. A nil Journal keeps nothing.
type Journal struct {
	dir    string
	holder uuid.UUID
	lock   *os.File // held for as long as the worker lives

	mu        sync.Mutex // also keeps the open files to one
	evaluator string
}

// Open returns the journal of the worker that holds its leases as holder.
// It sees only the results of the evaluator with that digest.
func Open(home string, run, holder uuid.UUID, evaluator string) (*Journal, error) {
	j := &Journal{dir: runDir(home, run), holder: holder, evaluator: evaluator}
	if err := durable.MkdirAll(home, 0o700); err != nil {
		return nil, err
	}
	lock, err := j.create(j.lockPath(holder))
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		// Left unlocked, the file would declare this worker dead.
		return nil, errors.Join(&fs.PathError{Op: "lock", Path: lock.Name(), Err: err}, lock.Close(), os.Remove(lock.Name()))
	}
	j.lock = lock
	return j, nil
}

const appendFlags = os.O_WRONLY | os.O_CREATE | os.O_APPEND

func (j *Journal) create(path string) (*os.File, error) {
	file, err := os.OpenFile(path, appendFlags, 0o666)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := os.MkdirAll(j.dir, 0o777); err != nil {
		return nil, err
	}
	return os.OpenFile(path, appendFlags, 0o666)
}

func (j *Journal) lockPath(holder uuid.UUID) string {
	return filepath.Join(j.dir, "worker-"+holder.String())
}

func (j *Journal) chunkPath(chunk int) string {
	return filepath.Join(j.dir, j.evaluator+"-"+strconv.Itoa(chunk))
}

// SetEvaluator continues under the digest by which the catalog knows the same evaluator.
func (j *Journal) SetEvaluator(digest string) {
	if j != nil {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.evaluator = digest
	}
}

// Ended reports whether holder was a worker on this machine, and is no longer running.
func (j *Journal) Ended(holder uuid.UUID) bool {
	if j == nil {
		return false
	}
	lock, err := os.Open(j.lockPath(holder))
	if err != nil {
		return false
	}
	defer lock.Close()
	return unix.Flock(int(lock.Fd()), unix.LOCK_SH|unix.LOCK_NB) == nil
}

// Close tells the machine's other workers that this one has ended.
func (j *Journal) Close() {
	if j != nil {
		_ = j.lock.Close() // nothing was written to it
	}
}
