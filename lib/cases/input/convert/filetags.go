package convert

import (
	"path/filepath"
	"strings"

	"bobr/lib/canon"
	"bobr/lib/cases/input"
	"bobr/lib/fault"
)

// fileTags returns the tag for each path: the file's name without extensions, after the
// directories that the files do not all share, so that a/test.csv and b/test.csv differ.
func fileTags(paths []string) (map[string]canon.Value, error) {
	directories := make([]string, len(paths))
	var shared string
	for i, path := range paths {
		if path == "-" {
			return nil, fault.Usage.Errorf("--file-tag needs files with names, but one is stdin")
		}
		directory, err := filepath.Abs(filepath.Dir(path))
		if err != nil {
			return nil, err
		}
		directories[i] = strings.TrimSuffix(directory, "/") + "/"
		if i == 0 {
			shared = directories[0]
		}
		for !strings.HasPrefix(directories[i], shared) {
			shared, _ = filepath.Split(strings.TrimSuffix(shared, "/"))
		}
	}
	tags := make(map[string]canon.Value, len(paths))
	for i, path := range paths {
		stem, _ := input.SplitName(path)
		tag, err := canon.Marshal(strings.TrimPrefix(directories[i], shared) + stem)
		if err != nil {
			return nil, fault.Usage.Errorf("--file-tag: the name %q is not UTF-8", path)
		}
		tags[path] = tag
	}
	return tags, nil
}
