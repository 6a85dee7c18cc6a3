package cache

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/trace"
	"bobr/lib/durable"
)

// restoration puts a result in place. Files are first written under temporary names. Only when
// the whole result has been verified does each take its place, in one step, and if one of
// those steps fails the others are undone. Like a compiler, it flushes nothing.
type restoration struct {
	*job
	outputs []output
	staged  map[*output]string // the temporary name, or the content of what is no file
	newDirs map[string]bool

	undo    []func() error
	scratch map[string]bool // to be removed at the end, whatever happens
}

func (j *job) restore(hash object.Hash) (*restoration, error) {
	r := &restoration{job: j, staged: map[*output]string{}, newDirs: map[string]bool{}, scratch: map[string]bool{}}
	defer r.removeScratch()
	var err error
	if r.outputs, err = j.readResult(hash, r.stage); err != nil {
		return nil, err
	}
	if err := r.commit(); err != nil {
		for _, undo := range slices.Backward(r.undo) {
			_ = undo() // nothing more can be done for it
		}
		return nil, err
	}
	return r, nil
}

func (r *restoration) removeScratch() {
	for path := range r.scratch {
		if disk.At(path).Unlink() != nil {
			_ = disk.RemoveAll(path)
		}
	}
}

// tempPath returns an unused name in the nearest directory above path that exists already.
func (r *restoration) tempPath(path string) string {
	dir := filepath.Dir(path)
	for r.newDirs[dir] {
		dir = filepath.Dir(dir)
	}
	temp := durable.TempPath(dir)
	r.scratch[temp] = true
	return temp
}

func (r *restoration) stage(o *output) (io.WriteCloser, error) {
	path := r.place.local(o.path)
	if o.action == makeDir && filepath.Dir(path) != path && r.look(path).Stat.Kind != object.Dir {
		r.newDirs[path] = true
	}
	if !o.isHeld() {
		return r.stageFile(o, path)
	}
	return &gatherer{done: func(stored string) error {
		content := r.localContent(o, stored)
		switch o.action {
		case writeFile:
			file, err := r.stageFile(o, path)
			if err != nil {
				return err
			}
			_, err = io.WriteString(file, content)
			return errors.Join(err, file.Close())
		case makeSymlink:
			r.staged[o] = r.tempPath(path)
			return os.Symlink(content, r.staged[o])
		}
		r.staged[o] = content
		return nil
	}}, nil
}

// unnamedFrom is the size from which a staged file gets its name only when it is whole, so that a kill leaves nothing large behind.
const unnamedFrom = 1 << 20

func (r *restoration) stageFile(o *output, path string) (io.WriteCloser, error) {
	temp := r.tempPath(path)
	r.staged[o] = temp
	file := &stagedFile{mode: o.mode}
	if o.mode.rule == kept {
		file.mode.bits = r.look(path).Stat.Mode
	}
	createMode := uint32(0o600)
	if o.mode.rule == masked {
		createMode = o.mode.bits
	}
	if o.size >= unnamedFrom && createMode&^0o777 == 0 {
		unnamed, err := durable.StageUnnamed(filepath.Dir(temp), fs.FileMode(createMode), func() (string, error) { return r.tempPath(path), nil })
		if err != nil {
			return nil, err
		}
		file.File, file.name = unnamed.File, func() error { return unnamed.Link(temp) }
		return file, nil
	}
	fd, err := unix.Open(temp, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, createMode)
	if err != nil {
		return nil, err
	}
	file.File = os.NewFile(uintptr(fd), temp)
	return file, nil
}

// stagedFile gets its mode, and its temporary name if it has none, when it is closed.
type stagedFile struct {
	*os.File
	mode mode
	name func() error
}

func (f *stagedFile) Close() (err error) {
	if f.mode.rule != masked {
		err = unix.Fchmod(int(f.Fd()), f.mode.bits)
	}
	if err == nil && f.name != nil {
		err = f.name()
	}
	return errors.Join(err, f.File.Close())
}

func (r *restoration) commit() error {
	if err := r.equalizeTimes(); err != nil {
		return err
	}
	for i := range r.outputs {
		if err := r.apply(&r.outputs[i]); err != nil {
			return err
		}
	}
	// A directory may be meant to be read-only, so modes come last and from the inside out.
	for _, o := range slices.Backward(r.outputs) {
		if err := r.finish(o); err != nil {
			return err
		}
	}
	return nil
}

// equalizeTimes keeps Make from taking one output for older than another.
func (r *restoration) equalizeTimes() error {
	var files []string
	for i := range r.outputs {
		if o := &r.outputs[i]; o.action == writeFile {
			files = append(files, r.staged[o])
		}
	}
	if len(files) < 2 {
		return nil
	}
	last, err := disk.At(files[len(files)-1]).Stat()
	now := unix.NsecToTimespec(last.Mtime)
	for _, file := range files[:len(files)-1] {
		if err == nil {
			err = unix.UtimesNano(file, []unix.Timespec{now, now})
		}
	}
	return err
}

func (r *restoration) apply(o *output) error {
	path := r.place.local(o.path)
	switch {
	case o.action == writeFile, o.action == makeSymlink:
		return r.replace(r.staged[o], path)
	case o.action == remove:
		return r.setAside(path)
	case o.action == makeDir && r.newDirs[path]:
		if err := disk.IgnoreAbsent(r.setAside(path)); err != nil {
			return err
		}
		if err := unix.Mkdir(path, o.mode.bits|0o700); err != nil {
			return err
		}
		r.undo = append(r.undo, func() error { return unix.Rmdir(path) })
	}
	return nil
}

// replace leaves what was at path under the temporary name.
func (r *restoration) replace(temp, path string) error {
	err := durable.Rename(temp, path)
	if err == nil {
		r.undo = append(r.undo, func() error { return disk.At(path).Unlink() })
		delete(r.scratch, temp)
		return nil
	}
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := durable.Exchange(temp, path); err != nil {
		return err
	}
	r.undo = append(r.undo, func() error { return durable.Exchange(temp, path) })
	return nil
}

func (r *restoration) setAside(path string) error {
	aside := r.tempPath(path)
	if err := durable.Rename(path, aside); err != nil {
		return err
	}
	r.undo = append(r.undo, func() error { return durable.Rename(aside, path) })
	return nil
}

func (r *restoration) finish(o output) error {
	if o.action != makeDir && o.action != setMode && o.action != touch {
		return nil
	}
	path := r.place.local(o.path)
	old, wanted := r.look(path).Stat.Mode, o.mode.bits
	switch {
	case o.mode.rule == kept, o.mode.rule == masked && r.newDirs[path] && wanted&0o700 == 0o700:
		wanted = old
	case o.mode.rule == masked:
		wanted &^= r.umask
	}
	if wanted != old {
		if err := unix.Chmod(path, wanted); err != nil {
			return err
		}
		r.undo = append(r.undo, func() error { return unix.Chmod(path, old) })
	}
	if o.action == touch {
		return disk.At(path).Touch()
	}
	return nil
}

// print replays the streams.
func (r *restoration) print() (err error) {
	for i := range r.outputs {
		switch o := &r.outputs[i]; o.action {
		case printStdout:
			err = errors.Join(err, trace.WriteAll(r.cmd.Stdout, []byte(r.staged[o])))
		case printStderr:
			err = errors.Join(err, trace.WriteAll(r.cmd.Stderr, []byte(r.staged[o])))
		case seekStdin:
			offset, _ := strconv.ParseInt(r.staged[o], 10, 64)
			_, _ = r.cmd.Stdin.Seek(offset, io.SeekStart) // its state showed a regular file
		}
	}
	return err
}
