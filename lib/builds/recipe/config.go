// Package recipe reads requests and plans them: typed builder configs and
// origins, every check that needs no input content, and build and reuse keys.
// It runs nothing and touches no file.
package recipe

// Config is a builder's checked configuration, with its defaults filled in.
// It is a pointer to one of this package's types that are named after a tag.
type Config interface {
	// appendCanonical appends the JSON that the config digest covers.
	appendCanonical(dst []byte) []byte
}

// Tree writes files, directories and links that the recipe spells out.
type Tree struct{ Entries []TreeEntry }

// TreeEntry is one entry of a Tree. Path is as written; see Place.
type TreeEntry struct {
	Type       string // EntryFile, EntryDir or EntrySymlink
	Path       string
	Text       string
	Executable bool
	Target     string
}

// The types of TreeEntry.
const (
	EntryFile    = "file"
	EntryDir     = "dir"
	EntrySymlink = "symlink"
)

// Bundle gathers one file from each input into a directory.
type Bundle struct{ noConfig }

// Group yields the empty file once its inputs are built.
type Group struct{ noConfig }

// TreeMerge is the union of its input fs-trees.
type TreeMerge struct{ noConfig }

// OciExtract turns the OCI layout "image" into an fs-tree.
type OciExtract struct{ noConfig }

type noConfig struct{}

// FsTreeImport turns the directory "input" into an fs-tree.
type FsTreeImport struct{ Rules []InstallRule }

// InstallRule gives attributes to the paths that match a glob. Nil means unset.
type InstallRule struct {
	Path                                               string
	UID, GID                                           *uint32
	DirectoryMode, RegularFileMode, ExecutableFileMode *uint32
}

// FsTreeExport copies entries of the fs-tree "input" into a directory.
type FsTreeExport struct{ Copies []Copy }

// Copy selects entries by a literal path or a glob, and says where they go.
type Copy struct{ From, To string }

// TreeSubset keeps the entries of the fs-tree "tree" that match a glob.
type TreeSubset struct{ Include []string }

// TreeMove strips a prefix from the paths of the fs-tree "tree".
type TreeMove struct{ StripPrefix string }

// Sandbox runs steps on the fs-tree "_rootfs". It serves both sandbox tags.
type Sandbox struct {
	Install      bool // the tag is SandboxInstall
	Steps        []Step
	ScriptConfig []ScriptEntry // parents come before their children
	scriptJSON   []byte
}

// Step is one command of a Sandbox. Cwd, Argv and Env values are as written; see Interpolate.
type Step struct {
	Name   string
	AsRoot bool
	Cwd    string
	Argv   []string
	Env    []Variable // in byte order of name
}

// Variable is one entry of an environment.
type Variable struct{ Name, Value string }

// ScriptEntry is a directory or a file below the sandbox's config directory.
type ScriptEntry struct {
	Path string // relative, never empty
	Dir  bool
	Text string
}

// Command runs a program of the host.
type Command struct {
	Argv      []string
	Env       []Variable        // in byte order of name
	Outputs   []string          // clean relative paths, sorted; one inside another need only exist
	Paths     map[string]string // every input's clean relative place; "." is the working directory
	Tools     []Tool            // in PATH order
	Host      string            // AnyHost, or the host digest in hex
	CacheDirs []string          // variable names, sorted
}

// AnyHost is the Host of a Command whose result does not depend on what is installed.
const AnyHost = "any"
