package cache

import (
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/object"
)

// stdin is the command's standard input at one moment.
type stdin struct {
	file   *os.File
	info   fs.FileInfo // nil if it is closed
	offset int64       // of a regular file
}

func lookAtStdin(file *os.File) stdin {
	s := stdin{file: file}
	s.info, _ = file.Stat()
	if s.isRegular() {
		s.offset, _ = file.Seek(0, io.SeekCurrent)
	}
	return s
}

func (s stdin) isRegular() bool { return s.info != nil && s.info.Mode().IsRegular() }

// changed reports whether a regular file was written to since.
func (s stdin) changed() bool {
	now := lookAtStdin(s.file)
	return s.isRegular() && (now.info == nil || now.info.Size() != s.info.Size() || !now.info.ModTime().Equal(s.info.ModTime()))
}

// typeState is what a command can learn without reading.
func (s stdin) typeState() state {
	if s.info == nil {
		return ""
	}
	if s.isRegular() {
		return state(fmt.Sprint("file ", s.info.Size(), s.offset))
	}
	if null, err := os.Stat(os.DevNull); err == nil && os.SameFile(s.info, null) {
		return "null"
	}
	_, err := unix.IoctlGetWinsize(int(s.file.Fd()), unix.TIOCGWINSZ)
	return state(fmt.Sprint(s.info.Mode().Type(), err == nil))
}

// stdinState adds a regular file's content, without moving its position.
func (j *job) stdinState(s stdin) state {
	if !s.isRegular() {
		return s.typeState()
	}
	scan, _ := object.Sum(j.ctx, nil, io.NewSectionReader(s.file, 0, s.info.Size())) // what cannot be read has no digest
	return s.typeState() + state(scan.Digest[:])
}
