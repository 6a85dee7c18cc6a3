package treeops

import (
	"math"
	"strings"

	"bobr/lib/builds/glob"
	"bobr/lib/builds/recipe"
	"bobr/lib/canon"
)

// ImportConfig is the config of FsTreeImport.
type ImportConfig struct {
	Install struct {
		Rules []InstallRule `json:"rules"`
	} `json:"install"`
}

// InstallRule gives attributes to the paths that match a glob.
type InstallRule struct {
	Path  string       `json:"path"`
	Attrs InstallAttrs `json:"attrs"`
}

// InstallAttrs are owners and modes. Nil means unset.
type InstallAttrs struct {
	UID                *uint32 `json:"uid,omitempty"`
	GID                *uint32 `json:"gid,omitempty"`
	DirectoryMode      *uint32 `json:"directory_mode,omitempty"`
	RegularFileMode    *uint32 `json:"regular_file_mode,omitempty"`
	ExecutableFileMode *uint32 `json:"executable_file_mode,omitempty"`
}

// DecodeImport reads an ImportConfig.
func DecodeImport(f canon.Field, scope *recipe.Scope) *ImportConfig {
	o := f.Object()
	defer o.Done()
	install := o.Get("install").Object()
	defer install.Done()
	c := new(ImportConfig)
	c.Install.Rules = canon.NonEmptyList(install.Get("rules"), func(f canon.Field) InstallRule {
		rule := f.Object()
		defer rule.Done()
		return InstallRule{decodeGlob(rule.Get("path")), decodeAttrs(rule.Get("attrs").Object(), scope)}
	})
	return c
}

func decodeAttrs(o canon.Fields, scope *recipe.Scope) InstallAttrs {
	defer o.Done()
	id := func(f canon.Field) uint32 { return uint32(f.Int(0, math.MaxUint32)) }
	mode := func(f canon.Field) uint32 {
		f.Check(f.Value.Kind() != canon.Text, "must be an integer; in YAML, an octal one is written 0o755")
		n := f.Int(0, 0o7777)
		if scope.Pinner != nil && isChmodDigits(n) {
			f.Failf("%d is decimal, and so the mode 0o%[1]o; write 0o%[1]d in YAML, or that number's decimal value", n)
		}
		return uint32(n)
	}
	return InstallAttrs{
		UID:                canon.Nullable(o.Get("uid"), id),
		GID:                canon.Nullable(o.Get("gid"), id),
		DirectoryMode:      canon.Nullable(o.Get("directory_mode"), mode),
		RegularFileMode:    canon.Nullable(o.Get("regular_file_mode"), mode),
		ExecutableFileMode: canon.Nullable(o.Get("executable_file_mode"), mode),
	}
}

// isChmodDigits knows the numbers that people give to chmod, and that as decimals are modes nobody wants.
func isChmodDigits(n int64) bool {
	switch n {
	case 444, 555, 600, 640, 644, 660, 664, 700, 711, 750, 755, 770, 775, 777, 1777, 2755, 2775:
		return true
	}
	return false
}

// Fields yields the rules as one.
func (c *ImportConfig) Fields(each func(string, []byte)) { each("install.rules", canon.MustMarshal(c)) }

// ExportConfig is the config of FsTreeExport.
type ExportConfig struct {
	Copies []Copy `json:"copies"`
}

// Copy selects entries by a literal path or a glob, and says where they go.
type Copy struct {
	From string `json:"from"`
	To   string `json:"to"`
}

func (c Copy) isGlob() bool { return strings.ContainsAny(c.From, glob.Special) }

// DecodeExport reads an ExportConfig.
func DecodeExport(f canon.Field, _ *recipe.Scope) *ExportConfig {
	o := f.Object()
	defer o.Done()
	return &ExportConfig{canon.NonEmptyList(o.Get("copies"), decodeCopy)}
}

func decodeCopy(f canon.Field) Copy {
	o := f.Object()
	defer o.Done()
	from, to := o.Get("from"), o.Get("to")
	c := Copy{From: from.Text(), To: to.Text()}
	if c.isGlob() {
		decodeGlob(from)
	}
	if c.To != "" {
		recipe.CleanRelative(to)
	}
	return c
}

// Fields yields the copies as one.
func (c *ExportConfig) Fields(each func(string, []byte)) { each("copies", canon.MustMarshal(c)) }

// SubsetConfig is the config of TreeSubset.
type SubsetConfig struct {
	Include []string `json:"include"`
}

// DecodeSubset reads a SubsetConfig.
func DecodeSubset(f canon.Field, _ *recipe.Scope) *SubsetConfig {
	o := f.Object()
	defer o.Done()
	return &SubsetConfig{canon.NonEmptyList(o.Get("include"), func(f canon.Field) string {
		pattern := decodeGlob(f)
		f.Check(pattern != "" && pattern[0] != '/' && !strings.Contains(pattern, `\`) && !strings.Contains("/"+pattern+"/", "/../"),
			`must be a relative pattern without \ or a .. component`)
		return pattern
	})}
}

// Fields yields the patterns as one.
func (c *SubsetConfig) Fields(each func(string, []byte)) { each("include", canon.MustMarshal(c)) }

// MoveConfig is the config of TreeMove.
type MoveConfig struct {
	StripPrefix string `json:"strip_prefix"`
}

// DecodeMove reads a MoveConfig.
func DecodeMove(f canon.Field, _ *recipe.Scope) *MoveConfig {
	o := f.Object()
	defer o.Done()
	return &MoveConfig{recipe.CleanRelative(o.Get("strip_prefix"))}
}

// Fields yields the prefix.
func (c *MoveConfig) Fields(each func(string, []byte)) { each("strip_prefix", canon.MustMarshal(c)) }

func decodeGlob(f canon.Field) string {
	pattern := f.Text()
	_, err := glob.Compile(pattern)
	f.Fail(err)
	return pattern
}
