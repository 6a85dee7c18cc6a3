package sandbox

import (
	"fmt"
	"path"
	"strings"

	"bobr/lib/builds/recipe"
	"bobr/lib/canon"
)

// RootfsInput is the input that a sandbox runs on.
const RootfsInput = "_rootfs"

// Config is the config of Sandbox and of SandboxInstall.
type Config struct {
	Steps        []Step      `json:"steps"`
	ScriptConfig canon.Value `json:"script_config"`

	install bool          // the tag is SandboxInstall
	files   []scriptEntry // ScriptConfig as files, parents before their children
}

// Step is one command. Cwd, Argv and Env values are as written; see interpolate.
type Step struct {
	Name  string            `json:"name"`
	RunAs string            `json:"run_as"`
	Cwd   string            `json:"cwd"`
	Argv  []string          `json:"argv"`
	Env   map[string]string `json:"env"`
}

func (s Step) asRoot() bool { return s.RunAs == "root" }

// logName is the step's name as it appears in the names of its log files.
func (s Step) logName() string { return strings.ReplaceAll(recipe.Sanitize(s.Name), ".", "_") }

// scriptEntry is a directory or a file below the sandbox's config directory.
type scriptEntry struct {
	Path string // relative, never empty
	Dir  bool
	Text string
}

// Decode reads the config of a Sandbox.
func Decode(f canon.Field, scope *recipe.Scope) *Config { return decode(f, scope, false) }

// DecodeInstall reads the config of a SandboxInstall.
func DecodeInstall(f canon.Field, scope *recipe.Scope) *Config { return decode(f, scope, true) }

func decode(f canon.Field, scope *recipe.Scope, install bool) *Config {
	o := f.Object()
	defer o.Done()
	steps, script := o.Get("steps"), o.Get("script_config").Or("{}")
	c := &Config{Steps: decodeSteps(steps), ScriptConfig: script.Value, install: install}
	if isContainer(script) {
		c.addChildren(script, "")
	} else {
		script.Check(!script.Given(), "must be an object, an array or null")
	}
	names := make([]string, len(scope.Inputs))
	for i, input := range scope.Inputs {
		names[i] = input.Name
		if input.Name == "build" || input.Name == "config" || input.Name == "out" {
			f.Failf("an input of a sandbox cannot be called %q", input.Name)
		}
	}
	_, err := c.interpolate(names)
	steps.Fail(err)
	return c
}

func decodeSteps(f canon.Field) []Step {
	logNames := map[string]bool{}
	return canon.NonEmptyList(f, func(f canon.Field) Step {
		o := f.Object()
		defer o.Done()
		step := Step{
			Name:  recipe.NotBlank(o.Get("name")),
			RunAs: o.Get("run_as").OneOf("build-user", "root"),
			Cwd:   recipe.Argument(o.Get("cwd")),
			Argv:  canon.NonEmptyList(o.Get("argv"), recipe.Argument),
			Env:   recipe.Variables(o.Get("env")),
		}
		if logNames[step.logName()] {
			f.Failf("an earlier step has the same log name, %q", step.logName())
		}
		logNames[step.logName()] = true
		return step
	})
}

func isContainer(f canon.Field) bool {
	return f.Value.Kind() == canon.Object || f.Value.Kind() == canon.Array
}

func (c *Config) addChildren(f canon.Field, dir string) {
	if f.Value.Kind() == canon.Array {
		for i, child := range f.Elements() {
			c.addEntry(child, path.Join(dir, fmt.Sprintf("%08d", i)))
		}
		return
	}
	for key, child := range f.Members() {
		recipe.CheckKey(child, key)
		c.addEntry(child, path.Join(dir, key))
	}
}

func (c *Config) addEntry(f canon.Field, path string) {
	const maxPath = 4096 // what the kernel takes; it also keeps the entries linear in the input
	switch {
	case f.Failed():
	case len(path) > maxPath:
		f.Failf("as a file its path would be longer than %d bytes", maxPath)
	case isContainer(f):
		c.files = append(c.files, scriptEntry{Path: path, Dir: true})
		c.addChildren(f, path)
	default:
		c.files = append(c.files, scriptEntry{Path: path, Text: f.Text()})
	}
}

// Fields yields each file of the script config, and each part of each step.
func (c *Config) Fields(each func(string, []byte)) {
	for _, entry := range c.files {
		if !entry.Dir {
			each("script_config."+strings.ReplaceAll(entry.Path, "/", "."), []byte(entry.Text))
		}
	}
	for _, step := range c.Steps {
		prefix := "steps[" + step.Name + "]."
		each(prefix+"argv", canon.MustMarshal(step.Argv))
		each(prefix+"cwd", []byte(step.Cwd))
		each(prefix+"run_as", []byte(step.RunAs))
		for name, value := range step.Env {
			each(prefix+recipe.EnvField+name, []byte(value))
		}
	}
}
