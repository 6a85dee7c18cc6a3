package builder

import (
	"maps"
	"slices"

	"bobr/lib/builds/object"
)

// Environment is the variables of a program that a builder runs. Nothing in it comes from the host.
type Environment map[string]string

// FixedEnvironment returns the variables that every such program gets.
func FixedEnvironment(seed object.Digest) Environment {
	return Environment{
		"USER": "bobr", "LC_ALL": "C", "LANG": "C", "TZ": "UTC",
		"SOURCE_DATE_EPOCH": "315532800", "PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1",
		"BOBR_BUILD_SEED": seed.String(),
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
