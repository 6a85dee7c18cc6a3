package recipe

import (
	"maps"
	"path"
	"slices"
	"strings"

	"bobr/lib/builds/object"
	"bobr/lib/canon"
)

func (d *decoder) command(v canon.Value, inputs []Input) Config {
	f := d.object(v, 2, "argv", "outputs", "env", "paths", "cache_dirs", "tools", "host")
	c := &Command{
		Argv:      nonEmptyList(d, f[0], d.textWithoutNUL),
		Outputs:   nonEmptyList(d, f[1], d.cleanRelative),
		Env:       d.variables(f[2]),
		Paths:     d.inputPlaces(f[3], inputs),
		CacheDirs: list(d, f[4], d.text),
	}
	if d.err != nil {
		return c
	}
	d.check(c.Argv[0] != "", f[0], "must start with a program")
	slices.Sort(c.Outputs)
	c.Outputs = slices.Compact(c.Outputs)
	slices.Sort(c.CacheDirs)
	c.CacheDirs = slices.Compact(c.CacheDirs)
	for _, name := range c.CacheDirs {
		if !isIdentifier(name) || slices.ContainsFunc(c.Env, func(v Variable) bool { return v.Name == name }) {
			d.fail(f[4], "%q must be the name of a variable that env does not set", name)
		}
	}
	d.tools(c, v, f[5])
	c.Host = d.host(v, f[6])
	return c
}

func (d *decoder) inputPlaces(v canon.Value, inputs []Input) map[string]string {
	places := make(map[string]string, len(inputs))
	for _, input := range inputs {
		places[input.Name] = input.Name
	}
	if !d.is(v, canon.Object) {
		return places
	}
	for member, value := range v.Members() {
		name := string(member)
		d.check(places[name] != "", value, "names no input of this node")
		places[name] = d.text(value)
		if places[name] == "." {
			d.check(len(inputs) == 1, value, "only a sole input can be placed at .")
		} else {
			d.cleanRelative(value)
		}
	}
	leaves := make([]place, 0, len(places))
	for _, path := range places {
		leaves = append(leaves, place{path: path})
	}
	d.checkPlaces(v, leaves)
	return places
}

// Outermost returns clean relative paths in order, without repeats and those that lie inside another.
func Outermost(paths []string) []string {
	named := make(map[string]bool, len(paths))
	for _, name := range paths {
		named[name] = true
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(named)), func(name string) bool {
		for name != "." {
			name = path.Dir(name)
			if named[name] {
				return true
			}
		}
		return false
	})
}

// RunsInput reports whether Argv[0] is a relative path into one of the inputs, and so not a tool.
func (c *Command) RunsInput() bool {
	program := path.Clean(c.Argv[0])
	if !strings.Contains(c.Argv[0], "/") || path.IsAbs(program) || strings.HasPrefix(program, "../") {
		return false
	}
	for _, place := range c.Paths {
		if place == "." || strings.HasPrefix(program+"/", place+"/") {
			return true
		}
	}
	return false
}

// tools reads pinned tools or, in a recipe file, pins the names and paths given.
func (d *decoder) tools(c *Command, config, v canon.Value) {
	pinned := d.pinner == nil
	for _, item := range v.Elements() {
		pinned = pinned || item.Kind() == canon.Object
	}
	if !pinned {
		if declared := list(d, v, d.argument); d.err == nil {
			var err error
			c.Tools, err = d.pinner.Tools(c, declared)
			d.wrap(config, err)
		}
		return
	}
	c.Tools = list(d, v, func(v canon.Value) Tool {
		d.check(v.Kind() == canon.Object, v, "must be a tool as `bobr-hash pin` writes it")
		f := d.object(v, 3, "name", "path", "object_hash")
		name := d.cleanRelative(f[0])
		d.check(!strings.Contains(name, "/"), f[0], "must not contain /")
		return Tool{Name: name, Path: d.absolute(f[1]), Hash: d.hash(f[2])}
	})
	d.check(len(c.Tools) > 0 || c.RunsInput(), config, "the program is not among the tools; `bobr-hash pin` fills them in")
}

func (d *decoder) host(config, v canon.Value) string {
	if !present(v) && d.pinner != nil && d.err == nil {
		host, err := d.pinner.Host()
		d.wrap(config, err)
		return host
	}
	host := d.text(d.defaulted(config, v, "host"))
	_, isDigest := object.Decode[object.Digest](host)
	d.check(isDigest || host == AnyHost, v, "must be \"any\", or the digest that `bobr-hash pin` fills in")
	return host
}
