package recipe

import (
	"fmt"
	"path"

	"bobr/lib/builds/object"
	"bobr/lib/canon"
)

func (d *decoder) sandbox(v canon.Value, inputs []Input) Config {
	return d.sandboxConfig(&Sandbox{}, v, inputs)
}

func (d *decoder) sandboxInstall(v canon.Value, inputs []Input) Config {
	return d.sandboxConfig(&Sandbox{Install: true}, v, inputs)
}

func (d *decoder) sandboxConfig(c *Sandbox, v canon.Value, inputs []Input) Config {
	f := d.object(v, 1, "steps", "script_config")
	logNames := map[string]bool{}
	c.Steps = nonEmptyList(d, f[0], func(v canon.Value) Step {
		step := d.step(v)
		if logNames[step.LogName()] {
			d.fail(v, "an earlier step has the same log name, %q", step.LogName())
		}
		logNames[step.LogName()] = true
		return step
	})
	d.scriptConfig(c, f[1])
	names := make([]string, len(inputs))
	for i, input := range inputs {
		names[i] = input.Name
		if input.Name == "build" || input.Name == "config" || input.Name == "out" {
			d.fail(d.current, "an input of a sandbox cannot be called %q", input.Name)
		}
	}
	_, err := c.Interpolate(names)
	d.wrap(f[0], err)
	return c
}

func (d *decoder) step(v canon.Value) Step {
	f := d.object(v, 4, "name", "run_as", "cwd", "argv", "env")
	return Step{
		Name: d.notBlank(f[0]), AsRoot: d.oneOf(f[1], "build-user", "root") == "root",
		Cwd: d.argument(f[2]), Argv: nonEmptyList(d, f[3], d.argument), Env: d.variables(f[4]),
	}
}

func (d *decoder) variables(v canon.Value) []Variable {
	if !d.is(v, canon.Object) {
		return nil
	}
	var vars []Variable
	for name, value := range v.Members() {
		d.checkKey(value, name)
		vars = append(vars, Variable{string(name), d.textWithoutNUL(value)})
	}
	return vars
}

func (d *decoder) checkKey(at canon.Value, key []byte) {
	d.check(object.IsPlainName(string(key)), at, "the key must match [A-Za-z0-9._-]+ and not be . or ..")
}

func (d *decoder) scriptConfig(c *Sandbox, v canon.Value) {
	switch {
	case !present(v):
		c.scriptJSON = []byte("{}")
	case v.Kind() == canon.Null:
		c.scriptJSON = []byte("null")
	case v.Kind() == canon.Object || v.Kind() == canon.Array:
		d.scriptChildren(c, v, "")
		c.scriptJSON = v
	default:
		d.fail(v, "must be an object, an array or null")
	}
}

func (d *decoder) scriptChildren(c *Sandbox, v canon.Value, dir string) {
	for key, child := range v.Members() {
		d.checkKey(child, key)
		d.scriptEntry(c, child, path.Join(dir, string(key)))
	}
	for i, child := range v.Elements() {
		d.scriptEntry(c, child, path.Join(dir, fmt.Sprintf("%08d", i)))
	}
}

func (d *decoder) scriptEntry(c *Sandbox, v canon.Value, path string) {
	const maxPath = 4096 // what the kernel takes; it also keeps the entries linear in the input
	switch {
	case len(path) > maxPath:
		d.fail(v, "as a file its path would be longer than %d bytes", maxPath)
	case v.Kind() == canon.Object || v.Kind() == canon.Array:
		c.ScriptConfig = append(c.ScriptConfig, ScriptEntry{Path: path, Dir: true})
		d.scriptChildren(c, v, path)
	default:
		c.ScriptConfig = append(c.ScriptConfig, ScriptEntry{Path: path, Text: d.text(v)})
	}
}
