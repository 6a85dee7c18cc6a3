// Package builder defines what a builder is given and what it yields. The builders
// lie in the packages below, and package table lists them.
//
// A builder is a function of a Job and its typed config. It never modifies an
// input, verifies those that it reads by path, stops when its context ends, and
// leaves no process behind.
package builder

import (
	"os"
	"path/filepath"

	"bobr/lib/builds/object"
	"bobr/lib/builds/runlog"
)

// Job is one run of a builder.
type Job struct {
	Name   string
	Inputs []Input       // in byte order of name
	Seed   object.Digest // reproducible: a function of the reuse key
	// Workspace gives the scratch directory, raw log files and events.
	*runlog.Workspace
}

// Input is an object that is complete in the store.
type Input struct {
	Name string
	Hash object.Hash
	// Path is the payload under objects/ or, if Name starts with "_", the materialised root.
	// It is empty for the builders that read their inputs through the store.
	Path string
}

// Input returns the input of that name, which planning has shown to exist.
func (j *Job) Input(name string) Input {
	for _, input := range j.Inputs {
		if input.Name == name {
			return input
		}
	}
	panic("builder: no input " + name)
}

// Output is a builder's result: a Staged, a File or an Admitted.
type Output interface{ isOutput() }

// Staged is a file or directory inside the job's scratch directory. The realiser
// moves it into the store after the job slot is released.
type Staged struct {
	Path string
	// SharesFiles says that its files are hard links into the store, to be left exactly as they are.
	SharesFiles bool
}

// File is an object that is one file, held in memory. The manifest of an
// fs-tree whose fs-files are in the store can be returned this way.
type File struct {
	Data       []byte
	Executable bool
}

// Admitted is an object that the builder put into the store itself.
type Admitted struct{ Hash object.Hash }

func (Staged) isOutput()   {}
func (File) isOutput()     {}
func (Admitted) isOutput() {}

// OutputDir makes an empty directory in which to stage the result.
func (j *Job) OutputDir() (string, error) {
	scratch, err := j.Scratch()
	if err != nil {
		return "", err
	}
	out := filepath.Join(scratch, "out")
	return out, os.Mkdir(out, 0o755)
}
