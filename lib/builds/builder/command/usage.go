package command

import (
	"path/filepath"
	"slices"
	"strings"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/trace"
)

// usage is what a trace showed a program to use, or to look for, beyond its own directories.
type usage struct {
	Missed   []string       // relative paths that were not in the working directory, and that it did not make
	Read     []string       // files elsewhere that it read or tried to read, without symlinks
	Searches []trace.Search // programs that it ran through PATH, or did not find there
}

func usageOf(record *trace.Record, req *request) *usage {
	u, work := new(usage), trace.RealPath(req.Dir)
	declared := realPaths(slices.Concat(req.Readable, req.Writable))
	for _, input := range record.Inputs {
		relative, inWork := strings.CutPrefix(input.Real, work+"/")
		switch {
		case input.Stat.Kind == 0 && inWork && input.Uses != trace.Resolved && !exists(input.Real):
			u.Missed = append(u.Missed, relative)
		case input.Stat.Kind == object.File && input.Uses&trace.Read != 0 && !within(input.Real, declared...):
			u.Read = append(u.Read, input.Real)
		}
	}
	for _, search := range record.Searches {
		if search.Found == "" || slices.Contains(record.Programs, search.Name) {
			u.Searches = append(u.Searches, search)
		}
	}
	return u
}

func realPaths(paths []string) []string {
	real := make([]string, len(paths))
	for i, path := range paths {
		real[i] = trace.RealPath(path)
	}
	return real
}

func exists(path string) bool {
	_, err := disk.At(path).Stat()
	return err == nil
}

// within reports whether a clean path is one of the places, or lies below one.
func within(path string, places ...string) bool {
	return slices.ContainsFunc(places, func(place string) bool {
		return place == "." && !filepath.IsAbs(path) || strings.HasPrefix(path+"/", place+"/")
	})
}
