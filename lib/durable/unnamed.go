package durable

import (
	"errors"
	"io/fs"
	"os"
)

// Unnamed is a staged file that a killed process leaves no trace of. Write to
// it, Sync it, Link it; defer Discard.
type Unnamed struct {
	*os.File
	temp string // its name, on a file system that needs one
}

// StageUnnamed opens a file for a later name in dir, with mode less the umask.
// Where files must have a name, tempPath supplies one.
func StageUnnamed(dir string, mode fs.FileMode, tempPath func() (string, error)) (*Unnamed, error) {
	f, err := openUnnamed(dir, mode)
	if !errors.Is(err, errors.ErrUnsupported) {
		return &Unnamed{File: f}, err
	}
	temp, err := tempPath()
	if err != nil {
		return nil, err
	}
	f, err = os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	return &Unnamed{File: f, temp: temp}, err
}

// Link names the file. If path exists the error is fs.ErrExist. It flushes nothing.
func (u *Unnamed) Link(path string) error {
	if u.temp != "" {
		return os.Link(u.temp, path)
	}
	return linkUnnamed(u.File, path)
}

// Discard closes the file. Only a name given by Link remains.
func (u *Unnamed) Discard() {
	_ = u.Close()
	if u.temp != "" {
		_ = os.Remove(u.temp)
	}
}
