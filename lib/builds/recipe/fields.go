package recipe

import "strings"

// Prefixes of the Fields that stand for a variable and for a tool of a Command.
const (
	EnvField  = "env."
	ToolField = "tools."
	HostField = "host"
)

// Fields splits a builder's digested config into the parts that a person would
// name, so that two configs can be compared part by part. The bytes are valid
// only during the call, and may be secret.
func (n *Node) Fields(each func(name string, value []byte)) {
	switch c := n.Config.(type) {
	case *Tree:
		for _, entry := range c.Entries {
			each("tree.entries["+entry.Path+"]", appendTreeEntry(nil, entry))
		}
	case *FsTreeImport:
		each("install.rules", c.appendCanonical(nil))
	case *FsTreeExport:
		each("copies", c.appendCanonical(nil))
	case *TreeSubset:
		each("include", c.appendCanonical(nil))
	case *TreeMove:
		each("strip_prefix", c.appendCanonical(nil))
	case *Sandbox:
		c.fields(each)
	case *Command:
		c.fields(each)
	}
}

func (c *Sandbox) fields(each func(string, []byte)) {
	for _, entry := range c.ScriptConfig {
		if !entry.Dir {
			each("script_config."+strings.ReplaceAll(entry.Path, "/", "."), []byte(entry.Text))
		}
	}
	for _, step := range c.Steps {
		prefix := "steps[" + step.Name + "]."
		each(prefix+"argv", appendArray(nil, step.Argv, appendString))
		each(prefix+"cwd", []byte(step.Cwd))
		each(prefix+"run_as", []byte(step.RunAs()))
		for _, v := range step.Env {
			each(prefix+EnvField+v.Name, []byte(v.Value))
		}
	}
}

func (c *Command) fields(each func(string, []byte)) {
	each("argv", appendArray(nil, c.Argv, appendString))
	each("outputs", appendArray(nil, c.Outputs, appendString))
	each("cache_dirs", appendArray(nil, c.CacheDirs, appendString))
	each(HostField, []byte(c.Host))
	for _, v := range c.Env {
		each(EnvField+v.Name, []byte(v.Value))
	}
	for _, tool := range c.Tools {
		each(ToolField+tool.Name, tool.Hash[:])
	}
}
