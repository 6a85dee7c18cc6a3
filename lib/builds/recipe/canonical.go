package recipe

import (
	"maps"
	"slices"
	"strconv"

	"bobr/lib/canon"
)

// The digested form of each config. Members are written in byte order of their
// names, so the text is canonical without a sorting pass.

func (noConfig) appendCanonical(b []byte) []byte { return append(b, "{}"...) }

func (t *Tree) appendCanonical(b []byte) []byte {
	b = appendArray(append(b, `{"tree":{"entries":`...), t.Entries, appendTreeEntry)
	return append(b, "}}"...)
}

func appendTreeEntry(b []byte, e TreeEntry) []byte {
	switch e.Type {
	case EntryFile:
		b = strconv.AppendBool(append(b, `{"executable":`...), e.Executable)
		b = appendAfter(appendAfter(b, `,"path":`, e.Path), `,"text":`, e.Text)
	case EntrySymlink:
		b = appendAfter(appendAfter(b, `{"path":`, e.Path), `,"target":`, e.Target)
	default:
		b = appendAfter(b, `{"path":`, e.Path)
	}
	return append(appendAfter(b, `,"type":`, e.Type), '}')
}

func (c *FsTreeImport) appendCanonical(b []byte) []byte {
	b = appendArray(append(b, `{"install":{"rules":`...), c.Rules, appendInstallRule)
	return append(b, "}}"...)
}

func appendInstallRule(b []byte, rule InstallRule) []byte {
	b = append(b, `{"attrs":{`...)
	for _, attr := range rule.attrs() {
		if *attr.value == nil {
			continue
		}
		b = strconv.AppendUint(canon.AppendName(b, attr.name), uint64(**attr.value), 10)
	}
	return append(appendAfter(b, `},"path":`, rule.Path), '}')
}

type installAttr struct {
	name  string
	value **uint32
	max   int64
}

// attrs lists the rule's attributes in byte order of name.
func (r *InstallRule) attrs() []installAttr {
	const maxMode, maxID = 0o7777, 1<<32 - 1
	return []installAttr{
		{"directory_mode", &r.DirectoryMode, maxMode},
		{"executable_file_mode", &r.ExecutableFileMode, maxMode},
		{"gid", &r.GID, maxID},
		{"regular_file_mode", &r.RegularFileMode, maxMode},
		{"uid", &r.UID, maxID},
	}
}

func (c *FsTreeExport) appendCanonical(b []byte) []byte {
	b = appendArray(append(b, `{"copies":`...), c.Copies, func(b []byte, c Copy) []byte {
		return append(appendAfter(appendAfter(b, `{"from":`, c.From), `,"to":`, c.To), '}')
	})
	return append(b, '}')
}

func (c *TreeSubset) appendCanonical(b []byte) []byte {
	return append(appendArray(append(b, `{"include":`...), c.Include, appendString), '}')
}

func (c *TreeMove) appendCanonical(b []byte) []byte {
	return append(appendAfter(b, `{"strip_prefix":`, c.StripPrefix), '}')
}

func (c *Sandbox) appendCanonical(b []byte) []byte {
	b = append(append(b, `{"script_config":`...), c.scriptJSON...)
	return append(appendArray(append(b, `,"steps":`...), c.Steps, appendStep), '}')
}

func appendStep(b []byte, s Step) []byte {
	b = appendArray(append(b, `{"argv":`...), s.Argv, appendString)
	b = appendVariables(append(appendAfter(b, `,"cwd":`, s.Cwd), `,"env":`...), s.Env)
	return append(appendAfter(appendAfter(b, `,"name":`, s.Name), `,"run_as":`, s.RunAs()), '}')
}

// RunAs is the step's user as a recipe spells it.
func (s Step) RunAs() string {
	if s.AsRoot {
		return "root"
	}
	return "build-user"
}

func (c *Command) appendCanonical(b []byte) []byte { return c.appendJSON(b, false) }

// appendJSON with toolPaths gives the config as a request holds it.
func (c *Command) appendJSON(b []byte, toolPaths bool) []byte {
	b = appendArray(append(b, `{"argv":`...), c.Argv, appendString)
	b = appendArray(append(b, `,"cache_dirs":`...), c.CacheDirs, appendString)
	b = appendVariables(append(b, `,"env":`...), c.Env)
	b = appendAfter(b, `,"host":`, c.Host)
	b = appendArray(append(b, `,"outputs":`...), c.Outputs, appendString)
	places := make([]Variable, 0, len(c.Paths))
	for _, name := range slices.Sorted(maps.Keys(c.Paths)) {
		places = append(places, Variable{name, c.Paths[name]})
	}
	b = appendVariables(append(b, `,"paths":`...), places)
	b = appendArray(append(b, `,"tools":`...), c.Tools, func(b []byte, t Tool) []byte {
		b = append(appendAfter(b, `{"name":`, t.Name), `,"object_hash":"`...)
		b = append(t.Hash.AppendHex(b), '"')
		if toolPaths {
			b = appendAfter(b, `,"path":`, t.Path)
		}
		return append(b, '}')
	})
	return append(b, '}')
}

func appendVariables(b []byte, vars []Variable) []byte {
	b = append(b, '{')
	for _, v := range vars {
		b = appendString(canon.AppendName(b, v.Name), v.Value)
	}
	return append(b, '}')
}

func appendArray[T any](b []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	b = append(b, '[')
	for _, item := range items {
		b = appendItem(canon.AppendComma(b), item)
	}
	return append(b, ']')
}

// appendAfter appends literal JSON and then a string.
func appendAfter(b []byte, literal, s string) []byte { return appendString(append(b, literal...), s) }

func appendString(b []byte, s string) []byte { return canon.AppendString(b, s) }
