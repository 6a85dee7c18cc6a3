package builder

import (
	"maps"
	"slices"
)

// Environment is the variables of a program that a builder runs. Nothing in it comes from the host.
type Environment map[string]string

// Environment returns the fixed variables that every such program gets.
func (j *Job) Environment() Environment {
	return Environment{
		"USER": "bobr", "LC_ALL": "C", "LANG": "C", "TZ": "UTC",
		"SOURCE_DATE_EPOCH": "315532800", "PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1",
		"BOBR_BUILD_SEED": j.Seed.String(),
	}
}

// List returns NAME=value entries in byte order of name.
func (e Environment) List() []string {
	list := slices.Sorted(maps.Keys(e))
	for i, name := range list {
		list[i] = name + "=" + e[name]
	}
	return list
}
