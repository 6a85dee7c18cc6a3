package command

import (
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"bobr/lib/builds/object"
	"bobr/lib/builds/recipe"
	"bobr/lib/canon"
)

// Config is the config of Command.
type Config struct {
	Argv      []string          `json:"argv"`
	Env       map[string]string `json:"env"`
	Outputs   []string          `json:"outputs"`    // clean relative paths, sorted; one inside another need only exist
	Paths     map[string]string `json:"paths"`      // every input's clean relative place; "." is the working directory
	Tools     []recipe.Tool     `json:"tools"`      // in PATH order
	Host      string            `json:"host"`       // AnyHost, or the host digest in hex
	CacheDirs []string          `json:"cache_dirs"` // variable names, sorted
	// Ignore lists the paths and program names, sorted, that the command may look for without being given them.
	Ignore []string `json:"ignore,omitempty"`
	// RecipeDir is where the recipe file lay, or "". Like the path of a tool, it enters no key.
	RecipeDir string `json:"-"`
}

// AnyHost is the Host of a Command whose result does not depend on what is installed.
const AnyHost = "any"

// Decode reads a Config. In a recipe file it pins the tools and the host.
func Decode(f canon.Field, scope *recipe.Scope) *Config {
	o := f.Object()
	argv, cacheDirs := o.Get("argv"), o.Get("cache_dirs").Or("[]")
	tools, host := o.Get("tools").Or("[]"), scope.Pinnable(o, "host")
	c := &Config{
		Argv:      canon.NonEmptyList(argv, recipe.TextWithoutNUL),
		Outputs:   sortedSet(canon.NonEmptyList(o.Get("outputs"), recipe.CleanRelative)),
		Env:       recipe.Variables(o.Get("env")),
		Paths:     decodePaths(o.Get("paths").Or("{}"), scope.Inputs),
		CacheDirs: sortedSet(canon.List(cacheDirs, canon.Field.Text)),
		Ignore:    sortedSet(canon.List(o.Get("ignore").Or("[]"), decodeIgnored)),
		RecipeDir: canon.Optional(o.Get("recipe_dir"), recipe.Absolute),
	}
	if c.RecipeDir == "" && scope.Pinner != nil && utf8.ValidString(scope.Pinner.Dir()) {
		c.RecipeDir = scope.Pinner.Dir()
	}
	o.Done()
	argv.Check(len(c.Argv) == 0 || c.Argv[0] != "", "must start with a program")
	for _, name := range c.CacheDirs {
		if _, set := c.Env[name]; set || !recipe.IsIdentifier(name) {
			cacheDirs.Failf("%q must be the name of a variable that env does not set", name)
		}
	}
	if !f.Failed() {
		c.Tools = c.decodeTools(f, tools, scope)
		c.Host = decodeHost(f, host, scope)
	}
	return c
}

func decodeIgnored(f canon.Field) string { return path.Clean(recipe.Argument(f)) }

func sortedSet(items []string) []string {
	slices.Sort(items)
	return slices.Compact(items)
}

func decodePaths(f canon.Field, inputs []recipe.Input) map[string]string {
	paths := make(map[string]string, len(inputs))
	for _, input := range inputs {
		paths[input.Name] = input.Name
	}
	for name, place := range f.Members() {
		place.Check(paths[name] != "", "names no input of this node")
		paths[name] = place.Text()
		if paths[name] == "." {
			place.Check(len(inputs) == 1, "only a sole input can be placed at .")
		} else {
			recipe.CleanRelative(place)
		}
	}
	places := make([]recipe.Place, 0, len(paths))
	for _, path := range paths {
		places = append(places, recipe.Place{Path: path})
	}
	recipe.CheckPlaces(f, places)
	return paths
}

// decodeTools reads pinned tools or, in a recipe file, pins the names and paths given.
func (c *Config) decodeTools(config, f canon.Field, scope *recipe.Scope) []recipe.Tool {
	pinned := scope.Pinner == nil
	for _, item := range f.Value.Elements() {
		pinned = pinned || item.Kind() == canon.Object
	}
	if pinned {
		tools := canon.List(f, decodeTool)
		config.Check(len(tools) > 0 || c.runsInput(), "the program is not among the tools; `bobr-hash pin` fills them in")
		return tools
	}
	program, declared := c.Argv[0], canon.List(f, recipe.Argument)
	if f.Failed() {
		return nil
	}
	if c.runsInput() {
		program = ""
	}
	tools, err := scope.Pinner.Tools(program, declared)
	scope.PinFailed(config, err)
	return tools
}

func decodeTool(f canon.Field) recipe.Tool {
	f.Check(f.Value.Kind() == canon.Object, "must be a tool as `bobr-hash pin` writes it")
	o := f.Object()
	defer o.Done()
	name := o.Get("name")
	name.Check(!strings.Contains(name.Text(), "/"), "must not contain /")
	return recipe.Tool{Name: recipe.CleanRelative(name), Path: recipe.Absolute(o.Get("path")), Hash: recipe.Hash(o.Get("object_hash"))}
}

func decodeHost(config, f canon.Field, scope *recipe.Scope) string {
	if !f.Present() && !f.Failed() {
		host, err := scope.Pinner.Host()
		scope.PinFailed(config, err)
		return host
	}
	host := f.Text()
	_, isDigest := object.Decode[object.Digest](host)
	f.Check(isDigest || host == AnyHost, "must be \"any\", or the digest that `bobr-hash pin` fills in")
	return host
}

// InRequest adds what enters no key: each tool's path, and the recipe's directory.
func (c *Config) InRequest() any {
	type located struct {
		recipe.Tool
		Path string `json:"path"`
	}
	tools := make([]located, len(c.Tools))
	for i, tool := range c.Tools {
		tools[i] = located{tool, tool.Path}
	}
	config := map[string]any{"argv": c.Argv, "env": c.Env, "outputs": c.Outputs, "paths": c.Paths, "tools": tools, "host": c.Host, "cache_dirs": c.CacheDirs}
	if len(c.Ignore) > 0 {
		config["ignore"] = c.Ignore
	}
	if c.RecipeDir != "" {
		config["recipe_dir"] = c.RecipeDir
	}
	return config
}

// Fields yields the lists whole, and each variable and tool.
func (c *Config) Fields(each func(string, []byte)) {
	each("argv", canon.MustMarshal(c.Argv))
	each("outputs", canon.MustMarshal(c.Outputs))
	each("cache_dirs", canon.MustMarshal(c.CacheDirs))
	if len(c.Ignore) > 0 {
		each("ignore", canon.MustMarshal(c.Ignore))
	}
	each(recipe.HostField, []byte(c.Host))
	for name, value := range c.Env {
		each(recipe.EnvField+name, []byte(value))
	}
	for _, tool := range c.Tools {
		each(recipe.ToolField+tool.Name, tool.Hash[:])
	}
}

// InputLabel is what `why` calls an input: its place.
func (c *Config) InputLabel(name string) string { return c.Paths[name] }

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

// runsInput reports whether Argv[0] is a relative path into one of the inputs, and so not a tool.
func (c *Config) runsInput() bool {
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
