package table_test

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"bobr/lib/builds/builder/table"
	"bobr/lib/builds/object"
	"bobr/lib/builds/recipe"
	"bobr/lib/canon"
)

const (
	steps = `"inputs":{"_rootfs":"s"},"config":{"script_config":{"a":"b"},` +
		`"steps":[{"name":"n","run_as":"root","cwd":"/","argv":["x"],"env":{"A":"b"}}]}`
	zeros = `"0000000000000000000000000000000000000000000000000000000000000000"`
)

// samples has a node of each builder. Each field of its config is set somewhere in it.
var samples = map[string]string{
	"Tree": `"inputs":{},"config":{"tree":{"entries":[{"type":"file","path":"a","text":"t","executable":true},` +
		`{"type":"symlink","path":"b","target":"a"}]}}`,
	"Command": `"inputs":{"i":"s"},"config":{"argv":["cc"],"env":{"A":"b"},"outputs":["o"],"paths":{"i":"p"},"cache_dirs":["C"],"ignore":["g"],` +
		`"host":"any","tools":[{"name":"cc","path":"/cc","object_hash":"` + strings.Repeat("1", 64) + `"}]}`,
	"Bundle": `"inputs":{"i":"s"},"config":{}`,
	"Group":  `"inputs":{"i":"s"},"config":{}`,
	"FsTreeImport": `"inputs":{"input":"s"},"config":{"install":{"rules":[{"path":"*",` +
		`"attrs":{"uid":1,"gid":1,"directory_mode":1,"regular_file_mode":1,"executable_file_mode":1}}]}}`,
	"FsTreeExport":   `"inputs":{"input":"s"},"config":{"copies":[{"from":"a","to":"b"}]}`,
	"TreeMerge":      `"inputs":{"a":"s","b":"s"},"config":{}`,
	"TreeSubset":     `"inputs":{"tree":"s"},"config":{"include":["a"]}`,
	"TreeMove":       `"inputs":{"tree":"s"},"config":{"strip_prefix":"a"}`,
	"OciExtract":     `"inputs":{"image":"s"},"config":{}`,
	"Sandbox":        steps,
	"SandboxInstall": steps,
}

// unkeyed are the fields that may stay out of the key, each with its reason.
var unkeyed = map[string]string{
	"recipe.Tool.Path":         "a tool is keyed by its content",
	"command.Config.RecipeDir": "it serves only to refuse a result",
	"sandbox.Config.install":   "it follows from the tag",
	"sandbox.Config.files":     "they follow from ScriptConfig",
}

// keysOf plans the builder's sample, after change has had its decoded config.
func keysOf(t *testing.T, kind recipe.Kind, change func(recipe.Config)) (object.BuildKey, object.ReuseKey) {
	t.Helper()
	decode := kind.Decode
	kind.Decode = func(f canon.Field, scope *recipe.Scope) recipe.Config {
		config := decode(f, scope)
		change(config)
		return config
	}
	text := `{"schema":"` + recipe.Schema + `","goals":["n"],"nodes":{"s":{"name":"s","tag":"Source","object_hash":` + zeros + `},` +
		`"n":{"name":"n","tag":"` + kind.Tag + `",` + samples[kind.Tag] + `}}}`
	request, err := recipe.ParseRequest([]byte(text), "the sample of "+kind.Tag, []recipe.Kind{kind})
	if err != nil {
		t.Fatal(err)
	}
	plan, err := request.Plan()
	if err != nil {
		t.Fatal(err)
	}
	return plan.Goals[0].Key, plan.Goals[0].Keys().Reuse
}

func TestEveryFieldOfEveryConfigIsKeyed(t *testing.T) {
	for _, kind := range table.Kinds() {
		var w walker
		build, reuse := keysOf(t, kind, func(c recipe.Config) { w = walk(t, c) })
		for field, isSet := range w.set {
			if !isSet {
				t.Errorf("the sample of %s does not set %s", kind.Tag, field)
			}
		}
		for i, leaf := range w.leaves {
			otherBuild, otherReuse := keysOf(t, kind, func(c recipe.Config) { walk(t, c).leaves[i].change() })
			if otherBuild == build || otherReuse == reuse {
				t.Errorf("%s: changing %s changes no key", kind.Tag, leaf.path)
			}
		}
	}
}

func TestPinnedConfigsKeepEveryField(t *testing.T) {
	for _, kind := range table.Kinds() {
		keysOf(t, kind, func(c recipe.Config) {
			pinned, ok := c.(recipe.Pinned)
			if !ok {
				return
			}
			for _, leaf := range walk(t, c).leaves {
				before := canon.MustMarshal(pinned.InRequest())
				leaf.change()
				if bytes.Equal(before, canon.MustMarshal(pinned.InRequest())) {
					t.Errorf("%s: pinning drops %s", kind.Tag, leaf.path)
				}
			}
		})
	}
}

// walker finds every value in a config by reflection.
type walker struct {
	t      *testing.T
	leaves []leaf
	set    map[string]bool // for each field of each struct, whether it is anywhere other than zero
}

type leaf struct {
	path   string
	change func()
}

func walk(t *testing.T, config recipe.Config) walker {
	w := walker{t: t, set: map[string]bool{}}
	w.value("config", reflect.ValueOf(config))
	return w
}

func (w *walker) value(path string, v reflect.Value) {
	add := func(change func()) { w.leaves = append(w.leaves, leaf{path, change}) }
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[canon.Value]():
		add(func() { v.SetBytes([]byte(`["other"]`)) })
	case kind == reflect.String:
		add(func() { v.SetString(v.String() + "x") })
	case kind == reflect.Bool:
		add(func() { v.SetBool(!v.Bool()) })
	case v.CanUint():
		add(func() { v.SetUint(v.Uint() + 1) })
	case v.CanInt():
		add(func() { v.SetInt(v.Int() + 1) })
	case kind == reflect.Pointer:
		if !v.IsNil() {
			w.value(path, v.Elem())
		}
	case kind == reflect.Slice, kind == reflect.Array:
		for i := range v.Len() {
			w.value(fmt.Sprintf("%s[%d]", path, i), v.Index(i))
		}
	case v.Type() == reflect.TypeFor[map[string]string]():
		for _, key := range slices.SortedFunc(v.Seq(), func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) }) {
			add(func() { v.SetMapIndex(key, reflect.ValueOf(v.MapIndex(key).String()+"x")) })
		}
	case kind == reflect.Struct:
		w.fields(path, v)
	default:
		w.t.Errorf("%s: this test cannot change a %v yet", path, v.Type())
	}
}

func (w *walker) fields(path string, v reflect.Value) {
	for field, value := range v.Fields() {
		name := v.Type().String() + "." + field.Name
		switch {
		case unkeyed[name] != "":
		case !field.IsExported():
			w.t.Errorf("%s is unexported, and so in no key", name)
		default:
			isList := value.Kind() == reflect.Slice || value.Kind() == reflect.Map
			w.set[name] = w.set[name] || !value.IsZero() && (!isList || value.Len() > 0)
			w.value(path+"."+field.Name, value)
		}
	}
}
