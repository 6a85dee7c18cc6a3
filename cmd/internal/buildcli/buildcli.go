// Package buildcli holds the flags and input handling that bobr-hash and bobr-realize share.
package buildcli

import (
	"bytes"
	"cmp"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"bobr/lib/builds/builder/table"
	"bobr/lib/builds/recipe"
	"bobr/lib/builds/statcache"
	"bobr/lib/canon"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

// The shared flags.
var (
	GoalFlag   = &cli.StringSliceFlag{Name: "goal", Usage: "take the node `ID` as a goal, in place of the listed goals"}
	RehashFlag = &cli.BoolFlag{Name: "rehash", Usage: "read every file again, forgetting the remembered hashes"}
)

// Hashes returns the user's cache of file hashes, or nil if there is no home to keep it in.
func Hashes(rehash bool) *statcache.Cache {
	home, err := tool.Home()
	if err != nil {
		return nil
	}
	return statcache.Open(filepath.Join(home, "hashes"), rehash)
}

// ReadRequest reads the text of the first operand or stdin. With --allow-empty it may return nothing.
func ReadRequest(c *tool.Call) ([]byte, error) {
	in, err := c.Open(c.Arg(0))
	if err != nil {
		return nil, err
	}
	defer in.Close()
	text, err := canon.ReadText(in, in.Name, recipe.MaxBytes)
	if err != nil {
		return nil, err
	}
	switch trimmed := bytes.TrimSpace(text); {
	case len(trimmed) == 0 && cmp.Or(c.Arg(0), "-") == "-":
		return nil, c.Empty()
	case !bytes.HasPrefix(trimmed, []byte("{")):
		return nil, fault.Invalid.Errorf("%s is not a request, which is a JSON object", in.Name).
			WithHint("a recipe file becomes a request with `bobr-hash pin FILE`")
	}
	return text, nil
}

// Plan plans a request for the goals of --goal, or else its own.
func Plan(c *tool.Call, text []byte) (*recipe.Request, *recipe.Plan, error) {
	name := cmp.Or(c.Arg(0), "-")
	if name == "-" {
		name = "stdin"
	}
	request, err := recipe.ParseRequest(text, name, table.Kinds())
	if err != nil {
		return nil, nil, err
	}
	plan, err := request.Plan(c.StringSlice("goal")...)
	return request, plan, err
}
