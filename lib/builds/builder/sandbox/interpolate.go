package sandbox

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"bobr/lib/builds/recipe"
	"bobr/lib/fault"
)

// Where a step finds things inside the sandbox.
const (
	insideBuildDir  = "/__bobr/build"
	insideConfigDir = "/__bobr/config"
	insideOutDir    = "/__bobr/out"
	insideInputsDir = "/__bobr/inputs"
)

// interpolate returns the steps with every @{name} replaced by its path inside
// the sandbox, given the names of all inputs. Planning has shown that it succeeds.
func (c *Config) interpolate(inputs []string) ([]Step, error) {
	paths := map[string]string{"build": insideBuildDir, "config": insideConfigDir}
	if !c.install {
		paths["out"] = insideOutDir
	}
	for _, name := range inputs {
		if name != RootfsInput {
			paths[name] = insideInputsDir + "/" + name
		}
	}
	steps := slices.Clone(c.Steps)
	for i := range steps {
		if err := steps[i].interpolate(paths); err != nil {
			return nil, fault.Invalid.Errorf("step %q: %w", steps[i].Name, err)
		}
	}
	return steps, nil
}

func (s *Step) interpolate(paths map[string]string) (err error) {
	s.Argv, s.Env = slices.Clone(s.Argv), maps.Clone(s.Env)
	if s.Cwd, err = expand(s.Cwd, paths); err != nil {
		return fmt.Errorf("cwd: %w", err)
	}
	if !strings.HasPrefix(s.Cwd, "/") {
		return fmt.Errorf("cwd %q is not absolute", s.Cwd)
	}
	for i := range s.Argv {
		if s.Argv[i], err = expand(s.Argv[i], paths); err != nil {
			return fmt.Errorf("argv[%d]: %w", i, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		if s.Env[name], err = expand(s.Env[name], paths); err != nil {
			return fmt.Errorf("env.%s: %w", name, err)
		}
	}
	return nil
}

func expand(text string, paths map[string]string) (string, error) {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "@{")
		if !found {
			return out.String() + text, nil
		}
		name, after, closed := strings.Cut(rest, "}")
		if !closed || !recipe.IsIdentifier(name) {
			return "", fmt.Errorf("@{ must be followed by a name and }")
		}
		path, known := paths[name]
		if literal, escaped := strings.CutSuffix(before, "@"); escaped {
			before, path = literal, "@{"+name+"}"
		} else if !known {
			return "", fmt.Errorf("@{%s} names nothing here; write @@{%[1]s} for the text itself", name)
		}
		out.WriteString(before)
		out.WriteString(path)
		text = after
	}
}
