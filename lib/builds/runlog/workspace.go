package runlog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/recipe"
)

// Workspace is the log directory and the scratch directory of one builder or
// origin. The scratch directory and raw/ appear when first asked for.
type Workspace struct {
	Run     *Run
	subject Subject
	serial  int
	raws    []string // the files that Raw made
	logDir  string
	scratch string
	used    bool        // the scratch directory exists
	seq     int         // guarded by Run.mu
	events  pendingFile // guarded by Run.mu
}

// Open allocates a workspace for a subject.
func (r *Run) Open(subject Subject) (*Workspace, error) {
	dirs, serial, err := r.nextSerial()
	if err != nil {
		return nil, err
	}
	name := fmt.Sprintf("%08d-%s", serial, recipe.Sanitize(subject.Tag))
	if subject.Name != "" {
		name += "-" + recipe.Sanitize(subject.Name)
	}
	w := &Workspace{Run: r, subject: subject, serial: serial, logDir: filepath.Join(dirs.Logs, name), scratch: filepath.Join(dirs.Work, name)}
	w.events.path = filepath.Join(w.logDir, eventsFile)
	if dirs.Compact {
		return w, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return w, w.describe()
}

// describe makes the log directory, with meta.json and a line in the index, unless that is done. The caller holds Run.mu.
func (w *Workspace) describe() error {
	r := w.Run
	if _, done := r.open[w]; done {
		return nil
	}
	type place struct {
		Serial int `json:"serial"`
		Subject
	}
	meta := struct {
		Schema string `json:"schema"`
		place
		RunID   string `json:"run_id"`
		LogDir  string `json:"log_dir"`
		RawDir  string `json:"raw_log_dir"`
		TempDir string `json:"temp_dir"`
	}{"bobr-workspace-v2", place{w.serial, w.subject}, r.dirs.ID, w.logDir, w.rawDir(), w.scratch}
	if err := os.Mkdir(w.logDir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := appendFile(filepath.Join(w.logDir, "meta.json"), appendJSON(nil, meta, "  ")); err != nil {
		return err
	}
	r.open[w] = struct{}{}
	r.index.data = appendJSON(r.index.data, struct {
		place
		LogDir string `json:"log_dir"`
	}{meta.place, w.logDir}, "")
	return nil
}

func (r *Run) nextSerial() (Dirs, int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.claim != nil {
		dirs, err := r.claim()
		if err == nil {
			err = r.create(dirs)
		}
		if err != nil {
			return dirs, 0, err
		}
	}
	if r.events.file == nil {
		return r.dirs, 0, errors.New("this run has no log directory")
	}
	r.serial++
	return r.dirs, r.serial - 1, nil
}

func (w *Workspace) rawDir() string { return w.logDir + "/raw" }

// Log records an event of the workspace's subject, in its own log and the run's.
func (w *Workspace) Log(ctx context.Context, e Event) {
	hash := e.Subject.Hash
	e.Subject = w.subject
	e.Subject.Hash = hash
	w.Run.log(ctx, &e, w)
}

// Raw creates raw/<label>.log, or <label>-2.log and so on if that exists. The caller closes it.
func (w *Workspace) Raw(label string) (*os.File, error) {
	if err := os.MkdirAll(w.rawDir(), 0o755); err != nil {
		return nil, err
	}
	stem := filepath.Join(w.rawDir(), recipe.Sanitize(label))
	for n, path := 2, stem; ; n, path = n+1, stem+"-"+strconv.Itoa(n) {
		file, err := os.OpenFile(path+".log", os.O_RDWR|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o644)
		if !errors.Is(err, fs.ErrExist) {
			w.raws = append(w.raws, path+".log")
			return file, err
		}
	}
}

// Scratch returns a directory on the store's file system, empty at the first
// call, that is removed when the subject ends.
func (w *Workspace) Scratch() (string, error) {
	if !w.used {
		if err := os.Mkdir(w.scratch, 0o700); err != nil {
			return "", err
		}
		w.used = true
	}
	return w.scratch, nil
}

// EmptyScratch removes the scratch directory with remove, so that Scratch gives a fresh one.
func (w *Workspace) EmptyScratch(remove func(path string) error) error {
	if !w.used {
		return nil
	}
	w.used = false
	return remove(w.scratch)
}

// Close removes the scratch directory with remove and logs the subject's last
// event. A scratch directory that stays is a warning, not a failure.
func (w *Workspace) Close(ctx context.Context, last Event, remove func(path string) error) {
	if err := w.EmptyScratch(remove); err != nil {
		w.Log(ctx, Event{Level: Warn, Status: Cleanup, Message: "scratch stays behind: " + err.Error()})
	}
	w.Log(ctx, last)
	if err := w.closeLog(); err != nil {
		w.Run.Count(LoggingErrors)
	}
}

// closeLog writes the workspace's own events or, if it has nothing to show, removes its empty raw logs.
func (w *Workspace) closeLog() (err error) {
	hasOutput := slices.ContainsFunc(w.raws, func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.Size() > 0
	})
	w.Run.mu.Lock()
	if hasOutput {
		err = w.describe()
	}
	_, described := w.Run.open[w]
	delete(w.Run.open, w)
	w.Run.mu.Unlock()
	switch {
	case err != nil:
		return err
	case described:
		return w.events.write()
	case len(w.raws) > 0:
		return os.RemoveAll(w.logDir)
	default:
		return nil
	}
}

// appendFile takes three system calls where package os takes seven.
func appendFile(path string, data []byte) error {
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CREAT|unix.O_APPEND|unix.O_CLOEXEC, 0o644)
	if err != nil {
		return &fs.PathError{Op: "open", Path: path, Err: err}
	}
	for len(data) > 0 && err == nil {
		var n int
		n, err = unix.Write(fd, data)
		data = data[max(n, 0):]
	}
	if err := errors.Join(err, unix.Close(fd)); err != nil {
		return &fs.PathError{Op: "write", Path: path, Err: err}
	}
	return nil
}
